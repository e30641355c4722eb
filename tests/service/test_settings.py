import math
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from streambayes.cli import options
from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import read_settings


class Broker(BaseModel):
    password: SecretStr | None = None


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(toml=b"", variables=(), kind=ServiceSettings, **flags):
        (tmp_path / "line.toml").write_bytes(toml)
        for name, value in dict(variables).items():
            monkeypatch.setenv(f"STREAMBAYES_{name}", value)
        return read_settings(kind, {"config": tmp_path / "line.toml", **flags}, others=[Broker])

    return read


def test_a_flag_beats_a_variable_which_beats_the_file(read):
    settings = read(b"window = 1\nmax_lines = 1\nwaiting_mib = 1", {"WINDOW": "2", "MAX_LINES": "2"}, window=3)
    assert (settings.window, settings.max_lines, settings.waiting_mib, settings.memory_mib) == (3, 2, 1, 1024)


def test_a_variable_can_name_the_file(tmp_path, monkeypatch):
    (tmp_path / "line.toml").write_text("window = 5")
    monkeypatch.setenv("STREAMBAYES_CONFIG", str(tmp_path / "line.toml"))
    assert read_settings(ServiceSettings, {}).window == 5


def test_variables_hold_lists_tables_and_switches(read):
    variables = {
        "IGNORE": "a, b",
        "CATEGORICAL": '["c,d"]',
        "RANGES": '{"a": [0, 1]}',
        "SAMPLED_ONLY": "Yes",
        "LOAD": "",
    }
    settings = read(variables=variables)
    assert (settings.ignore, settings.categorical, settings.ranges) == (("a", "b"), ("c,d",), {"a": (0, 1)})
    assert (settings.sampled_only, settings.load) == (True, None)


def test_a_file_as_people_type_it(read):
    typed = b'\xef\xbb\xbfModel = "Gaussian"\r\nhalf-life = "50"\r\nignore = "id"\r\n'
    typed += b'password = "x"\r\n[ranges]\r\na = [0, inf]'
    assert read(typed) == ServiceSettings(model="gaussian", half_life=50, ignore=["id"], ranges={"a": (0, math.inf)})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"window": 0}, "--window is 0: it should be greater than or equal to 1"),
        ({"variables": {"WINDOW": "many"}}, "STREAMBAYES_WINDOW is 'many'"),
        ({"variables": {"COSTS": "{bass"}}, "STREAMBAYES_COSTS must be JSON"),
        ({"toml": b'model = "forest"'}, "line.toml is 'forest': it should be 'adaptive', 'gaussian' or 'categorical'"),
        ({"toml": b"halflife = 3"}, "no setting called 'halflife'. Did you mean half_life?"),
        ({"toml": b"[streambayes]\nwindow = 3"}, "remove the heading [streambayes]"),
        ({"toml": b"[model]\nhalf_life = 3"}, "remove the heading [model]"),
        ({"toml": b"max_lines = 3\nmax-lines = 4"}, "max_lines is set twice"),
        ({"toml": b"window: 3"}, "not valid TOML"),
        ({"toml": b"window = " + b"[" * 5000}, "not valid TOML"),
        ({"toml": b"#" * (5 << 20)}, "larger than 4 MiB"),
        ({"toml": "window = 3".encode("utf-16")}, "not in UTF-8"),
        ({"toml": b'[costs]\nbass = {bass = 0, reject = "dear"}'}, "class 'bass' and action 'reject' is 'dear'"),
        ({"toml": b'[ranges]\ntail = [0, "long"]'}, "at 'tail', is 'long'"),
        ({"half_life": 5}, "the adaptive model has no half-life"),
        ({"model": "gaussian", "half_life": math.inf}, "--half-life is inf: it should be a finite number"),
        ({"config": Path("absent.toml")}, "cannot read the settings in absent.toml"),
    ],
)
def test_a_bad_setting_gets_one_clear_line(read, given, message):
    with pytest.raises(InputError) as caught:
        read(**given)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_secret_stays_out_of_errors(read):
    with pytest.raises(InputError, match="password") as caught:
        read(b"password = 31415926", kind=Broker)
    assert "31415926" not in str(caught.value)


def test_a_misspelled_variable_gets_a_note_and_a_strangers_does_not(read, caplog):
    read(variables={"MAX_LINE": "3", "SERVICE_HOST": "10.0.0.1"})
    assert caplog.messages == [
        "STREAMBAYES_MAX_LINE is not a setting, and is ignored. Did you mean STREAMBAYES_MAX_LINES?"
    ]


def test_every_setting_has_a_flag_and_a_row_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert set(options.SERVICE) - {"config"} == set(ServiceSettings.model_fields)
    assert [name for name in ServiceSettings.model_fields if f"| `{name}` |" not in manual] == []

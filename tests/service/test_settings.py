import math
from pathlib import Path
from typing import Annotated

import pytest
import typer
from pydantic import BaseModel, Field, SecretStr
from typer.testing import CliRunner

from streambayes.cli import cluster, flags, options
from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import read_settings
from streambayes.transports.kafka.settings import KafkaSettings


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
    assert (settings.window, settings.max_lines, settings.waiting_mib, settings.memory_mib) == (3, 2, 1, 2560)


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


def test_every_flag_has_help_and_no_password_has_a_flag():
    secrets = {"sasl_password", "ssl_key_password", "schema_registry_password"}
    assert set(KafkaSettings.model_fields) - set(cluster.ALL) == secrets
    fields = ServiceSettings.model_fields | KafkaSettings.model_fields
    assert [name for name in options.SERVICE | cluster.ALL if name in fields and not fields[name].description] == []


Share = Annotated[float, Field(gt=0, le=1)]


class Extended(ServiceSettings):
    quota: Share | dict[str, Share] | None = None
    """A share, or a table of them."""
    paths: tuple[str, ...] = ("id",)
    """Where to look."""


def test_a_new_field_is_a_flag_with_its_help_and_default():
    application, seen = typer.Typer(rich_markup_mode=None), []

    @application.command()
    @flags.takes(flags.flags_of(Extended))
    def command(*, flags):
        seen.append(read_settings(Extended, flags))

    text = " ".join(CliRunner().invoke(application, ["--help"]).output.split())
    assert "--quota N|JSON A share, or a table of them." in text
    assert "--paths NAME Where to look. The default is id. May be repeated." in text
    CliRunner().invoke(application, ["--quota", "0.9", "--paths", "a,b", "--paths", "c", "--classes", "x,y"])
    CliRunner().invoke(application, ["--quota", '{"bass": 0.5}', "--sampled-only"])
    assert seen == [
        Extended(quota=0.9, paths=("a,b", "c"), classes=("x", "y")),
        Extended(quota={"bass": 0.5}, sampled_only=True),
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("2", "--quota is '2': it should be less than or equal to 1"),
        ('{"bass": 2}', "--quota, at 'bass', is 2: it should be less than or equal to 1"),
        ('{"bass": null}', "--quota, at 'bass', is None: it should be a valid number"),
    ],
)
def test_a_setting_of_two_types_is_judged_as_the_type_that_was_given(read, given, message):
    with pytest.raises(InputError) as caught:
        read(kind=Extended, quota=given)
    assert str(caught.value) == message

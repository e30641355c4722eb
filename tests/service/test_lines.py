"""Settings for each line. All readings are simulated."""

import json
import random

import pytest

from streambayes import GaussianBayes, save
from streambayes.errors import InputError
from streambayes.service.configuration import in_words
from streambayes.service.line_names import LineNames
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import read_settings
from streambayes.service.station import Station
from tests.service.streams import encoded, labelled, merged_line, send, station, transcript, untidy

PLANT = """
fallback = "reject"
window = 500
costs = { bass = { bass = 0, recheck = -1 } }

[lines.rice]
Fallback = "sieve"
costs = {}
classes = "long, round"
load = "models/rice.model"

[lines."belt 2"]
model = "Gaussian"
half-life = 50
ranges = { tail = [0, inf] }
"""


def rice_model(labels=("long", "round"), count=20):
    model = GaussianBayes()
    for number in range(count):
        model.learn_one({"length": 5 + 3 * (number % 2) + number / 100}, labels[number % 2])
    return model


@pytest.fixture
def read(tmp_path):
    (tmp_path / "models").mkdir()
    save(rice_model(), tmp_path / "models" / "rice.model")

    def read(toml=PLANT, **flags):
        (tmp_path / "plant.toml").write_text(toml)
        return read_settings(ServiceSettings, {"config": tmp_path / "plant.toml", **flags})

    return read


def started(settings):
    return Station(settings, settings.starting_models())


def misfits(service, line):
    return [alarm["message"] for key, alarm in service.lines[line].watch.log.active.items() if "settings_misfit" in key]


def test_a_table_stands_over_the_common_settings(read):
    settings = read(fallback="drop")
    rice, belt, other = map(settings.of_line, ["rice", "belt 2", "other"])
    assert (rice.fallback, rice.costs, rice.classes, rice.window) == ("sieve", None, ("long", "round"), 500)
    assert (belt.fallback, belt.costs, belt.model_choices()) == (
        "drop",
        other.costs,
        {"model": "gaussian", "half_life": 50},
    )
    assert (other.model_choices(), other.ranges, other.load) == ({}, {}, None)


def test_a_line_with_its_own_model_takes_no_common_model_setting(read):
    tables = 'a = {model = "adaptive"}\nb = {half_life = 9}\nc = {load = "models/rice.model"}'
    settings = read(f'model = "gaussian"\nhalf_life = 5\n[lines]\n{tables}')
    choices = [settings.of_line(name).model_choices() for name in "abc"]
    assert choices == [{"model": "adaptive"}, {"model": "gaussian", "half_life": 9}, {}]


def test_each_line_starts_from_its_own_model_or_the_common_one_or_none(read, tmp_path):
    save(rice_model(("a", "b")), tmp_path / "all.model")
    tables = 'rice = {load = "models/rice.model"}\nsame = {window = 5}\nbare = {load = ""}\nown = {model = "gaussian"}'
    service = started(read(f'load = "all.model"\n[lines]\n{tables}'))
    service = Station.restore(service.parts())
    answers, _ = send(service, *({"line": name, "x": {"length": 8}} for name in ("rice", "same", "bare", "own", "new")))
    assert [answer["prediction"] for answer in answers] == ["round", "b", None, None, "b"]
    assert str(tmp_path).encode() not in b"".join(service.parts().values())


def test_partitions_count_a_lines_own_starting_model_once(read):
    partitions = [started(read()) for _ in range(2)]
    for service in partitions:
        send(service, {"line": "rice", "x": {"length": 8}, "y": "round"})
    assert sum(merged_line(partitions, "rice").counts.values()) == 22


def test_a_refused_reading_gets_its_own_lines_fallback(read):
    messages = [{"id": 1, "line": line, "x": x} for line in ("RICE", "other") for x in (5, {"n" * 300: 1})]
    answers, causes = send(started(read()), *messages)
    assert [answer["decision"] for answer in answers] == ["sieve", "sieve", "reject", "reject"] and len(causes) == 4


@pytest.mark.parametrize(
    ("line", "table", "similar"),
    [
        ("rice", "rice", None),
        ("RICE", "rice", None),
        ("Belt_2", "belt 2", None),
        ("Oats", "Oats", None),
        ("OATS", None, "oats"),
        ("rcie", None, "rice"),
        ("rize", None, "rice"),
        ("ricee", None, "rice"),
        ("belt2", None, "belt 2"),
        ("belt 02", None, "belt 2"),
        ("belt 3", None, None),
        ("belt 12", None, None),
        ("lane b", None, None),
        ("rye", None, None),
    ],
)
def test_the_table_that_a_name_means(line, table, similar):
    names = LineNames(["rice", "belt 2", "oats", "Oats", "lane a"])
    assert (names.table(line), names.similar(line)) == (table, similar)


def test_a_misspelled_table_raises_an_alarm_until_it_is_mended(read):
    service = started(read('[lines.rcie]\nfallback = "sieve"'))
    send(service, *labelled(150, line="rice"), *labelled(5, line="wheat"))
    service = Station.restore(service.parts())
    assert "settings for the line 'rcie', but none for 'rice'" in misfits(service, "rice")[0]
    assert (misfits(service, "wheat"), service.unused_tables()) == ([], ["rcie"])
    service.reconfigure(read('[lines.rice]\nfallback = "sieve"'))
    assert (misfits(service, "rice"), service.lines["rice"].fallback) == ([], "sieve")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (
            "[lines.rice]\nmin_purty = 0.9",
            "the line 'rice' has no setting called 'min_purty'. Did you mean min_purity?",
        ),
        ("[lines.rice]\nmax_lines = 5", "It holds for all lines: move it above the first heading"),
        ("[lines.rice]\nbootstrap_servers = 'a'", "move it above the first heading"),
        ("[lines.belt.2]\nwindow = 5", '[lines."belt.2"]'),
        ("[lines]\nwindow = 5", "under a heading such as [lines.rice]"),
        ("[[lines]]\nname = 'rice'", "under a heading such as [lines.rice]"),
        ("[line.rice]\nwindow = 5", "Did you mean lines?"),
        ("[wheat]\nwindow = 5", "write [lines.wheat]"),
        ("[lines.rice]\n[lines.' rice']", "the line 'rice' has two tables"),
        ("[lines.rice]\nlabel-budget = 0.1\nlabel_budget = 0.1", "sets label_budget twice"),
        ("[lines.rice]\nwindow = 0", "plant.toml: for the line 'rice', window is 0: it should be greater"),
        ("[lines.rice]\nmin_purity = 0.9", "for the line 'rice', min-purity needs a place"),
        ("[lines.rice.costs]\nlong = {long = 'x'}", "class 'long' and action 'long' is 'x'"),
        ("[lines.rice]\nload = 'rice.model'", "the line 'rice' cannot start from"),
        ("[lines.rice]\nload = 'plant.toml'", "is not a streambayes model file"),
        ("[lines.rice]\nload = 'models/rice.model'\nmodel = 'adaptive'", "was made with --model gaussian"),
        ("[lines.rice]\nload = 'models/rice.model'\ncategorical = 'length'", "has learned it as a number"),
        ("load = 'models/rice.model'\n[lines.fish]\nclasses = ['cod']", "knows long, round, and none of the line's"),
    ],
)
def test_a_mistake_is_refused_at_the_start_by_name(read, toml, message):
    with pytest.raises(InputError) as caught:
        read(toml).starting_models()
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_paths_in_a_file_start_from_its_folder_or_home(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/plant")
    assert read('load = "a"\n[lines]\nb.LOAD = "~/b"\nc.load = "/c"').model_files() == [
        tmp_path / "a",
        tmp_path / "/home/plant/b",
        tmp_path / "/c",
    ]
    assert str(read("", load="a").load) == "a"


def test_changes_are_described(read, tmp_path):
    service = started(read())
    send(service, {"line": "rice", "x": {"length": 8}})
    service = Station.restore(service.parts())
    assert service.reconfigure(read(http="127.0.0.1:0"), read().starting_models()) == []

    save(rice_model(count=40), tmp_path / "models" / "rice.model")
    toml = PLANT.replace("500", "600").replace('Fallback = "sieve"', "").replace("[0, inf]", "[1, inf]") + "[lines.new]"
    old, settings = service.registry.start_of("rice"), read(toml)
    changes = service.reconfigure(settings, settings.starting_models())
    assert [tuple(change.values())[:4] for change in json.loads(json.dumps(changes, allow_nan=False))] == [
        (None, "window", 500, 600),
        ("rice", "fallback", "sieve", "reject"),
        ("rice", "load", old, service.registry.start_of("rice")),
        ("belt 2", "ranges", {"tail": [0, "Infinity"]}, {"tail": [1, "Infinity"]}),
        ("new", "lines", None, {}),
    ]
    assert in_words(changes[1]) == """The setting fallback of the line 'rice' has changed from "sieve" to "reject"."""
    assert "keeps its model" in in_words(changes[2]) and sum(service.lines["rice"].model.counts.values()) == 20


def test_a_model_setting_at_odds_with_one_stored_line_changes_nothing(read):
    service = started(read())
    send(service, *labelled(5, line="belt 2"))
    before = service.parts()
    with pytest.raises(InputError, match="the line 'belt 2' was made with --half-life 50"):
        service.reconfigure(read(PLANT.replace("half-life = 50", "half-life = 60")))
    assert service.parts() == before


def test_a_line_does_what_a_station_with_its_settings_does_through_restores():
    own = {
        "a": {"model": "gaussian", "fallback": "x", "classes": ["bass", "salmon"], "ranges": {"tail": [0, 13]}},
        "b": {"costs": {"bass": {"bass": 0, "bin": 1}}, "min_purity": 0.9, "fallback": "y", "label_budget": 0.1},
    }
    messages = [json.loads(each) for each in untidy(500)]
    messages = [each for message in messages for each in (message if isinstance(message, list) else [message])]
    service, answers, draw = station(lines=own), [], random.Random(0)
    rest = encoded(messages)
    while rest:
        count = draw.randrange(1, 200)
        answers += [json.loads(entry[2]) for entry in transcript(service, rest[:count]) if entry[1] == 0]
        service, rest = Station.restore(service.parts()), rest[count:]
        assert not service.reconfigure(ServiceSettings(lines=own))
    for line in ("a", "b", "default"):
        alone = station(**own.get(line, {}))
        expected = [answer for answer in send(alone, *messages)[0] if answer["line"] == line]
        assert [answer for answer in answers if answer["line"] == line] == expected
        assert service.lines[line].watch.alarms == alone.lines[line].watch.alarms

import numpy as np
import pytest

from streambayes import GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.waiting.store import Waiting
from tests.line.streams import taught

SHORT = {"length": 2, "tail": 0}
LONG = {"length": 12, "tail": 0}


@pytest.fixture
def line():
    return taught(Line(GaussianBayes()))


def test_nothing_is_predicted_or_scored_before_something_is_learned():
    line = Line(GaussianBayes())
    assert line.classify(SHORT, "bass")[:4] == (None, {}, None, False)
    assert (line.counts()["rows"], line.counts()["labels"], line.counts()["scored"]) == (1, 1, 0)


@pytest.mark.parametrize(("sent", "labelled"), [(17, "17"), ("17", 17), (17.0, np.int64(17))])
def test_an_id_is_text_or_an_integer(line, sent, labelled):
    line.classify(SHORT, id=sent)
    line.label(labelled, "bass")
    assert (line.model.counts["bass"], line.counts()["waiting"]) == (4, 0)


@pytest.mark.parametrize("name", [True, 1.5, ["a"], "a" * 257, 10**300])
def test_other_ids_are_refused(line, name):
    with pytest.raises(InputError, match=r"\bid\b"):
        line.submit(SHORT, id=name)


def test_a_newer_reading_takes_the_place_of_one_with_its_id(line):
    line.submit(SHORT, id="a")
    line.submit(LONG, id="a")
    line.label("a", "cod")
    assert (line.model.means["cod"]["length"], line.counts()["reused_ids"], line.counts()["waiting"]) == (12, 1, 0)


@pytest.mark.parametrize("newer", [{"y": "salmon"}, {"y": "salmon", "predict": False}, {"wait": False}])
def test_so_does_one_that_will_not_wait_itself(line, newer):
    line.submit(SHORT, id="a")
    line.submit(LONG, id="a", **newer)
    with pytest.raises(InputError, match="no reading with the id 'a'"):
        line.label("a", "salmon")


def test_nothing_is_learned_twice(line):
    line.classify(SHORT, id="a")
    line.label("a", "bass")
    for label in ("bass", "BASS"):
        with pytest.raises(InputError, match="labelled before"):
            line.label("a", label)
    assert (line.model.counts, line.scores()["classes"]) == ({"bass": 4, "salmon": 3}, ["bass", "salmon"])
    assert line.counts()["unknown_labels"] == 2


@pytest.mark.parametrize(("name", "label"), [("a", ""), ("a", None), ("a", {}), ("a", "c" * 300), (None, "bass")])
def test_a_reading_still_waits_after_a_bad_label(line, name, label):
    line.classify(SHORT, id="a")
    with pytest.raises(InputError):
        line.label(name, label)
    line.label("a", "bass")
    assert line.model.counts["bass"] == 4


def test_a_reading_can_be_learned_without_a_prediction(line):
    before = line.counts()
    line.submit(SHORT, "bass", predict=False)
    assert [answer[:4] for answer in line.flush()] == [(None, {}, None, False)]
    assert line.model.counts["bass"] == 4
    assert line.counts() == before | {"rows": before["rows"] + 1, "labels": before["labels"] + 1}


def test_a_label_for_a_reading_that_left_says_so():
    line = taught(Line(GaussianBayes(), waiting=Waiting(5000)))
    for number in range(50):
        line.submit(SHORT, id=number)
    counts = line.counts()
    assert counts["waiting"] + counts["evicted"] == 50
    with pytest.raises(InputError, match="left to make room"):
        line.label(counts["evicted"] - 1, "bass")
    line.label(counts["evicted"], "bass")


def test_a_waiting_reading_outlives_new_features_and_classes(line):
    line.classify({"length": 40}, id="a")
    line.classify({"length": 20, "fins": 3}, "cod")
    line.label("a", "eel")
    assert (line.model.means["eel"]["length"], line.scores()["confusion"]["eel"]["salmon"]) == (40, 1)


def test_spellings_of_a_class_are_one_class_written_as_first_seen():
    line = Line(GaussianBayes())
    for label in ["1.0", 1, 1.0, "+1", "1.000e+00", " Röd Fisk", "röd fisk ", "RO\u0308D FISK", 2.5, "2.5"] * 2:
        line.submit(SHORT, label)
    assert line.model.counts == {1: 10, "Röd Fisk": 6, "2.5": 4}


def test_booleans_stay_booleans():
    line = Line(GaussianBayes())
    for label in [True, False, np.True_, "TRUE", "false"]:
        line.submit(SHORT, label)
    assert (line.scores()["classes"], line.model.counts) == ([True, False], {True: 3, False: 2})


def test_settings_can_name_boolean_classes():
    costs = {True: {True: 0, False: 1}, False: {True: 1, False: 0}}
    line = Line(GaussianBayes(), LineSettings(classes=(True, False), costs=costs))
    for label in [True, False, "TRUE"]:
        line.submit(SHORT, label)
    assert list(line.scores()["actions"]) == list(line.scores()["per_class"]) == ["true", "false"]


def test_an_action_that_is_spelled_as_a_boolean_class_shares_its_scores():
    line = Line(GaussianBayes(), LineSettings(foreign_action="false", false_alarm_rate=0.2))
    for number in range(200):
        line.submit({"length": number % 2 * 20 + number % 7}, number % 2 == 0)
    assert {"false", False} <= set(line.flush().decision)
    assert sum(action["share"] for action in line.scores()["actions"].values()) == pytest.approx(1)


def test_a_setting_can_list_the_allowed_classes():
    line = Line(GaussianBayes(), LineSettings(classes=("Bass", "2")))
    line.submit(SHORT, "bass")
    line.submit(SHORT, 2.0)
    with pytest.raises(InputError, match="'bas' is not among the allowed classes"):
        line.submit(SHORT, "bas")
    assert line.scores()["classes"] == ["Bass", 2]


def test_a_class_that_fixed_priors_lack_is_refused():
    line = taught(Line(GaussianBayes(priors={"bass": 0.5, "salmon": 0.5})))
    with pytest.raises(InputError, match="cod"):
        line.submit({"fins": 1}, "cod")
    assert line.scores()["features"] == ["length", "tail"]

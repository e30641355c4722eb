import doctest
import itertools
from collections import defaultdict
from copy import copy
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line import line as line_module
from streambayes.line.deciding import least_cost as decisions
from streambayes.line.intake import values
from streambayes.recordings import simulator
from tests.line.streams import MODELS, frozen, samples, taught


@pytest.mark.parametrize("module", [values, decisions, simulator, line_module])
def test_the_examples_in_docstrings_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
@pytest.mark.parametrize(
    ("value", "invalid"),
    [(missing, 0) for missing in (None, float("nan"), "", "NaN", "n/a", " ? ")]
    + [(absurd, 1) for absurd in ("jammed", "0_1", "٣", 1e151, -float("inf"), "1e999", 10**400, 7.5, -1)],
    ids=range(15),
)
def test_missing_absurd_and_out_of_range_values_leave_the_other_sensors_to_decide(kind, value, invalid):
    settings = LineSettings(ranges={"tail": (0, 7)})
    line, plain = taught(Line(kind(), settings)), taught(Line(kind(), settings))
    for length in (12, "12"):
        answer = line.classify({"length": length, "tail": value}, "salmon")
        out_of_range = bool(invalid) and value not in ("jammed", "0_1", "٣")
        assert answer == plain.classify({"length": 12}, "salmon")._replace(foreign=out_of_range)
    assert frozen(line.model.state()) == frozen(plain.model.state())
    assert line.counts()["invalid_values"] == 2 * invalid


@pytest.mark.parametrize(
    "x",
    [
        {"tail": 1, "length": 6.5},
        {"length": " 6.5", "tail": "+1"},
        {"length": np.float32(6.5), "tail": True},
        {"length": 6.5, "tail": 1, "serial": {"any": "thing"}},
        {"length": 6.5, "tail": 1, "unheard of": None},
        defaultdict(float, length=6.5, tail=1),
    ],
)
def test_every_way_to_write_a_reading_gives_one_answer(x):
    line = taught(Line(GaussianBayes(), LineSettings(ignore=("serial",))))
    assert line.classify(x) == line.classify({"length": 6.5, "tail": 1.0})
    assert line.scores()["features"] == ["length", "tail"]


def test_the_quick_and_the_general_way_to_read_mixed_readings_agree():
    quick, general = Line(AdaptiveBayes()), Line(AdaptiveBayes())
    for x, y in samples(300, categories=True, missing=0.05):
        assert quick.classify(x, y) == general.classify(MappingProxyType(x), y)


def test_a_new_feature_is_seen_in_place_of_an_ignored_or_absent_one():
    line = taught(Line(GaussianBayes(), LineSettings(ignore=("serial",))))
    line.submit({"length": 1, "tail": 1, "fins": 1})
    line.submit({"length": 1, "tail": 1, "gloss": 1})
    assert line.scores()["features"] == ["length", "tail", "fins", "gloss"]


def test_a_feature_is_numeric_once_it_has_had_a_number():
    line = Line(AdaptiveBayes())
    line.classify({"length": "warming up"}, "bass")
    taught(line)
    assert copy(line).classify({"length": "warming up"}) == copy(line).classify({"length": None})
    assert line.classify({"length": 12.4}).prediction == "salmon"
    line.submit({"length": "warming up"})
    assert (line.scores()["features"], line.counts()["invalid_values"]) == (["length", "tail"], 1)


@pytest.mark.parametrize(("kind", "declared"), [(AdaptiveBayes, ("nozzle",)), (CategoricalBayes, ())])
def test_codes_are_one_category_however_they_are_spelled(kind, declared):
    line = Line(kind(), LineSettings(categorical=declared, ranges={"nozzle": (1, 8)} if declared else {}))
    for code in (3, 3.0, "3", " +3", "red", " red "):
        line.submit({"nozzle": code}, "bass")
    if declared:
        line.submit({"nozzle": 99}, "bass")
    assert line.model.tables == {"nozzle": {"bass": {3: 4, "red": 2}}}


@pytest.mark.parametrize("kind", [CategoricalBayes, AdaptiveBayes])
def test_a_dash_is_a_category_beside_a_plus_and_otherwise_missing(kind):
    line = Line(kind())
    for pole, colour, metal in [("+", "red", "iron"), ("-", "-", "tin"), (" -- ", "--", "tin")] * 20:
        line.classify({"pole": pole, "colour": colour}, metal)
    assert [list(codes) for codes in line.model.columns.codes.values()] == [["+", "-", "--"], ["red"]]
    assert line.classify({"pole": "-"}).proba["tin"] > 0.9


def test_a_model_without_categories_counts_text_as_invalid():
    line = taught(Line(GaussianBayes()))
    assert line.classify({"length": 2, "colour": "red"}).prediction == "bass"
    assert line.counts()["invalid_values"] == 1


def test_a_model_taught_outside_a_line_keeps_its_categories():
    model = CategoricalBayes()
    for size, label in [(" big", "a"), ("4", "b"), (2.5, "c")] * 3:
        model.learn_one({"size": size}, label)
    line = Line(model)
    assert [line.classify({"size": size}).prediction for size in (" big", "4", 2.5)] == ["a", "b", "c"]


def test_a_nested_value_is_refused_by_its_feature():
    with pytest.raises(InputError, match="feature 'tail': a value must be a number, text or null, not list"):
        taught(Line(GaussianBayes())).submit({"length": 1, "tail": [1]})


def test_a_feature_can_be_ignored_later_but_not_turned_into_codes():
    line = taught(Line(AdaptiveBayes()))
    with pytest.raises(InputError, match="'tail' is declared categorical"):
        line.reconfigure(LineSettings(categorical=("tail",)))
    line.reconfigure(LineSettings(ignore=("length",)))
    assert copy(line).classify({"length": 2, "tail": 0}).proba == line.classify({"length": 12, "tail": 0}).proba


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.sampled_from(["1", "a"])
_JSON = _SCALARS | st.lists(_SCALARS, max_size=1)


@pytest.mark.parametrize("kind", MODELS)
@given(st.lists(st.tuples(st.dictionaries(st.sampled_from("abc"), _JSON) | _JSON, _JSON, _JSON), max_size=12))
def test_any_json_is_answered_soundly_or_refused_as_input(kind, messages):
    line, taken = Line(kind()), 0
    for x, y, name in messages:
        try:
            line.submit_label(name, y) if x is None else line.submit(x, y, name)
            taken += x is not None
        except InputError:
            pass
    answers = line.flush()
    assert len(answers) == taken
    assert all(sum(proba.values()) == pytest.approx(1) for proba in answers.proba if proba)
    assert Line.restore(line.state()).scores() == line.scores()


def test_labels_that_differ_in_inner_spaces_are_one_class():
    line = Line(GaussianBayes())
    for label in ("sea bass", "sea\xa0bass", "Sea  bass"):
        line.classify({"tail": 11}, label)
    assert line.scores()["classes"] == ["sea bass"]


def test_the_quick_row_of_nulls_and_numbers_in_text_is_the_row_that_the_rules_give():
    line = Line(AdaptiveBayes(), LineSettings(ignore=["skip"], ranges={"b": (0, 5)}))
    line.classify({"a": 1.0, "b": 2.0, "c": "red"}, "bass")
    intake, quick = line.stages.intake, 0
    spellings = None, "", " n/a", "NaN", "-", "4.5", " 1e3 ", "1_0", "٣", "inf", "ERR", True, 7, 10**400, [1]
    for a, b, c in itertools.product(spellings, spellings, ("red", "new", None)):
        if (row := intake.usual_row(x := {"a": a, "b": b, "c": c, "skip": "x"})) is not None:
            assert intake.row(x) == (row, [], 0)
            quick += 1
    assert quick == 11 * 11

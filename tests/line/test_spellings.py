import pytest

from streambayes import CategoricalBayes, Line

PLAIN = "dark caf\xe9"
SPELLINGS = [PLAIN, "dark  caf\xe9", " dark\xa0cafe\u0301 "]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_line_learns_a_category_in_its_plain_spelling(spelling):
    line = Line(CategoricalBayes())
    line.classify({"colour": spelling}, "a")
    assert list(line.model.columns.codes[0]) == [PLAIN]


@pytest.mark.parametrize("stored", SPELLINGS)
def test_every_spelling_matches_the_one_that_a_model_holds(stored):
    model = CategoricalBayes()
    for _ in range(20):
        model.learn_one({"colour": stored}, "a")
        model.learn_one({"colour": "grey"}, "b")
    line = Line(model)
    for spelling in SPELLINGS:
        assert line.classify({"colour": spelling}, "a").proba["a"] > 0.9
    assert list(line.model.columns.codes[0]) == [stored, "grey"]

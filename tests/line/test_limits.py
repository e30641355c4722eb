import tracemalloc

import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.intake import limits
from streambayes.line.intake.memory import Memory
from streambayes.line.waiting.store import Waiting
from tests.line.streams import MODELS, send, taught


@pytest.fixture(autouse=True)
def _no_mapped_memory(monkeypatch):
    """tracemalloc would not see it."""
    monkeypatch.setattr("streambayes.compiled.blocks._MAPPED", range(0))


@pytest.mark.parametrize(
    ("limit", "event", "cause"),
    [
        ("FEATURES", lambda n: ({f"f{n}": "a"}, "bass"), "the feature 'f20' would pass the limit of 20 features"),
        ("CLASSES", lambda n: ({"f0": "a"}, f"c{n}"), "the label 'c20' would pass the limit of 20 classes"),
        ("CATEGORIES", lambda n: ({"f0": f"v{n}"}, "bass"), "'v20' would pass the limit of 20 categories in the fe"),
    ],
)
def test_past_a_limit_the_new_is_refused_and_the_known_goes_on(limit, event, cause, monkeypatch):
    monkeypatch.setattr(limits, limit, 20)
    line = Line(CategoricalBayes(), LineSettings(keep=["f0"]))
    refusals = send(line, [(None, *event(number)) for number in [*range(25), 3]])
    assert len(refusals) == 5 and cause in refusals[0]
    assert len(line.flush()) == 21


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
def test_200_sensors_may_first_report_one_at_a_time(kind):
    line = Line(kind())
    assert not send(line, [(None, {f"f{number % 200}": number / 7}, number % 2) for number in range(220)])
    assert len(line.scores()["features"]) == 200


def test_the_default_model_takes_a_wide_reading_in_little_memory_and_a_full_covariance_does_not():
    x = dict.fromkeys(range(limits.FEATURES), 1.0)
    assert Line(AdaptiveBayes()).classify(x, "bass").prediction is None
    with pytest.raises(InputError, match=r"limit of 1,024 features.*AdaptiveBayes takes 4,096"):
        Line(GaussianBayes("tied")).submit(x)
    memory = Memory()
    line = Line(AdaptiveBayes(), memory=memory)
    for label in range(6):
        line.classify(dict.fromkeys(range(2000), float(label)), label)
    assert memory.used_bytes < 20e6


def test_a_reading_with_far_too_many_features_is_refused_unread():
    with pytest.raises(InputError, match="has 100,000 features"):
        Line(GaussianBayes()).submit(dict.fromkeys(range(100_000), 1.0))


@pytest.mark.parametrize("kind", MODELS)
def test_something_new_in_every_reading_stays_within_the_memory_budget(kind):
    taught(Line(kind()))
    memory = Memory(4 << 20)
    tracemalloc.start()
    line = Line(kind(), memory=memory)
    refusals = send(line, [(None, {f"f{n}": n, "colour": f"v{n}"}, f"c{n // 4}") for n in range(400)])
    line.flush()
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert refusals and "memory budget of 4 MiB" in refusals[0]
    assert used < 1.5 * memory.budget_bytes and memory.used_bytes <= memory.budget_bytes
    line.submit({"f0": 0, "colour": "v0"}, "c0")


def test_lines_share_the_budget_and_give_it_back():
    memory, waiting, lines = Memory(2 << 20), Waiting(), []
    with pytest.raises(InputError, match="memory budget"):
        for number in range(100):
            lines.append(Line(GaussianBayes(), name=f"belt {number}", memory=memory, waiting=waiting))
            lines[-1].submit({"length": 1}, id="a")
    for line in lines:
        line.close()
    assert (memory.used_bytes, waiting.used_bytes, waiting.head()) == (0, 0, Waiting().head())


def test_a_claim_is_the_same_after_a_restore_or_new_settings_even_past_the_budget():
    memory, small = Memory(), Memory(1)
    line = taught(Line(AdaptiveBayes(), LineSettings(window=5), memory=memory))
    line.submit({"colour": "red"}, "cod")
    line.reconfigure(LineSettings())
    restored = Line.restore(line.state(), memory=small)
    assert small.used_bytes == memory.used_bytes
    assert restored.classify({"length": 2, "colour": "red"}, "bass").prediction is not None
    with pytest.raises(InputError, match="the value 'blue' of the feature 'colour' would take the models past"):
        restored.submit({"colour": "blue"})


@pytest.mark.parametrize("classes", [7, 40])
def test_the_default_budget_holds_100000_readings_of_16_features_and_counts_them_honestly(classes):
    waiting = Waiting()
    line = Line(AdaptiveBayes(), waiting=waiting)
    x = {f"f{number}": 0.5 for number in range(16)}
    for label in range(classes):
        line.classify(x, label)
    other = Line(AdaptiveBayes())
    for _ in range(300):  # The sensor checks import parts of NumPy when they first run.
        other.classify(x)
    tracemalloc.start()
    for number in range(3000):
        line.submit(x, id=f"{number:036}")
    line.flush()
    waiting.head()
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert used < 1.1 * waiting.used_bytes
    assert waiting.used_bytes / 3000 * 100_000 < waiting.budget_bytes

"""Views by name: a design is checked when it is built, and stored state outlives a change of views."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, load
from streambayes.errors import InputError
from streambayes.formats.state import unpack
from streambayes.migrations import FORMAT
from streambayes.migrations.format_2.models import ADAPTIVE_VIEWS
from streambayes.models.adaptive import DESIGN
from streambayes.models.views import GaussianView, SharesView, TableView
from tests.models.streams import assert_sound, frozen, progressive, samples_for, taught

SAMPLES = Path(__file__).parents[1] / "formats" / "samples" / "format-1"
QUERY = json.loads((SAMPLES / "expected.json").read_text())["query"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: GaussianView("a", mean_fadeing=0.1), "no setting 'mean_fadeing'"),
        (lambda: GaussianView("a", unbuilt=1), "no setting 'unbuilt'"),
        (lambda: GaussianView("a", components=2.5), "components of the view 'a'"),
        (lambda: GaussianView("a", reference=1), "reference of the view 'a'"),
        (lambda: with_views(SharesView("steady")), "same name"),
        (lambda: with_views(SharesView("a", heir="shares")), "heir of 'a'"),
        (lambda: with_views(GaussianView("a", reference="categories")), "reference of 'a'"),
        (lambda: replace(DESIGN, roles=replace(DESIGN.roles, shaped="last label")), "role shaped"),
        (lambda: replace(DESIGN, roles=replace(DESIGN.roles, drifting=None)), "role drifting"),
    ],
)
def test_a_wrong_design_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def with_views(*views):
    return replace(DESIGN, views=(DESIGN.views[0], *views, *DESIGN.views[1:]))


def later_release():
    """A model with a new view of each kind, in front of most others."""
    numbers = GaussianView("new numbers", weight=0.5, freedom=8.0, strength=2.0, diagonal=True)
    design = with_views(numbers, TableView("new tables", weight=0.5), SharesView("new shares", smoothing=1.0))
    return type("Later", (AdaptiveBayes,), {"_design": lambda _: design})()


def fish(rows):
    rng = np.random.default_rng(0)
    centres = load(SAMPLES / "adaptive.model").means
    labels = rng.choice(list(centres), rows).tolist()
    return [({name: mean + rng.normal() for name, mean in centres[y].items()} | {"colour": y}, y) for y in labels]


def test_a_view_that_a_file_lacks_starts_empty_and_earns_its_weight():
    model = later_release()
    model._stats.restore(unpack("model", (SAMPLES / "adaptive.model").read_bytes())["statistics"])
    assert model.predict_proba_one(QUERY) == load(SAMPLES / "adaptive.model").predict_proba_one(QUERY)
    assert model.trust["new numbers"] == 0
    numbers_only = [(x | {"colour": None}, y) for x, y in fish(600)]
    assert progressive(model, numbers_only).mean() > progressive(AdaptiveBayes(), numbers_only).mean() - 0.02
    assert model._stats.stack.weights[1] != 0


def test_memos_follow_their_views_by_name():
    model, views = later_release(), ["last label", "gone", "steady"]
    memos = model.upgraded_memos(np.array([[77, 5, 6, 7, 0, 0, 0]], np.int16), views)
    assert memos.dtype == np.int16
    assert memos[0, 0] == 77
    first, second = (dict(zip(model.memo_views, row.tolist(), strict=True)) for row in memos[0, 1:].reshape(2, -1))
    assert first == dict.fromkeys(model.memo_views, 1) | {"last label": 5, "steady": 7}
    assert set(second.values()) == {0}
    assert model.upgraded_memos(np.zeros((0, 21), np.int16), ADAPTIVE_VIEWS).shape == (0, 1 + 2 * len(first))
    assert GaussianBayes().upgraded_memos(np.array([[9]], np.int16), []).tolist() == [[9]]


@pytest.mark.parametrize("name", ["adaptive", "gaussian", "categorical"])
def test_a_released_pickle_opens_and_goes_on_learning(name):
    model = pickle.loads((SAMPLES / "models.pickle").read_bytes())[name]
    expected = json.loads((SAMPLES / "expected-pickles.json").read_text())["models"][name]
    assert model.predict_proba_one(QUERY) == pytest.approx(expected["proba"], abs=1e-9)
    twin, before = pickle.loads(pickle.dumps(model)), sum(model.counts.values())
    samples = [({name: x[name] for name in model.features}, y) for x, y in fish(200)]
    assert frozen(taught(model, samples).state()) == frozen(taught(twin, samples).state())
    assert sum(model.counts.values()) > before
    assert_sound(model.predict_proba_one(QUERY))


def test_a_pickle_holds_plain_versioned_state():
    model = taught(AdaptiveBayes(), samples_for(AdaptiveBayes(), 30))
    assert pickle.dumps(model).count(b"streambayes") == 1
    with pytest.raises(InputError, match="Upgrade streambayes"):
        AdaptiveBayes().__setstate__(model.__getstate__() | {"_format": FORMAT + 1})

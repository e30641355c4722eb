import math
import pickle
import random
from contextlib import suppress

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, load, save
from streambayes.errors import InputError
from streambayes.formats.model_file import model_bytes, model_from
from streambayes.formats.state import pack, unpack
from streambayes.service.station import Station
from tests.service.streams import labelled, send, station, untidy

MODELS = [AdaptiveBayes, GaussianBayes, CategoricalBayes]
ODD_VALUES = [None, -1, 0, 10**6, 2**62, math.nan, "text", b"\0", [], {}, [[]], np.zeros(0), np.ones((2, 2), int)]


def taught(model, count=40, seed=0):
    for message in labelled(count, seed):
        colour = {"colour": message["y"][0]} if model.takes_categories else {}
        model.learn_one(message["x"] | colour, message["y"])
    return model


def places(tree):
    """Each container in a tree, with each of its keys."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def with_one_wrong_entry(kind, data, draw):
    """Damage that a checksum cannot show, as from a faulty writer."""
    tree = unpack(kind, data)
    container, key = draw.choice(list(places(tree)))
    value, roll = container[key], draw.random()
    if roll < 0.15:
        del container[key]
    elif isinstance(value, np.ndarray) and value.size and roll < 0.8:
        value.flat[draw.randrange(value.size)] = np.array(draw.choice([-7, 0, 99, 30_000])).astype(value.dtype)
        container[key] = value[:-1] if roll < 0.3 else value
    else:
        container[key] = draw.choice(ODD_VALUES)
    return pack(kind, tree)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("count", [0, 40])
def test_a_loaded_model_goes_on_as_if_it_had_never_stopped(kind, count, tmp_path):
    model = taught(kind(), count)
    save(model, tmp_path / "fish.model")
    loaded = load(str(tmp_path / "fish.model"))
    assert model_bytes(taught(loaded, seed=1)) == model_bytes(taught(model, seed=1))


def test_names_keep_their_types(tmp_path):
    model = CategoricalBayes()
    for label in [1, "1", 2.5, False, ("grade", 2)]:
        model.learn_one({7: label, ("belt", 1): "a"}, label)
    save(model, tmp_path / "m")
    assert repr(load(tmp_path / "m").tables) == repr(model.tables)


def test_what_is_no_model_is_refused_with_the_old_file_kept(tmp_path):
    path = tmp_path / "m"
    for content, cause in [(b"", "empty"), (pickle.dumps(GaussianBayes()), "not a streambayes model file")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=cause):
            load(path)
    with pytest.raises(InputError, match="takes a streambayes model, not a dict"):
        save({}, path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("kind", MODELS)
def test_the_loader_raises_only_its_own_error_and_what_it_takes_runs(kind):
    data, draw, refused = model_bytes(taught(kind())), random.Random(0), 0
    for _ in range(300):
        try:
            model = model_from(with_one_wrong_entry("model", data, draw), "m")
        except InputError:
            refused += 1
        else:
            with suppress(ValueError):
                taught(model, 5).predict_proba_one({"tail": 3.0})
    assert refused > 100


def test_a_station_with_a_wrong_entry_raises_only_its_own_error():
    service = station(model="gaussian", window=10)
    send(service, *untidy(40))
    parts, draw, refused = service.parts(), random.Random(0), 0
    for _ in range(300):
        name = draw.choice(list(parts))
        try:
            Station.restore({**parts, name: with_one_wrong_entry(name.partition("/")[0], parts[name], draw)})
        except InputError:
            refused += 1
    assert refused > 100

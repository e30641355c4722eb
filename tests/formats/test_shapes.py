import json
from copy import deepcopy
from random import Random

import pytest
from pydantic import ValidationError

from streambayes.formats.layouts import Layouts
from streambayes.formats.mapping import Ignored, Mapper, ShapeSettings
from streambayes.formats.messages import Message, Refused, encode, parsed
from streambayes.formats.paths import first, getter
from streambayes.formats.shapes import MessageShape
from streambayes.formats.suggestions import suggested_flags

GATEWAY = {"id_field": "item_id", "line_field": "belt", "x_field": "sensors", "y_field": "lab.result", "carry": "ts"}
READING = {"ts": 17, "item_id": "B2-1", "belt": "B2", "sensors": {"nir": [0.1, 0.2], "color": {"r": 120}, "mass": 1.2}}
FEATURES = {"nir.0": 0.1, "nir.1": 0.2, "color.r": 120, "mass": 1.2}


def shape_of(ignored=(), **paths):
    return MessageShape(ShapeSettings(**{name: each.split() for name, each in paths.items()}), ignored)


def as_bytes(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def decoded(value, **paths):
    return shape_of(**paths).decode(as_bytes(value))


def refusal_of(value, largest=8 << 20, **paths):
    with pytest.raises(Refused) as caught:
        shape_of(**paths).decode(as_bytes(value), largest)
    return caught.value


def test_a_gateways_reading_and_its_label():
    message = decoded(READING, **GATEWAY)
    assert (message.id, message.line, message.carried) == ("B2-1", "B2", {"ts": 17})
    assert list(message.x.items()) == list(FEATURES.items())
    label = {"item_id": 7, "belt": "B2", "lab": {"result": "mouldy", "by": "lab 2"}, "ts": 5, "sampled": "at noon"}
    assert decoded(label, **GATEWAY) == Message(id=7, line="B2", y="mouldy")
    assert decoded(label | {"sensors": []}, **GATEWAY) == Message(id=7, line="B2", y="mouldy")


@pytest.mark.parametrize(
    ("value", "paths", "x"),
    [
        ({"x": READING["sensors"]}, {}, FEATURES),
        ({"x": [4, None, [5]]}, {}, {"0": 4, "1": None, "2.0": 5}),
        ({"x": {"raw": [1] * 99_999, "a": 1}}, {"ignored": ["raw"]}, {"a": 1}),
        ({"a.b": {"c": {"d": 1}}}, {"x_field": "a.b.c"}, {"d": 1}),
        ({"a.b": {"z": 1}, "a": {"b.c": {"d": 1}}}, {"x_field": "a.b.c"}, {"d": 1}),
        ({"a": [{"d": 1}, {"d": 2}]}, {"x_field": "$.a[1]"}, {"d": 2}),
        ({"old": None, "new": {"d": 1}, "x": {"e": 2}}, {"x_field": "old new x"}, {"d": 1}),
        (
            {"id": 1, "ts": 2, "a": 3, "b": {"c": 4, "y": 5}},
            {"x_field": ".", "y_field": "b.y", "carry": "ts"},
            {"a": 3, "b.c": 4},
        ),
        ({"x": {"a": 1, "b": 2}}, {"carry": "x.a"}, {"a": 1, "b": 2}),
        ({"x": {"a": 1, "lab": None, "old": "b"}}, {"y_field": "x.lab x.old"}, {"a": 1}),
        ({"x": [{"name": "a", "value": 1, "type": "Int"}, {"name": "b", "is_null": True}]}, {}, {"a": 1}),
        ({"x": [{"name": "a", "int_value": None, "double_value": 0.0}]}, {}, {"a": 0.0}),
        ({"x": [{"id": "PLC.mass", "v": [1, 2], "q": True}]}, {}, {"PLC.mass.0": 1, "PLC.mass.1": 2}),
        ({"x": [{"name": "n", "value": 7}, {"name": "a", "value": 1}]}, {"id_field": "x.n"}, {"a": 1}),
    ],
)
def test_where_the_features_are(value, paths, x):
    assert decoded(value, **paths).x == x


def test_a_label_with_nothing_else_is_a_label_under_a_dot():
    assert decoded({"id": 1, "y": "bass", "ts": 5}, x_field=".", carry="ts") == Message(id=1, y="bass")
    assert "no id" in str(refusal_of({"uptime": 5}, x_field=".", id_field="item"))


def test_carried_values_keep_every_digit():
    data = b'{"x": {}, "t": 1767545000.123456789, "n": 123456789012345678901, "o": {"a": [1.10]}, "z": null}'
    carried = decoded(data, carry="t n o o.a.0 z absent").carried
    assert (
        encode(carried)
        == b'{"t":1767545000.123456789,"n":123456789012345678901,"o":{"a": [1.10]},"o.a.0":1.10,"z":null}'
    )
    for odd, kept in (b"NaN", b"1.50"), (b"Infinity", b"1.5"):
        assert encode(decoded(b'{"x": {"a": %s}, "t": 1.50}' % odd, carry="t").carried) == b'{"t":%s}' % kept


@pytest.mark.parametrize(
    ("change", "largest", "cause"),
    [
        ({"sensors": 5}, 8 << 20, '"sensors" must be an object'),
        ({"sensors": {"nir": [0] * 2_000_000}}, 8 << 20, "with 'nir', this reading has 2,000,000 values"),
        ({"sensors": {"nir": [0] * 1000}}, 500, "larger than"),
        ({"sensors": {"n" * 300: [0]}}, 8 << 20, "256 characters"),
        ({"sensors": json.loads("[" * 200 + "]" * 200)}, 8 << 20, "nested"),
    ],
)
def test_a_refused_reading_keeps_its_address_and_what_is_carried(change, largest, cause):
    refusal = refusal_of(READING | change, largest, **GATEWAY)
    assert cause in str(refusal)
    assert (refusal.id, refusal.line, refusal.carried) == ("B2-1", "B2", {"ts": 17})


@pytest.mark.parametrize("lab", [{}, {"status": "pending"}, {"result": None}])
def test_a_labs_message_with_no_result_gets_no_second_answer(lab):
    assert refusal_of({"item_id": 7, "lab": lab}, **GATEWAY).id is None
    assert refusal_of({"d": {"id": 7}}, id_field="d.id", y_field="d.y").id == 7


def test_what_is_carried_is_limited():
    assert "Carry less" in str(refusal_of(READING | {"ts": "t" * 70_000}, **GATEWAY))


@pytest.mark.parametrize("gap", [None, float("nan")])
def test_an_envelope_gives_a_reading_for_each_element(gap):
    shape = shape_of(id_field="items.*.n n", x_field="items[*].s", line_field="belt", carry="ts")
    data = as_bytes({"belt": "B", "items": [{"n": 1, "s": {"a": gap}}, {"n": 2}, {"n": 3, "s": [4]}], "ts": 9})
    first, bad, last = shape.decode(data)
    assert (first.id, first.line, first.x, first.carried, last.x) == (1, "B", {"a": None}, {"ts": 9}, {"0": 4})
    assert (type(bad).__name__, bad.id) == ("NoReading", 2)
    assert shape.decode(shape.element_bytes(data)[2]) == last
    assert shape.decode(b'{"n": 1, "y": 2}') == Message(id=1, y=2)
    with pytest.raises(Refused, match="fewer readings"):
        shape.decode(as_bytes({"note": "n" * 10_000, "items": [0] * 10_000}))


def test_the_labels_topic_takes_both_shapes_and_nothing_but_id_line_and_label():
    shape = shape_of(**GATEWAY)
    sheet = [READING | {"lab": {"result": "ok"}}, {"id": 2, "y": 0, "x": 5, "predict": 3}, {"item_id": 3}, 4]
    theirs, ours, empty, number = shape.decode_label(as_bytes(sheet))
    assert (theirs, ours) == (Message(id="B2-1", line="B2", y="ok"), Message(id=2, y=0))
    assert ("lab.result" in str(empty), empty.id, number.id) == (True, None, None)


@pytest.mark.parametrize("paths", [GATEWAY, {"x_field": "."}, {"id_field": "a.*.id", "x_field": "a.*.x"}])
def test_what_is_encoded_in_a_shape_is_read_again(paths):
    shape = shape_of(**paths)
    again = shape.decode(shape.encode(Message(1, "B", FEATURES, "ok")))
    assert (again.id, again.line, again.x, again.y) == (1, "B", FEATURES, "ok")


@pytest.mark.parametrize(
    "paths", [{"x_field": []}, {"id_field": [" "]}, {"y_field": ["."]}, {"y_field": ["id"]}, {"carry": ["a.*", "b.*"]}]
)
def test_paths_that_cannot_work_are_refused(paths):
    with pytest.raises(ValidationError):
        ShapeSettings(**paths)


@pytest.mark.parametrize(
    ("samples", "flags"),
    [
        (
            [READING, READING | {"item_id": "B2-2"}, {"item_id": "B2-1", "lab": {"result": "ok"}}],
            "--id-field item_id --line-field belt --x-field sensors --y-field lab.result --carry ts",
        ),
        ([{"deviceId": "a", "serialNo": n, "mass": 1.5} for n in (1, 2)], "--id-field serialNo --x-field ."),
        ([{"id": 1, "mass": 1.5, "color": {"r": 1, "g": 2}}], "--x-field ."),
        ([{"seq": 1, "metrics": [{"name": "a", "value": 1.5}]}], "--id-field seq --x-field metrics"),
        ([{"items": [{"id": 1, "s": {"a": 1.5}}]}], "--id-field 'items.*.id' --x-field 'items.*.s'"),
        ([{"id": 1, "$(a)\x1b": {"a": 1.5}}], "--x-field '$(a)\\x1b'"),
        (
            [{"items": [{"id": 1, "s": {"a": 1.5}}]}, {"id": 1, "label": "ok"}],
            "--id-field 'items.*.id' --id-field id --x-field 'items.*.s' --y-field label",
        ),
        (
            [{"id": f"event {n}", "time": "noon", "data": {"itemId": n, "m": {"a": 1, "b": 2}}} for n in (1, 2)]
            + [{"id": "event 3", "ts": 5, "data": {"itemId": 1, "result": "ok"}}],
            "--id-field data.itemId --x-field data.m --y-field data.result --carry time",
        ),
        ([{"id": "1", "values": {"a": "1.5", "b": "2"}}], "--x-field values"),
        ([b"fish", {"status": "up"}], None),
    ],
)
def test_the_settings_that_are_suggested(samples, flags):
    assert suggested_flags(map(as_bytes, samples), MessageShape()) == flags


NASTY = ["'", "{a}", "'); raise SystemExit('", "\u2028", "\n", 'é"']
KEYS = ["a", "b", "a.b", "id", "y", "0", "name", "value", "v", "int_value", "xValue", "predict", "sampled", "line"]
LEAVES = [None, True, False, 0, 7, 2**70, 1.5, 3.0, "a", "b", "id", "a,b", "", *NASTY[:4]]
SHAPES = [
    (ShapeSettings(x_field=["."], carry=["b"]), Ignored()),
    (ShapeSettings(x_field=["a"], carry=["b.a"]), Ignored({"a", "b"}, lambda line: {line})),
    (ShapeSettings(x_field=["a"], y_field=["b"]), Ignored({"b"})),
    (ShapeSettings(x_field=["b", "a"], id_field=["a.id", "id"], y_field=["a.b", "y"], carry=["a.a", "a"]), Ignored()),
    (ShapeSettings(x_field=["a.b", "."], line_field=["a.0"]), Ignored()),
    (ShapeSettings(x_field=["a.0"]), Ignored()),
]
ENVELOPES = [
    ShapeSettings(x_field=["e.*.a"], id_field=["e.*.id", "id"], y_field=["e.*.y"], carry=["b", "e.*.b"]),
    ShapeSettings(x_field=["e.*"], id_field=["e.*.id"], y_field=["e.*.y"]),
    ShapeSettings(x_field=["."], id_field=["e.*.id"]),
    ShapeSettings(x_field=["e"], y_field=["e.*.y"]),
    ShapeSettings(x_field=["a"], id_field=["e.*"]),
    ShapeSettings(x_field=["e.*.a"], carry=["e.*.a", "e.*.a.0", "a", "id"]),
    ShapeSettings(x_field=["e.*.a"], carry=["e.*"]),
]


def tree(random, depth=2, kinds="vvlon"):
    """A value, a list, an object or a list of names and values."""
    kind, size = random.choice(kinds if depth else "v"), range(random.randrange(4))
    if kind == "v":
        return random.choice(LEAVES)
    if kind == "l":
        return [tree(random, depth - 1) for _ in size]
    if kind == "o":
        return {random.choice(KEYS if random.random() < 0.95 else NASTY): tree(random, depth - 1) for _ in size}
    name, keys = random.choice(["name", "id"]), random.sample(["value", "v", "int_value", "xValue", "key"], 2)
    return [{key: tree(random, depth - 1) for key in keys} | {name: random.choice(KEYS + NASTY[:4])} for _ in size]


def changed(value, random):
    """Nearly the same tree, which is what a layout could mistake for its own."""
    if random.random() < 0.1:
        return tree(random, 1, "vvvvvvlo")
    if isinstance(value, list):
        return [changed(each, random) for each in value]
    if isinstance(value, dict):
        pairs = [(key if random.random() < 0.95 else random.choice(KEYS), value[key]) for key in value]
        pairs = [pair for pair in pairs if random.random() < 0.97] + [("new", 1)] * (random.random() < 0.03)
        return {key: changed(each, random) for key, each in pairs[:: -1 if random.random() < 0.1 else 1]}
    return value


def spelled(message):
    return encode([getattr(message, name) for name in (*Message.__struct_fields__, "carried", "loose")])


def test_a_compiled_layout_gives_what_the_mapper_gives():
    random, fitted = Random(1), 0
    for _ in range(600):
        mapper = Mapper(*random.choice(SHAPES))
        value = tree(random, 2, "o") | {"a": tree(random, random.choice([1, 2, 3]), "lon")}
        (layouts := Layouts(mapper)).learn(as_bytes(value))
        for data in map(as_bytes, [value, *(changed(value, random) for _ in range(30))]):
            if message := layouts.decode(data):
                assert spelled(message) == spelled(mapper.message(parsed(data), data)), (value, data)
                fitted += data != as_bytes(value)
    assert fitted > 500


def test_a_compiled_envelope_gives_what_its_messages_give_alone():
    random, fitted = Random(3), 0
    for _ in range(600):
        settings = random.choice(ENVELOPES)
        shape, mapper = MessageShape(settings), Mapper(settings)
        item = tree(random, 1, "o") | {"a": tree(random, random.choice([1, 2]), "lon")}
        head = tree(random, 1, "o")
        data = as_bytes(head | {"e": [item, item]})
        (layouts := Layouts(mapper, of_envelopes=True)).learn(data, shape.split(data)[0])
        for _ in range(20):
            items = [changed(item, random) if random.random() < 0.4 else item for _ in range(random.randrange(4))]
            value = head | {"e": items}
            if quick := layouts.decode(data := as_bytes(changed(value, random) if random.random() < 0.3 else value)):
                slow = [mapper.message(parsed(each), each) for each in shape.split(data)]
                assert list(map(spelled, quick)) == list(map(spelled, slow)), (settings, data)
                fitted += len(set(map(spelled, quick))) > 1
    assert fitted > 30


def test_one_layout_takes_readings_with_any_gaps():
    (layouts := Layouts(shape_of(**GATEWAY)._mapper)).learn(as_bytes(READING))
    message = layouts.decode(as_bytes(READING | {"sensors": {"nir": [3], "color": {"g": 1, "b": 2}}}))
    assert list(message.x.items()) == [("nir.0", 3), ("color.g", 1), ("color.b", 2)]


def test_the_quick_way_to_a_path_finds_what_the_slow_one_does():
    random, found = Random(2), 0
    for _ in range(5000):
        value, paths = tree(random, 3, "o"), [".".join(random.choices(KEYS[:6], k=size)) for size in (3, 2, 2, 1)]
        expected, quick = first(value, paths), getter(paths)(deepcopy(value))
        if not (expected and type(expected.value) in (dict, list)):
            assert quick == (expected and expected.value)
            found += bool(expected) and len(expected.place) > 1
    assert found > 20


def test_a_stream_of_ever_new_layouts_fills_no_cache():
    layouts, mapper = Layouts(Mapper(ShapeSettings())), Mapper(ShapeSettings())
    for count in range(300):
        layouts.learn(as_bytes({"x": dict.fromkeys(range(count), 1)}))
        mapper.message({"x": {str(count): [0] * 1000}}, b"")
    assert 0 < len(layouts.known) <= 256 and sum(map(len, mapper._numbered.values())) < 100_000

import json
import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes.formats import messages
from streambayes.formats.messages import Message, Refused, encode
from streambayes.formats.shapes import MessageShape

READING = b'{"id": "a17", "line": "belt", "x": {"tail": 11.0, "fin": null}, "y": "salmon"}'
DECODED = Message(id="a17", line="belt", x={"tail": 11.0, "fin": None}, y="salmon")


def decode(data, **limits):
    def plain(each):
        return Message(each.id, each.line, each.x, each.y, each.predict) if isinstance(each, Message) else each

    decoded = MessageShape().decode(data, **limits)
    return list(map(plain, decoded)) if isinstance(decoded, list) else plain(decoded)


def refusal_of(data, **limits):
    with pytest.raises(Refused) as caught:
        decode(data, **limits)
    return caught.value


def nested(levels, opening=b"[", closing=b"]"):
    """A reading that is `levels` deep in a field that is ignored."""
    return b'{"id":1,"x":{},"z":%s0%s}' % (opening * (levels - 1), closing * (levels - 1))


@pytest.mark.parametrize(
    "data",
    [
        READING,
        b"\xef\xbb\xbf" + READING,
        b"\0\0\0\0\x07" + READING,
        b'\0\0\0"N' + READING.replace(b"null", b"NaN"),
        b" " + READING + b"\r\n",
        READING.replace(b'"y"', b'"shift": {"crew": [1, 2]}, "y"'),
    ],
)
def test_ordinary_wrappings_give_the_same_message(data):
    assert decode(data) == DECODED


def test_a_message_survives_encoding():
    assert decode(encode([DECODED, Message(id=3, y=1)])) == [DECODED, Message(id=3, y=1)]


def test_pythons_tokens_are_read_and_text_that_looks_like_them_is_not():
    x = {"a": math.nan, "b": math.inf, "c": -math.inf, "NaN": 'say "NaN" \\', "d": "-Infinity", "e": math.inf}
    assert decode(json.dumps({"x": x}).encode()).x == {**x, "a": None}
    assert decode(b'{"x": {"a": 1e999}}').x == {"a": math.inf}


@pytest.mark.parametrize(
    ("data", "cause", "answered"),
    [
        (None, "empty", None),
        (b"", "empty", None),
        (b"fish", "not valid JSON", None),
        (READING[:-5], "not valid JSON", None),
        (b"7", "must be an object", None),
        (b"null", "must be an object", None),
        (b'{"id": "a", "x": {"caf\xe9": 1}}', "UTF-8", "a"),
        (b'{"id": "caf\xe9", "x": {}}', "UTF-8", None),
        (b'{"id": "a", "x": {"b": NaN, "c": "\\ud800"}}', "UTF-8", "a"),
        (READING.decode().encode("utf-16"), "UTF-8", None),
        (b'{"id": "a", "x": "1, 2"}', '"x" must be an object', "a"),
        (b'{"x": 3, "id": 4, "y": "bass"}', '"x" must be an object', 4),
        (b'{"id": "a", "x": 3, "y": 1, "predict": false}', '"x" must be an object', None),
        (b'{"id": "a", "x": {}, "predict": "no"}', '"predict" must be true or false', "a"),
        (b'{"id": "a", "line": [], "y": 1}', '"line" must be text', None),
        (b'{"id": true, "x": {}}', '"id" must be text or an integer', None),
        (b'{"id": "a", "tail": 11}', "neither features", "a"),
        (b'{"id": "a", "y": null}', "neither features", None),
        (b'{"y": "bass"}', 'no "x" or "id"', None),
    ],
)
def test_a_refusal_names_its_cause_and_only_a_reading_is_answered(data, cause, answered):
    refusal = refusal_of(data)
    assert cause in str(refusal)
    assert refusal.id == answered


def test_elements_stand_or_fail_alone():
    data = b'[%s, 5, {"id": 2, "x": 11}, [], {"x": {"a": NaN}}]' % READING
    first, number, bad, array, last = decode(data)
    assert (first, last) == (DECODED, Message(x={"a": None}))
    assert [type(each) for each in (number, bad, array)] == [Refused] * 3
    assert (bad.id, bad.line) == (2, "default")
    assert messages.elements(data)[2] == b'{"id": 2, "x": 11}'
    good, bad = decode(b'[{"x": {"a": NaN}}, {"id": 3, "x": {"caf\xe9": 1}}]')
    assert (good, bad.id) == (Message(x={"a": None}), 3)


def test_size_is_limited_and_the_reading_is_still_answered():
    assert decode(READING, largest=len(READING)) == DECODED
    refusal = refusal_of(READING, largest=len(READING) - 1)
    assert "larger than" in str(refusal)
    assert (refusal.id, refusal.line) == ("a17", "belt")


@pytest.mark.parametrize("marks", [(b"[", b"]"), (b'{"":', b"}")])
def test_nesting_is_limited_at_the_stated_depth(marks):
    deepest = nested(messages.DEEPEST, *marks)
    assert decode(deepest).id == decode(b"[%s]" % deepest)[0].id == 1
    for levels in (messages.DEEPEST + 1, 500, 100_000):
        assert refusal_of(nested(levels, *marks)).id == 1
        assert "nested" in str(refusal_of(b"[%s]" % nested(levels, *marks)))


def test_brackets_in_text_are_not_nesting():
    assert decode(b'{"x": {"note": "\\"%s"}}' % (b"[{" * 200)).x == {"note": '"' + "[{" * 200}


def test_the_length_of_an_array_is_limited():
    assert "100,001 elements" in str(refusal_of(b"[%s1]" % (b"1," * messages.MOST_ELEMENTS)))


@pytest.mark.parametrize("unit", [b'"', b"\\", b'"\\', b"N", b'NaN"', b'"x"'])
def test_long_runs_of_one_mark_are_refused(unit):
    assert "not valid JSON" in str(refusal_of(b"[NaN" + unit * 100_000))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["id", "line", "x", "y", "predict", "sampled", "z"]), inner)
    ),
    max_leaves=12,
)
SCRAPS = st.sampled_from([b"", b'"', b"\\", b"[", b"}", b"NaN", b"\0", b"\xff", b"\\ud800", b"9" * 5000, b"1e999"])


@settings(max_examples=400)
@given(JSON.map(lambda value: json.dumps(value).encode()) | st.just(READING), st.integers(0, 80), SCRAPS)
def test_the_decoder_raises_only_its_own_error(data, place, scrap):
    data = data[:place] + scrap + data[place:]
    try:
        decoded = decode(data, largest=4000)
    except Refused as refusal:
        decoded = refusal
    if isinstance(decoded, list):
        assert len(messages.elements(data)) == len(decoded)
    for each in decoded if isinstance(decoded, list) else [decoded]:
        assert encode(each if isinstance(each, Message) else [str(each), each.id, each.line])


_SCALARS = st.none() | st.booleans() | st.integers(-(10**25), 10**25) | st.floats() | st.text(max_size=3)
_FIELDS = {
    "id": _SCALARS,
    "y": _SCALARS,
    "line": st.integers(0, 3),
    "x": st.dictionaries(st.text(max_size=2), _SCALARS),
}


@given(st.lists(st.fixed_dictionaries({}, optional=_FIELDS), min_size=1, max_size=3))
def test_an_array_that_is_parsed_in_one_pass_gives_what_its_elements_give(elements):
    def seen(array):
        decoded = MessageShape().decode(json.dumps(array).encode())[: len(elements)]
        return [str(each) if isinstance(each, Refused) else repr(msgspec.structs.astuple(each)[:6]) for each in decoded]

    assert seen(elements) == seen([*elements, "so that they are parsed one by one"])

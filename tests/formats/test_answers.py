import base64
import json

import pytest

from streambayes import GaussianBayes, Line
from streambayes.formats.answers import KEPT_BYTES, LARGEST_ANSWER, Refusal, as_arrays, dead_letter, encoded_answers
from streambayes.formats.messages import encode


def without_defaults(answer):
    return {name: value for name, value in answer._asdict().items() if answer._field_defaults.get(name, ...) != value}


@pytest.mark.parametrize("classes", [("bäss", "two words"), (1, -1), (True, False), ('6" cod', "a\\b\tc")])
@pytest.mark.parametrize("count", [3, 100])
def test_answers_are_what_plain_json_would_write(classes, count):
    line = Line(GaussianBayes())
    for _ in ("while classes are new", "once all are known"):
        for row in range(count):
            line.submit({"tail": row % 2 + row / 50}, classes[row % 2])
        made = line.flush()
        expected = [
            json.dumps({"id": row, "line": "belt", **without_defaults(answer)}) for row, answer in enumerate(made)
        ]
        assert list(map(json.loads, encoded_answers(range(count), "belt", made))) == list(map(json.loads, expected))


def test_a_long_answer_is_split_in_order():
    answers = [encode({"id": number, "text": "x" * 1000}) for number in range(2000)]
    arrays = list(as_arrays(answers))
    assert len(arrays) == 3
    assert max(map(len, arrays)) <= LARGEST_ANSWER
    assert [each["id"] for array in arrays for each in json.loads(array)] == list(range(2000))
    assert list(as_arrays([])) == []


def test_a_dead_letter_has_origin_cause_and_bytes():
    letter = dead_letter(Refusal(0, "why", 2, "\x1b\x9bé".encode()), {"offset": 7})
    assert letter.decode().isprintable()
    assert json.loads(letter) == {
        "origin": {"offset": 7, "element": 2},
        "cause": "why",
        "bytes": "\x1b\x9bé",
        "encoding": "utf-8",
        "truncated": False,
    }
    binary = json.loads(dead_letter(Refusal(0, "why", None, b"\xff\x00"), {}))
    assert (binary["encoding"], base64.b64decode(binary["bytes"])) == ("base64", b"\xff\x00")


def test_a_huge_dead_letter_is_cut_short_between_characters():
    letter = json.loads(dead_letter(Refusal(0, "why", None, "€".encode() * 100_000), {}))
    assert letter["truncated"]
    assert letter["bytes"] == "€" * (KEPT_BYTES // 3)

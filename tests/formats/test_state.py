import zlib
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from streambayes.errors import InputError
from streambayes.formats.state import pack, unpack

TREE = {"a": [None, True, -(2**63), 0.1, float("inf"), "é", b"\0"], "b": {"c": [(1, ("d",))]}}
PACKED = pack("example", {**TREE, "numbers": np.arange(6.0).reshape(2, 3)})


def test_plain_values_come_back_with_their_types():
    assert repr(unpack("example", pack("example", TREE))) == repr(TREE)
    assert repr(unpack("example", pack("example", [np.int64(3), np.float64(0.5), np.str_("a")]))) == "[3, 0.5, 'a']"


@given(
    arrays.arrays(st.sampled_from(["f8", ">f4", "i8", "i2", "u1", "?"]), arrays.array_shapes(min_dims=0, min_side=0))
)
def test_an_array_comes_back_ready_for_a_kernel(array):
    restored = unpack("example", pack("example", array.T))
    np.testing.assert_array_equal(restored, array.T)
    assert (restored.shape, restored.dtype) == (array.T.shape, array.dtype.newbyteorder("="))
    assert restored.flags.c_contiguous and restored.flags.writeable and restored.flags.aligned


@pytest.mark.parametrize("value", [object(), date(2020, 1, 1), [{1}], np.array([object()]), 2**70, "\ud800"])
def test_what_cannot_be_stored_is_refused(value):
    with pytest.raises(InputError, match="cannot store"):
        pack("example", value)


def test_every_cut_and_every_changed_bit_is_noticed():
    damaged = [PACKED[:length] for length in range(len(PACKED))] + [PACKED + b"\n"]
    for place in range(len(PACKED)):
        damaged += [PACKED[:place] + bytes([PACKED[place] ^ 1 << bit]) + PACKED[place + 1 :] for bit in range(8)]
    for data in damaged:
        with pytest.raises(InputError):
            unpack("example", data)


def test_another_kind_and_a_later_version_are_named():
    with pytest.raises(InputError, match="is a streambayes example file, not a model file"):
        unpack("model", PACKED)
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        unpack("example", PACKED.replace(b"example 2", b"example 99"))


@settings(max_examples=300)
@given(st.integers(0, 130), st.binary(min_size=1, max_size=5) | st.just(b"\x91" * 5000))
def test_any_body_with_a_right_checksum_gives_a_tree_or_a_clear_error(place, scrap):
    body = bytearray(PACKED.partition(b"\n")[2])
    body[place : place + len(scrap)] = scrap
    try:
        tree = unpack("example", b"streambayes example 2 %d %08x\n%s" % (len(body), zlib.crc32(body), body))
    except InputError as error:
        assert "is damaged" in str(error)
    else:
        assert pack("example", tree)

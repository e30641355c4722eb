import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes.transports.pipe.reader import LineReader


def read_in_pieces(pieces, largest=100):
    source, sink = os.pipe()
    reader, lines = LineReader(source, largest), []
    for piece in pieces:
        os.write(sink, piece)
        lines += reader.read(0)
    os.close(sink)
    while not reader.ended:
        lines += reader.read(0)
    os.close(source)
    return lines


@given(st.lists(st.text("ab\r\n", max_size=6).map(str.encode), max_size=8))
def test_lines_are_the_same_however_the_bytes_arrive(pieces):
    assert read_in_pieces(pieces) == b"".join(pieces).splitlines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_the_encoding(encoding):
    data = "\ufeffbäss\r\n€\r\n".encode(encoding)
    assert read_in_pieces([data[:5], data[5:]]) == ["bäss".encode(), "€".encode()]


def test_of_an_endless_line_only_enough_to_refuse_it_is_kept():
    assert read_in_pieces([b"x" * 1000] * 50 + [b"\nnext"]) == [b"x" * 101, b"next"]

"""Weka's ARFF: a header that declares each column, then rows as in CSV or as sparse pairs."""

import re
from collections.abc import Iterator
from itertools import chain

from streambayes.errors import InputError
from streambayes.recordings.inference.header import Row, TableLayout, distinct
from streambayes.recordings.readers.delimited import from_line, table_of
from streambayes.recordings.readers.text import LONGEST_LINE, Block
from streambayes.recordings.table import Source, Table, check_width

OPENING = re.compile(rb"(?:\s*+%[^\n]*+\n)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = rf"{_QUOTED}|[^\s,{{}}]++"
_WORDS = re.compile(rf"({_QUOTED})|([^\s,]++)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_WORD})\s*(\{{(.*)\}}|\w+).*", re.IGNORECASE)
_PAIR = re.compile(rf"(\d{{1,9}})\s+({_WORD})")
_SPARSE = re.compile(rf"\{{(?:[\s,]*+{_PAIR.pattern})*+[\s,]*+\}}")
_COMMENT = re.compile(rf"(?<![^\s,])(?:({_QUOTED})|%.*)")
"""Or quoted text, in which % opens no comment."""
_CELL = {
    mark: re.compile(rf"(?:^|{mark}){space}*+(?:({_QUOTED}){space}*+(?={mark}|$)|([^{mark}]*+))")
    for mark, space in {",": "[ \t]", "\t": " "}.items()
}


def read_arff(blocks: Iterator[Block], name: str) -> Source:
    declarations: list[tuple[int, list[str]]] = []
    for block in blocks:
        for number, line in _lines(block):
            if line.lower().startswith("@data") and declarations:
                attributes = [_attribute(" ".join(parts), f"{name}, line {first}") for first, parts in declarations]
                return _source(attributes, chain([from_line(block, number + 1)], blocks), name)
            if declarations and not line.startswith("@"):  # The type, or more levels, of the last attribute.
                declarations[-1][1].append(line)
            elif not line.lower().startswith("@relation"):
                declarations.append((number, [line]))
        if sum(len(part) for _, parts in declarations for part in parts) > LONGEST_LINE:
            break
    raise InputError(f"{name} has no @data line. Check that it was saved whole")


def _attribute(declaration: str, where: str) -> re.Match[str]:
    if attribute := _ATTRIBUTE.fullmatch(declaration):
        return attribute
    raise InputError(f"{where} is {declaration!r:.80}, where ARFF wants '@attribute NAME TYPE'")


def _lines(block: Block) -> Iterator[tuple[int, str]]:
    """Without comments, and not blank."""
    for number, raw in block.lines():
        line = raw.decode().strip()
        if "%" in line:
            line = _COMMENT.sub(r"\1", line).rstrip()
        if line:
            yield number, line


def _levels(listing: str) -> list[str]:
    cells = _CELL[","].findall(listing) if "," in listing else _WORDS.findall(listing)
    return [_unquoted(quoted) if quoted else bare.strip() for quoted, bare in cells]


def _source(attributes: list[re.Match[str]], blocks: Iterator[Block], name: str) -> Source:
    check_width(len(attributes), name)
    names = distinct([_unquoted(attribute[1]) for attribute in attributes])
    categorical = {
        column: attribute[2].startswith("{")
        for column, attribute in zip(names, attributes, strict=True)
        if attribute[2].lower() not in ("string", "date")
    }
    levels = {column: _levels(each[3]) for column, each in zip(names, attributes, strict=True) if each[3]}
    zeros = [(levels.get(column) or ["0"])[0] for column in names]
    layout = TableLayout({column: at for at, column in enumerate(names)}, len(names), 0, True)
    tables: Iterator[Table] = (table_of(list(_rows(block, zeros, name)), layout, name) for block in blocks)
    return Source(tables, "line", categorical=categorical, levels=levels)


def _rows(block: Block, zeros: list[str], name: str) -> Iterator[Row]:
    for number, line in _lines(block):
        where = f"{name}, line {number}"
        yield number, _sparse(line, zeros, where) if line.startswith("{") else _dense(line, len(zeros), where)


def _sparse(line: str, zeros: list[str], where: str) -> list[str]:
    if not _SPARSE.fullmatch(line):
        raise InputError(f"{where} is {line!r:.80}, where a sparse row is '{{0 1.5, 3 bass}}', with no weight. Mend it")
    pairs = {int(at): _unquoted(value) for at, value in _PAIR.findall(line)}
    if max(pairs, default=0) >= len(zeros):
        raise InputError(f"{where} names attribute {max(pairs)}, which the header lacks")
    return [pairs.get(at, zero) for at, zero in enumerate(zeros)]


def _dense(line: str, width: int, where: str) -> list[str]:
    """Weka ends a value at a space too. Since people leave spaces in values unquoted, that is tried second."""
    mark = "," if "," in line else "\t"
    if "'" not in line and '"' not in line:
        cells, closed = line.split(mark), True
    else:  # Each cell may have either kind of quotation mark, which the csv module cannot read.
        found = _CELL[mark].findall(line)
        cells = [_unquoted(quoted) if quoted else bare for quoted, bare in found]
        closed = not any(bare.lstrip().startswith(("'", '"')) for _, bare in found)
    if closed and len(cells) >= width and not "".join(cells[width:]).strip():
        return cells
    words = _WORDS.findall(line)
    if len(words) == width and not any(bare.startswith(("'", '"')) for _, bare in words):
        return [_unquoted(quoted) if quoted else bare for quoted, bare in words]
    if not closed:
        raise InputError(f"{where}: a quotation mark does not close its cell in {line!r:.80}. Mend the line")
    count = len(cells if mark in line else words)
    raise InputError(
        f"{where} has {count} cells, and the header declares {width}: {line!r:.120}. Mend or delete the line"
    )


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] in "'\"" and len(word) > 1 else word

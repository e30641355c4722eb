"""A small simulated table, the ways to save it, and what the reader makes of a file."""

import csv
import datetime
import io
import json
import random

import xlsxwriter

from streambayes.recordings.choices import Choices
from streambayes.recordings.feeding import as_messages
from streambayes.recordings.recording import Recording

HEADER = ["time", "weight", "tilt", "colour", "count", "species"]
FEATURES = HEADER[1:-1]


def table(count=40, seed=0):
    draw = random.Random(seed)
    start = datetime.datetime(2024, 1, 31, 8)
    rows = []
    for index in range(count):
        salmon = draw.random() < 0.5
        rows.append(
            [
                str(start + datetime.timedelta(minutes=index)),
                round(draw.gauss(1000 + 300 * salmon, 200), 2),
                round(draw.gauss(salmon, 1), 3),
                draw.choice(["red", "grey"]),
                draw.randint(500, 3000),
                "salmon" if salmon else "sea bass",
            ]
        )
    return rows


ROWS = table()


def expected(rows=ROWS):
    return [(dict(zip(FEATURES, row[1:-1], strict=True)), row[-1]) for row in rows]


def changed(column, change, rows=ROWS, only=None):
    """The rows, with `change` applied to a column's cells, or to the one in row `only` (from 1)."""
    at = HEADER.index(column)
    return [
        [*row[:at], change(row[at]), *row[at + 1 :]] if only in (None, number) else row
        for number, row in enumerate(rows, 1)
    ]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_jsonl(rows=ROWS, header=HEADER):
    return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)


def as_xlsx(rows=(HEADER, *ROWS), before=None, after=None):
    """`before` and `after` are further sheets, by name."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True, "default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.set_properties({"created": datetime.datetime(2024, 1, 31)})
        for name, cells in {**(before or {}), "Data": rows, **(after or {})}.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(cells):
                sheet.write_row(line, 0, row)
                for at, cell in enumerate(row):
                    if cell == "#DIV/0!":
                        sheet.write_formula(line, at, "=1/0", None, cell)
    return data.getvalue()


def save(folder, content, name="recording"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


class Read:
    """`pairs` has each row's features, with `None` for a missing one, and its label."""

    def __init__(self, *paths, **choices):
        recording = Recording([str(path) for path in paths], Choices(**choices))
        messages = list(as_messages(recording.batches(), None, 0)) if recording.columns else []
        self.pairs = [({key: None if x != x else x for key, x in each.x.items()}, each.y) for each in messages]
        self.rows = [each.id for each in messages]
        self.columns, self.notes = recording.columns, " ".join(recording.notes)


def unnamed(pairs):
    return [(sorted(map(repr, (float(v) if isinstance(v, int) else v for v in x.values()))), y) for x, y in pairs]


def columns_csv(columns):
    return as_csv([list(columns), *zip(*columns.values(), strict=True)])

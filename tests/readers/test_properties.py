"""Seeded round trips, and fuzzing: any input gives a data set or an InputError."""

import contextlib
import csv
import io
import json
from datetime import datetime
from functools import partial
from pathlib import PurePosixPath

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from starcast.data.dataset import Dataset, entity_table
from starcast.errors import InputError
from starcast.readers import read
from starcast.readers.archives import File
from starcast.readers.delimited import Delimited
from starcast.readers.table import load

seeded = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
ids = st.text('07aZé八_-.,;|\t"\n ', max_size=5).map("k{}9".format) | st.sampled_from(["007", "NA"])
moments = st.datetimes(datetime(1980, 1, 1), datetime(2040, 1, 1)).map(
    lambda t: t.replace(microsecond=0)
)
tables = st.lists(
    st.tuples(ids, ids, st.integers(0, 20).map(lambda n: n / 2), moments),
    min_size=1,
    max_size=8,
    unique=True,
)
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%b %d, %Y %I:%M:%S %p",
    "%Y-%m-%dT%H:%M:%SZ",
]
NAMES = ["user", "item", "rating", "time"]


@seeded
@given(
    rows=tables,
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    spelling=st.sampled_from(SPELLINGS),
    point=st.sampled_from(".,"),
)
def test_delimited_round_trip(save, rows, separator, line_end, encoding, spelling, point):
    text = io.StringIO()
    cells = [(u, i, str(r).replace(".", point), t.strftime(spelling)) for u, i, r, t in rows]
    csv.writer(text, delimiter=separator).writerows([NAMES, *cells])
    path = save("a.csv", text.getvalue().replace("\r\n", line_end), encoding)
    assert read(path, date_order="dmy").ratings.rows() == rows


@settings(seeded, max_examples=120)
@given(
    rows=st.lists(st.lists(st.text('a,"\n', max_size=4), min_size=2, max_size=2), max_size=12),
    size=st.integers(1, 30),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_quoted_fields_may_span_blocks(save, monkeypatch, rows, size, quoting):
    rows = [[f"u{n}", *(f"x{cell}x" for cell in row)] for n, row in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, quoting=quoting, lineterminator="\n")
    writer.writerows([["user", "item", "text"], *rows])
    path = save("a.csv", text.getvalue())
    table = Delimited(File(path, PurePosixPath("a.csv"), "a.csv"), [])
    monkeypatch.setattr(table, "_blocks", partial(table._blocks, size))
    raw = load([table], table.columns)
    assert list(map(list, raw.frame.rows())) == rows
    lines = text.getvalue().split("\n")
    for number in range(len(rows)):
        line = int(raw.where(number).split()[-1])
        assert lines[line - 1].replace('"', "").startswith(f"u{number},")


@pytest.mark.parametrize("writer", ["write_ndjson", "write_json", "write_parquet", "write_excel"])
@settings(seeded, max_examples=15)
@given(rows=tables)
def test_typed_round_trip(tmp_path, writer, rows):
    getattr(pl.DataFrame(rows, NAMES, orient="row"), writer)(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").ratings.rows() == rows


@seeded
@given(st.lists(st.text("ab'\",é[]", min_size=1).map("x{}".format), min_size=1, unique=True))
def test_list_round_trip(entries):
    for spell in (repr, json.dumps):
        table = entity_table([{"item": 1, "categories": spell(entries)}], "item")
        assert table["categories"].to_list() == [entries]


SEEDS = [
    b'Report\nuser,item,rating,date\na,"b, c",4,2024-01-31\nb\'d\',e,"3,5",1/13/24 2:30 PM\n',
    b"1::20::4::978300760\n2::30::5::978300761\n",
    b'{"user_id": "a", "business_id": "b", "stars": 4, "votes": {"cool": 1}, "date": "2012-01"}\n'
    * 2,
]
SPLINTERS = [
    b"",
    b'"',
    b"\n",
    b"\r",
    b",",
    b";",
    b"\0",
    b"\xff",
    b"{",
    b"[",
    b"\\",
    b"9" * 25,
    b"::",
]
edits = st.lists(
    st.tuples(st.integers(0, 200), st.integers(0, 9), st.sampled_from(SPLINTERS)), max_size=4
)


@settings(seeded, max_examples=150)
@given(content=st.sampled_from(SEEDS), edits=edits)
def test_damaged_files_never_crash(save, content, edits):
    for start, length, splinter in edits:
        content = content[:start] + splinter + content[start + length :]
    with contextlib.suppress(InputError):
        data = read(save("a.txt", content))
        assert data.ratings["rating"].is_between(*data.scale).all()
        assert not data.ratings["user"].has_nulls() and not data.ratings["item"].has_nulls()


PIECES = [*"[]{}'\":,|-. 19\\", "b'", "None", "Monday", "9:0", "2024-01-02", "1e999", "\ud800"]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
cells = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
FIELDS = ["categories", "hours", "attributes", "friends", "stars", "open", "full_address", "other"]
FLAT = (pl.String, pl.List(pl.String), pl.Boolean, pl.Float64, pl.Datetime("us"))


@settings(seeded, max_examples=150)
@given(st.lists(st.dictionaries(st.sampled_from(FIELDS), cells, max_size=3), max_size=3))
def test_any_attributes_become_flat_typed_columns(rows):
    table = [row | {"id": number} for number, row in enumerate(rows)]
    data = Dataset([(0, 0, 3)], table, table)
    for cleaned in (data.users, data.items):
        assert cleaned.height == len(rows)
        assert all(dtype in FLAT for dtype in cleaned.dtypes)

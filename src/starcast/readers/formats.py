"""Open a file as the tables that it holds, going by its content more than by its ending."""

import json
from collections.abc import Sequence

from starcast.errors import InputError
from starcast.readers import amazon, movielens
from starcast.readers.archives import File, is_workbook
from starcast.readers.delimited import Delimited
from starcast.readers.jsonlines import JsonArray, JsonLines
from starcast.readers.parquet import Parquet
from starcast.readers.table import Table
from starcast.readers.workbook import sheets

_JSON = (".json", ".jsonl", ".ndjson")
ENDINGS = (
    *_JSON,
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".dat",
    ".data",
    ".parquet",
    ".pq",
    ".xlsx",
    ".xlsm",
    ".xls",
)
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_tables(file: File, named: Sequence[str]) -> Sequence[Table]:
    """`named` holds the column names that the user gave, which help to find a header."""
    head = file.head()
    if head.startswith(b"PAR1"):
        return [Parquet(file)]
    if head.startswith(_OLD_EXCEL) or is_workbook(file):
        return sheets(file, named)
    if head[8:].startswith(b'{"__metadata__"'):
        raise InputError(f"{file.label} is a model file, not a table. Give the data here.")
    start = head.decode(json.detect_encoding(head), errors="ignore").lstrip()
    is_json = file.name.suffix.lower() in _JSON
    if start.startswith("version https://git-lfs"):
        raise InputError(f"{file.label} is a Git LFS pointer, not the data. Run: git lfs pull")
    if start.lower().startswith(("<!doctype", "<html", "<?xml")):
        raise InputError(f"{file.label} is a web page or XML, not a table. Download it again.")
    if start.startswith("[") and (is_json or start[1:].lstrip().startswith("{")):
        return [JsonArray(file)]
    if is_json or start.startswith(('{"', "{'")):
        return [JsonLines(file)]
    table = Delimited(file, named)
    if not table.has_header:
        movielens.name_columns(table)
        amazon.name_columns(table)
    return [table]

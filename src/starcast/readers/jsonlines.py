"""One JSON record a line, or one array of records. Values are read as text, nested ones as JSON."""

import codecs
import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from starcast.data.cleaning import VOTE_KINDS
from starcast.data.literals import parse_literal, plain
from starcast.data.raw import from_values, is_missing, json_text
from starcast.errors import InputError
from starcast.readers import limits
from starcast.readers.archives import File
from starcast.readers.table import BLOCK, SAMPLE, Table, blocks, read_ahead

Record = dict[str, Any]
_SAMPLE_ROWS = 100
_VOTES = pl.Struct(dict.fromkeys(VOTE_KINDS, pl.String))


def _cell(value: Any) -> str | None:
    if isinstance(value, bool | dict | list | tuple | set):
        return json_text(value)
    return None if is_missing(value) else plain(value)


def _frame(records: Sequence[Record], columns: Sequence[str]) -> pl.DataFrame:
    cells = {name: [_cell(record.get(name)) for record in records] for name in columns}
    return pl.DataFrame([from_values(name, cells[name]).cast(pl.String) for name in columns])


def _keys(records: Sequence[Record]) -> list[str]:
    return list(map(plain, dict.fromkeys(chain.from_iterable(records))))


def _holds_columns(record: Record) -> bool:
    return bool(record) and all(isinstance(value, dict | list) for value in record.values())


class JsonLines(Table):
    is_sparse = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.encoding = json.detect_encoding(file.head(4))
        first = next(filter(bytes.strip, self._blocks(SAMPLE)), b"")
        spread_out = first.lstrip(codecs.BOM_UTF8).split(b"\n", 1)[0].strip() == b"{"
        records = [] if spread_out else list(islice(self._records(first, 0), _SAMPLE_ROWS))
        if spread_out or (len(records) == 1 and _holds_columns(records[0])):
            raise InputError(
                f"{self.label} is neither one JSON record a line nor one array of records. "
                'Save it as one of those; in pandas, to_json(orient="records", lines=True).'
            )
        self.columns = _keys(records)
        self.check_width(len(self.columns))
        self.sample = _frame(records[:20], self.columns)
        votes = [record["votes"] for record in records if "votes" in record]
        self._plain_votes = bool(votes) and all(
            isinstance(kinds, dict) and set(kinds) <= set(VOTE_KINDS) for kinds in votes
        )

    def _blocks(self, size: int = BLOCK) -> Iterator[bytes]:
        if self.encoding == "utf-8":
            with self.path.open("rb") as stream:
                yield from blocks(stream, self.label, size)
            return
        with self.path.open(encoding=self.encoding) as text:
            try:
                yield from (block.encode() for block in blocks(text, self.label, size))
            except UnicodeError:
                raise InputError(f"{self.label} is damaged or truncated. Save it again.") from None

    def _records(self, block: bytes, row: int) -> Iterator[Record]:
        """A block line by line, which is slow but takes NaN and Python's literals too."""
        for number, line in enumerate(filter(bytes.strip, block.splitlines()), row):
            try:
                record = parse_literal(line.decode().lstrip("\ufeff"))
            except UnicodeError:
                raise InputError(
                    f"{self.locate(number)}: the text is not UTF-8, or is truncated within a "
                    "character. Save the file as UTF-8."
                ) from None
            except ValueError:
                record = None
            if not isinstance(record, dict):
                text = line.decode()
                shown = text if len(text) < 90 else f"{text[:40]} ... {text[-40:]}"
                raise InputError(
                    f"{self.locate(number)}: truncated or invalid JSON: {shown!r}. Each line must "
                    "be one whole record. If the file was cut short, download or unpack it again."
                )
            yield record

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        schema: dict[str, Any] = dict.fromkeys(columns, pl.String)
        if self._plain_votes and "votes" in schema:  # Parsing them later would double the time.
            schema["votes"] = _VOTES
        row = 0
        for block in read_ahead(self._blocks()) if columns else ():
            try:
                batch = pl.read_ndjson(block, schema=schema).rechunk()
            except (pl.exceptions.PolarsError, OSError):
                batch = _frame(list(self._records(block, row)), columns)
            row += batch.height
            yield _with_flat_votes(batch) if schema.get("votes") == _VOTES else batch

    def every_column(self) -> list[str]:
        names, row = dict.fromkeys(self.columns), 0
        for block in self._blocks():
            for record in self._records(block, row):
                row += 1
                if not record.keys() <= names.keys():
                    names |= dict.fromkeys(_keys([record]))
                    self.check_width(len(names))
        return list(names)

    def locate(self, row: int) -> str:
        lines = (line for block in self._blocks() for line in block.splitlines())
        numbers = (number for number, line in enumerate(lines, 1) if line.strip())
        return f"{self.label}, line {next(islice(numbers, row, None), row + 1)}"


def _with_flat_votes(batch: pl.DataFrame) -> pl.DataFrame:
    votes = pl.col("votes")
    if batch.schema["votes"] == pl.String:
        fields = (votes.str.json_path_match(f"$.{kind}").alias(kind) for kind in VOTE_KINDS)
        batch = batch.with_columns(votes=pl.struct(fields))
    return batch.unnest("votes", separator="_")


class JsonArray(Table):
    is_sparse = True

    def __init__(self, file: File) -> None:
        super().__init__(file)
        if file.path.stat().st_size > limits.LARGEST_JSON_ARRAY:
            raise InputError(
                f"{self.label} is one JSON array, larger than the limit of "
                f"{limits.size(limits.LARGEST_JSON_ARRAY)}. Save it with one record a line."
            )
        try:
            self.records = json.loads(file.path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{self.label} is truncated or invalid JSON: {error}. Export it again."
            ) from None
        if not all(isinstance(record, dict) for record in self.records):
            raise InputError(f'{self.label} must hold records such as {{"user": "a", ...}}.')
        self.columns = _keys(self.records)
        self.check_width(len(self.columns))
        self.sample = _frame(self.records[:50], self.columns)

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield _frame(self.records, columns)

    def locate(self, row: int) -> str:
        return f"{self.label}, record {row + 1}"

"""CSV and its kin: tabs, semicolons, bars, spaces and MovieLens's double colons."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from starcast.arrays import Ints
from starcast.errors import InputError
from starcast.readers import limits
from starcast.readers.archives import File
from starcast.readers.grids import EMPTY, LINE, Grid, all_blank
from starcast.readers.headers import MOST_TITLE_ROWS, familiarity, filled, usual_width
from starcast.readers.quoting import layout
from starcast.readers.table import BLOCK, SAMPLE, blocks

SEPARATORS = ("::", "\t", ";", "|", ",", " ")
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ONE_CHARACTER = "\x1f"  # Stands in for "::", as parsers split on single characters.
# Spark and MySQL write a quote as \", which plain CSV could only follow with one of these marks.
_ESCAPED_QUOTE = re.compile(r'\\"[^",;\n]')
_SAMPLE_ROWS = 2 * MOST_TITLE_ROWS
_BATCH_ROWS = 50_000
_SAVE_AS = "Save it as CSV UTF-8."


def _encoding(file: File) -> str:
    from charset_normalizer import from_bytes

    head = file.head(4 * BLOCK)
    if len(head) == 4 * BLOCK and b"\0" not in head:
        head = head[: head.rfind(b"\n") + 1]  # Not within a character.
    options = {"cp_isolation": ENCODINGS, "threshold": 100.0, "preemptive_behaviour": False}
    fitting = {e for match in from_bytes(head, **options) for e in match.could_be_from_charset}  # type: ignore[arg-type]
    return next((encoding for encoding in ENCODINGS if encoding in fitting), "utf_8")


def _with_doubled_quotes(text: str) -> str:
    return "\\".join(part.replace('\\"', '""') for part in text.split("\\\\"))


def _reader(lines: Iterable[str], separator: str, quoted: bool) -> Any:
    if separator == "::":
        lines, separator = (line.replace("::", _ONE_CHARACTER) for line in lines), _ONE_CHARACTER
    quote = '"' if quoted else None
    return csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )


def _first_rows(text: str, separator: str, quoted: bool) -> tuple[list[list[str]], bool]:
    """The first rows, as far as they parse, and whether a misplaced quote ended them."""
    rows: list[list[str]] = []
    try:
        rows.extend(islice(_reader(io.StringIO(text), separator, quoted), _SAMPLE_ROWS))
    except csv.Error as error:
        return rows, "expected after" in str(error) or len(text) < SAMPLE
    return rows, False


def _fit(rows: list[list[str]], separator: str, named: Sequence[str]) -> tuple[int, float]:
    """How well a separator splits the rows: into known column names, and evenly."""
    rows = [row for row in rows if filled(row)]
    width = usual_width(rows) if rows else 0
    even = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0.0
    headers = [row for row in rows[:MOST_TITLE_ROWS] if len(row) > 1]
    if separator == " ":  # Any sentence splits at spaces, and might name a product and a date.
        if even < 0.9 or any(mark in cell for cell in rows[0] for mark in ",;\t|"):
            return 0, 0.0
        headers, even = headers[:1], even / 2
    known = max((familiarity(row, named) for row in headers), default=0)
    return known if known > 1 else 0, even or 0.01 * (separator == ",")


class Delimited(Grid):
    def __init__(self, file: File, named: Sequence[str]) -> None:
        super().__init__(file)
        csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
        self.encoding = _encoding(file)
        if not self.encoding.startswith("utf"):
            self.notices.append(
                f"{self.label}: not UTF-8, so read as Western European text. If its letters come "
                "out wrong, save it as CSV UTF-8."
            )
        self._backslashes = False
        text = next(self._blocks(SAMPLE), "")
        if text[:SAMPLE].count("\0") > len(text[:SAMPLE]) / 20 or text.startswith(("%PDF", "\x80")):
            raise InputError(f"{self.label} is not a text table, or is damaged. {_SAVE_AS}")
        self.check_width(max(map(text.partition("\n")[0].count, ",;\t|")))
        ways = {separator: self._split(text, separator) for separator in SEPARATORS}
        self.separator = max(ways, key=lambda way: _fit(ways[way][0], way, named))
        self._mark = _ONE_CHARACTER if self.separator == "::" else self.separator
        rows, self.quoted = ways[self.separator]
        if self.separator in ",;" and _ESCAPED_QUOTE.search(next(self._blocks(), "")):
            self._backslashes = True
            rows, self.quoted = self._split(next(self._blocks(SAMPLE)), self.separator)
        self.read_header(rows, named)
        self._widths = self._allowed_widths(rows)
        if not self.columns and text.strip(" \n\t,;"):
            raise self._misquoted(1)

    @staticmethod
    def _split(text: str, separator: str) -> tuple[list[list[str]], bool]:
        """The first rows, and whether quotes mean anything. Files without commas often use none."""
        rows, misquoted = _first_rows(text, separator, separator != "::")
        if misquoted and separator in "\t|":
            return _first_rows(text, separator, False)[0], False
        return rows, separator != "::"

    def _allowed_widths(self, rows: list[list[str]]) -> set[int]:
        """A header's width, with or without a separator that ends the header or every row."""
        widths = {len(self.columns)}
        if self.has_header and self.columns:
            header, data = (
                rows[self.first_row - 1],
                [r for r in rows[self.first_row :] if filled(r)],
            )
            widths.add(max(n for n, cell in enumerate(header, 1) if cell.strip()))
            if data and all(len(row) == len(header) + 1 and not row[-1].strip() for row in data):
                widths.add(len(header) + 1)
        return widths

    def _blocks(self, size: int = BLOCK) -> Iterator[str]:
        encoding = "utf-8-sig" if self.encoding == "utf_8" else self.encoding
        with self.path.open(encoding=encoding) as stream:
            try:
                pieces = blocks(stream, self.label, size)
                yield from map(_with_doubled_quotes, pieces) if self._backslashes else pieces
            except UnicodeError:
                raise InputError(
                    f"{self.label} mixes encodings, or is cut within a character. {_SAVE_AS}"
                ) from None

    def _misquoted(self, line: int) -> InputError:
        return InputError(
            f"{self.label}, line {line}: a quote is misplaced or never closed, or the file is "
            'truncated. Within a quoted field, write each " as "".'
        )

    def _ragged(self, row: list[str], line: int) -> InputError:
        found, expected = len(row), len(self.columns)
        remedy = (
            f"Put quotes around any value that holds {self.separator!r}."
            if found > expected
            else "Complete or remove the line; if it is the last, the file may be truncated."
        )
        return InputError(
            f"{self.label}, line {line}: a ragged row, with {found} fields where the table has "
            f"{expected} columns: {self.separator.join(row)[:100]!r}. {remedy}"
        )

    def _parsed(
        self, pieces: Iterable[str], line: int, skip: int, places: Sequence[int]
    ) -> Iterator[pl.DataFrame]:
        """Any text, row by row. `line` is the number of lines before it."""
        reader = _reader(chain.from_iterable(map(io.StringIO, pieces)), self.separator, self.quoted)
        schema = {**dict.fromkeys(map(str, places), pl.String), LINE: pl.UInt32, EMPTY: pl.Boolean}
        width, start = len(self.columns), line + 1
        kept: list[object] = []

        def batch() -> pl.DataFrame:
            columns = {name: kept[n :: len(schema)] for n, name in enumerate(schema)}
            kept.clear()
            return pl.DataFrame(columns, schema).with_columns(pl.col(pl.String).replace("", None))

        try:
            for number, row in enumerate(reader):
                empty = not (row and row[0].strip()) and not filled(row)
                if number >= skip and (len(row) > 1 or not empty):
                    if len(row) != width:
                        if not empty and (len(row) not in self._widths or filled(row[width:])):
                            raise self._ragged(row, start)
                        row += [""] * (width - len(row))
                    kept += [row[place] for place in places]
                    kept += start, empty
                start = line + reader.line_num + 1
                if len(kept) >= _BATCH_ROWS * len(schema):
                    yield batch()
        except csv.Error as error:
            if "field limit" in str(error):
                raise InputError(
                    f"{self.label}, line {start}: a quoted field runs on past the limit of "
                    f"{limits.size(limits.LONGEST_LINE)}. Close its quote, or remove it."
                ) from None
            raise self._misquoted(start) from None
        yield batch()

    def _regular(self, data: bytes, lines: Ints, places: Sequence[int]) -> pl.DataFrame | None:
        """The quick reading of rows that all have the header's width, and start on `lines`."""
        names = list(map(str, range(len(self.columns))))
        try:
            rows = pl.read_csv(
                data,
                has_header=False,
                separator=self._mark,
                quote_char='"' if self.quoted else None,
                schema=dict.fromkeys(names, pl.String),
            )
        except (pl.exceptions.PolarsError, OSError):
            return None
        if rows.height != len(lines):
            return None
        maybe_empty = not rows["0"].str.contains(r"^\S").fill_null(False).all()
        kept = pl.selectors.by_name([str(place) for place in places])
        return rows.select(
            kept.replace("", None) if b'""' in data else kept,
            pl.Series(LINE, lines, pl.UInt32),
            (all_blank(names) if maybe_empty else pl.lit(False)).alias(EMPTY),
        )

    def cells(self, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        pieces, line, skip = self._blocks(), 0, self.first_row
        rest = b""  # The start of a row whose quoted field runs on into the next piece.
        for text in pieces:
            marked = text.replace("::", self._mark) if self.separator == "::" else text
            data = rest + marked.encode() + (b"" if text.endswith("\n") else b"\n")
            rows = None if self.separator == " " else layout(data, self._mark, self.quoted)
            if rows is None or len(rows.ends) <= skip:
                yield from self._parsed(chain([data.decode()], pieces), line, skip, places)
                return
            whole, rest = (
                data[rows.ends[skip - 1] if skip else 0 : rows.ends[-1]],
                data[rows.ends[-1] :],
            )
            starts, batch = line + 1 + rows.lines[skip:-1], None
            if len(self.columns) > 1 and (rows.widths[skip:] == len(self.columns)).all():
                batch = self._regular(whole, starts, places)
            if batch is None:
                yield from self._parsed([whole.decode()], int(starts[0]) - 1, 0, places)
            else:
                yield batch
            line, skip = line + int(rows.lines[-1]), 0
        if rest:
            raise self._misquoted(line + 1)

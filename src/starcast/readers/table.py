"""One table in a file, whatever its format. Opening it reads no more than its first rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import IO, Any

import polars as pl

from starcast.data.raw import RawTable
from starcast.errors import InputError
from starcast.readers import limits
from starcast.readers.archives import File

Shrink = Callable[[pl.DataFrame], pl.DataFrame]
BLOCK = 8 * limits.MEGABYTE  # Less than a line may be, so only a block's last line can be too long.
SAMPLE = 128 * 1024


class Table(ABC):
    is_sparse = False  # Whether a row may have columns that others lack.

    def __init__(self, file: File) -> None:
        self.name = file.name
        self.label = file.label
        self.path = file.path
        self.columns: list[str] = []
        self.has_header = True
        self.notices: list[str] = []
        self.sample = pl.DataFrame()
        self.keeps_empty_rows = False  # A row of pairs with no ids is still a row.

    @property
    def title(self) -> str:
        return str(self.name).removesuffix(".sheet")

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The rows in order, some at a time, with only these columns."""

    def locate(self, row: int) -> str:
        """The file and line of a loaded row."""
        return f"{self.label}, row {row + 1}"

    def every_column(self) -> list[str]:
        """The columns, including those that the first rows lack."""
        return self.columns

    def rename(self, names: Sequence[str]) -> None:
        """Name the first columns of a table that has no header."""
        self.columns = [*names[: len(self.columns)], *self.columns[len(names) :]]
        self.sample.columns = self.columns

    def follow(self, first: "Table") -> None:  # noqa: B027
        """As a later part of a table, take the first part's column names where they fit."""

    def filled_width(self) -> int:
        """The number of columns, less any empty ones at the end."""
        return max(
            (
                n
                for n, column in enumerate(self.sample, 1)
                if column.drop_nulls().str.len_bytes().sum()
            ),
            default=0,
        )

    def check_width(self, width: int) -> None:
        if width > limits.MOST_COLUMNS:
            raise InputError(
                f"{self.label} has more than the limit of {limits.MOST_COLUMNS:,} columns. "
                "Give one rating a row: user, item, rating."
            )


Parts = list[Table]  # One table, in one file or several.


def load(tables: Parts, columns: Sequence[str], shrink: Shrink = lambda f: f) -> RawTable:
    """The parts of one table, end to end. `shrink` drops bulk from each batch as it arrives."""
    parts = [[shrink(batch) for batch in table.batches(columns)] for table in tables]
    heights = [sum(batch.height for batch in part) for part in parts]

    def locate(row: int) -> str:
        for table, height in zip(tables, heights, strict=True):
            if row < height:
                return table.locate(row)
            row -= height
        raise IndexError(row)

    name = tables[0].label
    if len(tables) > 1:
        name += f" and {len(tables) - 1} more"
    batches = list(chain(*parts)) or [pl.DataFrame(schema=dict.fromkeys(columns, pl.String))]
    try:
        frame = pl.concat(batches, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: the parts' column types differ ({error}).") from None
    notices = list(dict.fromkeys(message for table in tables for message in table.notices))
    return RawTable(frame, name, locate, notices[:10])


def read_ahead(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Fetch each piece from the disk while the one before it is being parsed."""
    with ThreadPoolExecutor(1) as helper:
        coming = helper.submit(next, pieces, b"")
        while piece := coming.result():
            coming = helper.submit(next, pieces, b"")
            yield piece


def blocks(stream: IO[Any], label: str, size: int) -> Iterator[Any]:
    """The text or bytes of a stream, in pieces of about `size` that end where lines do."""
    while block := stream.read(size):
        newline = "\n" if isinstance(block, str) else b"\n"
        begun = len(block) - block.rfind(newline) - 1
        rest = stream.readline(limits.LONGEST_LINE - begun + 2) if begun else block[:0]
        if begun + len(rest.removesuffix(newline)) > limits.LONGEST_LINE:
            raise InputError(
                f"{label} has a line longer than the limit of {limits.size(limits.LONGEST_LINE)}. "
                "Check that it is a table with one row a line."
            )
        yield block + rest

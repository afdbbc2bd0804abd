"""A table cut into runs of rows. Those of Parquet files can be read by any process."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import pairwise

import numpy as np
import polars as pl

from starcast.errors import InputError
from starcast.readers.parquet import Parquet
from starcast.readers.table import Parts, Table


class Stretch(Parquet):
    """Some consecutive rows of a file."""

    def __init__(self, whole: Parquet, start: int, length: int) -> None:
        vars(self).update(vars(whole))
        self.path, self.start, self.length = whole.path.absolute(), start, length

    @contextmanager
    def scan(self) -> Iterator[pl.LazyFrame]:
        if not self.path.is_file():
            raise InputError(
                f"A worker cannot find {self.path}. Every node of a cluster must see the files "
                "under the same path: put them on a shared disk, or copy them to each node."
            )
        with super().scan() as rows:
            yield rows.slice(self.start, self.length)

    def locate(self, row: int) -> str:
        return super().locate(self.start + row)


def is_parquet(parts: Parts) -> bool:
    return all(isinstance(part, Parquet) for part in parts)


def cut(parts: Parts, rows: int, most: int | None = None) -> list[Parts]:
    """Even pieces of up to `rows` rows, or `most` larger ones. Small files share a piece.

    Even, because cleaning judges a column by its rows, and a short tail would be judged alone.
    """
    files = [part for part in parts if isinstance(part, Parquet)]
    starts = np.cumsum([0, *map(_height, files)]).tolist()
    count = -(-starts[-1] // rows)
    count = min(count, most or count)
    if not count:
        return [[Stretch(files[0], 0, 0)]]
    pieces: list[Parts] = []
    for low, high in pairwise(starts[-1] * number // count for number in range(count + 1)):
        spans = ((max(low, start), min(high, stop)) for start, stop in pairwise(starts))
        pieces.append(
            [
                Stretch(file, first - start, last - first)
                for file, start, (first, last) in zip(files, starts, spans, strict=False)
                if first < last
            ]
        )
    return pieces


def _height(file: Parquet) -> int:
    with file.scan() as rows:
        return int(rows.select(pl.len()).collect().item())


class Batch(Table):
    """Some consecutive rows of a file that can only be read from its start."""

    def __init__(self, whole: Table, start: int, rows: pl.DataFrame) -> None:
        vars(self).update(vars(whole))
        self.whole, self.start, self.rows = whole, start, rows

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        yield self.rows

    def locate(self, row: int) -> str:
        return self.whole.locate(self.start + row)


def in_turn(parts: Parts, columns: Sequence[str], rows: int) -> Iterator[Parts]:
    """Pieces of about `rows` rows of a table in any format. A short tail joins the last piece."""
    if is_parquet(parts):
        yield from cut(parts, rows)
        return
    full: Parts = []
    filling: Parts = []
    height = 0
    for part in map(copy, parts):
        start = 0
        for batch in part.batches(columns):
            filling.append(Batch(part, start, batch))
            start, height = start + len(batch), height + len(batch)
            if height >= rows:
                if full:
                    yield full
                full, filling, height = filling, [], 0
    nothing = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    yield [*full, *filling] or [Batch(parts[0], 0, nothing)]

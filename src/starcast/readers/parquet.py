"""Parquet files, with their own column types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from starcast.errors import InputError
from starcast.readers.archives import File
from starcast.readers.table import Table


class Parquet(Table):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        with self._scan() as rows:
            self.columns = rows.collect_schema().names()
            self.check_width(len(self.columns))
            self.sample = rows.head(50).collect()

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(self.path.absolute(), glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(
                f"{self.label} is a truncated or damaged Parquet file "
                f"({str(error).splitlines()[0][:120]}). Export or copy it again."
            ) from None

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self._scan() as rows:
            present = [name for name in columns if name in self.columns]
            batch = rows.select(pl.selectors.by_name(present)).collect()
        yield batch

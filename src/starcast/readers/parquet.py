"""Parquet files, with their own column types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import unquote

import polars as pl

from starcast.errors import InputError
from starcast.readers.archives import File
from starcast.readers.table import Table


class Parquet(Table):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        # Spark and pandas move a partition's column out of its files and into the folder's name.
        folders = (folder.partition("=") for folder in file.name.parent.parts)
        self._partition = {
            name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for name, sign, value in folders
            if sign
        }
        with self.scan() as rows:
            self.columns = rows.collect_schema().names()
            self.check_width(len(self.columns))
            self.sample = rows.head(50).collect()

    @contextmanager
    def scan(self) -> Iterator[pl.LazyFrame]:
        try:
            rows = pl.scan_parquet(self.path.absolute(), glob=False, hive_partitioning=False)
            moved = self._partition.keys() - set(rows.collect_schema())
            yield rows.with_columns(
                pl.lit(self._partition[n], pl.String).alias(n) for n in sorted(moved)
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(
                f"{self.label} is a truncated or damaged Parquet file "
                f"({str(error).splitlines()[0][:120]}). Export or copy it again."
            ) from None

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        with self.scan() as rows:
            present = [name for name in columns if name in self.columns]
            batch = rows.select(pl.selectors.by_name(present)).collect()
        yield batch

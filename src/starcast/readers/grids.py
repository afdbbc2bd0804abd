"""What delimited text and workbook sheets share: title rows, empty rows and line numbers."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import polars as pl

from starcast.data.columns import lookup
from starcast.data.raw import counted, distinct_names
from starcast.readers.headers import Row, filled, find_header
from starcast.readers.table import Table

LINE = "\0line"
EMPTY = "\0empty"


def all_blank(names: Sequence[str]) -> pl.Expr:
    return ~pl.any_horizontal(pl.col(n).str.contains(r"\S").fill_null(False) for n in names)


class Grid(Table):
    unit = "line"
    first_row = 0  # How many rows lie above the data.
    _lines: list[pl.Series]

    @abstractmethod
    def cells(self, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        """The data rows' cells at these places, named by number, then LINE and EMPTY."""

    def read_header(self, rows: Sequence[Row], named: Sequence[str]) -> None:
        self.check_width(max(map(len, rows), default=0))
        start, self.has_header = find_header(rows, named)
        if start == len(rows):
            self.has_header = True
            return
        if titles := sum(bool(filled(row)) for row in rows[:start]):
            self.notices.append(f"{self.label}: skipped {counted(titles, 'title row')} at the top.")
        self.first_row = start + self.has_header
        top = rows[start]
        self.columns = distinct_names(top if self.has_header else [None] * len(top))
        data = [row for row in rows[self.first_row :] if len(row) == len(top) and filled(row)]
        self.sample = pl.DataFrame(data, dict.fromkeys(self.columns, pl.String), orient="row")

    def follow(self, first: Table) -> None:
        if self.has_header:
            self.rename(distinct_names(lookup(first.columns, n) or n for n in self.columns))
        elif first.has_header and len(self.columns) == len(first.columns):  # Cut up by `split`.
            self.rename(first.columns)

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        self._lines = []
        names = {str(n): name for n, name in enumerate(self.columns) if name in columns}
        waiting: list[pl.DataFrame] = []  # Empty rows count only if some row follows them.
        for batch in self.cells([int(place) for place in names]) if names else ():
            if not self.keeps_empty_rows:
                ready = [batch.filter(~batch[EMPTY])]
            elif batch[EMPTY].all():
                waiting.append(batch)
                continue
            else:
                end = int((~batch[EMPTY]).arg_true()[-1]) + 1
                ready, waiting = [*waiting, batch[:end]], [batch[end:]]
            for rows in ready:
                self._lines.append(rows[LINE])
                yield rows.drop(LINE, EMPTY).rename(names)

    def locate(self, row: int) -> str:
        return f"{self.label}, {self.unit} {pl.concat(self._lines)[row]}"

"""Excel workbooks: each sheet that holds anything is a table."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from starcast.errors import InputError, import_extra
from starcast.readers import limits
from starcast.readers.archives import File
from starcast.readers.grids import EMPTY, LINE, Grid, all_blank
from starcast.readers.headers import MOST_TITLE_ROWS

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


class Sheet(Grid):
    unit = "row"

    def __init__(self, file: File, cells: pl.DataFrame, named: Sequence[str]) -> None:
        super().__init__(file)
        used = [column for column in cells if column.count()]
        self._cells = pl.DataFrame({str(place): column for place, column in enumerate(used)})
        self.read_header(self._cells.head(2 * MOST_TITLE_ROWS).rows(), named)

    def cells(self, places: Sequence[int]) -> Iterator[pl.DataFrame]:
        rows = self._cells.with_columns(all_blank(self._cells.columns).alias(EMPTY))
        rows = rows.with_row_index(LINE, 1).slice(self.first_row)
        yield rows.select(*map(str, places), LINE, EMPTY)


def _check_size(file: File) -> None:
    """A sheet is loaded as one rectangle, so a stray cell far away can ask for all memory."""
    with zipfile.ZipFile(file.path) as archive:
        most = min(limits.LARGEST_WORKBOOK, limits.allowance(file.path.stat().st_size))
        if sum(member.file_size for member in archive.infolist()) > most:
            raise InputError(
                f"{file.label} unpacks to more than the limit of {limits.size(most)}. "
                "Save the sheet as CSV."
            )
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    corner = _DIMENSION.search(sheet.read(4096))
                letters, rows = corner.groups() if corner else (b"", b"0")
                width = sum((letter - 64) * 26**n for n, letter in enumerate(letters[::-1]))
                if width * int(rows) > limits.MOST_CELLS:
                    raise InputError(
                        f"{file.label} has a sheet that reaches {(letters + rows).decode()}, past "
                        f"the limit of {limits.MOST_CELLS:,} cells. Delete the unused rows and "
                        "columns, or save the sheet as CSV."
                    )


def sheets(file: File, named: Sequence[str]) -> list[Sheet]:
    fastexcel = import_extra("fastexcel", "xlsx")
    try:
        if zipfile.is_zipfile(file.path):
            _check_size(file)
        book = fastexcel.read_excel(file.path.read_bytes())
        grids = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in book.sheet_names
        }
    except InputError:
        raise
    except Exception as error:  # The zip, XML and Excel layers each have errors of their own.
        raise InputError(
            f"{file.label} is a damaged or password-protected workbook "
            f"({str(error).partition(chr(10))[0][:120]}). Save it again, or as CSV."
        ) from None
    grids = {title: grid for title, grid in grids.items() if not grid.is_empty()}
    if len(grids) < 2:
        return [Sheet(file, next(iter(grids.values()), pl.DataFrame()), named)]
    return [
        Sheet(
            replace(
                file, name=file.name / f"{title}.sheet", label=f"{file.label}, sheet {title!r}"
            ),
            grid,
            named,
        )
        for title, grid in grids.items()
    ]

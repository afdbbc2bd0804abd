"""Excel workbooks: each sheet that holds anything is a table."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

import polars as pl

from starcast.errors import InputError, import_extra
from starcast.readers import limits
from starcast.readers.archives import File
from starcast.readers.grids import EMPTY, LINE, Grid, all_blank
from starcast.readers.headers import MOST_TITLE_ROWS
from starcast.readers.table import BLOCK

_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_COLUMN, _ROW = re.compile(rb'<c r="([A-Z]{1,3})\d'), re.compile(rb'<row r="(\d{1,9})"')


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


def _far_corner(sheet: IO[bytes]) -> tuple[bytes, bytes]:
    """A sheet's last column and row. Programs that stream their rows do not declare them."""
    piece = sheet.read(BLOCK)
    if corner := _DIMENSION.search(piece, 0, 4096):
        return corner[1], corner[2]
    letters, rows = {b""}, [b"0"]
    while piece:
        letters.update(_COLUMN.findall(piece))
        rows = _ROW.findall(piece) or rows
        piece = sheet.read(BLOCK)
    return max(letters, key=lambda name: (len(name), name)), rows[-1]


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
                    letters, rows = _far_corner(sheet)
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

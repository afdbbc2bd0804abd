"""Text and tables for a terminal."""

import re
import sys
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = 2
_LONGEST_WORD = 40  # Room for a UUID.


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that none drives the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], numbers: Container[int] = ()
) -> "Table":
    """`numbers` has the places of the columns to align right. No text is taken for markup.

    Cells wrap only between words, so that an id can be copied whole.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = [[printable(cell.replace("\n", " ")) for cell in row] for row in (header, *rows)]
    made = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for place, cells in enumerate(zip(*lines, strict=True)):
        words = [word for cell in cells for word in cell.split()]
        longest = max(map(cell_len, words), default=0)
        made.add_column(
            Text(cells[0]),
            justify="right" if place in numbers else "left",
            no_wrap=place in numbers or (len(words) <= len(cells) and longest <= _LONGEST_WORD),
            overflow="fold",
            min_width=min(longest, _LONGEST_WORD),
        )
    least = sum((column.min_width or 0) + _GAP for column in made.columns) - _GAP
    if least > Console().width:  # Rich would drop whole columns.
        made.width = least
    for row in lines[1:]:
        made.add_row(*map(Text, row))
    return made


def show(*parts: "RenderableType") -> None:
    """Print to stdout. A table that cannot be narrowed to fit runs over the edge, uncut."""
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as rendered:  # Rich would exit by itself on a closed pipe.
        for part in parts:
            console.print(part, crop=False)
    sys.stdout.write(rendered.get())

"""Prints results that are not plain tables."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def show(*parts: "RenderableType") -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as rendered:  # Rich would exit by itself on a closed pipe.
        for part in parts:
            console.print(part)
    print(rendered.get(), end="")


def report(result: Any, as_json: bool) -> None:
    """Print a result that has `to_dict` and `render`."""
    if as_json:
        print_json(result.to_dict())
    else:
        show(result.render())


def table(header: list[str], rows: list[list[str]], numbers_from: int | None = None) -> "Table":
    from rich import box
    from rich.table import Table
    from rich.text import Text

    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, name in enumerate(header):
        is_number = numbers_from is not None and place >= numbers_from
        made.add_column(Text(name), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        made.add_row(*map(Text, row))
    return made

"""Prints results that are not plain tables."""

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import RenderableType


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

"""Prints results that are not plain tables."""

import json
from typing import Any

from starcast.terminal import show


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def report(result: Any, as_json: bool) -> None:
    """Print a result that has `to_dict` and `render`."""
    if as_json:
        print_json(result.to_dict())
    else:
        show(result.render())

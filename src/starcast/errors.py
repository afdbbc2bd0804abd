"""The one error that users are meant to see, and the helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command exits with 2."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error}). "
            f'In your clone of starcast, run: pip install ".[{extra}]"'
        ) from None


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices most like `word`, or nothing if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=3, cutoff=0.5)
    return f" Nearest: {', '.join(repr(by_folded[c]) for c in close)}." if close else ""

"""The one error that users are meant to see, and the helpers that word it."""

import bisect
import difflib
import importlib
from collections.abc import Collection, Iterable
from types import ModuleType

_NEIGHBOURS = 500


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
    close = difflib.get_close_matches(
        word.casefold(), _neighbours(word.casefold(), by_folded), n=3, cutoff=0.5
    )
    return f" Nearest: {', '.join(repr(by_folded[c]) for c in close)}." if close else ""


def _neighbours(word: str, choices: Collection[str]) -> set[str]:
    """Comparing is slow, so only with the choices that begin or end most like `word`."""
    found: set[str] = set()
    for step in 1, -1:
        ordered = sorted(choice[::step] for choice in choices)
        place = bisect.bisect(ordered, word[::step])
        first = max(min(place - _NEIGHBOURS, len(ordered) - 2 * _NEIGHBOURS), 0)
        found.update(choice[::step] for choice in ordered[first : first + 2 * _NEIGHBOURS])
    return found

"""The one error that users are meant to see, and the helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

_MOST_COMPARED = 2_000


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
    word, compared = word.casefold(), list(by_folded)
    if len(compared) > _MOST_COMPARED:
        # Comparing is slow, and one slip leaves the first or the last half of a word whole.
        head, tail = word[: len(word) // 2], word[len(word) // 2 :]
        compared = [c for c in compared if c.startswith(head) or c.endswith(tail)]
        compared.sort(key=lambda choice: abs(len(choice) - len(word)))
    close = difflib.get_close_matches(word, compared[:_MOST_COMPARED], n=3, cutoff=0.5)
    return f" Nearest: {', '.join(repr(by_folded[c]) for c in close)}." if close else ""

"""Notices and progress. Both go to stderr, from the library and the command alike."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

logger = logging.getLogger("starcast")
_bar_is_showing = ContextVar("bar_is_showing", default=False)


def notice(message: str) -> None:
    """Tell the user something. With no logging set up, Python prints it on stderr."""
    logger.warning(message)


@contextmanager
def filtered(passes: Callable[[str], bool]) -> Iterator[None]:
    """Tell only the notices that pass."""

    def test(record: logging.LogRecord) -> bool:
        return passes(record.getMessage())

    logger.addFilter(test)
    try:
        yield
    finally:
        logger.removeFilter(test)


def without_repeats() -> AbstractContextManager[None]:
    """For work that fits a model many times, and would hear the same from each fit."""
    told: Counter[str] = Counter()

    def is_new(message: str) -> bool:
        told[message] += 1
        return told[message] == 1

    return filtered(is_new)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal, and yield the function that advances it by one step."""
    if _bar_is_showing.get() or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    token = _bar_is_showing.set(True)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)
    finally:
        _bar_is_showing.reset(token)

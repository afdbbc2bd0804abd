"""The default engine: one thread a core."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, Protocol, TypeVar

from starcast.arrays import State
from starcast.errors import InputError
from starcast.reporting import progress

Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(threads, "starcast")


class Keeper(Protocol):
    """Saves the progress of long loops, and restores it."""

    is_paused: bool

    def steps(self, label: str, total: int, state: State) -> Iterator[int]:
        """The steps still to take, with `state` set to where the others left it."""


class Engine:
    """Maps functions over shards. Results never depend on the number of threads."""

    keeper: Keeper | None = None

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"The number of threads must be at least 1, not {threads}.")
        self.threads = threads or available_cores()

    def map(
        self, function: Callable[..., Result], shards: Sequence[Any], *shared: Any
    ) -> list[Result]:
        """`function(shard, *shared)` for each shard, in order.

        Over shards of ratings, which may live on other machines, `function` must be importable
        and must not change its arguments.
        """
        if self.keeper and not self.keeper.is_paused:
            with _paused(self.keeper):
                return Engine.map(self, function, shards, *shared)
        if self.threads == 1 or len(shards) < 2:
            return [function(shard, *shared) for shard in shards]
        results: list[Any] = [None] * len(shards)
        waiting = iter(range(len(shards)))

        def work() -> None:
            for position in waiting:
                results[position] = function(shards[position], *shared)

        # The caller works too: waking a thread costs as much as a small shard, and a map inside
        # a map cannot starve.
        pool = _pool(self.threads - 1, os.getpid())
        helpers = [pool.submit(work) for _ in range(min(self.threads, len(shards)) - 1)]
        try:
            work()
        finally:
            for _ in waiting:  # After a failure or Ctrl-C, leave the others nothing to start.
                pass
            for started in [future for future in helpers if not future.cancel()]:
                started.result()
        return results

    def keep(self, function: Callable[..., Any], shards: Sequence[Any], *shared: Any) -> list[Any]:
        """Like `map`, for results as large as the shards: they are only fit to be mapped over."""
        return self.map(function, shards, *shared)

    def map_rows(self, function: Callable[[slice], Result], rows: int, size: int) -> list[Result]:
        """`function` on each run of `size` rows that are held in this process."""
        return self.map(function, [slice(row, row + size) for row in range(0, rows or 1, size)])

    def steps(self, label: str, total: int, state: State) -> Iterator[int]:
        """Count the steps of a long loop, all of whose progress is held in `state`."""
        keeper = self.keeper if self.keeper and not self.keeper.is_paused else None
        shown = 0
        with progress(label, total) as advance, _paused(keeper):
            for step in keeper.steps(label, total, state) if keeper else range(total):
                for _ in range(shown, step):
                    advance()
                shown = step
                yield step


@contextmanager
def _paused(keeper: Keeper | None) -> Iterator[None]:
    """A loop is known by its turn, and those within a map or another loop have no fixed turn."""
    if keeper:
        keeper.is_paused = True
    try:
        yield
    finally:
        if keeper:
            keeper.is_paused = False

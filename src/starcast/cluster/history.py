"""Brings who rated what from the workers to this machine's disk, for the model file."""

import mmap
import tempfile
from contextlib import ExitStack
from typing import Any

import numpy as np

from starcast.data.sharded import ShardedSide
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.files import writing

_ROWS_AT_ONCE = 250_000
_TYPES = np.int32, np.float32, np.float64


class OnDisk(np.ndarray):
    """A mapped file. Reading it through in long slices, as saving does, keeps only one resident."""

    def __getitem__(self, key: Any) -> Any:
        found = self.view(np.ndarray)[key]
        if isinstance(key, slice) and len(found) >= _ROWS_AT_ONCE and self._can_release():
            self.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]
        return found

    def _can_release(self) -> bool:
        return isinstance(self.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view(np.ndarray).__reduce_ex__(protocol)


def collect(users: ShardedSide, engine: Engine) -> Shard:
    """All the ratings as one shard, whose columns are nameless temporary files."""
    with writing(tempfile.gettempdir()), ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in _TYPES]
        for shard, height in zip(users.shards, engine.map(_height, users.shards), strict=True):
            for start in range(0, height, _ROWS_AT_ONCE):
                [columns] = engine.map(_rows, [shard], slice(start, start + _ROWS_AT_ONCE))
                for file, column in zip(files, columns, strict=True):
                    file.write(column.data)
        starts, mapped = np.append(0, np.cumsum(users.counts)), []
        for file, kind in zip(files, _TYPES, strict=True):
            file.flush()
            mapped.append(OnDisk(starts[-1], kind, mmap.mmap(file.fileno(), 0)))
    return Shard(0, starts, *mapped)


def _height(shard: Shard) -> int:
    return len(shard.other)


def _rows(shard: Shard, rows: slice) -> list[np.ndarray]:
    return [shard.other[rows], shard.rating[rows], shard.time[rows]]

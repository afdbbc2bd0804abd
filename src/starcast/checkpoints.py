"""Saves a long fit's progress, so that the same fit, run again, goes on where it was stopped."""

import hashlib
import inspect
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from safetensors import SafetensorError

from starcast import storage
from starcast.arrays import State
from starcast.data.encoding import Encoder
from starcast.data.sharded import Sharded
from starcast.data.shards import Shard
from starcast.engines import Engine
from starcast.engines.release import release
from starcast.errors import InputError
from starcast.files import replacing, writing
from starcast.models.base import Model
from starcast.reporting import notice
from starcast.tensorfile import Reader, Writer

INTERVAL = 30.0  # Seconds of work between saves.
WORK_PER_SAVE = 20  # A slow disk gets fewer saves: they take at most a twentieth of the time.


@contextmanager
def beside(output: str | os.PathLike[str]) -> Iterator[Path | None]:
    """The folder for the checkpoints of the fit that writes `output`. Success removes them."""
    output = Path(output).expanduser()
    if output.exists() and not output.is_file():
        yield None
        return
    folder = output.with_name(f"{output.name}.checkpoints")
    yield folder
    with suppress(OSError):  # There is no folder, or it also holds something of the user's.
        for path in (*folder.glob("loop-*.checkpoint"), *folder.glob(".loop-*.part")):
            path.unlink()
        folder.rmdir()


def identity(model: Model, seed: int, encoder: Encoder, train: Sharded, engine: Engine) -> str:
    """A digest of all that a fit's result depends on: code, settings, seed and data."""
    source = ""
    with suppress(OSError, TypeError):  # A user's model that was typed at a prompt has no file.
        source = inspect.getsource(type(model))
    ratings = engine.map(_digest, train.users.shards)
    parts = [release(), source, repr(model), int(seed), storage.pack(encoder, Writer()), ratings]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _digest(shard: Shard) -> str:
    digest = hashlib.sha256()
    for column in shard.starts, shard.other, shard.rating, shard.time:
        digest.update(column.tobytes())
    return digest.hexdigest()


class Checkpoints:
    """One file for each of a fit's loops. `identify` is called only if one is read or written."""

    def __init__(self, folder: str | os.PathLike[str], identify: Callable[[], str]) -> None:
        self.folder, self._identify = Path(folder).expanduser(), identify
        self.is_paused = False
        self._loops, self._started, self._interval = 0, time.monotonic(), INTERVAL
        self._said: set[str] = set()

    @cached_property
    def _identity(self) -> str:
        return self._identify()

    def steps(self, label: str, total: int, state: State) -> Iterator[int]:
        self._loops += 1
        path, loop = self.folder / f"loop-{self._loops}.checkpoint", f"{label}: {total}"
        done = self._restore(path, loop, state) if path.is_file() else 0
        if done:
            notice(f"{label}: resuming after step {done} of {total}, from {self.folder}.")
        saved = time.monotonic()
        for step in range(done, total):
            yield step
            now = time.monotonic()
            # A long fit may be made of short loops, so their ends are worth saving sooner.
            is_milestone = step + 1 == total and now - self._started >= self._interval
            if now - saved >= self._interval / (10 if is_milestone else 1):
                self._save(path, loop, step + 1, state)
                saved = time.monotonic()

    def _restore(self, path: Path, loop: str, state: State) -> int:
        try:
            with Reader(path) as reader:
                if (reader.metadata["fit"], reader.metadata["loop"]) != (self._identity, loop):
                    self._say(f"{self.folder} is from other data, settings or code: not used.")
                    return 0
                done, saved = storage.unpack(reader.document(), reader)
        except (OSError, SafetensorError, ValueError, LookupError):
            self._say(f"{path} is damaged, so its steps are taken again.")
            return 0
        state.clear()
        state.update(saved)
        return int(done)

    def _save(self, path: Path, loop: str, done: int, state: State) -> None:
        metadata = {"fit": self._identity, "loop": loop}
        started, writer = time.monotonic(), Writer()
        try:
            document = storage.pack([done, state], writer)
            with writing(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                writer.write(draft, document, metadata)
        except InputError as error:
            self._say(f"The fit goes on without checkpoints. {error}")
        self._interval = max(INTERVAL, WORK_PER_SAVE * (time.monotonic() - started))

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            notice(message)

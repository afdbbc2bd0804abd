"""Keeps the newest sound model at hand while its file is replaced."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starcast.predictor import Predictor
from starcast.reporting import notice
from starcast.server.answers import FAULTS, warm_up
from starcast.storage import load

_SECONDS_BETWEEN_LOOKS = 0.25


class WatchedModel:
    """A request reads `predictor` once, so it is answered by one model from start to end."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen = self._signature()
        self.predictor = self._warmed()
        self.generation = 1
        self.is_stale = False

    def refresh(self) -> bool:
        """Whether the file has changed. It is switched to once it has answered questions."""
        if (signature := self._signature()) == self._seen:
            return False
        self._seen = signature
        try:
            self.predictor = self._warmed()
        except FAULTS as error:  # Whatever is wrong with the file, the old model still works.
            self.is_stale = True
            notice(f"Still serving the earlier model, because its replacement failed: {error}")
        else:
            self.generation, self.is_stale = self.generation + 1, False
            notice(f"Switched to the new {self._path}.")
        return True

    @contextmanager
    def watched(self) -> Iterator[None]:
        stopped = threading.Event()

        def watch() -> None:
            while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
                # The wait lets requests in progress finish with the old model.
                if self.refresh() and not stopped.wait(_SECONDS_BETWEEN_LOOKS):
                    _return_freed_memory()

        threading.Thread(target=watch, name="starcast-watcher", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def _warmed(self) -> Predictor:
        predictor = load(self._path)
        warm_up(predictor)
        return predictor

    def _signature(self) -> tuple[int, ...] | None:
        """Polled, as change events miss network disks and links that are pointed elsewhere."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _return_freed_memory() -> None:
    """glibc would keep a replaced model's pages, and the process would stay two models large."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

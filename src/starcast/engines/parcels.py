"""How values travel between Ray's processes."""

from collections.abc import Callable
from logging.handlers import BufferingHandler
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from ray import cloudpickle

from starcast.errors import InputError
from starcast.reporting import logger


class Parcel:
    """A value with its arrays set apart, so that a worker reads them in place in shared memory."""

    def __init__(self, value: Any) -> None:
        found: list[Any] = []
        self._outline = cloudpickle.dumps(value, protocol=5, buffer_callback=found.append)
        self._arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in found]
        self.size = len(self._outline) + sum(map(len, self._arrays))

    def view(self) -> Any:
        """The value without a copy, for a function that does not change its arguments."""
        return cloudpickle.loads(self._outline, buffers=map(_unflagged, self._arrays))

    def copy(self) -> Any:
        """The value in this process's own memory, which outlives the cluster."""
        return cloudpickle.loads(self._outline, buffers=map(np.array, self._arrays))


def _unflagged(array: np.ndarray) -> np.ndarray:
    """The same memory without Ray's read-only flag.

    To Numba a read-only array is another type, so each kernel would be compiled again for every
    mix of flags among its arguments.
    """
    interface = array.__array_interface__
    unflagged = interface | {"data": (interface["data"][0], False)}
    return np.asarray(SimpleNamespace(__array_interface__=unflagged, owner=array))


class Reply(NamedTuple):
    """A call's result, or its complaint about the input, with the notices that it gave."""

    result: Any
    error: InputError | None
    notices: list[str]


def reply(function: Callable[..., Any], *arguments: Any) -> Reply:
    listener = BufferingHandler(capacity=10_000)
    logger.addHandler(listener)
    result, error = None, None
    try:
        result = function(*arguments)
    except InputError as raised:
        error = raised
    finally:
        logger.removeHandler(listener)
    return Reply(result, error, [record.getMessage() for record in listener.buffer])

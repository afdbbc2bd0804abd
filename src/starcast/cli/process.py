"""The command as a process: start-up, signals, errors and the exit status."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from starcast.cli import imports
from starcast.errors import InputError
from starcast.reporting import logger
from starcast.terminal import printable

_INTERRUPTED, _BROKEN_PIPE = 130, 141  # As a shell reports death by those signals.


def main() -> NoReturn:
    # Imports make objects by the hundred thousand, and hardly any garbage.
    gc.set_threshold(200_000, 20, 20)
    imports.skip_unneeded()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Removes drafts.
    status = run(sys.argv[1:], _size_pools)
    if status:
        # Python would flush stdout once more, and complain again if that is what failed.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Spares the collection at exit.
    sys.exit(status)


def _size_pools(arguments: Mapping[str, Any]) -> None:
    """Libraries size their thread pools when they are imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The engine fills the cores itself.
    if arguments.get("threads"):
        os.environ["POLARS_MAX_THREADS"] = str(min(arguments["threads"], os.cpu_count() or 1))


def run(
    tokens: Sequence[str], prepare: Callable[[Mapping[str, Any]], None] = lambda _: None
) -> int:
    """Run one command line in this process, and return its exit status."""
    try:
        from starcast.cli.app import parse

        with _notices_on_stderr():
            command, bound = parse(tokens)
            prepare(bound.arguments)
            command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
    except InputError as error:
        return _failed(str(error))
    except BrokenPipeError:
        return _BROKEN_PIPE
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _failed(f"{place}{error.strerror or error}. Check the path and the free space.")
    except MemoryError:
        return _failed("There is not enough memory. Use less data, or a larger machine.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _failed(message: str) -> int:
    print(f"Error: {printable(message)}", file=sys.stderr)
    return 2


class _Notices(logging.Handler):
    """Looks stderr up anew each time, as a progress bar takes it over to keep lines apart."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self.format(record)), file=sys.stderr)


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    handler, propagated = _Notices(), logger.propagate
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated

"""Starts Ray without the defaults that reach beyond this machine, or that take over the process.

Ray has no option for most of these, so they are patched for as long as the connection lasts.
"""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray

from starcast.reporting import notice

ONE_CORE = {"POLARS_MAX_THREADS": "1"}  # For workers. Ray limits the other libraries itself.


@contextmanager
def driver() -> Iterator[None]:
    """The time in which `init` may be called. Ray is shut down at its end."""
    with (
        # Ray swaps 127.0.0.1 for the machine's outward address, unless clusters are switched off.
        # A driver that joins one needs no such address: it takes its node's. The switch is named
        # for the systems where off is the default, but works on all.
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # It would print a native stack trace on SIGTERM.
        patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        # It would report a worker's death on stdout, among the rows in a pipe.
        patch("ray._private.worker.print_to_stdstream", _tell),
    ):
        try:
            yield
        finally:
            ray.shutdown()


def init(address: str, **options: Any) -> None:
    """`ray.init`, quietly, and leaving SIGTERM to the program."""
    handler = signal.getsignal(signal.SIGTERM)
    ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
    if callable(handler) and signal.getsignal(signal.SIGTERM) is not handler:
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def local_cluster(cores: int, **options: Any) -> Iterator[str]:
    """Start Ray on loopback, and yield its address. It contacts nothing outside the machine."""
    with driver():
        with (
            patch.dict(os.environ, ONE_CORE),
            # Even with the dashboard and usage reports off, this process of Ray's would ask
            # three cloud metadata addresses where it runs. It has no other job then.
            patch("ray._private.node.Node.start_api_server"),
            # Under `uv run`, Ray would copy the current folder, data and all, for its workers.
            patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        ):
            init("local", num_cpus=cores, num_gpus=0, include_dashboard=False, **options)
        yield ray.get_runtime_context().gcs_address


def gist(message: object) -> str:
    """The first line of one of Ray's long messages."""
    lines = str(message).strip().splitlines() or [type(message).__name__]
    return lines[0][:300].rstrip(".") + "."


def _tell(logged: dict[str, Any], **_: Any) -> None:
    for message in logged["lines"]:
        notice(f"Ray: {gist(message)}")

"""Joins a Ray cluster or starts one, without the defaults that reach beyond this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from starcast.engines.threads import Engine
from starcast.errors import InputError, import_extra
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.engines.ray import RayEngine

_PATIENCE = 3  # Seconds. Ray itself would try for minutes.
_QUIET: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_ONE_CORE = {"POLARS_MAX_THREADS": "1"}  # For workers. Ray limits the other libraries itself.
_REMEDY = "Give HOST:PORT as `ray start --head` printed it, or 'local' to use this machine."
# A gRPC server answers this greeting with a frame of type 4, its settings.
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"


@contextmanager
def connect(address: str, threads: int | None = None) -> Iterator["RayEngine"]:
    """An engine on the cluster at HOST:PORT, at "auto", or on a new "local" one.

    A program that has called `ray.init` itself keeps its connection, and must ask for that one.
    """
    cores = Engine(threads).threads
    ray = import_extra("ray", "ray")
    from starcast.engines.ray import RayEngine

    with ExitStack() as stack:
        if ray.is_initialized():
            _check_is_joined(address, ray.get_runtime_context().gcs_address)
        elif address == "local":
            stack.enter_context(local_cluster(cores))
        else:
            stack.callback(ray.shutdown)
            _join(address)
        try:
            engine = RayEngine(threads)
            if address != "local":
                engine.check_releases()
            nodes, workers = engine.size
            notice(
                f"Using Ray with {workers} worker{'s' * (workers > 1)} on {nodes} "
                f"node{'s' * (nodes > 1)}: {engine.describe()}."
            )
            yield engine
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) and not isinstance(
                error.cause, ray.exceptions.RayError
            ):
                raise
            raise InputError(
                f"The Ray cluster could not finish the work: {_gist(error)} Check the nodes' "
                "memory and logs, then run the same command again."
            ) from error


@contextmanager
def local_cluster(cores: int, **options: Any) -> Iterator[str]:
    """Start Ray on loopback, and yield its address. It contacts nothing outside the machine."""
    from unittest.mock import patch

    import ray

    with (
        _on_loopback(),
        patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"),
        # Even with the dashboard and usage reports off, this process of Ray's would ask three
        # cloud metadata addresses where it runs. It has no other job then.
        patch("ray._private.node.Node.start_api_server"),
        # Under `uv run`, Ray would copy the current folder, data and all, for its workers.
        patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        try:
            options |= {"num_cpus": cores, "num_gpus": 0, "include_dashboard": False}
            with patch.dict(os.environ, _ONE_CORE):
                ray.init("local", **options, **_QUIET)
            yield ray.get_runtime_context().gcs_address
        finally:
            ray.shutdown()


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray swaps 127.0.0.1 for the machine's outward address, unless clusters are switched off.

    The switch is named for the systems where that is the default, but works on all.
    """
    from unittest.mock import patch

    with (
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _join(address: str) -> None:
    import ray
    from ray._private.services import canonicalize_bootstrap_address, find_node_ids

    try:
        with _on_loopback():  # A driver takes its node's address, and need not look for its own.
            if address == "auto":
                address = canonicalize_bootstrap_address(address) or address
            _knock(address)
            if not find_node_ids():  # Ray would wait a minute for one.
                raise ConnectionError("no Ray node runs on this machine")
            ray.init(address, runtime_env={"env_vars": _ONE_CORE}, **_QUIET)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        remedy = "Install the same Python and Ray on every node." if "mismatch" in cause else ""
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {cause[:400].rstrip('.')}. "
            + (remedy or f"Run starcast on one of the cluster's nodes. {_REMEDY}")
        ) from None


def _knock(address: str) -> None:
    """Make sure that a server like Ray's answers."""
    host, _, port = str(address).rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"{address!r} is not the address of a Ray cluster. {_REMEDY}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _PATIENCE) as line:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("0", "false"):
                line.sendall(_GREETING)
                if line.recv(9)[3:4] != b"\4":
                    raise OSError("another kind of server answers there")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot reach a Ray cluster at {address}: {cause}. {_REMEDY}") from None


def _check_is_joined(address: str, joined: str) -> None:
    if address not in ("auto", "local", joined):
        raise InputError(
            f"This program has already joined the Ray cluster at {joined}, not {address}. "
            "Give 'auto' to use that one, or call ray.shutdown() first."
        )


def _gist(error: BaseException) -> str:
    lines = str(getattr(error, "cause", error)).strip().splitlines() or [type(error).__name__]
    return lines[0][:300].rstrip(".") + "."

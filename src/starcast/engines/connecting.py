"""Joins a Ray cluster or starts one, and words what goes wrong with it."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from starcast.engines.threads import Engine
from starcast.errors import InputError, import_extra
from starcast.reporting import notice

if TYPE_CHECKING:
    from starcast.engines.ray import RayEngine

_PATIENCE = 3  # Seconds. Ray itself would try for minutes.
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
    from starcast.engines import defaults
    from starcast.engines.ray import RayEngine

    with ExitStack() as stack:
        is_own = address == "local" and not ray.is_initialized()
        if is_own:
            stack.enter_context(defaults.local_cluster(cores))
        elif ray.is_initialized():
            _check_is_joined(address, ray.get_runtime_context().gcs_address)
        else:
            stack.enter_context(defaults.driver())
            _join(address)
        try:
            engine = RayEngine(threads)
            if not is_own:
                engine.check_releases()
            nodes, workers = engine.size
            notice(
                f"Using Ray with {workers} worker{'s' * (workers > 1)} on {nodes} "
                f"node{'s' * (nodes > 1)}: {engine.describe()}."
            )
            yield engine
        except ray.exceptions.RayError as error:
            cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
            if not isinstance(cause, ray.exceptions.RayError | MemoryError):
                raise
            raise InputError(
                f"The Ray cluster could not finish the work: {defaults.gist(cause)} Check the "
                "nodes' memory and logs, then run the same command again."
            ) from error


def _join(address: str) -> None:
    import ray
    from ray._private.services import canonicalize_bootstrap_address, find_node_ids

    from starcast.engines import defaults

    try:
        if address == "auto":
            address = canonicalize_bootstrap_address(address) or address
        _knock(address)
        if not find_node_ids():  # Ray would wait a minute for one.
            raise ConnectionError("no Ray node runs on this machine")
        defaults.init(address, runtime_env={"env_vars": defaults.ONE_CORE})
    except InputError:
        raise
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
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

"""An HTTP API and a page for a saved model."""

import os
import socket
from pathlib import Path

from starcast.errors import InputError, import_extra
from starcast.reporting import notice
from starcast.server.access import Access

__all__ = ["serve"]


def serve(path: str | Path, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve a model file until interrupted. Port 0 takes any free one.

    Connections are accepted only once the model is loaded and warmed up.
    """
    access = Access.of(host, os.environ)
    uvicorn = import_extra("uvicorn", "serve")
    import_extra("fastapi", "serve")
    from starcast.server.app import create_app
    from starcast.server.watching import WatchedModel

    with _bound(host, port) as listener:
        model = WatchedModel(Path(path).expanduser())
        # No access log: what people search for is their own business.
        config = uvicorn.Config(
            create_app(model, access),
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=10,
        )
        listener.listen(config.backlog)
        address = f"[{host}]" if ":" in host else host
        notice(f"Serving {path} at http://{address}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        with model.watched():
            uvicorn.Server(config).run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the model loads, so that a taken port is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # Elsewhere this option would let two servers share a port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}. "
            "Choose another --port or --host."
        ) from None
    return listener

"""Where kernels run: on threads by default, on a Ray cluster on request."""

from starcast.engines.connecting import connect
from starcast.engines.threads import Engine

__all__ = ["Engine", "connect"]

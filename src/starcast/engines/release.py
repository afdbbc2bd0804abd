"""Tells whether two copies of starcast compute alike."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def release() -> str:
    """A digest of the source, since two clones of one version may differ, and its libraries."""
    from importlib.metadata import version

    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "polars"))
    return f"{digest.hexdigest()[:12]} ({libraries})"

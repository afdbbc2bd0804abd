"""Tells whether two copies of starcast compute alike."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def release() -> str:
    """A digest of the source, since two clones of one version number may differ."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]

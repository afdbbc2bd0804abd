"""Replacing a file so that a failure leaves the earlier one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from starcast.errors import InputError


def check_writable(path: str | Path) -> None:
    """Refuse a destination before the work that would fill it is done."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file inside it.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Word the system's refusal to write as bad input."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another "
            "place; what was there is unchanged."
        ) from error


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).expanduser()
    with writing(path):
        if target.exists() and not target.is_file():  # A pipe or a device holds nothing to lose.
            yield target
            return
        target = target.resolve()  # A link keeps pointing at the file.
        draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
        try:
            draft.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

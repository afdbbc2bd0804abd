"""Unpack archives into a temporary folder, within the limits.

Files are written under numbers of our own, so a member's name never reaches the file system.
"""

import bz2
import gzip
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from starcast.errors import InputError
from starcast.readers import limits

COMPRESSED = (".gz", ".bz2", ".xz")
ENDINGS = (*COMPRESSED, ".zip", ".tar", ".tgz", ".tbz2", ".txz")
_STREAMS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_UNSUPPORTED = {b"7z\xbc\xaf": "7-Zip", b"Rar!\x1a": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
_TAR_END = bytes(tarfile.BLOCKSIZE)

Members = Iterator[tuple[PurePosixPath, IO[bytes]]]


@dataclass(frozen=True)
class File:
    path: Path  # Where its bytes are.
    name: PurePosixPath  # Its place within what the user gave, from which its role is told.
    label: str  # What messages call it.

    def head(self, size: int = 512) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


def is_litter(name: PurePosixPath) -> bool:
    """Whether a file is hidden, or left by Finder, Office or Spark."""
    hidden = (".", "~$", "__MACOSX", "_temporary", "_SUCCESS", "_delta_log", "_metadata")
    return any(part.startswith(hidden) and part != ".." for part in name.parts)


def is_workbook(file: File) -> bool:
    if file.head(4) != b"PK\3\4":
        return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            return any(name.startswith("xl/workbook.") for name in archive.namelist())
    except (*_DAMAGE, NotImplementedError):
        return False


def _bare(name: PurePosixPath) -> PurePosixPath:
    return (
        name.with_name(name.stem)
        if name.suffix.lower() in ENDINGS and name.stem.strip(".")
        else name
    )


def _inside(file: File, member: str) -> PurePosixPath:
    """A member's name. `ratings.csv.zip` stands for its file; any other archive is a folder."""
    bare, inner = _bare(file.name), PurePosixPath(member.replace("\\", "/").lstrip("/"))
    return bare if bare.name == inner.name else bare / inner


class _Unpacker:
    """Unpacks one archive and those inside it, against one allowance."""

    def __init__(self, outer: File, folder: Path, wanted: Callable[[PurePosixPath], bool]) -> None:
        self.outer, self.folder, self.wanted = outer, folder, wanted
        self.allowance = limits.allowance(outer.path.stat().st_size)
        self.written = self.members = 0

    def refuse(self, excess: str) -> InputError:
        return InputError(
            f"{self.outer.label} {excess}. If you trust it, unpack it yourself and give the folder."
        )

    def check_size(self, unpacked: int, allowance: int) -> None:
        if unpacked > allowance:
            raise self.refuse(
                f"unpacks to more than the limit of {limits.size(allowance)} for its size"
            )

    def count_member(self, size: int) -> None:
        self.members += 1
        if self.members > limits.MOST_FILES:
            raise self.refuse(f"holds more than the limit of {limits.MOST_FILES:,} files")
        self.check_size(self.written + size, self.allowance)

    def zip_members(self, file: File, raw: IO[bytes]) -> Members:
        with zipfile.ZipFile(raw) as archive:
            self.check_size(sum(member.file_size for member in archive.infolist()), self.allowance)
            for member in archive.infolist():
                self.count_member(member.file_size)
                name = _inside(file, member.filename)
                if not member.is_dir() and self.wanted(name):
                    with archive.open(member) as stream:
                        yield name, stream

    def tar_members(self, file: File, raw: IO[bytes]) -> Members:
        with tarfile.open(fileobj=raw, mode="r:") as archive:
            for member in archive:
                self.count_member(member.size)
                name = _inside(file, member.name)
                if (
                    member.isfile()
                    and self.wanted(name)
                    and (stream := archive.extractfile(member))
                ):
                    yield name, stream
            # To tarfile, a cut between two members looks like the end.
            raw.seek(archive.offset)
            if raw.read(len(_TAR_END)) != _TAR_END:
                raise EOFError("it ends before its closing block")

    def members_of(self, file: File, raw: IO[bytes]) -> Members | None:
        head = file.head()
        for magic, kind in _UNSUPPORTED.items():
            if head.startswith(magic):
                raise InputError(f"{file.label} is a {kind} archive. Unpack it first.")
        for magic, opener in _STREAMS.items():
            if head.startswith(magic):
                return iter([(_bare(file.name), opener(raw))])
        if head[257:262] == b"ustar":
            return self.tar_members(file, raw)
        if head.startswith((b"PK\3\4", b"PK\5\6")) and not is_workbook(file):
            return self.zip_members(file, raw)
        return None

    def write(self, stream: IO[bytes], raw: IO[bytes]) -> Path:
        start, copied = raw.tell(), 0
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as target:
            while piece := stream.read(limits.MEGABYTE):
                self.written += len(piece)
                copied += len(piece)
                self.check_size(self.written, self.allowance)
                # Judging by what has been read so far stops a large bomb as soon as a small one.
                self.check_size(copied, limits.allowance(max(0, raw.tell() - start)))
                try:
                    target.write(piece)
                except OSError as error:
                    raise InputError(
                        f"Cannot unpack {self.outer.label} in {self.folder.parent}: "
                        f"{error.strerror}. Free some space, or set TMPDIR to a larger disk."
                    ) from None
        return Path(target.name)

    def unpack(self, file: File, depth: int = 1) -> list[File]:
        with file.path.open("rb") as raw:
            members = self.members_of(file, raw)
            if members is None:
                return [file]
            if depth > limits.DEEPEST_ARCHIVE:
                raise self.refuse(
                    f"nests archives deeper than the limit of {limits.DEEPEST_ARCHIVE} layers"
                )
            inner = self.copy_out(file, members, raw)
        if depth > 1:  # A middle layer would only fill the disk.
            file.path.unlink()
        return [leaf for member in inner for leaf in self.unpack(member, depth + 1)]

    def copy_out(self, file: File, members: Members, raw: IO[bytes]) -> list[File]:
        try:
            return [
                File(self.write(stream, raw), name, self.label(name)) for name, stream in members
            ]
        except InputError:
            raise
        except (RuntimeError, NotImplementedError) as error:
            raise InputError(
                f"{file.label} is encrypted or packed in an unusual way ({str(error)[-60:]}). "
                "Unpack it yourself and give the folder."
            ) from None
        except _DAMAGE as error:
            raise InputError(
                f"{file.label} is truncated or damaged ({error}). Download or copy it again."
            ) from None

    def label(self, name: PurePosixPath) -> str:
        alone = self.outer.name.name.startswith(name.name)
        return self.outer.label if alone else f"{name.name} in {self.outer.label}"


class Workspace(ExitStack):
    """The temporary folder of one reading. It is made when first needed and removed at the end."""

    @cached_property
    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="starcast-")))

    def keep(self, pipe: Path) -> Path:
        """A copy of what a pipe delivers, since a table is read more than once."""
        if not pipe.is_fifo():
            raise InputError(f"{pipe} is neither a file, a folder nor a pipe. Check the path.")
        with (
            pipe.open("rb") as source,
            tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as copy,
        ):
            shutil.copyfileobj(source, copy)
        return Path(copy.name)

    def unpack(self, file: File, wanted: Callable[[PurePosixPath], bool]) -> list[File]:
        """The wanted files in an archive, through all its layers, or a plain file itself."""
        head = file.head()
        if not (head.startswith((*_STREAMS, *_UNSUPPORTED, b"PK")) or head[257:262] == b"ustar"):
            return [file]
        return _Unpacker(file, self.folder, wanted).unpack(file)

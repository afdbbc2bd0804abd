"""A safetensors file that holds one JSON document and the arrays that the document names.

Each tensor is named by the SHA-256 of its bytes, which both checks it and stores equal arrays once.
"""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

_CHUNK = 1 << 20
_CODES = {"b": "BOOL", "u": "U{}", "i": "I{}", "f": "F{}"}
_NARROW = tuple(map(np.dtype, ("u1", "i1", "<u2", "<i2", "<f2", "<u4", "<i4", "<f4")))


def is_array(value: Any) -> bool:
    """A NumPy array, or a long one that lives elsewhere and gives up slices on request."""
    dtype = getattr(value, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in _CODES and hasattr(value, "shape")


def _chunks(flat: Any) -> Iterator[np.ndarray]:
    for start in range(0, flat.shape[0], _CHUNK):
        yield np.ascontiguousarray(flat[start : start + _CHUNK])


def _survives(values: np.ndarray, dtype: np.dtype) -> bool:
    """Whether a trip through `dtype` keeps every bit, of NaN and minus zero too."""
    with np.errstate(all="ignore"):
        kept = values.astype(dtype).astype(values.dtype)
    return kept.tobytes() == values.tobytes()


def _narrowed(flat: Any) -> tuple[Any, np.dtype]:
    """The values to store, only one if all are equal, and the smallest type that holds them."""
    head = np.array(flat[:64])
    first = head[:1].tobytes()
    if head.tobytes() == first * len(head) and all(
        chunk.tobytes() == first * len(chunk) for chunk in _chunks(flat)
    ):
        flat = head[:1]
    for dtype in _NARROW:
        promising = dtype.itemsize < flat.dtype.itemsize and _survives(head, dtype)
        if promising and all(_survives(chunk, dtype) for chunk in _chunks(flat)):
            return flat, dtype
    return flat, flat.dtype.newbyteorder("<")


def _hasher(dtype: np.dtype) -> Any:
    return hashlib.sha256(dtype.name.encode())


class Writer:
    """Collects arrays, then writes them a chunk at a time, so that saving copies none whole."""

    def __init__(self) -> None:
        self._tensors: dict[str, tuple[Any, np.dtype]] = {}

    def add(self, array: Any) -> dict[str, Any]:
        """Take an array, and return the entry that `Reader.array` restores it from."""
        name = self._tensor(*_narrowed(array if len(array.shape) == 1 else array.reshape(-1)))
        return {"tensor": name, "dtype": array.dtype.name, "shape": list(map(int, array.shape))}

    def _tensor(self, flat: Any, dtype: np.dtype) -> str:
        digest = _hasher(dtype)
        for chunk in _chunks(flat):
            digest.update(chunk.astype(dtype, copy=False))
        self._tensors[digest.hexdigest()] = flat, dtype
        return digest.hexdigest()

    def write(self, path: Path, document: Any, metadata: dict[str, str]) -> None:
        text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
        name = self._tensor(np.frombuffer(text, np.uint8), np.dtype(np.uint8))
        header: dict[str, Any] = {"__metadata__": metadata | {"document": name}}
        # The widest first, so that every tensor is aligned.
        tensors = sorted(self._tensors.items(), key=lambda entry: -entry[1][1].itemsize)
        end = 0
        for name, (flat, dtype) in tensors:
            length = int(flat.shape[0])
            start, end = end, end + length * dtype.itemsize
            code = _CODES[dtype.kind].format(8 * dtype.itemsize)
            header[name] = {"dtype": code, "shape": [length], "data_offsets": [start, end]}
        encoded = json.dumps(header, separators=(",", ":")).encode()
        encoded += b" " * (-len(encoded) % 8)
        with path.open("wb") as file:
            file.write(len(encoded).to_bytes(8, "little") + encoded)
            for _, (flat, dtype) in tensors:
                file.writelines(chunk.astype(dtype, copy=False).data for chunk in _chunks(flat))


class Reader:
    """Raises `ValueError` or `SafetensorError` where the file is not as it was written."""

    def __init__(self, path: Path) -> None:
        # Not mapped: a mapped file that someone overwrites would kill the process.
        self._file = safe_open(path, framework="np", backend="pread")
        self.metadata: dict[str, str] = self._file.metadata() or {}

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *failure: Any) -> None:
        self._file.__exit__(*failure)

    def _tensor(self, name: str) -> np.ndarray:
        stored = self._file.get_tensor(name)
        digest = _hasher(stored.dtype)
        digest.update(stored)
        if digest.hexdigest() != name:
            raise ValueError("a checksum does not match")
        return stored

    def document(self) -> Any:
        return json.loads(self._tensor(self.metadata["document"]).tobytes())

    def array(self, entry: dict[str, Any]) -> np.ndarray:
        """A writable, contiguous array of its own, in the type that it was saved from."""
        stored, dtype, shape = self._tensor(entry["tensor"]), entry["dtype"], entry["shape"]
        if np.dtype(dtype).kind not in _CODES:
            raise ValueError(f"an array has the type {dtype}")
        if len(stored) == 1 != math.prod(shape):
            return np.full(shape, stored.astype(dtype)[0])
        return np.require(stored, dtype, ["C", "W", "A"]).reshape(shape)

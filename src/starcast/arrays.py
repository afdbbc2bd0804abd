"""The array types that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]

# What a model learns: arrays, numbers and texts, nested in dicts and lists as it likes.
State: TypeAlias = dict[str, Any]


def as_plain(values: Any, kind: type | None = None) -> Any:
    """Contiguous, writable and of this type: Numba compiles anew for any other kind of array."""
    return np.require(values, kind, ("C", "W"))

"""Names for the array types that pass between the layers."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]

# What a model learns: arrays, numbers and texts, nested in dicts and lists as it likes.
State: TypeAlias = dict[str, Any]

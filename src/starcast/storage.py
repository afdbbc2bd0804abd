"""The model file: a `Predictor` as JSON and arrays. docs/model-file.md gives the format."""

import dataclasses
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors import SafetensorError

from starcast.data.attributes import Recipe
from starcast.data.encoding import Encoder, Ids, Roster
from starcast.data.pairs import Attributes, Tokens
from starcast.data.scale import Scale
from starcast.data.shards import Shard
from starcast.errors import InputError
from starcast.files import replacing
from starcast.models import model_class
from starcast.models.base import Model
from starcast.predictor import Predictor
from starcast.tensorfile import Reader, Writer, is_array

FORMAT, VERSION = "starcast", 1

# Files name their records by these words, so a class may move or be renamed. A field added
# later needs a default, and a field that is renamed or changes its meaning a new VERSION.
_RECORDS: dict[str, type] = {
    "predictor": Predictor,
    "encoder": Encoder,
    "roster": Roster,
    "ids": Ids,
    "recipe": Recipe,
    "attributes": Attributes,
    "tokens": Tokens,
    "scale": Scale,
    "shard": Shard,
}
_RECORD_NAMES = {kind: name for name, kind in _RECORDS.items()}
_REMEDY = "Copy it again, or make a new one with `starcast fit`."


def save(predictor: Predictor, path: str | os.PathLike[str]) -> None:
    """Write a model file. An earlier file at `path` stays whole until the new one is complete."""
    writer = Writer()
    document = pack(predictor, writer)
    with replacing(Path(path)) as draft:
        writer.write(draft, document, {"format": FORMAT, "version": str(VERSION)})


def load(path: str | os.PathLike[str]) -> Predictor:
    """Open a model file, which runs no code from it."""
    path = Path(path).expanduser()
    with _reading(path), Reader(path) as reader:
        if reader.metadata.get("format") != FORMAT:
            raise InputError(f"{path} is not a starcast model. `starcast fit` makes one.")
        if (version := int(reader.metadata["version"])) > VERSION:
            raise InputError(
                f"{path} was written by a newer starcast: its format is {version}, and this "
                f"release reads up to {VERSION}. Upgrade starcast, or fit the model again."
            )
        predictor = unpack(reader.document(), reader)
        _check(predictor)
    return predictor


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a model file. `starcast fit` makes one.")
        with path.open("rb") as file:
            if file.read(9)[8:] != b"{":
                raise InputError(f"{path} is damaged or is not a starcast model. {_REMEDY}")
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot read the model {path}: {error.strerror or error}. "
            "Check the path; `starcast fit` makes a model file."
        ) from None
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error}). {_REMEDY}") from None


def pack(value: Any, writer: Writer) -> Any:
    """JSON holds plain values and lists as they are. Every object says what `type` it is."""
    if isinstance(value, np.generic) and is_array(value):
        return {"type": "scalar", "dtype": value.dtype.name, "value": pack(value.item(), writer)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if is_array(value):
        return {"type": "array", **writer.add(value)}
    if isinstance(value, list):
        return [item if type(item) is str else pack(item, writer) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "items": pack(list(value), writer)}
    if isinstance(value, dict):
        return {"type": "dict", "items": pack(list(map(list, value.items())), writer)}
    if isinstance(value, pl.Series) and value.dtype == pl.String:
        return {"type": "texts", "name": value.name, "items": value.to_list()}
    if isinstance(value, Model):
        return {"type": "model", "name": value.name, "fields": _pack_fields(value, writer)}
    if type(value) in _RECORD_NAMES:
        return {"type": _RECORD_NAMES[type(value)], "fields": _pack_fields(value, writer)}
    raise InputError(
        f"A model file cannot hold a {type(value).__name__}. A model's settings and state must be "
        "numeric arrays, numbers, texts and models, nested in dicts, lists and tuples."
    )


def _pack_fields(record: Any, writer: Writer) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(record) if field.init]
    if isinstance(record, Predictor):
        names.remove("engine")
    return {name: pack(getattr(record, name), writer) for name in names}


def unpack(node: Any, reader: Reader) -> Any:
    if isinstance(node, list):
        return [item if type(item) is str else unpack(item, reader) for item in node]
    if not isinstance(node, dict):
        return node
    match node["type"]:
        case "scalar":
            return np.dtype(node["dtype"]).type(unpack(node["value"], reader))
        case "float":
            return float(node["value"])
        case "array":
            return reader.array(node)
        case "tuple":
            return tuple(unpack(node["items"], reader))
        case "dict":
            return dict(unpack(node["items"], reader))
        case "texts":
            return pl.Series(node["name"], node["items"], pl.String)
    kind = model_class(node["name"]) if node["type"] == "model" else _RECORDS[node["type"]]
    if unknown := node["fields"].keys() - {field.name for field in dataclasses.fields(kind)}:
        raise InputError(
            f"This model file gives {kind.__name__} the unknown field {min(unknown)!r}, so it "
            "comes from newer code. Upgrade starcast, or fit the model again."
        )
    return kind(**{name: unpack(field, reader) for name, field in node["fields"].items()})


def _check(predictor: Predictor) -> None:
    """Kernels do not check bounds, so the indices that all models share are checked here."""
    users, items, history = predictor.encoder.users, predictor.encoder.items, predictor.history
    sound = _indexes(history.starts, history.other, len(users.ids), len(items.ids))
    sound &= len(history.other) == len(history.rating) == len(history.time)
    for roster in users, items:
        size = len(roster.ids)
        sound &= len(roster.counts) == roster.attributes.size == size
        for tokens in roster.attributes.groups.values():
            sound &= _indexes(tokens.starts, tokens.ids, size, len(tokens.labels))
    if not sound:
        raise ValueError("its tables do not fit together")


def _indexes(starts: np.ndarray, ids: np.ndarray, rows: int, columns: int) -> bool:
    """Whether these are the arrays of a sparse matrix of that shape."""
    ordered = (starts[0], starts[-1]) == (0, len(ids)) and (np.diff(starts) >= 0).all()
    inside = len(ids) == 0 or (ids.min() >= 0 and ids.max() < columns)
    return bool(len(starts) == rows + 1 and ordered and inside)

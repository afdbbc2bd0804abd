"""A model's settings, read and changed through its dataclass fields."""

import dataclasses
import inspect
import typing
from collections.abc import Mapping
from typing import Any

from starcast.errors import InputError, nearest
from starcast.models import MODULES, as_model, model_class
from starcast.models.base import Model

_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}
_KIND_NAMES = {bool: "true or false", int: "whole number", float: "number", str: "text"}


def flattened(model: Model) -> dict[str, Any]:
    """Every setting by its key. Those of a model inside are `baseline.rank`, `members.als.rank`."""
    found = {}
    for field in dataclasses.fields(model):
        found[field.name] = getattr(model, field.name)
        for prefix, inner in _inner_models(field.name, found[field.name]):
            found |= {f"{prefix}.{key}": value for key, value in flattened(inner).items()}
    return found


def _inner_models(key: str, value: Any) -> list[tuple[str, Model]]:
    if isinstance(value, tuple):
        return [(f"{key}.{item.name}", item) for item in value if isinstance(item, Model)]
    return [(key, value)] if isinstance(value, Model) else []


def configured(model: Model | str, changes: Mapping[str, Any]) -> Model:
    """The model with some settings changed. A text is read as the setting's own type."""
    model = as_model(model)
    hints = _hints(model)
    own = {key: _typed(value, hints[key]) for key, value in changes.items() if key in hints}
    waiting = {key: value for key, value in changes.items() if key not in hints}
    used = set()

    def changed(prefix: str, value: Any) -> Any:
        keys = [key for key in waiting if key.startswith(f"{prefix}.")]
        if not keys or not isinstance(value, Model):
            return value
        used.update(keys)
        return configured(value, {key.removeprefix(f"{prefix}."): waiting[key] for key in keys})

    model = dataclasses.replace(model, **own)
    for name in {key.partition(".")[0] for key in waiting} & hints.keys():
        value = getattr(model, name)
        if isinstance(value, tuple):
            own[name] = tuple(changed(f"{name}.{getattr(v, 'name', '')}", v) for v in value)
        else:
            own[name] = changed(name, value)
    if unknown := waiting.keys() - used:
        raise no_such_setting(min(unknown), model)
    return dataclasses.replace(model, **own)


def no_such_setting(key: str, model: Model) -> InputError:
    return InputError(
        f"The model '{model.name}' has no setting {key!r}.{nearest(key, flattened(model))} "
        f"`starcast models {model.name}` lists its settings."
    )


def _hints(model: Model) -> dict[str, Any]:
    hints = typing.get_type_hints(type(model))
    return {field.name: hints[field.name] for field in dataclasses.fields(model) if field.init}


def _kinds(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) or (hint,)


def _is_model(kind: Any) -> bool:
    return inspect.isclass(kind) and issubclass(kind, Model)


def _typed(value: Any, hint: Any) -> Any:
    """A text that does not fit is left as it is, for the model to refuse in its own words."""
    if not isinstance(value, str):
        return value
    text, kinds = value.strip(), _kinds(hint)
    if typing.get_origin(hint) is tuple:
        return tuple(_typed(part, kinds[0]) for part in text.split(",") if part.strip())
    if type(None) in kinds and text.lower() in ("none", "null", ""):
        return None
    for kind in kinds:
        if _is_model(kind):
            return as_model(text)
        if kind is bool and text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        if typing.get_origin(kind) is tuple:
            return _typed(text, kind)
        if kind in (int, float):
            try:
                return kind(text)
            except ValueError:
                continue
    return text


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.name if isinstance(value, Model) else value


def as_text(value: Any) -> str:
    """A setting's value as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_text, value))
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(_plain(value))


def _takes(field: dataclasses.Field[Any], hint: Any) -> str:
    least, most, choices = (field.metadata.get(key) for key in ("least", "most", "choices"))
    kind = _kinds(hint)[0]
    words = "model" if _is_model(kind) else _KIND_NAMES.get(kind, "value")
    if typing.get_origin(hint) is tuple:
        words += "s, with commas"
    words += "" if least is None else f" from {least:g}"
    words += "" if most is None else f" up to {most:g}"
    words = ", ".join(choices) if choices else words
    return f"{words}, or none" if type(None) in _kinds(hint) else words


def described(name: str) -> dict[str, Any]:
    """A model and its settings as plain values."""
    model = model_class(name)()
    hints = _hints(model)
    return {
        "name": name,
        "description": (inspect.getdoc(type(model)) or "").partition("\n")[0],
        "settings": [
            {
                "name": field.name,
                "default": _plain(getattr(model, field.name)),
                "takes": _takes(field, hints[field.name]),
                "help": field.metadata.get("help", ""),
            }
            for field in dataclasses.fields(model)
            if field.init
        ],
    }


def catalogue() -> list[dict[str, Any]]:
    return [described(name) for name in MODULES]

"""What every model is: a frozen dataclass of settings, with `fit` and `predict` on arrays."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.data.sharded import Sharded
from starcast.engines import Engine
from starcast.errors import InputError

# Every model class with a name of its own, users' included. Model files find theirs here.
DEFINED: dict[str, type["Model"]] = {}


class MissingColumn(InputError):
    """A model needs a column that the data lacks. Blends go on without such a member."""


def setting(
    default: Any,
    help: str,
    *,
    least: float | None = None,
    most: float | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    """A model's field, with the help text and the bounds that the command and the docs show."""
    metadata = {"help": help, "least": least, "most": most, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Model:
    """The first line of a model's docstring describes it in `starcast models`."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = f"{cls.__module__}.{cls.__qualname__}"
        DEFINED[cls.name] = cls
        if "__repr__" not in vars(cls):  # Or `dataclass` would write one that lists every default.
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in changes(self).items())
        return f"{type(self).__qualname__}({shown})"

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if wanted := _unmet(field, getattr(self, field.name)):
                raise InputError(
                    f"The setting '{field.name}' of '{self.name}' must be {wanted}, "
                    f"not {getattr(self, field.name)!r}."
                )

    @property
    def uses_attributes(self) -> bool:
        """False spares the time of encoding the user and item tables."""
        return True

    @property
    def uses_first_names(self) -> bool:
        """True asks for a `gender` column to be guessed from names where the data has none."""
        return False

    @property
    def fits_visits(self) -> bool:
        """Whether `fit` also prepares for recommending. If not, the first list does."""
        return False

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        """Learn from ratings. The state is plain arrays, numbers and texts, so it saves itself."""
        raise NotImplementedError

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        """One finite number per pair, whatever the other pairs are. The caller clips it."""
        raise NotImplementedError


@dataclass(frozen=True)
class ShardedModel(Model):
    """A model that reaches its ratings only through the engine, so it also fits on a cluster."""

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        return self.fit_shards(Sharded.of(train), engine, seed)

    def fit_shards(self, train: Sharded, engine: Engine, seed: int) -> State:
        raise NotImplementedError


def changes(model: Model) -> dict[str, Any]:
    """The settings that differ from their defaults."""
    return {
        field.name: value
        for field in dataclasses.fields(model)
        if not np.array_equal(value := getattr(model, field.name), np.asarray(field.default))
    }


def _unmet(field: dataclasses.Field[Any], value: Any) -> str:
    """What a setting has to be, if its value is not that."""
    import numbers

    least, most, choices = (field.metadata.get(key) for key in ("least", "most", "choices"))
    kinds = getattr(field.type, "__args__", (field.type,))
    if value is None and type(None) in kinds:
        return ""
    if choices and value not in choices:
        return "one of " + ", ".join(choices)
    if bool in kinds and value not in (True, False):
        return "true or false"
    if int in kinds and not isinstance(value, numbers.Integral):
        return "a whole number"
    if float in kinds and not (isinstance(value, numbers.Real) and math.isfinite(value)):
        return "a number"
    if least is not None and value < least:
        return f"at least {least}"
    return f"at most {most}" if most is not None and value > most else ""

"""What models that are made of other models share."""

from collections.abc import Iterable
from dataclasses import dataclass

from starcast.errors import InputError
from starcast.models import as_model
from starcast.models.base import Model


def as_member(model: object, owner: str) -> Model:
    """A member of an ensemble, which may be given by its name."""
    if not isinstance(model, Model | str):
        raise InputError(
            f"The parts of '{owner}' must be models or their names, not {model!r}. "
            "For example: starcast.ALS(rank=8) or 'als'."
        )
    return as_model(model)


@dataclass(frozen=True)
class Ensemble(Model):
    """A model made of others. It needs of the data whatever they need."""

    def parts(self) -> Iterable[Model]:
        raise NotImplementedError

    @property
    def uses_attributes(self) -> bool:
        return any(part.uses_attributes for part in self.parts())

    @property
    def uses_first_names(self) -> bool:
        return any(part.uses_first_names for part in self.parts())

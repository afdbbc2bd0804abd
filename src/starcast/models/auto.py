"""The default model."""

from dataclasses import dataclass
from typing import ClassVar

from starcast.models.bayes import Bayes


@dataclass(frozen=True)
class Auto(Bayes):
    """`bayes` plus a boosted correction trained on replays of the past. The default."""

    name: ClassVar[str] = "auto"

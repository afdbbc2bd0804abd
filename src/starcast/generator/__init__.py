"""An invented city with planted effects, for trying and testing without real data."""

from starcast.generator.city import City
from starcast.generator.folders import generate
from starcast.generator.tables import Invented, invent

__all__ = ["City", "Invented", "generate", "invent"]

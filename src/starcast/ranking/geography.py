"""Points and distances on the globe."""

import re

import numpy as np

from starcast.arrays import Floats
from starcast.data import roles
from starcast.data.pairs import Attributes
from starcast.errors import InputError

_EARTH_RADIUS = 6371.0088
_KILOMETRES = {"": 1.0, "km": 1.0, "m": 0.001, "mi": 1.609344, "mile": 1.609344, "miles": 1.609344}


def points(latitude: Floats, longitude: Floats) -> Floats:
    """Positions in space, in kilometres, which have no seam at the date line. NaN if unknown."""
    possible = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 360)
    north, east = np.radians(np.where(possible, latitude, np.nan)), np.radians(longitude)
    across = np.cos(north)
    return _EARTH_RADIUS * np.stack(
        [across * np.cos(east), across * np.sin(east), np.sin(north)], axis=-1
    )


def points_of(items: Attributes) -> Floats:
    return points(items.number(roles.LATITUDE), items.number(roles.LONGITUDE))


def kilometres_between(many: Floats, one: Floats) -> Floats:
    """Great-circle distances."""
    chord = np.sqrt(np.square(many - one).sum(axis=-1))
    return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chord / (2 * _EARTH_RADIUS), 1))


def parse_point(near: str | tuple[float, float]) -> Floats:
    try:
        latitude, longitude = map(float, near.split(",") if isinstance(near, str) else near)
    except (TypeError, ValueError):
        raise InputError(
            f"'near' must be a latitude and a longitude, such as 33.45,-112.07, not {near!r}."
        ) from None
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise InputError(
            f"{latitude:g},{longitude:g} is not on the globe. Give the latitude (-90 to 90) "
            "first, then the longitude (-180 to 180)."
        )
    return points(np.array(latitude), np.array(longitude))


def parse_distance(within: float | str) -> float:
    """Kilometres, from a number of them or from a text with a unit."""
    found = re.fullmatch(r"([\d.]+(?:e[-+]?\d+)?)\s*([a-z]*)", str(within).strip().lower())
    try:
        kilometres = float(found[1]) * _KILOMETRES[found[2]] if found else 0
    except (KeyError, ValueError):
        kilometres = 0
    if kilometres <= 0:
        raise InputError(
            f"'within' must be a distance above zero, such as 5km, 500m or 2mi, not {within!r}."
        )
    return kilometres

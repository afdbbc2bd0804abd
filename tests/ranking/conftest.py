import numpy as np
import polars as pl
import pytest

import starcast

CLUBS, ITEMS_PER_CLUB, MEMBERS = 4, 25, 400


@pytest.fixture(scope="session")
def clubs():
    """Ratings alone. Each person mostly rates, and likes, the items of their own club.

    An id starts with its club: the item "2-17" and the user "2-u6" are both in club 2.
    """
    random = np.random.default_rng(0)
    rows = []
    for member in range(MEMBERS):
        club = member % CLUBS
        rows += [
            (f"{club}-u{member}", f"{club}-{item}", random.integers(4, 6))
            for item in random.choice(ITEMS_PER_CLUB, 8, replace=False)
        ]
        other = (club + random.integers(1, CLUBS)) % CLUBS
        item, stars = random.integers(ITEMS_PER_CLUB), random.integers(1, 4)
        rows.append((f"{club}-u{member}", f"{other}-{item}", stars))
    return pl.DataFrame(rows, ["user", "item", "rating"], orient="row")


@pytest.fixture(scope="session")
def clubs_model(clubs):
    return starcast.fit(clubs, starcast.Bayes(effort=0.3))


@pytest.fixture(scope="session")
def places(city_model):
    """Every item of the city, the most rated first."""
    return city_model.search("", 10**6)

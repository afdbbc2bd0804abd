"""The city as tables, under the column names of Yelp's 2013 files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from starcast.arrays import Floats, Ints
from starcast.generator import words
from starcast.generator.city import MEAN, City
from starcast.generator.visits import Visits, blocks

if TYPE_CHECKING:
    from starcast.data.dataset import Dataset, PairTable

BLOCK_ROWS = 1_000_000
_PUBLISHED = ("stars", "average_stars", "^votes_.*$")


def _ids(letter: str, index: Ints) -> pl.Series:
    return letter + pl.Series(index + 1).cast(pl.String)


def _pick(choices: Iterable[object], index: Ints) -> pl.Series:
    return pl.Series(list(choices)).gather(index)


def _ratings(visits: Visits) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "user_id": _ids("u", visits.user),
            "business_id": _ids("b", visits.item),
            "stars": visits.stars,
            "date": pl.Series(visits.day.astype(np.int32)).cast(pl.Date),
        }
    )


def _expected_stars(liking: Floats, noise: Floats | float) -> Floats:
    """The mean of the stars, with a logistic curve standing in for the normal one."""
    above = [1 / (1 + np.exp(1.702 * (star + 0.5 - liking) / noise)) for star in range(1, 5)]
    return 1 + np.sum(above, axis=0)


class Census:
    """Streams the ratings, and keeps the totals that the published figures are made of."""

    def __init__(self, city: City) -> None:
        self.city = city
        self._users = np.zeros((2, len(city.people.counts)))
        self._items = np.zeros((2, len(city.places.kind)))
        self._tests: list[Visits] = []

    def ratings(self) -> Iterator[pl.DataFrame]:
        """The training ratings. Run through them before asking for any other table."""
        for train, test in blocks(self.city, BLOCK_ROWS):
            for totals, index in (self._users, train.user), (self._items, train.item):
                totals[0] += np.bincount(index, minlength=totals.shape[1])
                totals[1] += np.bincount(index, train.stars, totals.shape[1])
            self._tests.append(test)
            yield _ratings(train)

    def answers(self) -> pl.DataFrame:
        """The test ratings, each with the `expected` stars that the planted truth gives it."""
        noise = self.city.people.noise
        return pl.concat(
            _ratings(test).with_columns(expected=_expected_stars(test.liking, noise[test.user]))
            for test in self._tests
        )

    def users(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The profiles of the training period, and those of the test period's newcomers."""
        people, random = self.city.people, np.random.default_rng([self.city.seed, 2])
        size = len(people.counts)
        elsewhere = (random.lognormal(0.3, 1.4, size) * np.sqrt(people.counts + 1)).astype(int)
        expected = _expected_stars(MEAN + people.effect, people.noise + 0.25)
        count, mean = _published(random, self._users, elsewhere, expected)
        table = pl.DataFrame(
            {
                "user_id": _ids("u", np.arange(size)),
                "name": _pick(
                    words.FIRST_NAMES, random.integers(len(words.FIRST_NAMES), size=size)
                ),
                "review_count": count,
                "average_stars": np.round(mean, 2),
                **{
                    f"votes_{kind}": random.poisson(count * rate / people.noise**2)
                    for kind, rate in (("funny", 0.3), ("useful", 0.8), ("cool", 0.4))
                },
            }
        )
        return _split(table, people.established, people.test_counts)

    def items(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The businesses of the training period, and those that open in the test period."""
        places, random = self.city.places, np.random.default_rng([self.city.seed, 3])
        size = len(places.kind)
        elsewhere = random.poisson(0.5 + 0.05 * self._items[0])
        expected = _expected_stars(MEAN + places.effect, 1.0)
        count, mean = _published(random, self._items, elsewhere, expected)
        name = _pick(words.ADJECTIVES, places.adjective) + " " + _pick(words.NOUNS, places.noun)
        categories = [[kind, parent] for kind, (parent, _, _) in words.KINDS.items()]
        table = pl.DataFrame(
            {
                "business_id": _ids("b", np.arange(size)),
                "name": name + " " + _pick((k[2] for k in words.KINDS.values()), places.kind),
                "categories": _pick(categories, places.kind),
                "city": _pick(words.TOWNS, places.town),
                "postcode": pl.Series(99_010 + 10 * places.town + places.noun % 2).cast(pl.String),
                "latitude": places.latitude,
                "longitude": places.longitude,
                "open": places.is_open,
                "review_count": count,
                "stars": np.round(2 * mean) / 2,
                "checkins": random.poisson(
                    count * random.lognormal(0.5 + 0.6 * places.effect, 0.7)
                ),
            }
        )
        return _split(table, places.established, np.ones(size))


def _published(
    random: np.random.Generator, at_hand: Floats, elsewhere: Ints, expected: Floats
) -> tuple[Ints, Floats]:
    """The count and mean of the ratings at hand together with whole stars given elsewhere."""
    elsewhere = np.maximum(elsewhere, at_hand[0] == 0)
    total = np.rint(random.normal(expected * elsewhere, np.sqrt(elsewhere)))
    count = at_hand[0].astype(np.int64) + elsewhere
    return count, (at_hand[1] + np.clip(total, elsewhere, 5 * elsewhere)) / count


def _split(table: pl.DataFrame, established: int, tests: Ints) -> tuple[pl.DataFrame, pl.DataFrame]:
    """As in the contest, a newcomer comes without anything that its ratings have shaped."""
    newcomers = table[established:].filter(tests[established:] > 0)
    return table[:established], newcomers.select(pl.exclude(_PUBLISHED))


@dataclass(frozen=True, eq=False)
class Invented:
    """A city's tables in memory, with the truth that they were drawn from."""

    ratings: pl.DataFrame  # user, item, rating, time
    users: pl.DataFrame
    items: pl.DataFrame
    answers: pl.DataFrame  # The next three months: user, item, rating, time, expected.
    new_users: pl.DataFrame
    new_items: pl.DataFrame
    truth: City

    def dataset(self) -> "Dataset":
        from starcast.data.dataset import Dataset

        return Dataset(self.ratings, self.users, self.items, scale=(1, 5))

    def pairs(self) -> "PairTable":
        """The pairs of `answers`, undated, with the newcomers' tables."""
        from starcast.data.dataset import PairTable

        return PairTable(self.answers.select("user", "item"), self.new_users, self.new_items)


def plainly_named(table: pl.DataFrame) -> pl.DataFrame:
    """A table under starcast's column names instead of Yelp's."""
    names = {"user_id": "user", "business_id": "item", "date": "time"}
    return table.rename(names | ({"stars": "rating"} if "date" in table else {}), strict=False)


def invent(
    ratings: int, seed: int = 0, *, user_count: int | None = None, item_count: int | None = None
) -> Invented:
    """The city that `generate` writes, without the files."""
    census = Census(City.plan(ratings, seed, user_count, item_count))
    rated = pl.concat(census.ratings())
    (users, new_users), (items, new_items) = census.users(), census.items()
    tables = rated, users, items, census.answers(), new_users, new_items
    return Invented(*map(plainly_named, tables), census.city)  # type: ignore[arg-type, call-arg]

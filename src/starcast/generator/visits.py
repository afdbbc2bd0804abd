"""Who goes where, when, and what stars they give: a block of people at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from starcast.arrays import Bools, Floats, Ints
from starcast.generator.city import LAST_DAY, TEST_DAYS, City
from starcast.generator.words import KINDS, TOWNS

_LOYAL_TO_KIND, _LOYAL_TO_TOWN = 0.4, 0.6
_CHOOSY_ROUNDS = 4  # After so many repeats, a person who has been everywhere nearby tries anywhere.


@dataclass(frozen=True, eq=False)
class Visits:
    user: Ints
    item: Ints
    day: Ints
    stars: Ints
    liking: Floats


class _Chooser:
    """Picks places by popularity, within a person's favourite kind and home town or not."""

    def __init__(self, city: City, available: Bools, popularity: Floats) -> None:
        self.city, self.available = city, np.flatnonzero(available)
        cell = (city.places.kind * len(TOWNS) + city.places.town)[self.available]
        order = np.argsort(cell, kind="stable")
        self.available = self.available[order]
        self.totals = np.append(0, np.cumsum(popularity[self.available]))
        self.edges = self.totals[np.searchsorted(cell[order], range(len(KINDS) * len(TOWNS) + 1))]

    def choosily(self, random: np.random.Generator, user: Ints) -> Ints:
        people, size = self.city.people, len(user)
        kind = people.favourite[user]
        roaming = random.random(size) >= _LOYAL_TO_KIND
        anywhere = random.random(roaming.sum()) * self.totals[-1]
        kind[roaming] = np.searchsorted(self.edges[:: len(TOWNS)], anywhere, "right") - 1
        first, local = kind * len(TOWNS), random.random(size) < _LOYAL_TO_TOWN
        home = first + people.town[user]
        local &= self.edges[home] < self.edges[home + 1]
        low = self.edges[np.where(local, home, first)]
        high = self.edges[np.where(local, home + 1, first + len(TOWNS))]
        position = np.searchsorted(self.totals, low + (high - low) * random.random(size), "right")
        return self.available.take(position - 1, mode="clip")

    def distinct(self, random: np.random.Generator, wanted: Ints, first: int, taken: Ints) -> Ints:
        """Ascending `user << 32 | item` keys, `wanted[u - first]` a user, none of them `taken`."""
        found, wanted = np.empty(0, np.int64), wanted.copy()
        for attempt in count():
            user = np.repeat(np.arange(first, first + len(wanted)), wanted)
            # In a tiny city, a person can run out of open places that they have not rated.
            if not len(user) or attempt == 1000:
                break
            choosy = attempt < _CHOOSY_ROUNDS
            item = (
                self.choosily(random, user) if choosy else random.choice(self.available, len(user))
            )
            keys = np.sort(user << 32 | item)
            keys = keys[
                (np.diff(keys, prepend=-1) > 0) & _absent(keys, found) & _absent(keys, taken)
            ]
            found = np.insert(found, np.searchsorted(found, keys), keys) if attempt else keys
            wanted -= np.bincount((keys >> 32) - first, minlength=len(wanted))
        return found


def _absent(keys: Ints, ascending: Ints) -> Bools:
    if not len(ascending):
        return np.ones(len(keys), bool)
    return ascending.take(np.searchsorted(ascending, keys), mode="clip") != keys


def blocks(city: City, rows: int) -> Iterator[tuple[Visits, Visits]]:
    """The training and the test ratings of successive people, about `rows` at a time."""
    people, places = city.people, city.places
    is_new = np.arange(len(places.kind)) >= places.established
    age = (np.minimum(places.closed, LAST_DAY) - places.opened) / 365
    before = _Chooser(city, ~is_new, places.popularity * np.sqrt(age))
    after = _Chooser(city, places.is_open, places.popularity * np.where(is_new, 2, 1))
    totals = np.cumsum(people.counts)
    cuts = np.searchsorted(totals, np.arange(rows, totals[-1], rows))
    for first, stop in pairwise(np.unique([0, *cuts, len(totals)])):
        random = np.random.default_rng([city.seed, 1, first])
        train = before.distinct(random, people.counts[first:stop], first, np.empty(0, np.int64))
        test = after.distinct(random, people.test_counts[first:stop], first, train)
        yield _rated(city, random, train, False), _rated(city, random, test, True)


def _rated(city: City, random: np.random.Generator, keys: Ints, later: bool) -> Visits:
    user, item = np.divmod(random.permutation(keys), 2**32)
    if later:
        day = LAST_DAY + random.integers(TEST_DAYS, size=len(keys))
    else:
        end = np.minimum(city.places.closed[item], LAST_DAY)
        start = np.maximum(city.places.opened[item], np.minimum(city.people.joined[user], end - 1))
        day = (start + (end - start) * random.random(len(keys))).astype(np.int64)
    liking = city.liking(user, item, day)
    noisy = liking + city.people.noise[user] * random.standard_normal(len(keys))
    return Visits(user, item, day, np.clip(np.rint(noisy), 1, 5).astype(np.int8), liking)

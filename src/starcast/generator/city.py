"""The planted truth: who lives in the city, what stands in it, and how stars come about."""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Bools, Floats, Ints
from starcast.errors import InputError
from starcast.generator.words import ADJECTIVES, KINDS, NOUNS, TOWNS

FIRST_DAY, LAST_DAY = 13_879, 15_706  # Training ratings span 2008 to 2012, in days since 1970.
TEST_DAYS = 90
CENTRE = (33.45, -112.07)
MEAN = 3.85
MOST_RATINGS = 2_000_000_000
_TOWN_DEGREES = 0.09  # The towns lie on a three-by-three grid.
_MOST_TEST_RATINGS = 250_000
_RANK = 3


@dataclass(frozen=True, eq=False)
class Places:
    """Place `i` has the id `b{i + 1}`. The first `established` open before the test period."""

    established: int
    kind: Ints  # Position in `KINDS`.
    town: Ints
    chain: Ints  # -1 for an independent place.
    adjective: Ints
    noun: Ints
    latitude: Floats
    longitude: Floats
    popularity: Floats
    opened: Floats
    closed: Floats  # Infinite while it is open.
    effect: Floats  # Of its kind, town, chain and name, plus its own.
    drift: Floats  # Stars gained a year.
    factors: Floats

    @property
    def is_open(self) -> Bools:
        return np.isinf(self.closed)


@dataclass(frozen=True, eq=False)
class People:
    """Person `u` has the id `u{u + 1}`. The first `established` join before the test period."""

    established: int
    counts: Ints  # Training ratings.
    test_counts: Ints
    town: Ints
    favourite: Ints  # The kind that they seek out, and rate higher.
    joined: Floats
    effect: Floats
    sensitivity: Floats  # Multiplies a place's effect.
    noise: Floats
    factors: Floats


@dataclass(frozen=True, eq=False)
class City:
    people: People
    places: Places
    kind_factors: Floats
    seed: int

    @classmethod
    def plan(
        cls, ratings: int, seed: int = 0, users: int | None = None, items: int | None = None
    ) -> "City":
        if not 1 <= ratings <= MOST_RATINGS:
            raise InputError(f"Ask for 1 to {MOST_RATINGS:,} ratings, not {ratings:,}.")
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, not {seed}.")
        users = int(0.6 * ratings**0.9) + 1 if users is None else users
        items = int(0.6 * ratings**0.75) + 12 if items is None else items
        if min(users, items) < 1 or users * (items // 3) < ratings:
            raise InputError(
                f"{users:,} users and {items:,} items cannot hold {ratings:,} ratings, as nobody "
                "rates more than a third of the items. Raise the user or the item count."
            )
        random = np.random.default_rng([seed, 0])
        kind_factors = random.normal(0, 0.3, (len(KINDS), _RANK))
        places = _places(random, items, kind_factors)
        return cls(_people(random, users, ratings, items, kind_factors), places, kind_factors, seed)

    def liking(self, user: Ints, item: Ints, day: Floats) -> Floats:
        """The planted opinion, before noise, rounding and the ends of the scale."""
        people, places = self.people, self.places
        years = (day - LAST_DAY) / 365
        quality = places.effect[item] + places.drift[item] * years
        taste = np.einsum("ij,ij->i", people.factors[user], places.factors[item])
        taste += 0.2 * (people.favourite[user] == places.kind[item])
        return MEAN + people.effect[user] + people.sensitivity[user] * quality + taste


def _kind_shares() -> Floats:
    weights = np.array([weight for _, weight, _ in KINDS.values()])
    return weights / weights.sum()


def _places(random: np.random.Generator, established: int, kind_factors: Floats) -> Places:
    size = established + established // 10 + 1
    chains = max(2, int(size**0.5 / 1.5))
    # A branch takes its kind, its name and most of its quality from its chain's first place.
    chain = np.where(random.random(size) < 0.3, (chains * random.random(size) ** 2).astype(int), -1)
    chain[:chains] = np.arange(chains)
    model = np.where(chain < 0, np.arange(size), chain)
    kind = random.choice(len(KINDS), size, p=_kind_shares())[model]
    adjective = random.integers(len(ADJECTIVES), size=size)[model]
    town = random.integers(len(TOWNS), size=size)
    effect = (
        random.normal(0, 0.25, len(KINDS))[kind]
        + random.normal(0, 0.08, len(TOWNS))[town]
        + random.normal(0, 0.15, len(ADJECTIVES))[adjective]
        + random.normal(0, 0.4, size)[model]
        + np.where(chain < 0, 0.08, random.normal(-0.2, 0.15, size))
    )
    popularity = random.lognormal(0, 1.1, size) * np.exp(0.5 * effect)
    opened = np.maximum(random.uniform(FIRST_DAY - 1500, LAST_DAY - 10, size), FIRST_DAY)
    opened[established:] = LAST_DAY
    closing = opened + (LAST_DAY - opened) * random.uniform(0.5, 1, size)
    closes = random.random(size) < 0.08 * np.exp(-effect)
    closes[established:] = False
    # Examples name the first few places, so those are open and well known.
    popularity[:5], opened[:5], closes[:5] = np.quantile(popularity, 0.97), FIRST_DAY, False
    latitude, longitude = (
        np.round(middle + _TOWN_DEGREES * (step - 1) + random.normal(0, 0.018, size), 6)
        for middle, step in zip(CENTRE, np.divmod(town, 3), strict=True)
    )
    return Places(
        established=established,
        kind=kind,
        town=town,
        chain=chain,
        adjective=adjective,
        noun=random.integers(len(NOUNS), size=size)[model],
        latitude=latitude,
        longitude=longitude,
        popularity=popularity,
        opened=opened,
        closed=np.where(closes, closing, np.inf),
        effect=effect,
        drift=random.normal(-0.02, 0.07, size),
        factors=(kind_factors[kind] + random.normal(0, 0.1, (size, _RANK))).astype(np.float32),
    )


def _people(
    random: np.random.Generator, established: int, ratings: int, items: int, kind_factors: Floats
) -> People:
    size = established + established // 8 + 1
    activity = random.lognormal(0, 1.7, size)
    activity[:5] = np.quantile(activity, 0.98)  # Examples name the first few people.
    counts, test_counts = np.zeros((2, size), np.int64)
    counts[:established] = _share_out(random, ratings, activity[:established], items // 3)
    tests = min(ratings // 8 + 2, _MOST_TEST_RATINGS)
    for people, total in (
        (slice(established), tests - tests // 3),
        (slice(established, size), tests // 3),
    ):
        weights = activity[people] ** 0.8
        test_counts[people] = np.minimum(
            random.multinomial(total, weights / weights.sum()), items // 6 + 1
        )
    favourite = random.choice(len(KINDS), size, p=_kind_shares())
    novice = 1 / np.sqrt(np.maximum(counts, 1))  # Occasional reviewers are the extreme ones.
    factors = random.normal(0, 0.5, (size, _RANK)) + kind_factors[favourite]
    joined = LAST_DAY - (LAST_DAY - FIRST_DAY) * random.random(size) ** (0.6 + novice)
    return People(
        established=established,
        counts=counts,
        test_counts=test_counts,
        town=random.integers(len(TOWNS), size=size),
        favourite=favourite,
        joined=joined,
        effect=random.normal(0, 0.35 + 0.2 * novice),
        sensitivity=random.normal(0.85 + 0.4 * novice, 0.15),
        noise=random.lognormal(np.log(0.65 + 0.3 * novice), 0.15),
        factors=factors.astype(np.float32),
    )


def _share_out(random: np.random.Generator, total: int, weights: Floats, most: int) -> Ints:
    """Counts that sum to `total`: one each if there are enough, the rest by weight up to `most`."""
    counts = (np.arange(len(weights)) < total).astype(np.int64)
    while left := total - counts.sum():
        room = weights * (counts < most)
        counts = np.minimum(counts + random.multinomial(left, room / room.sum()), most)
    return counts

"""Gregory's open question: does the bias of a word in a name change with the season?"""

from dataclasses import dataclass

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import Pairs
from starcast.models.averages import label_totals, ratio
from starcast.models.gregory.features import WORD_GROUPS

SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")
FEWEST_A_SEASON = 30


@dataclass(frozen=True)
class SeasonalWord:
    word: str
    shifts: list[float]  # Per season: stars above what the same items get all year.
    ratings: int
    chance: float  # Of so large a change if there were none.
    is_seasonal: bool  # With false discoveries held to 5% over all the words tested.


def seasonal_words(ratings: Pairs) -> list[SeasonalWord]:
    """Test each word that is rated often enough in every season. The likeliest come first."""
    from scipy.stats import chi2, false_discovery_control

    moments = _moments(ratings)
    words, sums = [], []
    for group in WORD_GROUPS:
        if tokens := ratings.items.attributes.groups.get(group):
            words += tokens.labels
            sums.append([[label_totals(tokens, row) for row in moment] for moment in moments])
    if not words:
        return []
    by_word: Floats = np.concatenate(sums, axis=2)
    tested = np.flatnonzero(by_word[0].min(axis=0) >= FEWEST_A_SEASON)
    counts, totals, squares = by_word[:, :, tested]
    shifts, rated = totals / counts, counts.sum(axis=0)
    between = (counts * (shifts - totals.sum(axis=0) / rated) ** 2).sum(axis=0)
    spread = np.maximum(squares.sum(axis=0) / rated, 1e-12)
    chances = chi2.sf(between / spread, len(SEASONS) - 1)
    corrected = false_discovery_control(chances)
    return [
        SeasonalWord(
            words[tested[place]],
            shifts[:, place].tolist(),
            int(rated[place]),
            float(chances[place]),
            bool(corrected[place] < 0.05),
        )
        for place in np.argsort(chances, kind="stable")
    ]


def _moments(ratings: Pairs) -> Floats:
    """By season and item: the count, total and total of squares of the ratings' departures from
    their item's mean, less what the season does to every rating."""
    rows = np.flatnonzero(~np.isnan(ratings.time))
    items, rating = ratings.items.select(rows), ratings.rating[rows]
    month = np.floor(ratings.time[rows]).astype("datetime64[D]").astype("datetime64[M]")
    season = (month.astype(int) + 1) % 12 // 3
    departure = rating - ratio(items.sums(rating), items.sums(np.ones(len(rows))))[items.index]
    departure -= ratio(np.bincount(season, departure), np.bincount(season))[season]
    return np.array(
        [
            [items.sums((season == place) * departure**power) for place in range(len(SEASONS))]
            for power in range(3)
        ]
    )

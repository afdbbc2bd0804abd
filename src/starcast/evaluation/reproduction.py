"""Runs both published systems on a data set, and sets their figures beside ours."""

from typing import Any

import numpy as np

from starcast.data.encoding import encode
from starcast.data.pairs import Pairs
from starcast.data.roles import CHECKINS
from starcast.evaluation import metrics
from starcast.evaluation.comparing import evaluate
from starcast.evaluation.metrics import Breakdown, Groups
from starcast.evaluation.result import Evaluation
from starcast.evaluation.seasons import FEWEST_A_SEASON, SEASONS, seasonal_words
from starcast.evaluation.sections import Section, Table
from starcast.models import MODULES, as_model
from starcast.models.carrillo.means import MeanPredictor
from starcast.models.gregory import Gregory
from starcast.models.gregory.features import word_biases
from starcast.readers import as_dataset

# Each published row: its title, our model, and its RMSE on the contest's leaderboard.
_TABLE_2 = (
    ("Mean predictor", "carrillo-means", 1.25112),
    ("Weighted mean predictor", "carrillo-weighted-means", 1.25217),
    ("SVD", "carrillo-svd", 1.25622),
    ("Boosted nearest neighbour", "carrillo-gender", 1.24977),
    ("Clustering", "carrillo-clusters", 1.30861),
    ("Vote weighting", "carrillo-votes", 1.28893),
    ("Jaccard index similarity", "carrillo-jaccard", 1.32948),
    ("Blended model", "carrillo-blend", 1.24039),
    ("Gregory's ensemble", "gregory", 1.23107),
    ("starcast's default", "auto", None),
)
_IN_THE_TEXT = (
    ("Business mean without sandbags", "carrillo-sandbag", 1.29371),
    ("Weighted neighbours", "carrillo-neighbours", 1.27229),
    ("Boosted, without gender", "carrillo-boosted", 1.25155),
)
_MOVING = {f"carrillo-means(half_life={n})": MeanPredictor(half_life=n) for n in (180, 730)}
_VARIANTS = {
    "carrillo-means(shift=True)": MeanPredictor(shift=True),
    "gregory(formula=everywhere)": Gregory(formula="everywhere"),
}
_CHARTED = ("carrillo-means", "carrillo-blend", "gregory", "auto")
_WORDS_SHOWN = 8
_HIS_EXAMPLES = ("yelp", "ice cream", "chiropractor", "chiropractic", "diamondbacks")


def reproduce(
    data: Any, *, test: Any = None, answers: Any = None, seed: int = 0, threads: int | None = None
) -> Evaluation:
    """Evaluate every method of Carrillo and others and of Gregory, and `auto`, on one split.

    The split is that of `evaluate`. The result also answers the questions that they left open.
    """
    data = as_dataset(data)
    names = [*(name for name in MODULES if name.startswith("carrillo-")), "gregory", "auto"]
    models = {name: as_model(name) for name in names} | _VARIANTS
    ratings = encode(data)[1]
    if ratings.has_times:
        models |= _MOVING
    result = evaluate(
        data, models, test=test, answers=answers, ranking=False, seed=seed, threads=threads
    )
    return result.with_sections(
        _published(
            result,
            "Table 2 of Carrillo and others, and Gregory's score",
            "The test sets differ, so compare the order of the methods, not the figures. The "
            "published ones are from the 2013 Yelp contest's leaderboard, whose answers were "
            "never released and whose test set was replaced between the paper's entry and "
            "Gregory's. Ours are from the split above.",
            _TABLE_2,
        ),
        _published(result, "Figures from the paper's text", "", _IN_THE_TEXT),
        _moving_averages(result, seed),
        _checkins(result),
        _word_bias(ratings),
        _seasons(ratings),
    )


def _published(result: Evaluation, title: str, text: str, rows: Any) -> Section:
    ours = {name: score.rmse for name, score in result.scores.items()}
    table = [
        [method, name, None if figure is None else f"{figure:.5f}", ours.get(name)]
        for method, name, figure in rows
    ]
    return Section(title, text, Table(["Method", "Model", "Published RMSE", "RMSE here"], table))


def _moving_averages(result: Evaluation, seed: int) -> Section:
    title, plain = "Do moving averages help?", "carrillo-means"
    if not (moving := [name for name in _MOVING if name in result.scores]):
        return Section(title, "The ratings have no times, so this cannot be measured.")
    scores, held_out = result.scores, result.held_out
    errors = {name: scores[name].predictions - held_out.answers for name in [plain, *moving]}
    draws = metrics.resampled_rmse(errors, held_out.users, seed)
    rows = [["none", scores[plain].rmse, None, None]]
    for name in moving:
        bounds = metrics.interval(draws[name] - draws[plain]) if draws else None
        change = f"{scores[name].rmse - scores[plain].rmse:+.4f}"
        interval = bounds and "{:+.4f} to {:+.4f}".format(*bounds)
        rows.append([f"{_MOVING[name].half_life} days", scores[name].rmse, change, interval])
    return Section(
        title,
        f"The paper's first proposal, tried on {plain}: older ratings weigh less in the user's "
        "and the item's average. A negative change is a gain.",
        Table(["Half-life", "RMSE", "Change", "95% interval"], rows),
    )


def _checkins(result: Evaluation) -> Section:
    title = "Are popular places easier to predict?"
    checkins = result.held_out.each(lambda pairs: pairs.items.number(CHECKINS))
    if np.isnan(checkins).all():
        return Section(title, "The items have no check-ins, so this cannot be measured.")
    errors = {
        name: result.scores[name].predictions - result.held_out.answers
        for name in _CHARTED
        if name in result.scores
    }
    text = "The paper's second proposal: the error by the item's number of check-ins."
    return Section(title, text, Breakdown.of(Groups.of_counts(checkins), errors))


def _word_bias(ratings: Pairs) -> Section:
    title, biases = "Gregory's biased words", word_biases(ratings)
    if not biases:
        return Section(title, "No two rated items share a word in their names.")
    descending = -np.array([bias for _, bias, _ in biases])
    places = 1 + np.searchsorted(descending, descending)
    rows = [
        [word, int(places[row]), bias, names]
        for row, (word, bias, names) in enumerate(biases)
        if not _WORDS_SHOWN <= row < len(biases) - _WORDS_SHOWN or word in _HIS_EXAMPLES
    ]
    text = (
        "How far above the typical item those with a word in their name are rated, over all the "
        "data: the highest, the lowest, and any of his own examples. Equals share a place."
    )
    return Section(title, text, Table(["Word", "Place", "Bias", "Names"], rows))


def _seasons(ratings: Pairs) -> Section:
    title, words = "Does word bias change with the season?", seasonal_words(ratings)
    if not words:
        needed = f"{FEWEST_A_SEASON} dated ratings in each season"
        return Section(title, f"No word in the items' names has {needed}, so this cannot be told.")
    seasonal = sum(word.is_seasonal for word in words)
    text = (
        f"{'Yes:' if seasonal else 'Not measurably:'} {seasonal:,} of the {len(words):,} "
        "words and word pairs tested change by more than chance, with false discoveries held to "
        "5%. Below are the likeliest, and any of Gregory's own examples: stars above what the "
        "same items get all year."
    )
    rows = [
        [word.word, *word.shifts, word.ratings, word.chance, "yes" if word.is_seasonal else "no"]
        for place, word in enumerate(words)
        if place < _WORDS_SHOWN or word.word in _HIS_EXAMPLES
    ]
    return Section(title, text, Table(["Word", *SEASONS, "Ratings", "p", "Seasonal"], rows))

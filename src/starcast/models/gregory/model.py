"""The segmentation ensemble: a linear regression for each segment, or else the hand formula."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product
from typing import ClassVar

import numpy as np

from starcast.arrays import Bools, Floats, Ints, State
from starcast.data.hiding import LATEST_SHARE, Holdout, fold_range, hide, latest
from starcast.data.pairs import Attributes, Pairs
from starcast.data.roles import CATEGORIES, NAME
from starcast.engines import Engine
from starcast.models.averages import labels_of
from starcast.models.base import Model, setting
from starcast.models.gregory import features, segmenting
from starcast.models.gregory.features import Features
from starcast.models.gregory.segmenting import LAST_TIER, SEGMENT_NAMES, TIERS
from starcast.reporting import notice

_REPLAYS = 3
_FEWEST_ROWS = 200  # For a regression: about twenty for each of its inputs.
_OUTLIER_SHARE = 0.01
_RIDGE = 1.0  # Some inputs are all zero in a segment, or repeat others.
_MINIMUMS_TRIED = (3, 5, 8, 13, 20, 35, 60)


@dataclass(frozen=True)
class Gregory(Model):
    """Fifteen segments by how much history a pair has, each with its own linear model."""

    name: ClassVar[str] = "gregory"

    formula: str = setting(
        "thin",
        "Where the hand formula predicts: in segments with few rows or where it cross-validates "
        "better (validated), in the last tier as well (thin), or everywhere.",
        choices=("thin", "validated", "everywhere"),
    )
    item_cap: float = setting(10.0, "Reviews at which an item's average counts fully.", least=1)
    user_cap: float = setting(20.0, "Reviews at which a user's average counts fully.", least=1)
    computed_weight: float = setting(
        0.8, "The formula's weight on the average of a user with no profile.", least=0, most=1
    )
    search: bool = setting(False, "Search the tiers' cut-offs by cross-validation.")
    folds: int = setting(10, "Folds of the cross-validation.", least=2, most=100)
    override: str = setting("", "A word, such as 'yelp': names with it get the top rating.")

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        items = train.items.attributes
        if absent := [repr(column) for column in (NAME, CATEGORIES) if column not in items.groups]:
            notice(
                f"'{self.name}' goes on without what it draws from the items' "
                f"{' and '.join(absent)}: the data has no such column."
            )
        state: State = {"features": features.learn(train), "tiers": np.array(TIERS)}
        if self.override:
            state["overridden"] = self._overridden(items)
        if self.formula == "everywhere" or not (lessons := self._lessons(train, engine, seed)):
            return state
        if self.search:
            state["tiers"] = self._search(lessons)
        regressed, coefficients, _ = self._regress(lessons, state["tiers"])
        fitted = {"regressed": regressed, "coefficients": coefficients, "limits": lessons.limits}
        return state | fitted

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        known = features.features_of(state["features"], pairs)
        terms = self._terms(known)
        predicted = terms.sum(axis=1)
        if "coefficients" in state:
            segment = segmenting.segments(known, state["tiers"])
            inputs = segmenting.regressors(known, terms, state["limits"])
            regression = known.mean + (inputs * state["coefficients"][segment]).sum(axis=1)
            predicted = np.where(state["regressed"][segment], regression, predicted)
        if self.override:
            tables = pairs.items.attributes, pairs.items.newcomers
            named = pairs.items.take(*(_carrying(table, state["overridden"]) for table in tables))
            predicted[named] = pairs.scale.high
        return predicted

    def _terms(self, known: Features) -> Floats:
        return segmenting.formula_terms(known, (self.item_cap, self.user_cap), self.computed_weight)

    def _overridden(self, items: Attributes) -> dict[str, Bools]:
        """For each way to read a name, which labels hold the word, alone or with an s."""
        labels_of(items, NAME)
        plain = re.sub("['\u2019](s$)?", "", self.override.strip().lower())
        phrase = " ".join(re.findall(r"\w+", plain))
        pattern = re.compile(rf"\b{phrase}s?\b" if phrase else "(?!)")
        found = {
            group: np.array([bool(pattern.search(label)) for label in items.groups[group].labels])
            for group in (NAME, *features.WORD_GROUPS)
            if group in items.groups
        }
        if not any(found[group].any() for group in found.keys() - {NAME}):
            notice(
                f"No two items' names share {self.override!r}, so the setting 'override' of "
                f"'{self.name}' cannot recognize it in new names."
            )
        return found

    def _lessons(self, train: Pairs, engine: Engine, seed: int) -> "_Lessons | None":
        """Hidden ratings, each described without itself, as the pairs to predict will be."""

        def replay(holdout: Holdout) -> tuple[Features, Floats]:
            split = hide(train, holdout)
            return features.features_of(features.learn(split.train), split.test), split.answers

        if len(train) < _FEWEST_ROWS or not (replays := engine.map(replay, _holdouts(train, seed))):
            return None
        known = Features.joined([described for described, _ in replays])
        answers = np.concatenate([answers for _, answers in replays])
        if len(answers) < _FEWEST_ROWS:
            return None
        fold = np.random.default_rng(seed).integers(self.folds, size=len(answers))
        return _Lessons(known, self._terms(known), answers, fold)

    def _regress(self, lessons: "_Lessons", tiers: Ints) -> tuple[Bools, Floats, float]:
        """Which segments get a regression, their coefficients, and the cross-validated error."""
        segment, count = segmenting.segments(lessons.known, tiers), len(SEGMENT_NAMES)
        regressed, coefficients = np.zeros(count, bool), np.zeros((count, lessons.inputs.shape[1]))
        errors = np.bincount(segment, (lessons.terms.sum(axis=1) - lessons.answers) ** 2, count)
        for place in range(count):
            rows = np.flatnonzero(segment == place)
            if len(rows) >= _FEWEST_ROWS and (place, self.formula) != (LAST_TIER, "thin"):
                coefficients[place], error = lessons.regression(rows, self.folds)
                regressed[place] = error < errors[place]
                errors[place] = min(error, errors[place])
        return regressed, coefficients, float(errors.sum())

    def _search(self, lessons: "_Lessons") -> Ints:
        """Try other values for each minimum in turn, keeping the tiers in descending order."""
        tiers = np.array(TIERS)
        least = self._regress(lessons, tiers)[2]
        for tier, side, minimum in product(range(len(tiers)), range(2), _MINIMUMS_TRIED):
            tried = tiers.copy()
            tried[tier, side] = minimum
            if (np.diff(tried, axis=0) <= 0).all() and minimum != tiers[tier, side]:
                error = self._regress(lessons, tried)[2]
                if error < least:
                    tiers, least = tried, error
        return tiers


@dataclass(frozen=True, eq=False)
class _Lessons:
    """The rows that the regressions learn from."""

    known: Features
    terms: Floats
    answers: Floats
    fold: Ints

    @cached_property
    def limits(self) -> Floats:
        """The review and check-in counts beyond which an item is an outlier."""
        return np.quantile(segmenting.popularity(self.known), 1 - _OUTLIER_SHARE, axis=0)

    @cached_property
    def ordinary(self) -> Bools:
        return np.logical_and(*(segmenting.popularity(self.known) <= self.limits).T)

    @cached_property
    def inputs(self) -> Floats:
        return segmenting.regressors(self.known, self.terms, self.limits)

    def regression(self, rows: Ints, folds: int) -> tuple[Floats, float]:
        """Coefficients from these rows less the outliers, and their cross-validated error."""
        inputs, fold = self.inputs[rows], self.fold[rows]
        wanted = self.answers[rows] - self.known.mean[rows]
        table = np.column_stack([inputs, wanted])
        parts = [table[(fold == part) & self.ordinary[rows]] for part in range(folds)]
        products = np.array([part.T @ part for part in parts])
        # Leave out each fold in turn and, last, none.
        kept = products.sum(axis=0) - np.concatenate([products, 0 * products[:1]])
        penalized = kept[:, :-1, :-1] + _RIDGE * np.eye(inputs.shape[1])
        solved = np.linalg.solve(penalized, kept[:, :-1, -1:])[..., 0]
        return solved[-1], float((((inputs * solved[fold]).sum(axis=1) - wanted) ** 2).sum())


def _carrying(items: Attributes, chosen: dict[str, Bools]) -> Bools:
    """Per item, whether it has any of the chosen labels."""
    carrying = np.zeros(items.size, bool)
    for group, labels in chosen.items():
        tokens = items.groups[group]
        carrying[tokens.owners[labels[tokens.ids]]] = True
    return carrying


def _holdouts(train: Pairs, seed: int) -> list[Holdout]:
    """The last few stretches of time or, without times, folds of pairs, users and items."""
    cuts = [latest(train, LATEST_SHARE * back) for back in range(1, _REPLAYS + 1)]
    if dated := [cut for cut in cuts if cut is not None]:
        holdouts = [dated[0], *(replace(cut, until=end.since) for end, cut in pairwise(dated))]
    else:
        ranges = [(fold_range(fold, 10), fold_range(fold, 25)) for fold in range(_REPLAYS)]
        holdouts = [Holdout(pairs=many, users=few, items=few, seed=seed) for many, few in ranges]
    rated = train.users.index, train.items.index, train.time
    return [holdout for holdout in holdouts if not holdout.hides(*rated).all()]

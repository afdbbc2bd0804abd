"""What an evaluation found: computed once, then shown as text, JSON or a page."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from starcast.arrays import Floats
from starcast.data.pairs import SEGMENTS
from starcast.evaluation import metrics, terminal
from starcast.evaluation.held_out import HeldOut
from starcast.evaluation.jobs import Outcome
from starcast.evaluation.metrics import Breakdown, Groups
from starcast.evaluation.sections import Section, Table
from starcast.evaluation.splitting import Plan
from starcast.evaluation.tastes import Taste
from starcast.files import replacing

if TYPE_CHECKING:
    from rich.console import RenderableType

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Score:
    """One model's figures. Intervals hold 95%, and are None with too few users to tell."""

    name: str
    is_baseline: bool
    rmse: float
    rmse_interval: Interval | None
    behind_best: float
    behind_best_interval: Interval | None
    mae: float
    fit_seconds: float  # Per fold, as is the next.
    predict_seconds: float
    recall_at_10: float | None
    ndcg_at_10: float | None
    listed_users: int  # How many users' lists those two are averaged over.
    predictions: Floats = field(repr=False)

    @property
    def is_clearly_behind(self) -> bool:
        return self.behind_best_interval is not None and self.behind_best_interval[0] > 0


def score(
    outcomes: Mapping[str, list[Outcome]], held_out: HeldOut, baselines: Container[str], seed: int
) -> dict[str, Score]:
    """Each model's figures over the pairs of all folds together."""
    predictions = {
        name: np.concatenate([fold.predictions for fold in folds])
        for name, folds in outcomes.items()
    }
    errors = {name: predicted - held_out.answers for name, predicted in predictions.items()}
    rmse = {name: float(np.sqrt(np.mean(error**2))) for name, error in errors.items()}
    best = min(rmse, key=rmse.__getitem__)
    draws = metrics.resampled_rmse(errors, held_out.users, seed)
    return {
        name: Score(
            name,
            name in baselines,
            rmse[name],
            metrics.interval(draws[name]) if draws else None,
            rmse[name] - rmse[best],
            metrics.interval(draws[name] - draws[best]) if draws else None,
            float(np.mean(np.abs(errors[name]))),
            float(np.mean([fold.fit_seconds for fold in folds])),
            float(np.mean([fold.predict_seconds for fold in folds])),
            *_list_figures(folds),
            predictions[name],
        )
        for name, folds in outcomes.items()
    }


def _list_figures(folds: list[Outcome]) -> tuple[float | None, float | None, int]:
    scored = [fold.lists for fold in folds if fold.lists]
    if not scored:
        return None, None, 0
    users = [int(lists["users"]) for lists in scored]
    recall, ndcg = np.average([(s["recall"], s["ndcg"]) for s in scored], 0, users).tolist()
    return recall, ndcg, sum(users)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    plan: Plan
    held_out: HeldOut
    scores: dict[str, Score]  # In the order asked, then the baselines.
    tastes: dict[str, list[Taste]]
    notes: list[str]
    sections: tuple[Section, ...] = ()

    @property
    def ranked(self) -> list[Score]:
        return sorted(self.scores.values(), key=lambda score: score.rmse)

    @property
    def verdict(self) -> str:
        best, second, *_ = self.ranked
        lead = f"{best.name} has the lowest error, an RMSE of {best.rmse:.4f}"
        if second.behind_best_interval is None:
            return f"{lead}, but too few users were tested to tell the models apart."
        if second.is_clearly_behind:
            return f"{lead}: {second.behind_best:.4f} below {second.name}, which is beyond chance."
        return f"{lead}, but its lead of {second.behind_best:.4f} on {second.name} may be chance."

    @property
    def method(self) -> str:
        """What was tested, in a sentence."""
        fewest, most = min(self.held_out.trained_on), max(self.held_out.trained_on)
        trained = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        return (
            f"Tested on {self.plan.description}: {len(self.held_out):,} ratings by "
            f"{len(np.unique(self.held_out.users)):,} users, after training on {trained}."
        )

    def breakdown(self, groups: Groups) -> Breakdown:
        """Each model's error within groups of the held-out pairs, best model first."""
        answers = self.held_out.answers
        return Breakdown.of(groups, {s.name: s.predictions - answers for s in self.ranked})

    @cached_property
    def by_segment(self) -> Breakdown:
        return self.breakdown(Groups(self.held_out.each(lambda pairs: pairs.segments), SEGMENTS))

    @cached_property
    def by_history(self) -> Breakdown:
        counts = self.held_out.each(lambda pairs: pairs.users.take(pairs.users.counts))
        return self.breakdown(Groups.of_counts(counts))

    @cached_property
    def by_popularity(self) -> Breakdown:
        counts = self.held_out.each(lambda pairs: pairs.items.take(pairs.items.counts))
        return self.breakdown(Groups.of_counts(counts))

    @cached_property
    def by_period(self) -> Breakdown:
        """Leaves out the few ratings from before the cut, which late-listed items bring along."""
        days = self.held_out.each(lambda pairs: pairs.time)
        return self.breakdown(Groups.of_days(np.where(days < self.plan.since, np.nan, days)))

    @property
    def list_sections(self) -> list[Section]:
        """Recall and NDCG, where any user has a liked rating to find."""
        listed = [score for score in self.ranked if score.listed_users]
        if not listed:
            return []
        text = (
            f"Top 10 lists for {listed[0].listed_users:,} users, held against the hidden items "
            "that they liked. Recall is the share of those found, and NDCG also rewards finding "
            "them early; higher is better.\n\nAll models share one visit model, and the overall "
            "mean shows what that does alone."
        )
        rows = [[score.name, score.recall_at_10, score.ndcg_at_10] for score in listed]
        return [Section("Recommendations", text, Table(["Model", "Recall@10", "NDCG@10"], rows))]

    def with_sections(self, *sections: Section) -> "Evaluation":
        """The same evaluation with more to show at its end."""
        return replace(self, sections=self.sections + sections)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        scores = self.scores.values()
        return {
            "verdict": self.verdict,
            "split": {
                "kind": self.plan.kind,
                "description": self.plan.description,
                "folds": len(self.plan.folds),
                "test_ratings": len(self.held_out),
                "training_ratings": self.held_out.trained_on,
            },
            "models": [self._entry(score) for score in scores if not score.is_baseline],
            "baselines": [self._entry(score) for score in scores if score.is_baseline],
            "notes": self.notes,
            "sections": [section.to_dict() for section in self.sections],
        }

    def _entry(self, score: Score) -> dict[str, Any]:
        entry = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(score).items()
            if key not in ("predictions", "is_baseline")
        }
        return entry | {"segments": self.by_segment.of_model(score.name)}

    def render(self) -> "RenderableType":
        """The verdict and the tables, to print with a Rich console."""
        return terminal.render(self)

    def write_html(self, path: str | Path) -> None:
        """Write one page that works offline."""
        from starcast.evaluation.report import page

        with replacing(path) as draft:
            draft.write_text(page(self), encoding="utf-8")

    def __repr__(self) -> str:
        from io import StringIO

        from rich.console import Console

        text = StringIO()
        Console(file=text, width=100, color_system=None, force_jupyter=False).print(self.render())
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).strip()

    def _repr_html_(self) -> str:
        from starcast.evaluation.report import fragment

        return fragment(self)

"""The pairs that were predicted, over all folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from starcast.arrays import Floats, Ints
from starcast.data.pairs import Pairs
from starcast.errors import InputError
from starcast.evaluation.splitting import Given, Plan, divide

_DOTS = 1500


@dataclass(frozen=True, eq=False)
class HeldOut:
    tests: list[Pairs]  # One for each fold.
    answers: Floats
    users: Ints
    trained_on: list[int]  # Ratings, in each fold.
    train_sample: Pairs  # Of the first fold, to draw.

    @classmethod
    def of(cls, ratings: Pairs, plan: Plan, seed: int) -> "HeldOut":
        tests, answers, users, trained_on, samples = [], [], [], [], []
        for fold in plan.folds:
            split = divide(ratings, fold)
            if not len(split.test):
                raise InputError(
                    f"The split '{plan.kind}' leaves a fold with no rating to predict. "
                    "Use more data, fewer folds or another kind of split."
                )
            tests.append(replace(split.test, history=None))
            answers.append(split.answers.astype(float))
            users.append(fold.users if isinstance(fold, Given) else split.test.users.index)
            trained_on.append(len(split.train))
            samples.append(sample(split.train, seed))
        return cls(tests, np.concatenate(answers), np.concatenate(users), trained_on, samples[0])

    def __len__(self) -> int:
        return len(self.answers)

    def each(self, describe: Callable[[Pairs], Floats]) -> Floats:
        """One value per pair, in the order of `answers`."""
        return np.concatenate([describe(test) for test in self.tests])


def sample(pairs: Pairs, seed: int) -> Pairs:
    """As many pairs as a picture can show."""
    rows = np.random.default_rng(seed).choice(len(pairs), min(len(pairs), _DOTS), replace=False)
    return replace(pairs.select(rows), rating=np.empty(0, np.float32))

"""A test set that comes with its own answers."""

import os
from typing import Any

import numpy as np
import polars as pl

from starcast.data.dataset import Dataset, PairTable
from starcast.data.encoding import Encoder, Ids
from starcast.errors import InputError
from starcast.evaluation.splitting import Given, Plan
from starcast.readers import read_pairs, read_table


def read_test(test: Any, answers: Any) -> tuple[PairTable, np.ndarray]:
    table = test if isinstance(test, PairTable) else read_pairs(test)
    return table, read_table(answers)["rating"].cast(float).to_numpy()


def plan_given(encoder: Encoder, table: PairTable, answers: np.ndarray) -> Plan:
    pairs = encoder.pairs(table.pairs, table.users, table.items)
    users = Ids.among(table.pairs["user"]).find(table.pairs["user"])
    return Plan("given", "the given test set", [Given(pairs, answers, users)])

"""Compares models on ratings that they have not seen."""

from starcast.evaluation.comparing import evaluate
from starcast.evaluation.result import Evaluation
from starcast.evaluation.sections import Section, Table

__all__ = ["Evaluation", "Section", "Table", "evaluate"]

"""The default model: `bayes`, corrected by boosted trees that learn from replays."""

from starcast.models.auto.model import Auto

__all__ = ["Auto"]

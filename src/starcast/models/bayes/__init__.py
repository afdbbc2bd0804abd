"""The hierarchical model, fitted by Gibbs sampling."""

from starcast.models.bayes.model import Bayes

__all__ = ["Bayes"]

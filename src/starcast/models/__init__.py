"""The models, by name. A module is imported only when one of its models is asked for."""

import importlib
from typing import TYPE_CHECKING

from starcast.errors import InputError, nearest

if TYPE_CHECKING:
    from starcast.models.base import Model

MODULES = {
    "auto": "auto",
    "bayes": "bayes",
    "means": "means",
    "als": "als",
    "knn": "knn",
    "blend": "blend",
    "segments": "segments",
    "gregory": "gregory",
    "carrillo-global-mean": "carrillo.means",
    "carrillo-user-mean": "carrillo.means",
    "carrillo-item-mean": "carrillo.means",
    "carrillo-means": "carrillo.means",
    "carrillo-equal-means": "carrillo.means",
    "carrillo-weighted-means": "carrillo.means",
    "carrillo-sandbag": "carrillo.means",
    "carrillo-category-means": "carrillo.means",
    "carrillo-svd": "carrillo.presets",
    "carrillo-nearest": "carrillo.presets",
    "carrillo-neighbours": "carrillo.presets",
    "carrillo-jaccard": "carrillo.presets",
    "carrillo-boosted": "carrillo.presets",
    "carrillo-gender": "carrillo.presets",
    "carrillo-votes": "carrillo.presets",
    "carrillo-clusters": "carrillo.clusters",
    "carrillo-item-clusters": "carrillo.clusters",
    "carrillo-routed": "carrillo.ensembles",
    "carrillo-blend": "carrillo.ensembles",
}


def model_class(name: str) -> "type[Model]":
    from starcast.models.base import DEFINED

    if name in MODULES:
        importlib.import_module(f"starcast.models.{MODULES[name]}")
    if name not in DEFINED:
        raise InputError(
            f"There is no model called {name!r}.{nearest(name, MODULES)} `starcast models` lists "
            "them all; a model of your own must be defined or imported first."
        )
    return DEFINED[name]


def as_model(model: "Model | str") -> "Model":
    """A model given by its name has its default settings."""
    from starcast.models.base import Model

    if not isinstance(model, Model | str):
        raise InputError(f"{model!r} is not a model. Give a name, or a value such as ALS(rank=8).")
    return model_class(model)() if isinstance(model, str) else model

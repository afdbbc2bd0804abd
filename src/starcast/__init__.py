"""Predict the stars that a person will give, and recommend from that."""

import importlib
from typing import Any

# Names load on first use, which keeps `starcast --help` quick.
_MODULES = {
    "ALS": "models.als",
    "Auto": "models.auto",
    "Bayes": "models.bayes",
    "Blend": "models.blend",
    "Dataset": "data.dataset",
    "Estimator": "estimator",
    "Gregory": "models.gregory",
    "InputError": "errors",
    "KNN": "models.knn",
    "Means": "models.means",
    "Model": "models.base",
    "Predictor": "predictor",
    "Segments": "models.segments",
    "evaluate": "evaluation",
    "fit": "fitting",
    "generate": "generator",
    "load": "storage",
    "read": "readers",
    "read_pairs": "readers",
    "reproduce": "evaluation.reproduction",
    "setting": "models.base",
}
__all__ = sorted(_MODULES.keys() - {"Estimator"})  # `import *` must not need an extra.


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("starcast")
    if name not in _MODULES:
        raise AttributeError(f"module 'starcast' has no attribute {name!r}")
    return getattr(importlib.import_module(f"starcast.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

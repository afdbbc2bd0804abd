"""Keeps libraries from importing others that they merely support, which costs over a second."""

import sys

# LightGBM loads these for wrappers, and Numba for np.convolve and the like. We use none of that.
_WANTED_ONLY_BY = {
    **dict.fromkeys(["sklearn", "pandas", "pyarrow", "dask", "matplotlib"], "lightgbm.compat"),
    "scipy.linalg": "numba.np.arraymath",
}


class _Absent:
    """Those modules seem absent while that importer starts. Any other import finds them."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        importer = sys.modules.get(_WANTED_ONLY_BY.get(name, ""))
        if importer and getattr(importer.__spec__, "_initializing", False):
            raise ModuleNotFoundError(name, name=name)


def skip_unneeded() -> None:
    """For the command's own process only: a user's program may want LightGBM's wrappers."""
    sys.meta_path.insert(0, _Absent)

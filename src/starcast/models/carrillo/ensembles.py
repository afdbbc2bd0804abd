"""The routing of the paper's Table 1, and the blend of its section 7."""

from dataclasses import dataclass
from typing import ClassVar

from starcast.models.base import Model, setting
from starcast.models.blend import Blend
from starcast.models.carrillo import clusters, means, presets
from starcast.models.carrillo.base import Preset
from starcast.models.segments import Segments


@dataclass(frozen=True)
class Routed(Preset):
    """For each kind of pair, the plain average of the methods that the paper found to suit it."""

    name: ClassVar[str] = "carrillo-routed"

    def general(self) -> Segments:
        def average(*members: Model) -> Blend:
            return Blend(members, weights="equal")

        return Segments(
            known=average(presets.Boosted(), clusters.UserClusters(), presets.SVD()),
            new_user=average(means.ItemMean(), clusters.ItemClusters(), means.CategoryMeans()),
            new_item=means.UserMean(),
            both_new=average(means.CategoryMeans(), means.GlobalMean()),
        )


_MEMBERS = (
    means.MeanPredictor(),
    means.WeightedMeans(),
    presets.SVD(),
    presets.Boosted(),
    presets.SameGender(),
    clusters.UserClusters(),
    presets.Votes(),
    presets.Jaccard(),
    means.UserMean(),
    means.ItemMean(),
    clusters.ItemClusters(),
    means.CategoryMeans(),
    means.GlobalMean(),
)


@dataclass(frozen=True)
class PaperBlend(Blend):
    """The paper's methods, shifted to the training mean and weighted by validation error."""

    name: ClassVar[str] = "carrillo-blend"

    members: tuple[Model, ...] = setting(_MEMBERS, "The models to average.")
    shift: bool = setting(True, "Shift each member so that it predicts the training mean.")

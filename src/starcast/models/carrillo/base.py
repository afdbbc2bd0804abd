"""What the paper's methods share: the shift of its section 6, and standing on a general model."""

from dataclasses import dataclass

from starcast.arrays import Floats, State
from starcast.data.pairs import Pairs
from starcast.engines import Engine
from starcast.models.averages import overall_mean
from starcast.models.base import Model, setting
from starcast.models.blend import validation


@dataclass(frozen=True)
class Method(Model):
    """One of the paper's methods. It defines `learn` and `estimate`, and gets the shift."""

    shift: bool = setting(
        False, "Add the constant that brings the mean validation prediction to the training mean."
    )

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        raise NotImplementedError

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        raise NotImplementedError

    def fit(self, train: Pairs, engine: Engine, seed: int) -> State:
        state = {"method": self.learn(train, engine, seed), "tau": 0.0}
        if self.shift and (split := validation(train, seed)):
            predicted = self.estimate(self.learn(split.train, engine, seed), split.test, engine)
            state["tau"] = overall_mean(train) - float(train.scale.clip(predicted).mean())
        return state

    def predict(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        estimated = self.estimate(state["method"], pairs, engine)
        return pairs.scale.clip(estimated) + state["tau"] if self.shift else estimated


@dataclass(frozen=True)
class Preset(Method):
    """A method that is a general model with the paper's settings."""

    def general(self) -> Model:
        raise NotImplementedError

    @property
    def uses_attributes(self) -> bool:
        return self.general().uses_attributes

    @property
    def uses_first_names(self) -> bool:
        return self.general().uses_first_names

    def learn(self, train: Pairs, engine: Engine, seed: int) -> State:
        return self.general().fit(train, engine, seed)

    def estimate(self, state: State, pairs: Pairs, engine: Engine) -> Floats:
        return self.general().predict(state, pairs, engine)

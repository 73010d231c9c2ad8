"""The one linear model, by which results and answers are scored. `weights.toml` holds every weight."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

FILE = Path(__file__).with_name("weights.toml")
Value = TypeVar("Value", float, NDArray[np.float32])


@dataclass
class Linear:
    weights: dict[str, float]

    def __getitem__(self, signal: str) -> float:
        """A signal that has not been fitted counts for nothing."""
        return self.weights.get(signal, 0.0)

    def score(self, signals: Mapping[str, Value]) -> Value:
        """The weighted sum, for one thing or for an array of them."""
        return cast(Value, sum(self[name] * value for name, value in signals.items()))

    def chance(self, signals: Mapping[str, Value]) -> Value:
        """For a model whose score is log-odds."""
        return cast(Value, 1 / (1 + np.e ** -self.score(signals)))


MODELS = {name: Linear(weights) for name, weights in tomllib.loads(FILE.read_text(encoding="utf-8")).items()}

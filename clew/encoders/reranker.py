"""A cross-encoder, which reads a query and a passage together."""

from collections.abc import Sequence

import numpy as np

from clew.encoders.files import model_folder
from clew.encoders.transformer import Floats, Transformer

MAX_TOKENS = 320


class Reranker:
    def __init__(self, name: str) -> None:
        self._model = Transformer(model_folder(name), MAX_TOKENS)
        if self._model.run("a query", "a passage").size != 1:
            raise ValueError("it is not a cross-encoder with one output")
        self.literacy = self._model.literacy

    def logits(self, query: str, passages: Sequence[str]) -> Floats:
        """About -11 for an unrelated passage, and above 0 for one that answers."""
        return np.array(self._model.map(lambda text: self._model.run(query, text).item(), passages), np.float32)

"""The reranker, which reads a question and a passage together."""

from collections.abc import Sequence

import numpy as np

from clew.encoders.loading import model_folder, read_json
from clew.encoders.transformer import Floats, Transformer

MAX_TOKENS = 320
SKIMMED = ((4, 0.35), (4, 0.22), (4, 0.12), (2, 0.0))
"""For each inner layer, the passage's tokens that go on: this many, and this share of them more."""


class Reranker:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        config = read_json(folder, "config.json")
        self._model = Transformer(folder, MAX_TOKENS)
        self._whole = ((0, 1.0),) * (config.get("num_hidden_layers", 0) - 2)
        # Which layers match words differs between models, so only the one that it was measured on skims.
        measured = "ms-marco-minilm" in config.get("_name_or_path", "").lower() and len(self._whole) == len(SKIMMED)
        self._skimmed = SKIMMED if measured else self._whole
        if self._read("a query", "a passage", self._whole).size != 1:
            raise ValueError("it is not a cross-encoder with one output")
        self.literacy = self._model.literacy

    def logits(self, query: str, passages: Sequence[str], skim: bool = False) -> Floats:
        """About -11 for an unrelated passage, and above 0 for one that answers.

        To skim takes less than half the time, and moves a logit by about 1.
        """
        layers = self._skimmed if skim else self._whole
        # The longest go first, so that the cores finish together.
        texts = sorted(dict.fromkeys(passages), key=len, reverse=True)
        logits = dict(zip(texts, self._model.map(lambda text: self._read(query, text, layers), texts), strict=True))
        return np.array([logits[text].item() for text in passages], np.float32)

    def _read(self, query: str, passage: str, layers: Sequence[tuple[int, float]]) -> Floats:
        encoding = self._model.encode(query, passage)
        length = sum(encoding.type_ids)
        kept = [min(least + int(share * length), length) for least, share in layers]
        return self._model.run_encoded(encoding, query_tokens=[len(encoding) - length], kept=kept)

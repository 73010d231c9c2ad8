"""An extractive reader, which marks the words of a passage that answer a question, or finds that none do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clew.encoders.files import is_reader, model_folder
from clew.encoders.transformer import Transformer

MAX_TOKENS = 320
QUESTION_CHARACTERS = 300
LONGEST_ANSWER_TOKENS = 40


class Marked(NamedTuple):
    """The likeliest answer in a passage, by its characters."""

    start: int
    end: int
    margin: float
    """How far its score is above that of no answer. From about -15 to 15."""


class SpanReader:
    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        if not is_reader(folder):
            raise ValueError("it is not a model for extractive question answering")
        self._model = Transformer(folder, MAX_TOKENS)
        if self._model.run("a question", "a passage").shape[1:] != (2,):
            raise ValueError("it needs BERT or RoBERTa weights in model.safetensors")
        self.literacy = self._model.literacy

    def mark(self, question: str, passages: Sequence[str]) -> list[Marked]:
        return self._model.map(lambda passage: self._mark(question[:QUESTION_CHARACTERS], passage), passages)

    def _mark(self, question: str, passage: str) -> Marked:
        encoding = self._model.encode(question, passage)
        tokens = [at for at, text in enumerate(encoding.sequence_ids) if text == 1]
        if not tokens:
            return Marked(0, 0, -20.0)
        logits = self._model.run_encoded(encoding)
        length = np.arange(len(tokens)) - np.arange(len(tokens))[:, None]
        scores = logits[tokens, :1] + logits[tokens, 1]
        scores[(length < 0) | (length >= LONGEST_ANSWER_TOKENS)] = -np.inf
        first, last = divmod(int(scores.argmax()), len(tokens))
        start, end = encoding.offsets[tokens[first]][0], encoding.offsets[tokens[last]][1]
        return Marked(start, end, float(scores[first, last] - logits[0].sum()))

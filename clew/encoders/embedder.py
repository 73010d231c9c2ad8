"""Texts to unit vectors, with a local model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from clew.encoders.files import model_folder, read_json
from clew.encoders.transformer import Floats, Transformer

MAX_TOKENS = 256
BGE_QUERY = "Represent this sentence for searching relevant passages: "


class Embedder(Protocol):
    def embed_passages(self, texts: Sequence[str]) -> Floats: ...

    def embed_query(self, text: str) -> Floats: ...


class LocalEmbedder:
    """Any BERT-family sentence model, with the pooling and prefixes that its files declare."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        config = read_json(folder, "config.json")
        self._model = Transformer(folder, min(MAX_TOKENS, config.get("max_position_embeddings", MAX_TOKENS)))
        family = f"{name.rstrip('/').rpartition('/')[2]} {config.get('_name_or_path', '')}".lower()
        pooling = read_json(folder, "1_Pooling/config.json")
        self._first_token = bool(pooling.get("pooling_mode_cls_token", "bge-" in family))
        prompts = read_json(folder, "config_sentence_transformers.json").get("prompts") or _usual_prompts(family)
        self._query_prefix: str = prompts.get("query", "")
        self._passage_prefix: str = prompts.get("passage") or prompts.get("document", "")

    def embed_passages(self, texts: Sequence[str]) -> Floats:
        return np.stack(self._model.map(self._embed, [self._passage_prefix + text for text in texts]))

    def embed_query(self, text: str) -> Floats:
        return self._embed(self._query_prefix + text)

    def _embed(self, text: str) -> Floats:
        states = self._model.run(text)
        vector: Floats = states[0] if self._first_token else states.sum(axis=0)
        return vector / np.float32(max(float(vector @ vector) ** 0.5, 1e-12))


def _usual_prompts(family: str) -> dict[str, str]:
    """These families were trained with prefixes, but state them only on their model cards."""
    if "e5-" in family:
        return {"query": "query: ", "passage": "passage: "}
    return {"query": BGE_QUERY} if "bge-" in family and "-en" in family else {}

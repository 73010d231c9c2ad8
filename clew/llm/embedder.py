"""An embedder that runs at a provider."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clew.encoders.embedder import usual_prefixes
from clew.encoders.transformer import Literacy
from clew.llm import gateway
from clew.llm.replies import Callee
from clew.model.limits import batches
from clew.model.settings import EmbeddingSettings

REMOTE = "litellm:"
BATCH = 64
# A search waits for its query's vector and can do without it; indexing can afford to sit out a rate limit.
QUERY_SECONDS, QUERY_ATTEMPTS = 10.0, 2
BATCH_SECONDS, BATCH_ATTEMPTS = 90.0, 7
# Providers that are told what a text is for: the option's name, and its values for a query and for a passage.
PURPOSES = (
    (r"cohere|embed-(?:english|multilingual|v\d)", "input_type", "search_query", "search_document"),
    (r"^voyage/", "input_type", "query", "document"),
    (r"^nvidia_nim/", "input_type", "query", "passage"),
    (r"^(?:gemini|vertex_ai)/(?!multimodal)", "task_type", "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"),
    (r"^jina_ai/jina-embeddings-v[3-9]", "task", "retrieval.query", "retrieval.passage"),
)


class Marking(NamedTuple):
    """How a model learns that a text is a query, or a passage."""

    prefix: str
    options: dict[str, str]


def markings(model: str) -> tuple[Marking, Marking]:
    """For a query, and for a passage."""
    for providers, option, query, passage in PURPOSES:
        if re.search(providers, model):
            return Marking("", {option: query}), Marking("", {option: passage})
    query, passage = usual_prefixes(model)
    return Marking(query, {}), Marking(passage, {})


def marks_passages(name: str) -> bool:
    """Whether `embedding.model` is one whose passages the first release embedded differently, without their marking."""
    marking = markings(name.removeprefix(REMOTE))[1]
    # litellm has always told Cohere that a text is a document.
    return name.startswith(REMOTE) and any(marking) and "search_document" not in marking.options.values()


class RemoteEmbedder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = settings.model
        model = settings.model.removeprefix(REMOTE)
        self._queries = Callee("embedding", model, QUERY_SECONDS)
        self._batches = Callee("embedding", model, BATCH_SECONDS)
        self._settings = settings
        self._as_query, self._as_passage = markings(model)
        self._width = 0
        self.literacy: Literacy | None = None

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a row. The caller has redacted the texts."""
        vectors = [self._embed(self._batches, it, self._as_passage, BATCH_ATTEMPTS) for it in batches(texts, BATCH)]
        return np.concatenate(vectors) if vectors else np.zeros((0, self._width), np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed(self._queries, [text], self._as_query, QUERY_ATTEMPTS).ravel()

    def _embed(self, callee: Callee, texts: Sequence[str], marking: Marking, attempts: int) -> NDArray[np.float32]:
        # Providers refuse an empty string, and with it the whole batch.
        marked = [marking.prefix + text or " " for text in texts]
        given = gateway.embed(callee, self._settings, marked, marking.options, attempts=attempts)
        unusable = callee.failure("did not return one vector for each text. Check that it is an embedding model")
        try:
            vectors = np.array(given, np.float32)
        except (TypeError, ValueError):
            raise unusable from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise unusable
        if self._width and vectors.shape[1] != self._width:
            raise callee.failure("changed the size of its vectors. Check embedding.api_base, then restart Clew")
        self._width = vectors.shape[1]
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

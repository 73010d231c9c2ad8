"""An embedder that runs at a provider."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clew.llm import gateway
from clew.model.settings import EmbeddingSettings

REMOTE = "litellm:"
BATCH = 64
# A search waits for its query's vector and can do without it; indexing can afford to sit out a rate limit.
QUERY_SECONDS, QUERY_ATTEMPTS = 10.0, 2
BATCH_SECONDS, BATCH_ATTEMPTS = 90.0, 7


class RemoteEmbedder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = settings.model
        model = settings.model.removeprefix(REMOTE)
        self._queries = gateway.Provider("embedding", model, settings, QUERY_SECONDS)
        self._batches = gateway.Provider("embedding", model, settings, BATCH_SECONDS)
        self._width = 0

    def embed_passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a row. The caller has redacted the texts."""
        batches = [
            self._embed(self._batches, texts[start : start + BATCH], BATCH_ATTEMPTS)
            for start in range(0, len(texts), BATCH)
        ]
        return np.concatenate(batches) if batches else np.zeros((0, self._width), np.float32)

    def embed_query(self, text: str) -> NDArray[np.float32]:
        return self._embed(self._queries, [text], QUERY_ATTEMPTS).ravel()

    def _embed(self, provider: gateway.Provider, texts: Sequence[str], attempts: int) -> NDArray[np.float32]:
        # Providers refuse an empty string, and with it the whole batch.
        given = gateway.embed(provider, [text or " " for text in texts], attempts=attempts)
        unusable = provider.failure("did not return one vector for each text. Check that it is an embedding model")
        try:
            vectors = np.array(given, np.float32)
        except (TypeError, ValueError):
            raise unusable from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise unusable
        if self._width and vectors.shape[1] != self._width:
            raise provider.failure("changed the size of its vectors. Check embedding.api_base, then restart Clew")
        self._width = vectors.shape[1]
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

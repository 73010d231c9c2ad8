"""Chooses the models and the vector store that the settings ask for."""

from functools import lru_cache
from pathlib import Path

from clew.encoders.embedder import Embedder, LocalEmbedder
from clew.encoders.files import local_folder
from clew.encoders.lazy import LazyModel
from clew.encoders.reranker import Reranker
from clew.model.settings import Settings
from clew.retrieval.collection import Collection
from clew.retrieval.edge import EdgeCollection
from clew.retrieval.embeddings import Embeddings
from clew.retrieval.vectors import VectorIndex
from clew.router.embedder import RemoteEmbedder
from clew.store.record import Record

OFF = "none"
REMOTE = "litellm:"

# The stores that one process opens share their models.
_local_embedder = lru_cache(maxsize=2)(LocalEmbedder)
_reranker = lru_cache(maxsize=1)(Reranker)


def vector_index(home: Path, record: Record, settings: Settings) -> VectorIndex | None:
    name = settings.embedding.model
    if name == OFF:
        return None

    def load() -> Embedder:
        return RemoteEmbedder(settings.embedding) if name.startswith(REMOTE) else _local_embedder(name)

    embeddings = Embeddings(record, LazyModel("embedding.model", name, load))
    return VectorIndex(record, embeddings, _collection(home, record, settings))


def reranker(settings: Settings) -> LazyModel[Reranker] | None:
    name = settings.rerank.model
    return None if name == OFF else LazyModel("rerank.model", name, lambda: _reranker(name))


def pending_downloads(settings: Settings) -> list[str]:
    names = [settings.embedding.model, *([settings.rerank.model] if settings.search.rerank else [])]
    return [name for name in names if name != OFF and not name.startswith(REMOTE) and not local_folder(name)]


def _collection(home: Path, record: Record, settings: Settings) -> Collection:
    return EdgeCollection(home / "vectors", f"{record.store_id}:{settings.embedding.model}")

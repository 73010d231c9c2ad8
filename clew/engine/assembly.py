"""Chooses the database, the models and the vector store that the settings ask for."""

import hashlib
import shutil
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from clew.encoders.cross_encoders import Reranker
from clew.encoders.embedder import Embedder, LocalEmbedder
from clew.encoders.loading import LazyModel, will_download
from clew.engine.following import Follower
from clew.engine.indexer import Indexer
from clew.index.vectors.edge import EdgeCollection
from clew.index.vectors.embeddings import CopiedEmbeddings, Embeddings
from clew.index.vectors.index import VectorIndex
from clew.llm.embedder import REMOTE, RemoteEmbedder
from clew.model.settings import Settings
from clew.store.activity import ActivityLog
from clew.store.database import REPLICA_FOLDER, Database, SqliteDatabase

OFF = "none"

# The stores that one process opens share their models.
_local_embedder = lru_cache(maxsize=2)(LocalEmbedder)
_reranker = lru_cache(maxsize=1)(Reranker)


def database(home: Path, settings: Settings) -> Database:
    allowance = int(settings.server.token_megabytes * 1e6)
    if settings.database.url:
        from clew.store.postgres.replica import Replica

        return Replica(home, settings.database.url.get_secret_value(), settings.server.namespaces, allowance)
    shutil.rmtree(home / REPLICA_FOLDER, ignore_errors=True)  # no purge would reach it
    return SqliteDatabase(home, allowance)


def follower(
    database: Database, indexer: Indexer, activity: ActivityLog, copies: Callable[[], list[str]]
) -> Follower | None:
    if not database.shared:
        return None
    from clew.store.postgres.replica import Replica

    assert isinstance(database, Replica)
    return Follower(database, indexer, activity, copies)


def vector_index(database: Database, settings: Settings) -> VectorIndex | None:
    name = settings.embedding.model
    if name == OFF:
        return None

    def load() -> Embedder:
        return RemoteEmbedder(settings.embedding) if name.startswith(REMOTE) else _local_embedder(name)

    model, folder = LazyModel("embedding.model", name, load), database.folder / "vectors"
    if not settings.qdrant.url:
        embeddings = (CopiedEmbeddings if database.shared else Embeddings)(database, model)
        return VectorIndex(database, embeddings, EdgeCollection(folder, f"{database.store_id}:{name}"))
    from clew.index.vectors.qdrant_server import ServerCollection
    from clew.index.vectors.shared import SharedVectorIndex

    family = f"clew-{database.store_id[:12]}-{_digest(database.copy_id())}-"
    collection = ServerCollection(
        settings.qdrant, family, family + _digest(name.encode()), database.home, shared=database.shared
    )
    shutil.rmtree(folder, ignore_errors=True)  # no purge would reach it
    return (SharedVectorIndex if database.shared else VectorIndex)(database, Embeddings(database, model), collection)


def reranker(settings: Settings) -> LazyModel[Reranker] | None:
    name = settings.rerank.model
    return None if name == OFF else LazyModel("rerank.model", name, lambda: _reranker(name))


def pending_downloads(settings: Settings) -> list[str]:
    names = [settings.embedding.model, *([settings.rerank.model] if settings.search.rerank else [])]
    return [name for name in names if name != OFF and not name.startswith(REMOTE) and will_download(name)]


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=4).hexdigest()

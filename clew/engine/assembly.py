"""Chooses the database, the models and the vector store that the settings ask for."""

import hashlib
import secrets
import shutil
from functools import lru_cache
from pathlib import Path

from clew.encoders.embedder import Embedder, LocalEmbedder
from clew.encoders.files import will_download
from clew.encoders.lazy import LazyModel
from clew.encoders.reader import SpanReader
from clew.encoders.reranker import Reranker
from clew.engine.following import Follower
from clew.engine.indexer import Indexer
from clew.llm.embedder import REMOTE, RemoteEmbedder
from clew.model.settings import Settings
from clew.retrieval.vectors.collection import Collection
from clew.retrieval.vectors.edge import EdgeCollection
from clew.retrieval.vectors.embeddings import Embeddings
from clew.retrieval.vectors.index import VectorIndex
from clew.store.activity import ActivityLog
from clew.store.database import Database
from clew.store.private_files import write_private

OFF = "none"
COPY_FILE = "qdrant.id"

# The stores that one process opens share their models.
_local_embedder = lru_cache(maxsize=2)(LocalEmbedder)
_reranker = lru_cache(maxsize=1)(Reranker)


def database(home: Path, settings: Settings) -> Database:
    allowance = int(settings.server.token_megabytes * 1e6)
    if settings.database.url:
        from clew.store.postgres.replica import Replica

        return Replica(home, settings.database.url.get_secret_value(), settings.server.namespaces, allowance)
    return Database(home, allowance)


def follower(database: Database, indexer: Indexer, activity: ActivityLog, settings: Settings) -> Follower | None:
    if not settings.database.url:
        return None
    from clew.store.postgres.replica import Replica

    assert isinstance(database, Replica)
    return Follower(database, indexer, activity)


def vector_index(home: Path, database: Database, settings: Settings) -> VectorIndex | None:
    name = settings.embedding.model
    if name == OFF:
        return None

    def load() -> Embedder:
        return RemoteEmbedder(settings.embedding) if name.startswith(REMOTE) else _local_embedder(name)

    embeddings = Embeddings(database, LazyModel("embedding.model", name, load))
    return VectorIndex(database, embeddings, _collection(home, database, settings))


def reranker(settings: Settings) -> LazyModel[Reranker] | None:
    name = settings.rerank.model
    return None if name == OFF else LazyModel("rerank.model", name, lambda: _reranker(name))


@lru_cache(maxsize=1)
def span_reader(name: str) -> LazyModel[SpanReader] | None:
    return None if name == OFF else LazyModel("reader.model", name, lambda: SpanReader(name))


def pending_downloads(settings: Settings) -> list[str]:
    names = [settings.embedding.model, *([settings.rerank.model] if settings.search.rerank else [])]
    return [name for name in names if name != OFF and not name.startswith(REMOTE) and will_download(name)]


def _collection(home: Path, database: Database, settings: Settings) -> Collection:
    folder, model = database.folder / "vectors", settings.embedding.model
    if not settings.qdrant.url:
        return EdgeCollection(folder, f"{database.store_id}:{model}")
    from clew.retrieval.vectors.qdrant_server import ServerCollection

    family = f"clew-{database.store_id[:12]}-{_copy_id(home)}-"
    collection = ServerCollection(settings.qdrant, family, family + _digest(model.encode()))
    shutil.rmtree(folder, ignore_errors=True)  # no purge would reach it
    return collection


def _copy_id(home: Path) -> str:
    """Kept outside the record, so that a restored backup never writes to the collection of the store it came from."""
    path = home / COPY_FILE
    if not path.exists():
        write_private(path, secrets.token_hex(8))
    return _digest(path.read_bytes())


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=4).hexdigest()

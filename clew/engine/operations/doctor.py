"""Finding out why a store is not doing its job."""

from collections.abc import Iterator

from clew.engine.operations.admin import count_stored, index_lag
from clew.engine.registry import operation
from clew.engine.workspace import Workspace
from clew.index.vectors.collection import CollectionFailure
from clew.llm import gateway
from clew.model.access import Caller
from clew.model.base import Empty
from clew.model.errors import ClewError, StorageFailure, Unavailable
from clew.model.moments import now_micros
from clew.model.service import Check, Diagnosis
from clew.store.folder_checks import check_folder, failed
from clew.store.sqlite_file import RECORD_FILE

DAY_MICROS = 24 * 3600 * 1_000_000


@operation("doctor")
def doctor(workspace: Workspace, caller: Caller, request: Empty) -> Diagnosis:
    database = _database(workspace)
    if database and database.status == "problem":
        return Diagnosis(ok=False, checks=[database])
    checks = [_contents(workspace, caller)]
    if caller.owner:
        checks += [*check_folder(workspace.home), *([database] if database else []), _record(workspace)]
        checks += [*_replicas(workspace), _embedder(workspace), *_other_models(workspace)]
        checks += [*_qdrant(workspace), _indexes(workspace), *_jobs(workspace), *_copies(workspace)]
    elif workspace.vectors and workspace.vectors.problem():
        fix = "Ask the owner to run `clew doctor`."
        checks.append(Check(name="embedder", status="problem", detail="Search by meaning is off or behind.", fix=fix))
    return Diagnosis(ok=all(check.status != "problem" for check in checks), checks=checks)


def _contents(workspace: Workspace, caller: Caller) -> Check:
    counts = count_stored(workspace, caller)
    if not counts:
        detail = "The store is empty." if caller.owner else "The namespaces that this token may read are empty."
        fix = "Add to it with `clew remember`, `clew import` or `clew ingest`. If it held memories, check CLEW_HOME."
        return Check(name="store", status="warning", detail=detail, fix=fix)
    held = ", ".join(f"{count.memories + count.chunks:,} in {count.namespace}" for count in counts[:8])
    return Check(name="store", status="ok", detail=f"Memories and chunks: {held}{', ...' if counts[8:] else '.'}")


def _record(workspace: Workspace) -> Check:
    try:
        verdict = workspace.database.damage()
    except StorageFailure as error:
        return failed("record", str(error), "Check the disk.")
    if verdict and workspace.follower:
        fix = f"Stop this replica, delete {workspace.database.folder} and start it again. Nothing is lost."
        return Check(name="record", status="problem", detail=f"This replica's index is damaged: {verdict}", fix=fix)
    if verdict:
        fix = "Save what you can with `clew export`, then run `clew restore-backup FILE`."
        return Check(name="record", status="problem", detail=f"The record is damaged: {verdict}", fix=fix)
    detail = "The record takes writes." if workspace.follower else "The record is intact and takes writes."
    return Check(name="record", status="ok", detail=detail)


def _jobs(workspace: Workspace) -> list[Check]:
    with workspace.database.reading() as db:
        jobs = db.jobs.in_trouble(now_micros() - DAY_MICROS)
    if not jobs:
        return []
    detail = f"Background jobs failed in the last day: {len(jobs):,}. The last, to {jobs[0].kind}: {jobs[0].outcome}"
    fix = "Each is tried again for an hour. After that, `clew import` of a session's transcript has it distilled."
    return [Check(name="jobs", status="warning", detail=detail, fix=fix)]


def _copies(workspace: Workspace) -> list[Check]:
    if not (left := workspace.old_copies()):
        return []
    detail = f"No purge reaches these old copies of the store: {'; '.join(left)}."
    return [Check(name="copies", status="warning", detail=detail, fix="Delete each once you are sure.")]


def _embedder(workspace: Workspace) -> Check:
    if workspace.vectors is None:
        return Check(name="embedder", status="ok", detail="None is set, so search uses keywords and the graph.")
    embeddings = workspace.vectors.embeddings
    if embeddings.changed:
        return Check(
            name="embedder",
            status="problem",
            detail=f"The embedder changed from {embeddings.stored_model} to {embeddings.model.name}, "
            "so search uses keywords alone.",
            fix=f"Run `clew reindex`, or go back with `clew config set embedding.model {embeddings.stored_model}`.",
        )
    try:
        embeddings.model.get(retry=True).embed_query("Is the embedder working?")
    except Unavailable as error:
        return failed("embedder", str(error), "Check `embedding.model` and the network.")
    if embeddings.unmarked:
        detail = f"An earlier version of Clew did not tell {embeddings.model.name} a passage from a query."
        return Check(name="embedder", status="warning", detail=detail, fix="Run `clew reindex` for better recall.")
    return Check(name="embedder", status="ok", detail=f"{embeddings.model.name} answers.")


def _other_models(workspace: Workspace) -> Iterator[Check]:
    settings = workspace.settings
    if workspace.reranker and settings.search.rerank:
        try:
            workspace.reranker.get(retry=True)
            yield Check(name="reranker", status="ok", detail=f"{settings.rerank.model} is loaded.")
        except Unavailable as error:
            yield failed("reranker", str(error), "Check `rerank.model` and the network.")
    if problem := gateway.check(settings.llm):
        yield failed("llm", problem, "Check `llm.model`, `llm.api_base` and `llm.api_key`.")
    elif settings.llm.model:
        yield Check(name="llm", status="ok", detail=f"{settings.llm.model} answers.")
    else:
        yield Check(name="llm", status="ok", detail="None is set, so routing is by rules and answers are extractive.")


def _indexes(workspace: Workspace) -> Check:
    """An index that is only in the middle of a write is not behind, so let each catch up first."""
    try:
        causes = workspace.index()
    except ClewError as error:
        causes = [str(error)]
    lagging = [f"the {name} index is {count:,} behind" for name, count in index_lag(workspace).items() if count]
    if not lagging or not causes:
        return Check(name="indexes", status="ok", detail="They agree with the record.")
    detail = f"Nothing is lost, but {' and '.join(lagging)}. {' '.join(causes)}"
    fix = "Correct that cause and the index catches up by itself. If it does not, run `clew reindex`."
    return Check(name="indexes", status="problem", detail=detail, fix=fix)


def _database(workspace: Workspace) -> Check | None:
    """None with SQLite."""
    if workspace.follower is None:
        return None
    try:
        version = workspace.follower.replica.server_version()
        workspace.follower.replica.follow()
    except StorageFailure as error:
        return failed("database", str(error), "Check `database.url`.")
    return Check(name="database", status="ok", detail=f"PostgreSQL {version} answers.")


def _replicas(workspace: Workspace) -> Iterator[Check]:
    if workspace.follower is None:
        return
    running = [replica.name for replica in workspace.follower.replica.replicas() if replica.running]
    detail = f"Running: {', '.join(running)}."
    if len(running) > 1 and not workspace.settings.server.owner_token:
        fix = "Give all of them the same `server.owner_token`, or each knows only its own."
        yield Check(name="replicas", status="warning", detail=detail, fix=fix)
    else:
        yield Check(name="replicas", status="ok", detail=detail)
    if (unused := workspace.home / RECORD_FILE).exists():
        yield Check(
            name="sqlite",
            status="warning",
            detail=f"{unused} is not in use, since `database.url` is set.",
            fix="Copy it with `clew migrate --to URL` if you have not. Then delete it.",
        )


def _qdrant(workspace: Workspace) -> list[Check]:
    settings = workspace.settings.qdrant
    if not settings.url:
        return []
    if workspace.vectors is None:
        detail = "`qdrant.url` is set but unused, since `embedding.model` is none."
        return [Check(name="qdrant", status="warning", detail=detail, fix="Choose an embedder, or unset the url.")]
    from clew.index.vectors.qdrant_server import ServerCollection

    collection = workspace.vectors.collection
    assert isinstance(collection, ServerCollection)
    try:
        info = collection.inspect()
    except CollectionFailure as error:
        return [failed("qdrant", str(error), "Check the server.")]
    if info is None:
        return [Check(name="qdrant", status="ok", detail=f"The server answers. {collection.name} is not made yet.")]
    if info.status == "red":
        detail = f"The server reports {collection.name} as failed."
        return [Check(name="qdrant", status="problem", detail=detail, fix="Check its log, then run `clew reindex`.")]
    shards, replicas = info.config.params.shard_number or 1, info.config.params.replication_factor or 1
    detail = f"The server has {collection.name}; shards: {shards}, replicas: {replicas}."
    if (shards, replicas) != (settings.shards, settings.replicas):
        fix = f"Run `clew reindex` to make it anew as set; shards: {settings.shards}, replicas: {settings.replicas}."
        return [Check(name="qdrant", status="warning", detail=detail, fix=fix)]
    return [Check(name="qdrant", status="ok", detail=detail)]

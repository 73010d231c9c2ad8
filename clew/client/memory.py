"""The Python API, blocking and for asyncio. Most methods come from the table of operations, through methods.py."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Any, Concatenate, Literal, ParamSpec, Self, TypeVar, Unpack

from clew.client.blocking import START_SECONDS
from clew.client.client import Client, connect, needs_project
from clew.client.methods import AsyncMethods, Methods, SearchFields
from clew.client.naming import ASK
from clew.client.profile import CLIENT_SETTINGS, find_home, load_profile
from clew.client.report import Progress
from clew.client.transport import HttpTransport, Json
from clew.model.code import Impact
from clew.model.entities import Corrected
from clew.model.errors import InvalidInput
from clew.model.evaluation import Evaluation
from clew.model.memories import Forgotten
from clew.model.operations import LINES, Operation
from clew.model.repositories import SyncReport
from clew.model.search import SearchResponse
from clew.model.service import Check, Diagnosis, FileReport

P = ParamSpec("P")
T = TypeVar("T")
AnyPath = str | os.PathLike[str]


def open(
    path: AnyPath | None = None,
    *,
    embedded: bool = False,
    settings: dict[str, Any] | None = None,
    url: str | None = None,
    token: str | None = None,
    timeout: float | None = None,
    start: bool = True,
    start_timeout: float = START_SECONDS,
) -> "Memory":
    """Open the store in `path` (default: CLEW_HOME) through its daemon, or the server that `url` names.

    With `embedded`, the store runs in this process, which then has it to itself. `settings` nests as config.toml
    does; a shared daemon takes only a client's own from it: url, token, namespace, session and search.
    """
    overrides = (settings or {}) | {name: value for name, value in (("url", url), ("token", token)) if value}
    if embedded:
        from clew.client.in_process import InProcessTransport

        if overrides.get("url"):
            raise InvalidInput("A store is embedded or at a url, not both. Leave one out.")
        home = find_home(path)
        profile = load_profile(home, overrides)
        return Memory(Client(InProcessTransport(home, "python", overrides), profile))
    if foreign := sorted(overrides.keys() - set(CLIENT_SETTINGS)):
        raise InvalidInput(
            f"A shared daemon cannot take {', '.join(foreign)} from one client. Use config.toml, or embedded=True."
        )
    waiting: dict[str, Any] = {"timeout": timeout, "start": start, "start_timeout": start_timeout}
    return Memory(connect("python", path, overrides=overrides, on_notice=logging.getLogger("clew").warning, **waiting))


class Memory(Methods):
    """A store. It is safe to share between threads, and every failure is a `ClewError`.

    An `id` may also be a prefix of one, or a ref; `namespace` then says where the ref is looked up.
    """

    def __init__(self, client: Client) -> None:
        self.client = client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connections, or an embedded store. A daemon keeps running."""
        self.client.transport.close()

    def call(self, operation: str, /, **fields: Any) -> Json:
        """Any operation by name, with its response as plain JSON."""
        return self.client.call(operation, fields)

    def why(self, query: str, **options: Unpack[SearchFields]) -> SearchResponse:
        """A search, with `explain` and each result's `evidence` filled in."""
        options["explain"] = True
        return self.search(query, **options)

    def relate(self, name: str, verb: str, other: str, *, namespace: str | None = None) -> Corrected:
        """State a relation between two entities."""
        return self.correct("relate", name, other, verb=verb, namespace=namespace)

    def impact_of_diff(self, /, revision: str = "HEAD", **fields: Any) -> Impact:
        """`impact`, for the definitions that the current checkout has changed since it left `revision`."""
        from clew.client.touched import impact_of_diff

        return Impact(**impact_of_diff(self.client, revision, fields))

    def evaluate(
        self,
        questions: AnyPath | Iterable[Mapping[str, Any]],
        *,
        k: Sequence[int] | None = None,
        encoding: str | None = None,
        **options: Unpack[SearchFields],
    ) -> Evaluation:
        """Score searches with these options at the depths `k`. `questions` is a file, or has `text` and `gold` each."""
        from clew.client.evaluating import evaluate

        return Evaluation(**evaluate(self.client, questions, k, dict(options), encoding))

    def import_file(
        self,
        path: AnyPath,
        *,
        namespace: str | None = None,
        project: str | None = None,
        source: str | None = None,
        date_order: Literal["dmy", "mdy", "ymd"] | None = None,
        encoding: str | None = None,
        map: Mapping[str, str] | None = None,
        private: bool = False,
        include_forgotten: bool = False,
        overwrite: bool = False,
        on_progress: Progress | None = None,
    ) -> FileReport:
        """Import JSON Lines, JSON, CSV or an export. Bad rows are listed in `problems`, and the others are kept."""
        from clew.client.importing import import_file

        where: Json = {"namespace": namespace, "project": project, "source": source}
        how: Json = {"date_order": date_order, "encoding": encoding, "map": map, "private": private}
        how |= {"include_forgotten": include_forgotten, "overwrite": overwrite}
        return FileReport(**import_file(self.client.call, path, on_progress=on_progress, **where, **how))

    def ingest(
        self,
        *paths: AnyPath,
        namespace: str | None = None,
        project: str | None = None,
        source: str | None = None,
        tags: Sequence[str] = (),
        extract: bool = False,
        on_progress: Progress | None = None,
    ) -> FileReport:
        """Store files, folders and globs as documents."""
        from clew.client.ingesting import ingest_paths

        fields: Json = {"namespace": namespace, "project": project, "source": source, "tags": tags, "extract": extract}
        return FileReport(**ingest_paths(self.client.call, paths, on_progress=on_progress, **fields))

    def sync(
        self,
        path: AnyPath | None = None,
        *,
        namespace: str | None = None,
        project: str | None = None,
        force: bool = False,
        checkout: bool | None = None,
        include_forgotten: bool = False,
        on_progress: Progress | None = None,
    ) -> SyncReport:
        """Bring a repository or folder in, or up to date. Default: the repository that holds the working directory."""
        from clew.client.sync.run import VECTORS
        from clew.client.sync.syncing import sync

        totals: dict[bool, int] = {}

        def step(source: str, done: int, total: int) -> None:
            totals[source == VECTORS] = total
            stored = totals.get(False, 0) if source == VECTORS else 0
            if on_progress:
                on_progress(stored + done, stored + total)

        how: Json = {"force": force, "checkout": checkout, "include_forgotten": include_forgotten}
        return SyncReport(**sync(self.client, path, namespace=namespace, project=project, on_step=step, **how))

    def watch(
        self,
        path: AnyPath | None = None,
        *,
        namespace: str | None = None,
        project: str | None = None,
        force: bool = False,
        checkout: bool | None = None,
        include_forgotten: bool = False,
        stop: threading.Event | None = None,
    ) -> Iterator[SyncReport]:
        """Sync now and after each change, until `stop` is set. It yields the reports that have something to tell."""
        from clew.client.sync.syncing import watch

        how: Json = {"force": force, "checkout": checkout, "include_forgotten": include_forgotten}
        for report in watch(self.client, path, namespace=namespace, project=project, stop=stop, **how):
            if isinstance(report, Exception):
                logging.getLogger("clew").warning("%s Trying again until it works.", report)
            else:
                yield SyncReport(**report)

    def forget_repository(
        self, path: AnyPath | None = None, *, project: str | None = None, namespace: str | None = None
    ) -> Forgotten:
        """Delete the files and commits that were synced from `path`, and stop following it."""
        from clew.client.sync.syncing import forget

        return Forgotten(**forget(self.client, path, namespace=namespace, project=project))

    def doctor(self) -> Diagnosis:
        """The store's checks, and those of the repositories that this machine follows."""
        from clew.client.sync.syncing import checks

        diagnosis = Diagnosis(**self.call("doctor"))
        diagnosis.checks += map(Check.model_validate, checks(self.client))
        return diagnosis

    def backup(self, path: AnyPath) -> int:
        """Write a copy of the record to a new file on this machine, and return its size."""
        return self.client.backup(Path(path))

    def _call(self, operation: Operation, fields: Json) -> Any:
        answer = self.client.transport.fetch(operation.name, self.client.completed(operation.name, fields))
        return operation.response.model_validate(answer, from_attributes=True)

    def _stream(self, operation: Operation, fields: Json) -> Iterator[Any]:
        return (_item(operation, item) for item in self.client.stream(operation.name, fields))


def _item(operation: Operation, item: Json) -> Any:
    """Lines stay plain JSON, since they are for writing to a file."""
    return item if operation.stream == LINES else operation.response.model_validate(item)


def _in_thread(
    method: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def awaited(self: "AsyncMemory", /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return await asyncio.to_thread(method, self._blocking, *arguments, **keywords)

    return awaited


def _items_in_thread(
    method: Callable[Concatenate[Memory, P], Iterator[T]],
) -> Callable[Concatenate["AsyncMemory", P], AsyncIterator[T]]:
    @wraps(method)
    async def each(self: "AsyncMemory", /, *arguments: P.args, **keywords: P.kwargs) -> AsyncIterator[T]:
        items = method(self._blocking, *arguments, **keywords)
        while found := await asyncio.to_thread(lambda: list(islice(items, 1))):
            yield found[0]

    return each


class AsyncMemory(AsyncMethods):
    """A store, with the methods of `Memory`, for one event loop."""

    def __init__(self, blocking: Memory) -> None:
        """`blocking` does, in threads, what reads files on this machine, and all the work of an embedded store."""
        from clew.client.over_asyncio import AsyncHttpTransport

        self._blocking, self._client = blocking, blocking.client
        carrier = blocking.client.transport
        self._transport = AsyncHttpTransport(carrier) if isinstance(carrier, HttpTransport) else None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Release the connections, or an embedded store. A daemon keeps running."""
        if self._transport:
            await self._transport.close()
        await asyncio.to_thread(self._blocking.close)

    async def call(self, operation: str, /, **fields: Any) -> Json:
        """Any operation by name, with its response as plain JSON."""
        if self._transport is None:
            return await asyncio.to_thread(self._client.call, operation, fields)
        return await self._transport.call(operation, await self._completed(operation, fields))

    async def why(self, query: str, **options: Unpack[SearchFields]) -> SearchResponse:
        """A search, with `explain` and each result's `evidence` filled in."""
        options["explain"] = True
        return await self.search(query, **options)

    async def relate(self, name: str, verb: str, other: str, *, namespace: str | None = None) -> Corrected:
        """State a relation between two entities."""
        return await self.correct("relate", name, other, verb=verb, namespace=namespace)

    evaluate = _in_thread(Memory.evaluate)
    import_file = _in_thread(Memory.import_file)
    ingest = _in_thread(Memory.ingest)
    impact_of_diff = _in_thread(Memory.impact_of_diff)
    sync = _in_thread(Memory.sync)
    watch = _items_in_thread(Memory.watch)
    forget_repository = _in_thread(Memory.forget_repository)
    doctor = _in_thread(Memory.doctor)
    backup = _in_thread(Memory.backup)
    _embedded_stream = _items_in_thread(Memory._stream)

    async def _call(self, operation: Operation, fields: Json) -> Any:
        return operation.response.model_validate(await self.call(operation.name, **fields))

    async def _stream(self, operation: Operation, fields: Json) -> AsyncIterator[Any]:
        if self._transport is None:
            async for item in self._embedded_stream(operation, fields):
                yield item
        else:
            async for item in self._transport.stream(operation.name, await self._completed(operation.name, fields)):
                yield _item(operation, item)

    async def _completed(self, operation: str, fields: Json) -> Json:
        """Finding the project's name must not block the event loop."""
        client, names = self._client, self._client.project_names
        if operation == "remember_many":
            fields = fields | {"items": list(fields["items"])}  # they are read twice
        if self._transport and needs_project(operation, fields) and not names.at_once(folder := client.folder()):
            names.answer = names.answer or await self._transport.call(*ASK)
            if not names.at_once(folder):
                return await asyncio.to_thread(client.completed, operation, fields)
        return client.completed(operation, fields)


def _opening_async(opener: Callable[P, Memory]) -> Callable[P, AsyncMemory]:
    @wraps(opener, assigned=())
    def open_async(*arguments: P.args, **keywords: P.kwargs) -> AsyncMemory:
        """As `clew.open`. Nothing is sent until the first call, but an embedded store is opened here and now."""
        return AsyncMemory(opener(*arguments, **keywords))

    return open_async


open_async = _opening_async(open)

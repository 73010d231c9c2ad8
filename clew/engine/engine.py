"""Runs operations on one store."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from time import perf_counter
from typing import Any

from pydantic import BaseModel

from clew.engine import auto_review, operations
from clew.engine.checkouts import is_shared, withdraw_checkouts
from clew.engine.operations.activity import note
from clew.engine.registry import HANDLERS, IN_BLOCKS, Call
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.base import validated
from clew.model.errors import Forbidden, NotFound, StorageFailure
from clew.model.operations import OPERATIONS
from clew.model.settings import Settings, load_settings

# Importing a module registers its operations.
for _module in iter_modules(operations.__path__, f"{operations.__name__}."):
    import_module(_module.name)
WITHOUT_RECORD = ("doctor", "config", "set_config")
"""These answer while PostgreSQL is away."""


class Engine:
    """Safe to call from many threads. The process that opens it must be the only one to use the folder."""

    def __init__(self, home: Path, settings: Settings | None = None, serving: bool = False) -> None:
        """`serving`: the process will last, so it answers at once and loads large indexes in the background."""
        settings = settings or load_settings(home)
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.workspace = Workspace(home, settings, serving)
        except OSError as error:
            raise StorageFailure(
                f"Cannot open the store in {home}: {error.strerror}. "
                "Check that the disk has space and that this user may write there, or set CLEW_HOME."
            ) from error
        with self.workspace.database.reading() as db:
            shared = is_shared(self.workspace, db)
        if shared:  # it may have been migrated or restored
            withdraw_checkouts(self.workspace)
        auto_review.begin(self.workspace)

    def call(self, name: str, request: dict[str, Any] | BaseModel, caller: Caller, blocks: bool = False) -> Any:
        """With `blocks`, an operation that can gives its response's JSON bit by bit."""
        in_blocks = IN_BLOCKS.get(name) if blocks else None
        if name not in HANDLERS:
            raise NotFound(f"There is no operation {name!r}. The operations are: {', '.join(sorted(HANDLERS))}.")
        operation = OPERATIONS[name]
        if operation.access == "owner" and not caller.owner:
            raise Forbidden("Only the store's owner may do this. Use the owner's token.")
        checked = validated(operation.request, request)
        started = perf_counter()
        if served := self.workspace.settings.server.namespaces:
            caller = replace(caller, served=frozenset(served))

        def finish(response: Any, error: Exception | None) -> None:
            note(self.workspace, Call(name, caller, checked, response, error, (perf_counter() - started) * 1000))

        try:
            notices = [] if name in WITHOUT_RECORD else self.workspace.catch_up()
            response = (in_blocks or HANDLERS[name])(self.workspace, caller, checked)
        except Exception as error:
            finish(None, error)
            raise
        if operation.stream or in_blocks:
            return _observed(response, finish)
        if notices and operation.access == "read" and hasattr(response, "notices"):
            response.notices.extend(notices)
        finish(response, None)
        return response

    def close(self) -> None:
        self.workspace.close()


def _observed(items: Iterator[Any], finish: Callable[[Any, Exception | None], None]) -> Iterator[Any]:
    last, failure = None, None
    try:
        for item in items:
            last = item
            yield item
    except Exception as error:
        failure = error
        raise
    finally:
        finish(last, failure)

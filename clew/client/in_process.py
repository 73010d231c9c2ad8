"""The in-process transport: this process opens the store, and no other can until it is closed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from clew.client.address import ADDRESS_FILE, Address, write_address
from clew.client.lifecycle import take_ownership
from clew.client.transport import Json
from clew.engine.engine import Engine
from clew.model.access import owner
from clew.model.errors import Unavailable
from clew.model.settings import load_settings
from clew.version import __version__


class InProcessTransport:
    def __init__(self, home: Path, client: str, overrides: dict[str, Any] | None = None) -> None:
        settings = load_settings(home, overrides)
        self._home, self._caller = home, owner(client)
        self._lock = take_ownership(home)
        try:
            write_address(home, Address("embedded", os.getpid(), __version__))
            self.engine = Engine(home, settings)
        except BaseException:
            self._leave()
            raise

    def call(self, name: str, payload: Json) -> Json:
        response: Json = to_jsonable_python(self._run(name, payload))
        return response

    def fetch(self, name: str, payload: Json) -> Any:
        return self._run(name, payload)

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        for item in self._run(name, payload):
            yield to_jsonable_python(item)

    def download(self, name: str, payload: Json) -> Iterator[bytes]:
        yield from self._run(name, payload, blocks=True)

    def close(self) -> None:
        if self._lock.is_locked:
            try:
                self.engine.close()
            finally:
                self._leave()

    def _run(self, name: str, payload: Json, blocks: bool = False) -> Any:
        if not self._lock.is_locked:
            raise Unavailable("This store has been closed. Open it again with clew.open().")
        return self.engine.call(name, payload, self._caller, blocks)

    def _leave(self) -> None:
        (self._home / ADDRESS_FILE).unlink(missing_ok=True)
        self._lock.release()

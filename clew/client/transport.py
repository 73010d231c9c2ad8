"""What carries an operation to a store: plain JSON in, plain JSON out, Clew's errors on failure."""

from collections.abc import Iterator
from typing import Any, Protocol

Json = dict[str, Any]


class Transport(Protocol):
    def call(self, name: str, payload: Json) -> Json: ...

    def fetch(self, name: str, payload: Json) -> Any:
        """Like `call`, but it may skip the JSON and give the response's own model."""

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        """The items of an operation that answers bit by bit."""

    def download(self, name: str, payload: Json) -> Iterator[bytes]:
        """The blocks of an operation that answers with a file."""

    def close(self) -> None: ...

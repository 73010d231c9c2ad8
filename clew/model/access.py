"""Who is asking, and which namespaces they may touch."""

from dataclasses import dataclass, replace

from clew.model.errors import Forbidden

EVERY_NAMESPACE = "*"
CLIENTS = ("cli", "http", "mcp", "hook", "web", "python")
GRANTS_NAMED = 5


@dataclass(frozen=True)
class Caller:
    user: str
    client: str = "http"
    read: frozenset[str] = frozenset()
    write: frozenset[str] = frozenset()
    owner: bool = False
    served: frozenset[str] | None = None
    """The only namespaces that the server which was asked answers for. None for all."""

    def anywhere(self) -> "Caller":
        """For work that needs no index, and so is not bound to the namespaces that are served here."""
        return self if self.served is None else replace(self, served=None)

    def can_write(self, namespace: str) -> bool:
        return (self.owner or namespace in self.write or EVERY_NAMESPACE in self.write) and self._is_served(namespace)

    def can_read(self, namespace: str) -> bool:
        """Whoever may write may read, since a save answers with similar memories."""
        granted = self.can_write(namespace) or namespace in self.read or EVERY_NAMESPACE in self.read
        return granted and self._is_served(namespace)

    def require_read(self, namespace: str) -> None:
        self._require_served(namespace)
        if not self.can_read(namespace):
            raise Forbidden(f"This token may not read namespace {namespace!r}. {_advice(self.read | self.write)}")

    def require_write(self, namespace: str) -> None:
        self._require_served(namespace)
        if not self.can_write(namespace):
            raise Forbidden(f"This token may not write to namespace {namespace!r}. {_advice(self.write)}")

    def _is_served(self, namespace: str) -> bool:
        return self.served is None or namespace in self.served or namespace == EVERY_NAMESPACE

    def _require_served(self, namespace: str) -> None:
        if not self._is_served(namespace):
            raise Forbidden(
                f"This server does not serve namespace {namespace!r}. "
                "Ask one that does, or have the owner add it to server.namespaces."
            )


def owner(client: str = "python") -> Caller:
    return Caller("owner", client, owner=True)


def _advice(granted: frozenset[str]) -> str:
    """Mostly the request named no namespace, and the default is not among the token's."""
    if not granted:
        return "Ask the owner for one that can."
    names = ", ".join(sorted(granted)[:GRANTS_NAMED]) + (", ..." if len(granted) > GRANTS_NAMED else "")
    return f"Name a namespace that it may ({names}), or ask the owner for another token."

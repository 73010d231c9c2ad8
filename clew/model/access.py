"""Who is asking, and which namespaces they may touch."""

from dataclasses import dataclass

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

    def can_write(self, namespace: str) -> bool:
        return self.owner or namespace in self.write or EVERY_NAMESPACE in self.write

    def can_read(self, namespace: str) -> bool:
        """Whoever may write may read, since a save answers with similar memories."""
        return self.can_write(namespace) or namespace in self.read or EVERY_NAMESPACE in self.read

    def require_read(self, namespace: str) -> None:
        if not self.can_read(namespace):
            raise Forbidden(f"This token may not read namespace {namespace!r}. {_advice(self.read | self.write)}")

    def require_write(self, namespace: str) -> None:
        if not self.can_write(namespace):
            raise Forbidden(f"This token may not write to namespace {namespace!r}. {_advice(self.write)}")


def owner(client: str = "python") -> Caller:
    return Caller("owner", client, owner=True)


def _advice(granted: frozenset[str]) -> str:
    """Mostly the request named no namespace, and the default is not among the token's."""
    if not granted:
        return "Ask the owner for one that can."
    names = ", ".join(sorted(granted)[:GRANTS_NAMED]) + (", ..." if len(granted) > GRANTS_NAMED else "")
    return f"Name a namespace that it may ({names}), or ask the owner for another token."

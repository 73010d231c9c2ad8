"""Which entity a spelling stands for, given well-known aliases and a namespace's corrections."""

from collections.abc import Iterable

from clew.linking.english import technologies
from clew.linking.names import key_of
from clew.store.record.corrections import CorrectionRecord

ACTIONS = ("alias", "merge", "split", "ignore")


class Identities:
    """The corrections replayed in the order in which they were made, so that a later one overrides an earlier."""

    def __init__(self, corrections: Iterable[CorrectionRecord] = ()) -> None:
        self._joined: dict[str, str] = {}
        self._apart: dict[str, str] = {}
        self._ignored: dict[str, str] = {}
        self.names: dict[str, str] = {}
        """How corrections spell each key."""
        self._groups: list[set[str]] = []
        for correction in corrections:
            self._apply(correction.action, correction.name, correction.other, correction.id)

    def own_key(self, name: str, key: str | None = None) -> str:
        """The key before any alias applies. A spelling that was split from its variants has one of its own."""
        return self._apart.get(name) or key or key_of(name)

    def resolve(self, key: str) -> str:
        while (target := self._step(key)) != key:
            key = target
        return key

    def ignored_by(self, key: str) -> str | None:
        """The id of the correction that hides this entity."""
        return self._ignored.get(key)

    def affected_by(self, keys: Iterable[str]) -> set[str]:
        """The entities that a correction about these keys can change."""
        reached = set(keys)
        while grown := [group for group in self._groups if not group.isdisjoint(reached) and not group <= reached]:
            reached.update(*grown)
        return reached

    def _step(self, key: str) -> str:
        return self._joined.get(key) or technologies.CANONICAL.get(key, key)

    def _apply(self, action: str, name: str, other: str | None, correction_id: str) -> None:
        self._groups.append(keys_touched(name, other))
        key, other_key = self.own_key(name), self.own_key(other or name)
        if action == "ignore":
            self._ignored[self.resolve(key)] = correction_id
        elif action == "split":
            self._split(name, other or name, key, other_key)
        else:
            kept, joined = (key, other_key) if action == "alias" else (other_key, key)
            self.names.setdefault(kept, name if action == "alias" else other or name)
            self.names.setdefault(joined, other or name if action == "alias" else name)
            if self.resolve(joined) != self.resolve(kept):
                self._joined[self.resolve(joined)] = self.resolve(kept)

    def _split(self, name: str, spelling: str, key: str, other_key: str) -> None:
        root = self.resolve(key)
        if self.resolve(other_key) != root:
            return
        if other_key != root and (other_key != key or name == spelling):
            self._joined[other_key] = other_key
        elif key != other_key:
            self._joined[key] = key
        else:
            self._apart[spelling] = _apart_key(spelling)


def keys_touched(name: str, other: str | None) -> set[str]:
    keys = {key for spelling in (name, other or name) for key in (key_of(spelling), _apart_key(spelling))}
    return keys | {technologies.CANONICAL.get(key, key) for key in keys}


def _apart_key(spelling: str) -> str:
    return f"{key_of(spelling)}~{spelling}"

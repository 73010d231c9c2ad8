"""Which entity a spelling stands for, given well-known aliases, learned ones and a namespace's corrections."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from clew.graph.linking.names import TECHNOLOGIES, extend, key_of
from clew.store.record.decisions import CorrectionRecord
from clew.store.tables import Tables
from clew.text import vocabulary

ACTIONS = ("alias", "merge", "split", "ignore")
LONGEST_CHAIN = 3
Code = Mapping[str, Sequence[str]]
"""For names in corrections, the keys of the definitions, files and folders that each fits."""


class Identities:
    """The corrections replayed in the order in which they were made, so that a later one overrides an earlier."""

    def __init__(
        self, corrections: Sequence[CorrectionRecord], code: Code, learned: Mapping[str, str] | None = None
    ) -> None:
        self._corrections, self._code = corrections, code
        self._learned = learned or {}
        self._joined: dict[str, str] = {}
        self._apart: dict[str, str] = {}
        self._ignored: dict[str, str] = {}
        self.names: dict[str, str] = {}
        """How corrections spell each key."""
        self._groups: list[set[str]] = []
        for correction in corrections:
            self._apply(correction.action, correction.name, correction.other, correction.id)
        self.corrected = {key for group in self._groups for key in group}
        """The keys that corrections speak of."""

    def knowing(self, learned: Mapping[str, str]) -> "Identities":
        """With these learned aliases, which corrections treat as they do the well-known ones."""
        if not self.corrected.isdisjoint(learned):
            return Identities(self._corrections, self._code, learned)
        knowing = copy.copy(self)
        knowing._learned = learned
        return knowing

    def own_key(self, name: str) -> str:
        """The key before any alias applies. A spelling that was split from its variants has one of its own."""
        return self._apart.get(name) or _key(name, self._code)

    def resolve(self, key: str) -> str:
        while (target := self._step(key)) != key:
            key = target
        return key

    def ignored_by(self, key: str) -> str | None:
        """The id of the correction that hides this entity."""
        return self._ignored.get(key)

    def outcome(self, key: str) -> tuple[str, str | None]:
        """The entity that a key stands for, and the correction that hides it."""
        return self.resolve(key), self.ignored_by(self.resolve(key))

    def affected_by(self, keys: Iterable[str]) -> set[str]:
        """The entities that a correction about these keys can change."""
        reached = set(keys)
        while grown := [group for group in self._groups if not group.isdisjoint(reached) and not group <= reached]:
            reached.update(*grown)
        return reached

    def _step(self, key: str) -> str:
        return self._joined.get(key) or TECHNOLOGIES.get(key) or self._learned.get(key, key)

    def _apply(self, action: str, name: str, other: str | None, correction_id: str) -> None:
        touched = keys_touched(name, other, self._code)
        self._groups.append(touched | {self._learned.get(key, key) for key in touched})
        key, other_key = self.own_key(name), self.own_key(other or name)
        if action == "ignore":
            self._ignored |= dict.fromkeys(map(self.resolve, (key, *self._code.get(name, ()))), correction_id)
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


def learned_aliases(db: Tables, namespace: str, keys: Iterable[str]) -> dict[str, str]:
    """What these keys stand for in the end. One that the namespace defines in two ways stands for neither."""
    means: dict[str, str] = {}
    asked = set(keys)
    for _ in range(LONGEST_CHAIN + 1):
        aliases = db.lessons.aliases(namespace, asked) if asked else []
        counts = Counter(alias.key for alias in aliases)
        found = {key: meant for key, meant in aliases if counts[key] == 1 and key != meant}
        means |= found
        asked = set(found.values()) - means.keys()
    ends = dict(means)
    for _ in range(LONGEST_CHAIN - 1):
        ends = {key: means.get(end, end) for key, end in ends.items()}
    return {key: end for key, end in ends.items() if end not in means}


@lru_cache(8_192)
def name_key(name: str) -> str:
    """A company is the same with or without its legal form, and a version under any of its technology's names."""
    head, _, last = name.rpartition(" ")
    if head and last.lower().rstrip(".") in vocabulary.COMPANY_FORMS:
        return key_of(head)
    if head and last.lstrip("v")[:1].isdigit() and key_of(head) in TECHNOLOGIES:
        return extend(TECHNOLOGIES[key_of(head)], key_of(last.lstrip("v")))
    return key_of(name)


def keys_touched(name: str, other: str | None, code: Code) -> set[str]:
    keys = {key for it in (name, other or name) for key in (_key(it, code), *code.get(it, ()), _apart_key(it))}
    return keys | {TECHNOLOGIES.get(key, key) for key in keys}


def _key(name: str, code: Code) -> str:
    return fits[0] if len(fits := code.get(name, ())) == 1 else name_key(name)


def _apart_key(spelling: str) -> str:
    return f"{key_of(spelling)}~{spelling}"

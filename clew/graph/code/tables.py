"""Reads the project's tables, and remembers with each answer which keys it rests on."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from clew.graph.code.facts import Project, key_of, own_table, path_of
from clew.graph.code.languages.python import PYTHON
from clew.graph.code.reading import LANGUAGES
from clew.graph.code.values import File
from clew.ingest.languages import is_test

DEEPEST = 64
"""Of answers that wait for each other. Circles end here too."""

Held = tuple[File, int]
_Trail = list[Any]
"""Keys, and the trails of other answers."""
_T = TypeVar("_T")


class Tables:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._files: dict[str, File | None] = {}
        self._answers: dict[Hashable, tuple[Any, _Trail, int]] = {}
        self._trail: _Trail = []
        self._depth = self._reached = 0

    def file(self, path: str) -> File | None:
        if path not in self._files:
            facts = self._project.facts(path)
            # A manifest has only notes, so its language is never asked for.
            known = File(path, facts, LANGUAGES.get(facts.language, PYTHON), is_test(path)) if facts else None
            self._files[path] = known
        return self._files[path]

    def offering(self, table: str, name: str) -> list[str]:
        key = key_of(table, name)
        self._trail.append(key)
        return [path] if (path := path_of(table)) else list(self._project.offering(key))

    def held(self, table: str, name: str) -> list[Held]:
        files = filter(None, map(self.file, self.offering(table, name)))
        return [(file, at) for file in files for at in file.facts.tables.get(table, {}).get(name, ())]

    def held_in(self, file: File, table: str, name: str) -> list[int]:
        self._trail.append(key_of(table, name))
        return file.facts.tables.get(table, {}).get(name, [])

    def notes(self, table: str, name: str) -> list[tuple[str, str]]:
        return [(file.path, file.facts.expressions[at][1]) for file, at in self.held(table, name)]

    def once(self, work: Callable[..., tuple[_T, ...]], *arguments: Hashable) -> tuple[_T, ...]:
        """What `work` gives, or nothing at the greatest depth.

        An answer must not depend on what was asked before. So one that was cut short is kept only for the depth at
        which it was asked, and a whole one is used only where it would not have been cut short.
        """
        key, depth = (work, arguments), self._depth
        known = self._answers.get(key)
        if not known or depth + known[2] > DEEPEST:
            if depth >= DEEPEST:
                self._reached = DEEPEST + 1
                return ()
            if not (known := self._answers.get((key, depth))):
                outer, reached = self._trail, self._reached
                self._trail, self._depth, self._reached = [], depth + 1, depth + 1
                known = work(*arguments), self._trail, self._reached - depth
                self._answers[key if self._reached <= DEEPEST else (key, depth)] = known
                self._trail, self._depth, self._reached = outer, depth, reached
        if known[1]:
            self._trail.append(known[1])
        if depth + known[2] > self._reached:
            self._reached = depth + known[2]
        return known[0]

    def needs(self, path: str) -> set[str]:
        """The keys that were read since this was last asked, but for those that only this file can offer."""
        keys: set[str] = set()
        seen: set[int] = set()
        pending, self._trail = [self._trail], []
        while pending:
            for it in pending.pop():
                if isinstance(it, str):
                    keys.add(it)
                elif id(it) not in seen:
                    seen.add(id(it))
                    pending.append(it)
        own = own_table(path)
        return {it for it in keys if not it.startswith(own)}

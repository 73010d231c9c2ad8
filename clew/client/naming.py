"""The name that the store has for a folder's repository, or that a sync would give it."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from clew.client.profile import Profile
from clew.client.project import clone_at, covers, current_project, remember_project, remembered_project
from clew.client.transport import Call, Json
from clew.model.errors import StorageFailure, Unavailable

ASK: tuple[str, Json] = ("histories", {"all_namespaces": True})


class ProjectNames:
    """It asks the store once, and only about a repository that has no name on this machine yet."""

    def __init__(self, call: Call, profile: Profile | None = None) -> None:
        self._call, self._profile = call, profile
        self._namespace = (profile and profile.namespace) or "default"
        self._by_history = cache(self._compare_history)
        self.answer: Json | None = None
        """The store's, to `ASK`."""

    def of(self, folder: Path) -> str:
        if name := self.at_once(folder):
            return name
        self.answer = self.answer or self._call(*ASK)
        return self.at_once(folder) or self._by_history(current_project(folder).root or folder)

    def at_once(self, folder: Path) -> str | None:
        """None if only the store or git can tell."""
        name, root = current_project(folder)
        if root is None:
            return name
        if known := self._profile and remembered_project(root, self._profile):
            return known
        if self.answer is None:
            return None
        clone = clone_at(root)
        if ours := [it for it in self.answer["items"] if clone.is_known_to(it) and covers(it, "", name)]:
            found = max(ours, key=lambda it: (it["namespace"] == self._namespace, clone.preference(it)))
            return self._remembered(root, found["project"])
        return None if any(it["project"] == name for it in self._active()) else name

    def _active(self) -> list[Json]:
        return [it for it in self.answer["items"] if it["namespace"] == self._namespace] if self.answer else []

    def _compare_history(self, root: Path) -> str:
        """Running git costs more than a search, so this is only for a name that may be another repository's."""
        from clew.client.git import Git
        from clew.client.history import Line

        try:
            git = Git(root)
        except Unavailable:
            clone = clone_at(root)
            return clone.free_name([it["project"] for it in self._active() if clone.has_other_remote(it)])
        line = Line(self._call, {"namespace": self._namespace}, git, self._active())
        line.find_project()
        return self._remembered(root, line.project) if line.holds(line.project) else line.project

    def _remembered(self, root: Path, name: str) -> str:
        if self._profile:
            with suppress(StorageFailure, OSError):  # the store is then asked again
                remember_project(root, self._profile, name)
        return name

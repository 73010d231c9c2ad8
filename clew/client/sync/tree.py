"""The files that the store is to hold, and how that differs from what it holds."""

import os
import posixpath
import stat
from collections import Counter
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from clew.client.checkout import LFS_POINTER, TOO_LARGE, Checkout, first_with_digest, is_gone, read_file
from clew.client.git import Blob, Head
from clew.client.mirror import FORGOTTEN, NOT_PULLED, File, Key, Mirror, is_full_path, is_inside, unreadable
from clew.client.project import current_project
from clew.client.report import Report
from clew.client.sync import choosing
from clew.client.transport import Json
from clew.ingest.finding import IGNORE_FILE, find_documents, is_saved_page, read_patterns, verdict
from clew.ingest.formats import reader_of
from clew.ingest.languages import own_vendor_packages
from clew.ingest.owners import PLACES, Ownership
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded, NotFound, Unavailable
from clew.text.decoding import decode

IGNORED = "in .clewignore"
NOT_FETCHED = "this partial clone has not fetched it"
ELSEWHERE = "a link, a submodule or another repository"
POINTER_BYTES = 1024
Own = Literal["send", "only", "keep", "drop"]
"""What becomes of the checkout's own work. `only` stores the checkout alone; `keep` leaves what it sent earlier."""


def locate(path: str | os.PathLike[str] | None) -> Path:
    """The folder to sync. With no path, all of the repository that holds the working directory."""
    folder = Path(os.path.realpath(os.path.expanduser(path or ".")))  # noqa: PTH111 (Path's may raise)
    if not os.path.isdir(folder):  # noqa: PTH112 (Path's may raise)
        if os.path.lexists(folder):
            raise InvalidInput(f"{path} is not a folder. Name a repository or folder, or use `clew ingest` for a file.")
        raise NotFound(f"There is no folder {path}. Check the path.")
    root = current_project(folder).root
    if not path and not root and folder in (Path.home(), Path(folder.anchor)):
        raise InvalidInput(f"This would read all of {folder}. Go to a repository, or name the folder if you mean it.")
    return root if root and (not path or folder.is_relative_to(root / ".git")) else folder


def place_of(folder: Path) -> tuple[str, Path | None, str]:
    """The folder's or the repository's name, the repository's top, and the folder as `Repository.folder` gives it."""
    name, root = current_project(folder)
    return name, root, "" if root == folder else (folder.relative_to(root) if root else folder).as_posix()


class Entry(NamedTuple):
    """Where a file's content is."""

    at: Head | None
    blob: Blob | None
    """None for the disk."""
    unmerged: bool = False


class Plan(NamedTuple):
    """What one run is to make of a folder."""

    checkout: Checkout
    project: str
    part: str
    head: Head | None
    """The default branch."""
    own: Own
    private: bool
    """The checkout's own work is sent only because nobody else reads the store."""
    read_again: bool
    include_forgotten: bool
    asked: bool


class Tree:
    """The default branch as it is committed, and over that, in a person's own store, the changes of their checkout."""

    def __init__(self, plan: Plan, mirror: Mirror) -> None:
        self.plan, self.mirror = plan, mirror
        self._checkout, self._git, self._root = plan.checkout, plan.checkout.git, plan.checkout.root
        self.report = Report()
        self.left_out: dict[str, str] = {}
        """Why each was, by its path from the top."""
        self.changed: list[File] = []
        self.unchanged = Counter[str | None]()
        """By format."""
        self._staying: set[Key] = set()
        self._compare()
        self.gone = self._gone()
        mirror.offer(self.gone if self._git else mirror.gone_outside(self._checkout.host))

    @cached_property
    def own_changes(self) -> set[str]:
        git, head, default = self._git, self._checkout.head, self.plan.head
        if git and head and default and self.plan.own == "only":
            return git.uncommitted | git.differing(default.commit, head.commit)
        return self._checkout.own_changes(default and default.commit)

    @cached_property
    def newest_first(self) -> list[File]:
        """Those that have changed. All at once, since it takes a walk through the history."""
        return self.mirror.newest_first(self.changed)

    def is_in_part(self, path: str) -> bool:
        return not (self._git and self.plan.part) or path.startswith(f"{self.plan.part}/")

    def _compare(self) -> None:
        stored, new = self.mirror.stored, list[File]()
        for path, (entry, wanted) in self._chosen().items():
            file = self._file(path, entry)
            before = stored[file.key]["origin"] if file.key in stored else {}
            if self.plan.own == "keep" and before.get("unmerged") and path in self.own_changes:
                continue
            # A whole clone knows the dates that a shallow one could not give.
            dated = file.origin.get("shallow") or not before.get("shallow")
            dated = dated and file.origin.get("by_line", False) == before.get("by_line", False)
            if (
                before.get("synced")
                and before["version"] == file.origin["version"]
                and dated
                and not self.plan.read_again
            ):
                self.unchanged[file.format] += 1
            elif reason := self._why_not(path, entry, file, wanted):
                self.left_out[path] = reason
                if reason not in (NOT_PULLED, NOT_FETCHED) or before.get("unmerged"):
                    continue  # otherwise what another clone could read stays
            else:
                (self.changed if file.key in stored else new).append(file)
            self._staying.add(file.key)
        self._add_new(new)

    def _add_new(self, files: list[File]) -> None:
        plan = self.plan
        forgotten = (
            set() if plan.include_forgotten else self.mirror.forgotten([it.key.path for it in files], plan.project)
        )
        self.left_out |= {(self._root / path).relative_to(self._root).as_posix(): FORGOTTEN for path in forgotten}
        self.changed += [file for file in files if file.key.path not in forgotten]

    def _gone(self) -> list[Key]:
        """What a sync stored and the folder no longer has, and what was ingested from a file that is deleted."""
        origins = {key: it["origin"] for key, it in self.mirror.stored.items() if key not in self._staying}
        folder = self._root / self.plan.part
        # These are also those of a folder that has become a repository since.
        outside = [
            key
            for key, origin in origins.items()
            if is_full_path(key.path)
            and Path(key.path).is_relative_to(folder)
            and origin.get("host") == self._checkout.host
        ]
        unread = self.mirror.failed
        gone = [key for key in outside if not any(Path(key.path).is_relative_to(it) for it in unread)]
        deleted = set(self.mirror.gone_outside(self._checkout.host)) if gone else set()
        gone = [key for key in gone if key in deleted or (origins[key]["synced"] and self._is_ours(key))]
        if not self._git:
            return gone
        inside = {key.path: it for key, it in origins.items() if is_inside(key.path) and self.is_in_part(key.path)}
        inside = {path: it for path, it in inside.items() if not (it.get("unmerged") and self._is_in_work(path, it))}
        ingested = {path: it for path, it in inside.items() if not it.get("synced") and path not in self._entries}
        paths = [path for path, origin in inside.items() if origin.get("synced")]
        paths += [path for path, it in inside.items() if it.get("walked") and self.left_out.get(path) == IGNORED]
        paths += self._checkout.deleted({**ingested}, self.plan.head and self.plan.head.commit)
        return gone + [Key(self.plan.project, path) for path in paths]

    def _is_in_work(self, path: str, origin: Json) -> bool:
        """Whether a person's own store is to keep a file that they sent from this checkout, or from another."""
        if self._checkout.has_read(origin):
            return self.plan.own == "keep" and path in self.own_changes
        is_there = origin["host"] == self._checkout.host and not is_gone(Path(origin["root"], path))
        return self.plan.own in ("send", "keep") and is_there and path not in self._entries

    def _is_ours(self, key: Key) -> bool:
        """A folder within this one may be synced on its own, with its own rules."""
        return self._checkout.has_read(self.mirror.stored[key]["origin"])

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        """By path from the top."""
        git, default, head = self._git, self.plan.head, self._checkout.head
        if not git:
            return dict.fromkeys(self._found(), Entry(None, None))
        entries = {path: Entry(default, blob) for path, blob in git.files_in(default.commit).items()} if default else {}
        for path in sorted(self.own_changes) if self.plan.own in ("send", "only") else ():
            entries.pop(path, None)
            if path in git.uncommitted:
                entries |= {path.rstrip("/"): Entry(head, None, True)} if os.path.lexists(self._root / path) else {}
            elif head and (blob := git.files_in(head.commit).get(path)):
                entries[path] = Entry(head, blob, True)
        return entries

    def _found(self) -> list[str]:
        found = find_documents(self._root, None, every=True)
        for path, error in found.errors:
            self.mirror.fail(self.report, path, unreadable(error))
        roots = {folder: current_project(folder).root for folder in {file.parent for file in found.files}}
        for root in sorted(filter(None, set(roots.values()))):
            self.report.notify(f"{root} is a repository, and was left out. Sync it on its own.")
        files = (file for file in (*found.files, *found.links) if not roots.get(file.parent))
        return [file.relative_to(self._root).as_posix() for file in files]

    def _chosen(self) -> dict[str, tuple[Entry, bool]]:
        """Those that count by their names, each with whether a rule asks for it."""
        entries = {path: entry for path, entry in self._entries.items() if self.is_in_part(path)}
        files = sorted((it for it in self._entries if posixpath.basename(it) == IGNORE_FILE), key=len)
        rules = [(it.removesuffix(IGNORE_FILE), read_patterns(self._rules_file(it))) for it in files]
        hand_written, own_rules = self._hand_written(entries), self._own_rules()
        private = [("", read_patterns(own_rules))] if own_rules else []
        chosen, ours = {}, own_vendor_packages(self._entries)
        for path, entry in entries.items():
            mode = int(entry.blob.mode, 8) if entry.blob else _mode_of(self._root / path)
            ignored = verdict(path, rules)
            # Rules that the team has not seen take nothing away from it unasked.
            may_withhold = self.plan.asked or Key(self.plan.project, path) not in self.mirror.stored
            if ignored or (may_withhold and verdict(path, private)):
                self.left_out[path] = IGNORED
            elif not stat.S_ISREG(mode):
                self.left_out[path] = ELSEWHERE
            elif reader_of(path) == "owners" and path != self._owners_file:
                self.left_out[path] = "not the CODEOWNERS that counts"
            elif ignored is None and (why := choosing.by_name(path, bool(mode & 0o100), hand_written.get(path), ours)):
                self.left_out[path] = why
            else:
                chosen[path] = entry, ignored is False or bool(hand_written.get(path) and reader_of(path))
        return chosen

    def _own_rules(self) -> bytes:
        """Whoever writes a .clewignore expects it to hold at once, though only the committed one holds for all."""
        git, file = self._git, self._root / IGNORE_FILE
        if not git or not file.is_file():
            return b""
        tracked = self._checkout.head and IGNORE_FILE in git.files_in(self._checkout.head.commit)
        if IGNORE_FILE not in self.own_changes and tracked:
            return b""
        if self.plan.own == "drop":
            self.report.notify(f"Your {IGNORE_FILE} holds for others' syncs only once it is on the default branch.")
        return file.read_bytes()

    def _rules_file(self, path: str) -> bytes:
        entry = self._entries.get(path)
        if entry and self._is_missing(entry):
            raise Unavailable(f"This partial clone has not fetched {path}, which a sync needs. Check it out, or pull.")
        try:
            content = self._read(path, entry) if entry else b""
        except OSError as error:
            raise InvalidInput(f"{self._root / path}: {unreadable(error)}") from None
        if not (entry and entry.blob) or entry.blob.is_file:
            return content
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(content)))
        if (linked := self._entries.get(target)) is None or (linked.blob and not linked.blob.is_file):
            raise InvalidInput(f"{path} is a link, but not to a file of the repository. Make it a file.")
        return self._rules_file(target)

    def _hand_written(self, entries: dict[str, Entry]) -> dict[str, bool]:
        files = [it for path, it in self._entries.items() if path.rpartition("/")[2] == ".gitattributes"]
        if not self._git or not files:
            return {}
        on_disk = not self.plan.head or any(it.unmerged or self._is_missing(it) for it in files)
        paths = (path for path, entry in entries.items() if not self._is_missing(entry))
        return self._git.hand_written(paths, None if on_disk or not self.plan.head else self.plan.head.commit)

    @cached_property
    def _owners_file(self) -> str | None:
        return next((place for place in PLACES if place in self._entries), None)

    @cached_property
    def _ownership(self) -> Ownership:
        path = self._owners_file
        if not path or self._is_missing(self._entries[path]):
            return Ownership("")
        return Ownership(decode(self._rules_file(path), lambda notice: None), path)

    def _file(self, path: str, entry: Entry) -> File:
        location, project = self._root / path, self.plan.project
        key = Key(project, path) if self._git else self.mirror.outside_key(location, project)
        metadata = {"owners": owners} if (owners := self._ownership.of(path)) else None
        flags = {"synced": True, "unmerged": entry.unmerged, "private": entry.unmerged and self.plan.private}
        origin = self._checkout.origin(path, entry.at, entry.blob.hash if entry.blob else None, (metadata, flags))
        origin |= flags
        read = partial(self._read, path, entry)
        return File(
            location,
            key,
            self._checkout,
            origin,
            choosing.format_for(path),
            read,
            metadata,
            self.plan.include_forgotten,
        )

    def _why_not(self, path: str, entry: Entry, file: File, wanted: bool) -> str | None:
        """Asked only of a file that is new or has changed."""
        if self._is_missing(entry):
            return NOT_FETCHED
        try:
            size = self._git.size(entry.blob.hash) if self._git and entry.blob else file.location.stat().st_size
            if size == 0:
                return "empty"
            if size <= POINTER_BYTES and LFS_POINTER.fullmatch(file.read()):
                return NOT_PULLED if wanted or reader_of(path) else choosing.UNKNOWN
            if choosing.may_be_saved_page(path):
                return None if is_saved_page(file.read()) else choosing.UNKNOWN
            if file.format == "code":
                return choosing.by_content(path, size, file.read, wanted)
            return "encrypted by git-crypt" if entry.blob and file.read().startswith(b"\0GITCRYPT") else None
        except (OSError, LimitExceeded):
            return None if wanted or reader_of(path) else choosing.UNKNOWN  # sending it then says what is wrong

    def _is_missing(self, entry: Entry) -> bool:
        return bool(self._git and entry.at and entry.blob and entry.blob.hash in self._git.missing_in(entry.at.commit))

    def _read(self, path: str, entry: Entry) -> bytes:
        if not (self._git and entry.blob):
            return read_file(self._root / path)
        if self._git.size(entry.blob.hash) > limits.DOCUMENT_BYTES:
            raise LimitExceeded(TOO_LARGE)
        data = self._git.read(entry.blob.hash)
        if pointer := LFS_POINTER.fullmatch(data):
            digest = pointer[1].decode()
            fetched = self._git.folders[1] / "lfs" / "objects" / digest[:2] / digest[2:4] / digest
            return first_with_digest(digest, [fetched, self._root / path]) or data
        return data


def _mode_of(location: Path) -> int:
    try:
        return location.lstat().st_mode
    except OSError as error:  # reading it will say why it cannot be
        return stat.S_IFREG if isinstance(error, PermissionError) else 0

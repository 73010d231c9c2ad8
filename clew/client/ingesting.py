"""Sends files, folders and globs to the store as documents, and drops the documents whose files are gone."""

import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from clew.client.checkout import Checkout, is_gone, read_file
from clew.client.history import Line
from clew.client.mirror import FORGOTTEN, File, Key, Mirror, is_full_path, is_inside, lfs_notice, unreadable
from clew.client.project import current_project
from clew.client.report import Progress, Report
from clew.client.transport import Call, Json
from clew.ingest.finding import WILDCARD, find_documents, split_glob
from clew.ingest.formats import reader_of


def ingest_paths(
    call: Call,
    paths: Iterable[str | os.PathLike[str]],
    *,
    namespace: str | None = None,
    project: str | None = None,
    source: str | None = None,
    tags: Sequence[str] = (),
    extract: bool = False,
    on_progress: Progress | None = None,
) -> dict[str, Any]:
    """Store each file as a document. Without `project`, a file belongs to the repository that holds it.

    A file that cannot be ingested is reported and the others are kept. Documents are dropped last, and only from
    a folder that was named and read without a problem, so an interrupted run loses nothing.
    """
    job = _Ingest(call, {"namespace": namespace} if namespace else {}, project)
    mirror, report = job.mirror, job.report
    selections = [job.select(Path(os.path.expanduser(path))) for path in paths]  # noqa: PTH111 (Path's may raise)
    # Also for a single file or a glob, since a new file may be one of these under another name.
    gone = [dict(job.gone(selection)) for selection in selections]
    mirror.offer(key for missing in gone for key in missing)
    # A file that is both named and found counts as named.
    chosen = {file: it for it in sorted(selections, key=lambda it: it.named) for file in it.files}
    files = mirror.newest_first([file for location, it in chosen.items() if (file := job.file(location, it))])
    options = {"tags": list(tags), "extract": extract} | ({"source": source} if source else {})
    done = len(chosen) - len(files)
    # A language model takes long over each file, so they then go one at a time.
    for group in [[file] for file in files] if extract else [files]:
        for batch in mirror.batches(group, report, options):
            if on_progress:
                on_progress(done, len(chosen))
            mirror.send(batch, report)
            done += len(batch)
    if on_progress:
        on_progress(len(chosen), len(chosen))
    for selection, missing in zip(selections, gone, strict=True):
        if selection.whole:
            job.drop(selection.start, missing)
    return job.finished(selections)


class _Selection(NamedTuple):
    start: Path
    """The folder that was named, or where the file or the glob is."""
    files: list[Path]
    named: bool = False
    whole: bool = False
    ignored: frozenset[Path] | None = None
    """What the rules left out. None where they did not all apply."""


class _Repository:
    """A checkout, and which of its files are older than what the store has."""

    def __init__(self, call: Call, scope: Json, root: Path, project: str | None, report: Report) -> None:
        self.checkout = checkout = Checkout(root)
        self.project = project or current_project(root).name
        self._stored_at: str | None = None
        if not checkout.git:
            return
        head = checkout.head and checkout.head.commit
        line = Line(call, scope, checkout.git, call("histories", scope)["items"])
        if not project:
            line.find_project()
        elif line.holds(project):
            line.project = project
        else:
            return  # a project that is named may gather the files of several repositories
        line.find_head(checkout=True, within=head)
        line.claim()
        report.notify(*line.notices)
        self.project = line.project
        if line.behind and line.head and head and not checkout.git.contains(head, line.head.commit):
            self._stored_at, self._default = line.head.commit, line.tip and line.tip.commit

    def is_older(self, path: str) -> bool:
        if not self._stored_at or path in self._own:
            return False
        return self._changed_since is None or path in self._changed_since

    @cached_property
    def _own(self) -> set[str]:
        return self.checkout.own_changes(self._default)

    @cached_property
    def _changed_since(self) -> set[str] | None:
        """None if this clone cannot tell."""
        git, head, stored_at = self.checkout.git, self.checkout.head, self._stored_at
        if git and head and stored_at and git.present([stored_at]) and not git.lacks_trees:
            return git.differing(head.commit, stored_at)
        return None


class _Ingest:
    def __init__(self, call: Call, scope: Json, project: str | None) -> None:
        self.mirror, self._project = Mirror(call, scope, project), project
        self.report = Report("created", "updated", "unchanged", "removed")
        self._project_of = cache(current_project)
        self._repository = cache(partial(_Repository, call, scope, project=project, report=self.report))
        self._folder = cache(partial(Checkout, repository=False))
        self._kept: set[Path] = set()

    def select(self, given: Path) -> _Selection:
        is_glob = not os.path.lexists(given) and WILDCARD.search(str(given))
        start, glob = split_glob(given) if is_glob else (given, ())
        start = _real(start)
        if not glob and not os.path.isdir(start):  # noqa: PTH112 (Path's may raise)
            return _Selection(start.parent, [start], named=True)
        found = find_documents(start, self._project_of(start).root, glob)
        for path, error in found.errors:
            self.mirror.fail(self.report, path, unreadable(error))
        for link in found.links:
            self.report.notify(f"{link} is a link that leads out of the folder. Name it to ingest it.")
        if found.others:
            endings = ", ".join(ending for ending, _ in found.others.most_common(5))
            self.report.notify(
                f"Skipped {found.others.total()} file(s) in {given} that are not documents "
                f"({endings}). Name a file to ingest it; `clew sync` also takes source code."
            )
        if not found.files and not found.errors:
            if glob:
                self.report.problem(given, None, "No document matches. Check the pattern, .gitignore and .clewignore.")
            else:
                self.report.notify(f"{given} holds no documents, apart from any that are ignored.")
        # A link stands for the file that it leads to. A broken one keeps its own name, to be reported by.
        files = [_real(file) if os.path.exists(file) else file for file in found.files]  # noqa: PTH110
        return _Selection(start, files, whole=not glob, ignored=None if found.is_ignored else frozenset(found.ignored))

    def file(self, location: Path, selection: _Selection) -> File | None:
        """None if the store has a later state of it."""
        if root := self._project_of(location.parent).root:
            repository = self._repository(root)
            checkout, key = repository.checkout, Key(repository.project, location.relative_to(root).as_posix())
            git, head = checkout.git, checkout.head
            blob = git.files_in(head.commit).get(key.path) if git and head and key.path not in git.uncommitted else None
            if blob and repository.is_older(key.path) and (key in self.mirror.stored or not selection.named):
                self._kept.add(location)
                return None
        else:
            here = Path.cwd()
            name = self._project or self._project_of(here if location.is_relative_to(here) else selection.start).name
            checkout, key, blob = self._folder(selection.start), self.mirror.outside_key(location, name), None
        origin = checkout.origin(key.path, checkout.head, blob.hash if blob else None)
        origin["walked"] = selection.ignored is not None
        read = partial(read_file, location)
        return File(location, key, checkout, origin, reader_of(key.path), read, asked_for=selection.named)

    def gone(self, selection: _Selection) -> Iterator[tuple[Key, Path]]:
        """Each stored document whose file is gone or now ignored, with where that was. It may hold repositories."""
        folders = {selection.start, *(file.parent for file in selection.files)}
        roots = sorted({root for folder in folders if (root := self._project_of(folder).root)})
        repositories = [self._repository(root) for root in roots]
        stored, host = self.mirror.stored, socket.gethostname()
        places = {key: Path(key.path) for key in stored if is_full_path(key.path)}
        yield from ((key, places[key]) for key in self.mirror.gone_outside(host))
        for repository in repositories:
            # When their paths are mixed in one project, no repository can say that a file is gone.
            if [it.project for it in repositories].count(repository.project) == 1:
                own = [key for key in stored if key.project == repository.project and is_inside(key.path)]
                places |= {key: repository.checkout.root / key.path for key in own}
                yield from ((key, places[key]) for key in self._deleted(repository, own))
        for key, place in places.items() if selection.ignored else ():
            if stored[key]["origin"].get("walked") and {place, *place.parents} & (selection.ignored or set()):
                yield key, place

    def drop(self, folder: Path, missing: dict[Key, Path]) -> None:
        gone = [key for key, file in missing.items() if file.is_relative_to(folder) and key not in self.mirror.saved]
        if gone and (any(path.is_relative_to(folder) for path in self.mirror.failed) or is_gone(folder)):
            self.report.notify(
                f"{len(gone)} document(s) whose files are gone were kept, because not all of {folder} could be read. "
                "Correct the problems and ingest it again."
            )
        else:
            self.mirror.drop(gone, self.report)

    def finished(self, selections: list[_Selection]) -> Json:
        reasons = list(self.mirror.left_out.values())
        self.report.notify(*lfs_notice(reasons))
        if count := reasons.count(FORGOTTEN):
            self.report.notify(f"{count:,} document(s) that someone forgot stay out. Name a file to store it again.")
        if count := sum(any(file.is_relative_to(it.start) for it in selections) for file in self._kept):
            self.report.notify(
                f"Kept {count:,} document(s) as a later commit has them. Pull the default branch to ingest those."
            )
        return self.report.as_json()

    def _deleted(self, repository: _Repository, keys: list[Key]) -> Iterator[Key]:
        checkout, git, head = repository.checkout, repository.checkout.git, repository.checkout.head
        # A sparse checkout leaves files off the disk.
        tracked = git.files_in(head.commit).keys() - git.uncommitted if git and head else set()
        origins = {key.path: self.mirror.stored[key]["origin"] for key in keys if key.path not in tracked}
        older = {path for path in origins if repository.is_older(path) and not origins[path].get("uncommitted")}
        self._kept |= {checkout.root / path for path in older if is_gone(checkout.root / path)}
        gone = checkout.deleted({path: it for path, it in origins.items() if path not in older}, head and head.commit)
        return (Key(repository.project, path) for path in gone)


def _real(path: Path) -> Path:
    # Path.resolve raises on a link that leads to itself.
    return Path(os.path.realpath(path))

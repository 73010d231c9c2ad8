"""Sends files, folders and globs to the store as documents, and drops the documents whose files are gone."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clew.client.checkout import is_gone
from clew.client.mirror import Key, Mirror, kept_notice, unreadable
from clew.client.report import Call, Progress, Report
from clew.ingest.finding import WILDCARD, find_documents, split_glob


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
    job = _Ingest(Mirror(call, namespace, project), project)
    mirror, report = job.mirror, job.report
    selections = [job.select(Path(os.path.expanduser(path))) for path in paths]  # noqa: PTH111 (Path's may raise)
    # Also for a single file or a glob, since a new file may be one of these under another name.
    gone = [dict(job.gone(selection)) for selection in selections]
    starts = {file: selection.start for selection in selections for file in selection.files}
    files = mirror.to_send(mirror.identify(file, start) for file, start in starts.items())
    options = {"tags": list(tags), "extract": extract} | ({"source": source} if source else {})
    done = len(starts) - len(files)
    # A language model takes long over each file, so they then go one at a time.
    for group in [[file] for file in files] if extract else [files]:
        for batch in mirror.batches(group, report, options):
            if on_progress:
                on_progress(done, len(starts))
            mirror.send(batch, report)
            done += len(batch)
    if on_progress:
        on_progress(len(starts), len(starts))
    for selection, missing in zip(selections, gone, strict=True):
        if selection.whole:
            job.drop(selection.start, missing)
    kept = [file for file in mirror.kept.values() if any(file.is_relative_to(it.start) for it in selections)]
    report.notify(*kept_notice(len(kept)))
    return report.as_json()


class _Selection(NamedTuple):
    start: Path
    """The folder that was named, or where the file or the glob is."""
    files: list[Path]
    whole: bool = False


class _Ingest:
    def __init__(self, mirror: Mirror, project: str | None) -> None:
        self.mirror, self._project = mirror, project
        self.report = Report("created", "updated", "unchanged", "removed")

    def select(self, given: Path) -> _Selection:
        is_glob = not os.path.lexists(given) and WILDCARD.search(str(given))
        start, glob = split_glob(given) if is_glob else (given, ())
        start = _real(start)
        if not glob and not os.path.isdir(start):  # noqa: PTH112 (Path's may raise)
            return _Selection(start.parent, [start])
        found = find_documents(start, self.mirror.project_of(start).root, glob)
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
                self.report.problem(given, None, "No document matches. Check the pattern, and .gitignore.")
            else:
                self.report.notify(f"{given} holds no documents, apart from any that .gitignore leaves out.")
        # A link stands for the file that it leads to. A broken one keeps its own name, to be reported by.
        files = [_real(file) if os.path.exists(file) else file for file in found.files]  # noqa: PTH110
        return _Selection(start, files, whole=not glob)

    def gone(self, selection: _Selection) -> Iterator[tuple[Key, Path]]:
        """Each stored document whose file is gone, with where that was. The folder may hold repositories."""
        folders = {selection.start, *(file.parent for file in selection.files)}
        roots = {root: self._project or name for name, root in map(self.mirror.project_of, folders) if root}
        names = list(roots.values())
        for root, name in [*roots.items(), (selection.start, None)]:
            # When their paths are mixed in one project, no repository can say that a file is gone.
            project = name if names.count(name or "") == 1 else None
            for key in self.mirror.find_gone(self.mirror.checkout(root, repository=root in roots), project):
                yield key, root / key.path

    def drop(self, folder: Path, missing: dict[Key, Path]) -> None:
        gone = [key for key, file in missing.items() if file.is_relative_to(folder) and key not in self.mirror.saved]
        if gone and (any(path.is_relative_to(folder) for path in self.mirror.failed) or is_gone(folder)):
            self.report.notify(
                f"{len(gone)} document(s) whose files are gone were kept, because not all of {folder} could be read. "
                "Correct the problems and ingest it again."
            )
        else:
            self.mirror.drop(gone, self.report)


def _real(path: Path) -> Path:
    # Path.resolve raises on a link that leads to itself.
    return Path(os.path.realpath(path))

"""Sends files, folders and globs to the store as documents, and drops the documents whose files are gone."""

import base64
import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clew.client.project import current_project
from clew.client.report import Call, Progress, Report
from clew.ingest.decoding import decode, is_binary
from clew.ingest.finding import WILDCARD, find_documents, split_glob
from clew.ingest.formats import format_of
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded, NotFound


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
    job = _Ingest(call, namespace, project)
    selections = [job.select(Path(os.path.expanduser(path))) for path in paths]  # noqa: PTH111 (Path's may raise)
    files = {file: selection.start for selection in selections for file in selection.files}
    options = {"tags": list(tags), "extract": extract} | ({"source": source} if source else {})
    for done, (file, start) in enumerate(files.items()):
        if on_progress:
            on_progress(done, len(files))
        job.save(file, start, options)
    if on_progress:
        on_progress(len(files), len(files))
    for selection in selections:
        if selection.whole:
            job.drop_gone(selection)
    return job.report.as_json()


class _Selection(NamedTuple):
    start: Path
    """The folder that was named, or where the file or the glob is."""
    files: list[Path]
    whole: bool = False


class _Ingest:
    def __init__(self, call: Call, namespace: str | None, project: str | None) -> None:
        self.report = Report("created", "updated", "unchanged", "removed")
        self._call = call
        self._scope = {"namespace": namespace} if namespace else {}
        self._project = project
        self._project_of = cache(current_project)
        self._failed: list[Path] = []
        self._saved: set[tuple[str | None, str]] = set()
        self._stored: dict[str, list[str | None]] = defaultdict(list)
        """The projects that hold each path."""
        for document in self._documents():
            self._stored[document["path"]].append(document["project"])

    def _documents(self) -> Iterator[dict[str, Any]]:
        request = {"limit": limits.PAGE_ITEMS, **self._scope} | ({"project": self._project} if self._project else {})
        page = self._call("documents", request)
        yield from page["items"]
        while page["next"]:
            page = self._call("documents", request | {"cursor": page["next"]})
            yield from page["items"]

    def select(self, given: Path) -> _Selection:
        is_glob = not os.path.lexists(given) and WILDCARD.search(str(given))
        start, glob = split_glob(given) if is_glob else (given, ())
        start = _real(start)
        if not glob and not os.path.isdir(start):  # noqa: PTH112 (Path's may raise)
            return _Selection(start.parent, [start])
        found = find_documents(start, self._project_of(start).root, glob)
        for path, error in found.errors:
            self._fail(path, _unreadable(error))
        for link in found.links:
            self.report.notify(f"{link} is a link that leads out of the folder. Name it to ingest it.")
        if found.others:
            endings = ", ".join(ending for ending, _ in found.others.most_common(5))
            self.report.notify(
                f"Skipped {found.others.total()} file(s) in {given} that are not Markdown, text, HTML or PDF "
                f"({endings}). Name a file to ingest it as text."
            )
        if not found.files and not found.errors:
            if glob:
                self.report.problem(given, None, "No document matches. Check the pattern, and .gitignore.")
            else:
                self.report.notify(f"{given} holds no documents, apart from any that .gitignore leaves out.")
        # A link stands for the file that it leads to. A broken one keeps its own name, to be reported by.
        files = [_real(file) if os.path.exists(file) else file for file in found.files]  # noqa: PTH110
        return _Selection(start, files, whole=not glob)

    def save(self, file: Path, start: Path, options: dict[str, Any]) -> None:
        project, path = self._identify(file, start)
        try:
            request = {"path": path, "project": project, **self._content(file), **self._scope, **options}
            saved = self._call("save_document", request)
        except (InvalidInput, LimitExceeded) as refusal:
            self._fail(file, str(refusal))
        else:
            self._saved.add((saved["project"], saved["path"]))
            self.report.counts[saved["outcome"]] += 1
            if options["extract"]:
                self.report.counts["extracted"] += saved["extracted"]
            self.report.notify(*saved["notices"])

    def _identify(self, file: Path, start: Path) -> tuple[str | None, str]:
        name, root = self._project_of(file.parent)
        if root:
            return self._project or name, file.relative_to(root).as_posix()
        # Outside a repository the folder's name depends on how the file was reached, so a stored file keeps its own.
        here = Path.cwd()
        project = self._project or self._project_of(here if file.is_relative_to(here) else start).name
        known = self._stored.get(file.as_posix(), [project])
        return project if project in known else known[0], file.as_posix()

    def _content(self, file: Path) -> dict[str, str]:
        try:
            str(file).encode()
            status = file.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InvalidInput("This is a pipe or a device, not a file. Save its text to a file first.")
            if status.st_size > limits.DOCUMENT_BYTES:
                raise LimitExceeded("A document holds 20 MB at most. Split it, or leave it out with .gitignore.")
            data = file.read_bytes()
        except UnicodeEncodeError:
            raise InvalidInput("The file's name is not UTF-8. Rename it.") from None
        except OSError as error:
            raise InvalidInput(_unreadable(error)) from None
        if data.startswith(b"%PDF-") or format_of(file.name) == "pdf":
            return {"format": "pdf", "content": base64.b64encode(data).decode()}
        if is_binary(data):
            raise InvalidInput("This file is not text. Save it as Markdown, text, HTML or PDF, or leave it out.")
        content = decode(data, lambda notice: self.report.notify(f"{file}: {notice}"))
        return {"format": format_of(file.name) or "text", "content": content}

    def _fail(self, path: Path, message: str) -> None:
        self._failed.append(path)
        self.report.problem(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path, None, message)

    def drop_gone(self, selection: _Selection) -> None:
        folder = selection.start
        # The store trims a path, so what was just saved may seem to have no file.
        gone = [key for key, file in self._stored_under(selection) if key not in self._saved and _is_gone(file)]
        if not gone:
            return
        if any(path.is_relative_to(folder) for path in self._failed) or _is_gone(folder):
            self.report.notify(
                f"{len(gone)} document(s) whose files are gone were kept, because not all of {folder} could be read. "
                "Correct the problems and ingest it again."
            )
            return
        for project, path in gone:
            try:
                self._call("forget_document", {"path": path, **self._scope} | ({"project": project} if project else {}))
            except NotFound:
                continue  # dropped already, with another folder of this run
            self.report.counts["removed"] += 1

    def _stored_under(self, selection: _Selection) -> Iterator[tuple[tuple[str | None, str], Path]]:
        """Each stored document of this folder, with where its file would be. The folder may hold repositories."""
        folders = {selection.start, *(file.parent for file in selection.files)}
        roots = {root: self._project or name for name, root in map(self._project_of, folders) if root}
        if self._project and len(roots) > 1:
            return  # Their paths are mixed in one project, so no repository can say that a file is gone.
        for path, projects in self._stored.items():
            for project in projects:
                homes = [root / path for root, name in roots.items() if name == project]
                files = [Path(path)] if Path(path).is_absolute() else homes
                if len(files) == 1 and ".." not in files[0].parts and files[0].is_relative_to(selection.start):
                    yield (project, path), files[0]


def _real(path: Path) -> Path:
    # Path.resolve raises on a link that leads to itself.
    return Path(os.path.realpath(path))


def _is_gone(file: Path) -> bool:
    try:
        file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except (OSError, ValueError):
        return False
    return False


def _unreadable(error: OSError) -> str:
    return f"It cannot be read: {error.strerror}. Check the path and its permissions."

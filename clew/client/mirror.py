"""Makes the store's documents match files. `ingest` and `sync` choose the files; this sends, moves and drops them."""

import base64
import posixpath
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from clew.client.blame import Run, blame
from clew.client.checkout import LFS_POINTER, Checkout, is_gone
from clew.client.git import Commit
from clew.client.profile import local_zone
from clew.client.report import Report, paged
from clew.client.transport import Call, Json
from clew.ingest.formats import reader_of
from clew.model import limits
from clew.model.errors import InvalidInput, LimitExceeded
from clew.text.decoding import decode, is_binary

BATCH_FILES = 100
BATCH_CHARACTERS = 60_000
"""A second or two of work, so that progress shows and an interruption is quick."""
CHARACTERS_UNEMBEDDED = 400_000
"""The same, for a batch that does not wait for its vectors. Each batch costs the graph about as much as 50,000."""
FORGOTTEN = "someone forgot it"
NOT_PULLED = "Git LFS has not fetched it"


class Key(NamedTuple):
    project: str | None
    path: str


class File(NamedTuple):
    location: Path
    key: Key
    checkout: Checkout
    origin: Json
    format: str | None
    read: Callable[[], bytes]
    metadata: Json | None = None
    asked_for: bool = False
    """It is stored even if someone has forgotten it."""


Batch = list[tuple[File, Json]]


class Mirror:
    """For one run. `send` may be called from several threads."""

    def __init__(
        self, call: Call, scope: Json, project: str | None, head: str | None = None, later: bool = False
    ) -> None:
        """`scope` has the namespace. With `head`, writes are refused once the project has moved on from that commit.

        With `later`, a write does not wait for its vectors.
        """
        self._call, self._scope, self._project = call, scope, project
        self._room = CHARACTERS_UNEMBEDDED if later else BATCH_CHARACTERS
        self._terms = {"head": head} | ({"embed_later": True} if later else {})
        self._lock = threading.Lock()
        self._gone: dict[Key, None] = {}
        self._by_name: dict[str, list[Key]] = defaultdict(list)
        self._edits: dict[Key, Commit] = {}
        self._lines_by: dict[Key, list[Run]] = {}
        self.failed: list[Path] = []
        self.saved: set[Key] = set()
        self.left_out: dict[Path, str] = {}
        """Why each was."""

    @cached_property
    def stored(self) -> dict[Key, Json]:
        """Each document's `origin`, which is empty if no client read it from a file, and its `format`."""
        found = paged(self._call, "documents", self._scope | ({"project": self._project} if self._project else {}))
        return {Key(it["project"], it["path"]): {"origin": it["origin"] or {}, "format": it["format"]} for it in found}

    def outside_key(self, location: Path, project: str) -> Key:
        """Outside a repository the project depends on how the file was reached, so a stored file keeps its own."""
        key = Key(project, location.as_posix())
        return key if key in self.stored else self._by_full_path.get(key.path, key)

    def gone_outside(self, host: str) -> list[Key]:
        """The documents of this machine's files outside any repository, where the file is no more."""
        return [
            key
            for key, stored in self.stored.items()
            if is_full_path(key.path) and stored["origin"].get("host", host) == host and is_gone(Path(key.path))
        ]

    def offer(self, gone: Iterable[Key]) -> None:
        """A new file may be one of these under another name."""
        for key in (key for key in gone if key not in self._gone):
            self._gone[key] = None
            self._by_name[posixpath.basename(key.path)].append(key)

    def forgotten(self, paths: list[str], project: str) -> set[str]:
        parts = limits.batches([*filter(limits.is_sendable, paths)])
        answers = (self._call("forgotten_documents", self._scope | {"project": project, "paths": it}) for it in parts)
        return {key["path"] for answer in answers for key in answer["items"]}

    def newest_first(self, files: list[File]) -> list[File]:
        """By their last edit, which gives each its date and author. Those of its lines are found too."""
        committed = defaultdict(list)
        for file in files:
            if file.checkout.git and not file.origin["uncommitted"]:
                committed[file.checkout.git, file.origin["commit"], file.key.project].append(file.key.path)
        for (git, tip, project), paths in committed.items():
            self._edits |= {Key(project, path): commit for path, commit in git.last_edits(tip, paths).items()}
            texts = [it for it in paths if it in git.files_in(tip) and reader_of(it) != "pdf"]
            self._lines_by |= {Key(project, path): runs for path, runs in blame(git, tip, texts).items()}
        return sorted(files, key=lambda file: getattr(self._edits.get(file.key), "date", "now"), reverse=True)

    def batches(self, files: Iterable[File], report: Report, options: Json) -> Iterator[Batch]:
        """Reads each file when its batch is asked for. One that cannot be read is reported."""
        batch: Batch = []
        size = 0
        for file in files:
            try:
                if (request := self._request(file, report)) is None:
                    continue
            except (InvalidInput, LimitExceeded) as refusal:
                self.fail(report, file.location, str(refusal))
                continue
            if batch and (len(batch) == BATCH_FILES or size + len(request["content"]) > self._room):
                yield batch
                batch, size = [], 0
            batch.append((file, request | options))
            size += len(request["content"])
        yield from [batch] if batch else []

    def send(self, batch: Batch, report: Report) -> None:
        try:
            answer = self._save({"items": [request for _, request in batch]})
        except (InvalidInput, LimitExceeded) as refusal:
            if len(batch) == 1:
                self.fail(report, batch[0][0].location, str(refusal))
            else:  # A batch is stored whole or not at all, so this finds the file at fault.
                for one in batch:
                    self.send([one], report)
            return
        forgotten = {key["path"] for key in answer["forgotten"]}
        with self._lock:
            report.notify(*answer["notices"])
            self.left_out |= {file.location: FORGOTTEN for file, _ in batch if file.key.path in forgotten}
            for saved in answer["items"]:
                self.saved.add(Key(saved["project"], saved["path"]))
                report.counts[saved["outcome"]] += 1
                report.notify(*saved["notices"])
                if batch[0][1].get("extract"):
                    report.counts["extracted"] += saved["extracted"]
                if earlier := saved.get("moved_from"):
                    report.counts["moved"] += 1
                    self.saved.add(Key(earlier["project"], earlier["path"]))

    def drop(self, keys: list[Key], report: Report) -> None:
        keys = [key for key in keys if key not in self.saved]
        for batch in limits.batches(keys, BATCH_FILES):
            answer = self._save({"drop": [key._asdict() for key in batch]})
            report.counts["removed"] += answer["removed"]
            report.notify(*answer["notices"])
        self.saved.update(keys)

    def fail(self, report: Report, path: Path, message: str) -> None:
        self.failed.append(path)
        report.problem(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path, None, message)

    @cached_property
    def _by_full_path(self) -> dict[str, Key]:
        return {key.path: key for key in reversed(self.stored) if is_full_path(key.path)}

    def _save(self, request: Json) -> Json:
        return self._call("save_documents", request | self._scope | self._terms)

    def _request(self, file: File, report: Report) -> Json | None:
        """None for a file that only stands for its content."""
        try:
            str(file.location).encode()
            data = file.read()
        except UnicodeEncodeError:
            raise InvalidInput("The file's name is not UTF-8. Rename it.") from None
        except OSError as error:
            raise InvalidInput(unreadable(error)) from None
        if LFS_POINTER.fullmatch(data):
            self.left_out[file.location] = NOT_PULLED
            return None
        request = {**file.key._asdict(), **_content(file, data, report), "origin": file.origin}
        request |= {"metadata": file.metadata or {}, "timezone": local_zone(), "unless_forgotten": not file.asked_for}
        if commit := self._edits.get(file.key):
            request |= commit.credit()
        if file.key in self._lines_by and request["format"] != "pdf":
            request["lines_by"] = self._lines_by[file.key]
        if file.key not in self.stored:
            request["moved_from"] = [key._asdict() for key in self._earlier_names(file.key)]
        return request

    def _earlier_names(self, new: Key) -> list[Key]:
        """The likeliest first. The store compares their text."""
        namesakes = self._by_name.get(posixpath.basename(new.path), [])
        namesakes = sorted(namesakes, key=lambda key: -len(posixpath.commonprefix([key.path[::-1], new.path[::-1]])))
        # When a large folder has moved, its files have namesakes, and comparing each with all the rest would be slow.
        others = sorted(
            (key for key in islice(self._gone, 50 if namesakes else 2000) if key not in self.saved),
            key=lambda key: -len(set(_parts(key.path)) & set(_parts(new.path))),
        )
        likeliest = chain(namesakes[: limits.EARLIER_NAMES], others)
        return list(dict.fromkeys(likeliest))[: limits.EARLIER_NAMES]


def unreadable(error: OSError) -> str:
    return f"It cannot be read: {error.strerror}. Check the path and its permissions."


def lfs_notice(reasons: Iterable[str]) -> list[str]:
    count = sum(reason == NOT_PULLED for reason in reasons)
    return [f"Skipped {count:,} Git LFS pointer(s). Run `git lfs pull`, and then this again."] if count else []


def is_full_path(path: str) -> bool:
    return Path(path).is_absolute() and ".." not in Path(path).parts


def is_inside(path: str) -> bool:
    """Whether a stored path can be one from a repository's top."""
    return not Path(path).is_absolute() and ".." not in path.split("/")


def _content(file: File, data: bytes, report: Report) -> Json:
    if data.startswith(b"%PDF-") or file.format == "pdf":
        return {"format": "pdf", "content": base64.b64encode(data).decode()}
    if is_binary(data):
        raise InvalidInput("This file is not text. Save it as Markdown, text, HTML or PDF, or leave it out.")
    text = decode(data, lambda said: report.notify(f"{file.location}: {said}"), web_page=file.format == "html")
    return {"format": file.format or "text", "content": text}


def _parts(path: str) -> list[str]:
    return path.replace("/", " ").replace("-", " ").replace("_", " ").replace(".", " ").split()

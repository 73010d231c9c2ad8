"""Reads a repository by running git. Nothing here writes to it, takes its locks, fetches or runs its filters."""

import os
import re
import subprocess
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, NamedTuple

from clew.model.errors import Unavailable
from clew.model.limits import LAST_SECOND
from clew.model.tags import HASH

# A user's own settings must not change what is parsed, or start programs.
_SETTINGS = (
    *("core.fsmonitor=false", "log.showSignature=false", "log.follow=false", "log.showRoot=true", "color.ui=false"),
    *("diff.relative=false", "i18n.logOutputEncoding=UTF-8", "core.splitIndex=false", f"core.hooksPath={os.devnull}"),
    *("core.quotePath=true", "diff.suppressBlankEmpty=false", "diff.indentHeuristic=true"),
)
# Inside a git hook these name the repository that is committing, which may not be this one.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY")
_UPKEEP = re.compile(
    r"^(?:dependabot|renovate|greenkeeper|pre-commit-ci|mergify|imgbot|weblate|semantic-release|snyk|depfu|pyup"
    r"|allcontributors|release-please|scala[ -]steward)\b|^(?:bors|jenkins)$",
    re.IGNORECASE,
)
_BOT = re.compile(r"\[bot\]|(?:^|[\s._-])(?:ro)?bot(?:$|[\s@_])|^github[ -]actions\b", re.IGNORECASE)
_AGENT = re.compile(
    r"\b(?:agent|aider|amazon-q|claude|codex|copilot|cursor|devin|droid|gemini|jules|lovable|openhands)", re.IGNORECASE
)
_COAUTHOR = re.compile(r"^co-authored-by:[ \t]*+([^<\r\n]++)(?:<([^<>\r\n]*+)>)?", re.IGNORECASE | re.MULTILINE)
_FORMAT = "%x00%x00%H%x00%aN%x00%aE%x00%aI%x00%B"
_ADDRESS = re.compile(r"(?<=[^\s@])@[\w-]+(?:\.[\w-]+)+")
_RECENT = 1000
_LINGUIST = ("linguist-generated", "linguist-vendored")


class FileChange(NamedTuple):
    path: str
    moved_from: str | None
    status: str
    """Git's: A for added, D for deleted, R100 for renamed and not edited, and so on."""


class Signature(NamedTuple):
    """An author or a co-author, as .mailmap has them and as the commit does."""

    name: str
    address: str
    written_name: str
    written_address: str


class Tag(NamedTuple):
    commit: str
    time: int
    """That of the commit, in Unix seconds: a tag may be added years later."""


class Commit(NamedTuple):
    hash: str
    author: str
    email: str
    date: str
    message: str
    changes: list[FileChange]

    @property
    def coauthors(self) -> list[str]:
        names = (person_name(name) for name, _ in _COAUTHOR.findall(self.message) if name.strip())
        return [name for name in dict.fromkeys(names) if not _BOT.search(name) and name != person_name(self.author)]

    @property
    def by_bot(self) -> bool:
        """Routine upkeep. What a coding agent wrote, or a bot did with a person, is work like any other."""
        return is_upkeep(self.author, self.email) and (bool(_UPKEEP.search(self.author)) or not self.coauthors)

    def credit(self) -> dict[str, str]:
        """Its author and date, as a request takes them. Git allows a commit without either."""
        dated = re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}(?:Z|[+-][01]\d:[0-5]\d)", self.date)
        return {"author": person_name(self.author), "created_at": self.date if dated else "1970-01-01T00:00:00Z"}


def person_name(written: str) -> str:
    """Some give their address as their name. Its domain is left out."""
    return _ADDRESS.sub("", written.encode(errors="replace").decode()).strip()[:200] or "unknown"


def is_upkeep(name: str, address: str) -> bool:
    return bool(_UPKEEP.search(name)) or (is_bot(name, address) and not _AGENT.search(name))


def is_bot(name: str, address: str) -> bool:
    return bool(_BOT.search(name)) or "[bot]" in address


class Head(NamedTuple):
    commit: str
    branch: str | None


class Blob(NamedTuple):
    """A committed file."""

    mode: str
    hash: str

    @property
    def is_file(self) -> bool:
        """Links and submodules are not."""
        return self.mode.startswith("100")


class Diff(NamedTuple):
    """One file on both sides of a commit. None on the side that lacks it."""

    old_path: str | None
    new_path: str | None
    old_blob: str | None
    new_blob: str | None


class Step(NamedTuple):
    """A commit, and how it differs from one of its parents. Times are Unix seconds."""

    commit: str
    parent: str
    merged: str | None
    """Its other parent."""
    landed_at: int
    authored_at: int
    diffs: list[Diff]
    by_path: dict[str, Diff]
    """By the path before, or else after."""


class Git:
    """What it learns is kept, so each run makes a new one. Close it if you have read files through it."""

    def __init__(self, root: Path) -> None:
        """Raises Unavailable unless git can read the repository."""
        self.root = root
        self._environment = {name: value for name, value in os.environ.items() if name not in _INHERITED} | {
            "GIT_CEILING_DIRECTORIES": str(root.parent),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "none",  # for a git that is too old to know the one above
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
        }
        self._settings = list(_SETTINGS)
        self._readers: dict[str, subprocess.Popen[bytes]] = {}
        self._running = ExitStack()
        self.files_in, self.missing_in = cache(self._files_in), cache(self._missing_in)
        self.folders = [root / it for it in self._lines("rev-parse", "--git-dir", "--git-common-dir")]
        """Where git keeps this checkout's HEAD, and what all the worktrees share."""
        config = dict(entry.partition("\n")[::2] for entry in self._fields("config", "-z", "--list"))
        for driver in {name.rpartition(".")[0] for name in config if name.startswith("filter.")}:
            self._settings += [f"{driver}.clean=", f"{driver}.process=", f"{driver}.required=false"]
        self.is_partial = any(name.endswith((".promisor", ".partialclone")) for name in config)
        # A rename with edits is found by comparing texts, which a partial clone lacks.
        self._renames = ("--find-renames=100%",) if self.is_partial else ("--find-renames", "-l1000")
        self.skips_tags = any(name.endswith(".tagopt") and value == "--no-tags" for name, value in config.items())
        self.lacks_trees = any("tree:" in value for name, value in config.items() if name.endswith("clonefilter"))
        """Then nothing says which files a commit changed."""

    def close(self) -> None:
        self._readers.clear()
        self._running.close()

    @cached_property
    def head(self) -> Head | None:
        """None before the first commit."""
        found = self._lines("rev-list", "-1", "--ignore-missing", "HEAD", "--")
        return Head(found[0], next(iter(self._lines("branch", "--show-current")), None)) if found else None

    @cached_property
    def branches(self) -> dict[str, tuple[str, str]]:
        """By full name, here and of the remotes: its commit, and the branch that it stands for, if any."""
        listed = self._lines(
            "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", "refs/remotes"
        )
        return {name: (commit, target) for name, commit, target in (line.split(" ") for line in listed)}

    @cached_property
    def tags(self) -> dict[str, Tag]:
        """Those of commits, by name."""
        listed = (line.split(" ") for line in self._lines("show-ref", "--tags", "--dereference", fine=1))
        targets = {ref.removeprefix("refs/tags/").removesuffix("^{}"): target for target, ref in listed}
        options = ("--no-walk", "--timestamp", "--ignore-missing", "--stdin")
        dated = self._lines("rev-list", *options, given=_each(targets.values())) if targets else ()
        times = {commit: min(int(time), LAST_SECOND) for time, commit in map(str.split, dated)}
        usable = {name: it for name, it in targets.items() if it in times and name.isprintable() and len(name) <= 200}
        return {name: Tag(commit, times[commit]) for name, commit in usable.items()}

    @cached_property
    def cut_off(self) -> set[str]:
        """The commits at which a shallow clone's history ends. Each seems to add every file."""
        file = self.folders[1] / "shallow"
        return set(file.read_text().split()) if file.is_file() else set()

    @cached_property
    def uncommitted(self) -> set[str]:
        """The files that differ from the last commit, new and deleted ones too."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        found = {entry[3:] for entry in self._fields("status", *options)}
        # Git does not look at a file that is marked --assume-unchanged or --skip-worktree.
        marked = [entry[2:] for entry in self._fields("ls-files", "-z", "-v") if entry[0].islower() or entry[0] == "S"]
        there = [
            it for it in marked if "\n" not in it and os.access(self.root / it, os.R_OK) and (self.root / it).is_file()
        ]
        if there and self.head:
            hashes = self._lines("hash-object", "--stdin-paths", given=_each(f"./{path}" for path in there))
            committed = {path: blob.hash for path, blob in self.files_in(self.head.commit).items()}
            found |= {path for path, hash in zip(there, hashes, strict=True) if committed.get(path) != hash}
        return found

    def commit_named(self, revision: str) -> str | None:
        found = self._lines("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", fine=1)
        return next(filter(HASH.fullmatch, found), None)

    def present(self, commits: Iterable[str]) -> set[str]:
        """Those that this clone has. They may come from a server, so anything but a hash is passed over."""
        given = _each(filter(HASH.fullmatch, commits))
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        return set(self._lines("rev-list", *options, given=given)) if given else set()

    def outside(self, commits: Iterable[str], tips: Iterable[str]) -> set[str]:
        """Those that are no part of the history of `tips`, which includes those that this clone lacks."""
        wanted = set(commits) - (ends := set(tips))
        if not (present := self.present(wanted)):
            return wanted
        given = _each([*present, *(f"^{tip}" for tip in ends)])
        return (wanted - present) | present.intersection(self.stream("rev-list", "--stdin", given=given))

    def contains(self, tip: str, commit: str) -> bool:
        """A shallow clone still names the parents of its oldest commits."""
        if not self.outside([commit], [tip]):
            return True
        ends = self.cut_off - self.outside(self.cut_off, [tip])
        return bool(ends) and f"parent {commit}" in self._lines("log", "--no-walk", "--pretty=raw", *ends, "--")

    def once_contained(self, branches: Iterable[str], commit: str) -> bool:
        """Whether the reflog shows that one of these branches had it."""
        tips = {tip for branch in branches for tip in self._lines("rev-list", "--walk-reflogs", branch, "--")}
        return bool(tips) and not self.outside([commit], tips)

    def meeting(self, one: str, other: str) -> str | None:
        """The last commit that both have in their history."""
        return one if one == other else next(iter(self._lines("merge-base", one, other, fine=1)), None)

    def first_commit(self, tip: str) -> Commit | None:
        """Where the main line began, whatever was merged into it. None if the clone does not go back that far."""
        first = self._lines("rev-list", "--first-parent", "--max-parents=0", tip, "--")[0]
        return None if first in self.cut_off else self.commits([first], files=False)[0]

    def latest_time(self, tip: str) -> int:
        """In Unix seconds. Not just the tip's, since its maker's clock may have been slow."""
        return max(int(line.split()[0]) for line in self._lines("rev-list", "--timestamp", f"-{_RECENT}", tip, "--"))

    def log(self, tips: Sequence[str], known: Iterable[str] = (), *, files: bool = True) -> Iterator[Commit]:
        """Newest first, without merges and without the history of the `known` commits. It is read as it is needed."""
        return self._commits(*_between(tips, known), files=files) if tips else iter(())

    def count(self, tips: Sequence[str], known: Iterable[str] = ()) -> int:
        """How many commits `log` gives."""
        return int(self._lines("rev-list", "--count", "--no-merges", *_between(tips, known))[0]) if tips else 0

    def written_at(self, tips: Sequence[str], known: Iterable[str] = ()) -> Iterator[tuple[str, int]]:
        """Each commit's hash and its author's time, in Unix seconds."""
        for line in self.stream("log", "--format=%H %at", *_between(tips, known)) if tips else ():
            hash, _, time = line.partition(" ")
            yield hash, int(time or 0)

    def ancestry(self, tips: Iterable[str], known: Iterable[str] = ()) -> Iterator[tuple[str, list[str]]]:
        """Each commit and its parents, before any of them."""
        given = _each([*tips, *(f"^{commit}" for commit in known)])
        for line in self.stream("rev-list", "--topo-order", "--parents", "--stdin", given=given) if given else ():
            commit, *parents = line.split()
            yield commit, parents

    def signatures(self, tip: str) -> dict[str, list[Signature]]:
        """By commit: its author, and then its co-authors."""
        fields = self._fields("log", "-z", "--format=%H%x00%aN%x00%aE%x00%an%x00%ae%x00%B", tip, "--", empty=True)
        logged = [(it[0], it[1:5], _COAUTHOR.findall(it[5])) for it in zip(*[fields] * 6, strict=False)]
        named = list({(name.strip(), at) for *_, others in logged for name, at in others if name.strip() and at})
        given = _each(f"{name} <{address}>" for name, address in named)
        answers = self._lines("check-mailmap", "--stdin", given=given) if named else []
        mapped = {it: (*answer[:-1].rpartition("<")[::2], *it) for it, answer in zip(named, answers, strict=True)}

        @cache
        def signature(name: str, address: str, written_name: str, written_address: str) -> Signature:
            return Signature(person_name(name), address, person_name(written_name), written_address)

        return {
            commit: [
                signature(*author),
                *(signature(*mapped[name.strip(), at]) for name, at in others if (name.strip(), at) in mapped),
            ]
            for commit, author, others in logged
        }

    def commits(self, hashes: Sequence[str], *, files: bool = True) -> list[Commit]:
        return list(self._commits("--no-walk", *hashes, "--", files=files)) if hashes else []

    def last_edits(self, tip: str, paths: Iterable[str]) -> dict[str, Commit]:
        """The latest commit that changed what each file says. A rename or a bot's commit does not count."""
        wanted = {path: path for path in paths if path in self.files_in(tip)}
        found: dict[str, Commit] = {}
        for commit in self.log([tip]) if wanted and not self.lacks_trees else ():
            for path, moved_from, status in commit.changes:
                if (name := wanted.pop(path, None)) is None:
                    continue
                if status == "R100" or commit.by_bot:
                    wanted[moved_from or path] = name
                if status != "R100" and (name not in found or not commit.by_bot):
                    found[name] = commit._replace(message="", changes=[])
            if not wanted:
                break
        return found

    def ever_had(self, tip: str, paths: Iterable[str]) -> set[str]:
        given = _each(path for path in paths if path.isprintable())
        if not given or self.lacks_trees:
            return set()
        options = ("-z", "--format=", "--name-only", "--no-renames", "--full-history", "--stdin")
        return {path.lstrip("\n") for path in self._fields("log", *options, given=f"{tip}\n--\n{given}")}

    def can_list(self, commit: str) -> bool:
        """Whether the clone has this commit's folders."""
        if not self.lacks_trees:
            return True
        listed = self._lines("rev-list", "--objects", "--no-walk", "--filter=blob:none", "--missing=print", commit)
        return not any(line.startswith("?") for line in listed)

    def differing(self, one: str, other: str) -> set[str]:
        """The paths that differ between two commits. Empty if the clone lacks either's folders."""
        if one == other or not (self.can_list(one) and self.can_list(other)):
            return set()
        return set(self._fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other, "--"))

    def steps(self, base: str, tip: str) -> list[Step]:
        """One line of commits from `base` to `tip`, oldest first. At a merge it keeps to the first parent if it can."""
        logged = self._lines("log", "--ancestry-path", "--format=%H %ct %at %P", tip, f"^{base}", "--")
        commits = {fields[0]: fields[1:] for fields in (line.split(" ") for line in logged)}
        steps, at = {}, tip
        while at in commits:
            times, parents = commits[at][:2], commits[at][2:]
            parent = next(it for it in parents if it in commits or it == base)
            landed, authored = (min(max(int(it or 0), 0), LAST_SECOND) for it in times)
            merged = next((it for it in parents if it != parent), None)
            steps[at], at = Step(at, parent, merged, landed, authored, [], {}), parent
        given = _each(f"{it.commit} {it.parent}" for it in steps.values())
        fields = self._fields("diff-tree", "--stdin", "-r", "-z", "--raw", *self._renames, given=given)
        for field in fields:
            if not field.startswith(":"):
                step = steps[field.strip()]
                continue
            *modes, old_blob, new_blob, status = field[1:].split()
            old_path = next(fields)
            new_path = next(fields) if status[0] == "R" else old_path
            blobs = (
                it if mode.startswith("100") else None for mode, it in zip(modes, (old_blob, new_blob), strict=True)
            )
            diff = Diff(None if status == "A" else old_path, None if status == "D" else new_path, *blobs)
            step.diffs.append(diff)
            step.by_path.setdefault(new_path, diff._replace(old_path=None, old_blob=None) if status[0] == "R" else diff)
            step.by_path[old_path] = diff
        return list(steps.values())[::-1]

    def has_folder(self, commit: str, path: str) -> bool:
        return bool(self._lines("ls-tree", "-d", commit, "--", path))

    def mentioning(self, commit: str, word: str) -> list[str]:
        """The files that have it as a whole word. In a partial clone, any may."""
        if self.is_partial:
            return [path for path, blob in self.files_in(commit).items() if blob.hash not in self.missing_in(commit)]
        options = ("-z", "-l", "-I", "-w", "-F", "--no-recurse-submodules", "-e", word, commit, "--")
        return [it.partition(":")[2] for it in self._fields("grep", *options, fine=1)]

    def read_if_there(self, blob: str, most_bytes: int) -> bytes | None:
        """None if it is larger, or if a partial clone has not fetched it."""
        if self.is_partial and not self._lines(
            "rev-list", "--objects", "--ignore-missing", "--missing=allow-any", blob, "--", fine=128
        ):
            return None
        return self.read(blob) if self.size(blob) <= most_bytes else None

    def hand_written(self, paths: Iterable[str], commit: str | None) -> dict[str, bool]:
        """Those that .gitattributes calls generated or vendored, or says are not. Without `commit`, the disk's."""
        with TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))} if commit else {}
            if commit:
                self._lines("-c", "core.sparseCheckout=false", "read-tree", commit, variables=index)
            options, given = ("-z", "--stdin", *(["--cached"] if commit else [])), "".join(f"{it}\0" for it in paths)
            fields = list(self._fields("check-attr", *options, *_LINGUIST, given=given, variables=index, empty=True))
        said = list(zip(fields[::3], fields[2::3], strict=True))
        denied = {path: True for path, value in said if value in ("unset", "false")}
        return denied | {path: False for path, value in said if value in ("set", "true")}

    def size(self, blob: str) -> int:
        return self._ask("--batch-check", blob)[0]

    def read(self, blob: str) -> bytes:
        size, output = self._ask("--batch", blob)
        return output.read(size + 1)[:size]

    def stream(self, *arguments: str, given: str = "") -> Iterator[str]:
        """The lines of a command's output that are not empty."""
        return self._fields(*arguments, given=given, end=b"\n")

    def _ask(self, option: str, blob: str) -> tuple[int, IO[bytes]]:
        if option not in self._readers:
            started = self._start(["cat-file", option], subprocess.PIPE, subprocess.DEVNULL, {})
            self._readers[option] = self._running.enter_context(started)
        reader = self._readers[option]
        assert reader.stdin
        assert reader.stdout
        reader.stdin.write(f"{blob}\n".encode())
        reader.stdin.flush()
        *_, size = reader.stdout.readline().split() or [b""]
        if not size.isdigit():
            raise Unavailable(f"git cannot read the object {blob} in {self.root}. Run `git fsck` there.")
        return int(size), reader.stdout

    def _files_in(self, commit: str) -> dict[str, Blob]:
        entries = (entry.partition("\t") for entry in self._fields("ls-tree", "-r", "-z", commit))
        return {path: Blob(*about.split()[::2]) for about, _, path in entries}

    def _missing_in(self, commit: str) -> set[str]:
        """The hashes of what a partial clone has not fetched."""
        listed = self.stream("rev-list", "--objects", "--no-walk", "--missing=print", commit) if self.is_partial else ()
        return {line[1:] for line in listed if line.startswith("?")}

    def _commits(self, *revisions: str, files: bool) -> Iterator[Commit]:
        changes = ("--name-status", *self._renames, "--no-ext-diff") if files and not self.lacks_trees else ()
        options = ("-z", "--no-merges", *changes, f"--format={_FORMAT}")
        with closing(self._fields("log", *options, *revisions, empty=True)) as fields:
            commit = None
            for field in fields:
                if status := field.strip():
                    if commit and re.fullmatch(r"[A-Z]\d*", status):
                        source = next(fields) if status[0] in "RC" else None
                        change = FileChange(next(fields), source if status[0] == "R" else None, status)
                        commit.changes.extend([change] if commit.hash not in self.cut_off else [])
                        continue
                    yield from [commit] if commit else []
                    commit = Commit(status, next(fields), next(fields), next(fields), next(fields), [])
            yield from [commit] if commit else []

    def _lines(
        self, *arguments: str, given: str = "", fine: int = 0, variables: dict[str, str] | None = None
    ) -> list[str]:
        return list(self._fields(*arguments, given=given, fine=fine, variables=variables, end=b"\n"))

    def _fields(
        self,
        *arguments: str,
        given: str = "",
        empty: bool = False,
        end: bytes = b"\0",
        fine: int = 0,
        variables: dict[str, str] | None = None,
    ) -> Generator[str, None, None]:
        """The command's output, split at each `end`. `fine` is an exit code that means no failure."""
        with TemporaryFile() as source, TemporaryFile() as errors:
            source.write(os.fsencode(given))
            source.seek(0)
            with self._start(arguments, source, errors, variables or {}) as process:
                rest = b""
                while process.stdout and (block := process.stdout.read(1 << 16)):
                    *whole, rest = (rest + block).split(end)
                    yield from (field.decode(errors="surrogateescape") for field in whole if field or empty)
                yield from [rest.decode(errors="surrogateescape")] if rest else []
            if process.returncode not in (0, fine):
                errors.seek(0)
                raise Unavailable(f"git cannot read {self.root}: {errors.read(600).decode(errors='replace').strip()}")

    def _start(
        self, arguments: Sequence[str], source: IO[bytes] | int, errors: IO[bytes] | int, variables: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        command = ["git", *(part for setting in self._settings for part in ("-c", setting)), *arguments]
        environment = self._environment | variables
        try:
            return subprocess.Popen(
                command, cwd=self.root, env=environment, stdin=source, stdout=subprocess.PIPE, stderr=errors
            )
        except OSError as error:
            raise Unavailable(f"git cannot be run: {error.strerror}. Install it, or put it on the PATH.") from None


def _between(tips: Sequence[str], known: Iterable[str]) -> list[str]:
    return ["--ignore-missing", *tips, *(f"^{commit}" for commit in known), "--"]


def _each(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)

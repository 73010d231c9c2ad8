"""Reads a repository by running git. Nothing here writes to it, takes its locks or fetches."""

import os
import re
import subprocess
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from clew.model.errors import Unavailable

# A user's own settings must not change what is parsed, or start programs.
_SETTINGS = (
    *("core.fsmonitor=false", "log.showSignature=false", "log.follow=false", "log.showRoot=true", "color.ui=false"),
    *("diff.relative=false", "i18n.logOutputEncoding=UTF-8"),
)
# Inside a git hook these name the repository that is committing, which may not be this one.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY")
_BOT = re.compile(
    r"\[bot\]|(?:^|[\s._-])(?:ro)?bot(?:$|[\s@_])|^(?:dependabot|renovate|greenkeeper|github[ -]actions|pre-commit-ci"
    r"|mergify|imgbot|weblate|semantic-release)\b|^(?:bors|jenkins)$",
    re.IGNORECASE,
)
_REMOTE = "refs/remotes/origin"
_FORMAT = "%x00%x00%H%x00%aN%x00%aE%x00%aI%x00%B"


class FileChange(NamedTuple):
    path: str
    moved_from: str | None
    """Its earlier path, if it was renamed and not edited."""


class Commit(NamedTuple):
    hash: str
    author: str
    email: str
    date: str
    message: str
    changes: list[FileChange]

    @property
    def by_bot(self) -> bool:
        return bool(_BOT.search(self.author) or "[bot]" in self.email)

    def credit(self) -> dict[str, str]:
        """Its author and date, as a request takes them. Git allows a commit without either."""
        author = (self.author or self.email or "unknown").encode(errors="replace").decode().strip()[:200]
        dated = re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}(?:Z|[+-][01]\d:[0-5]\d)", self.date)
        return {"author": author or "unknown", "created_at": self.date if dated else "1970-01-01T00:00:00Z"}


class Head(NamedTuple):
    commit: str
    branch: str | None
    time: int


class Git:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._environment = {name: value for name, value in os.environ.items() if name not in _INHERITED} | {
            "GIT_CEILING_DIRECTORIES": str(root.parent),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "LC_ALL": "C",
        }

    def check(self) -> None:
        """Raises Unavailable unless git can read the repository."""
        self._lines("rev-parse", "--git-dir")

    @cached_property
    def head(self) -> Head | None:
        """None before the first commit."""
        found = self._lines("log", "-1", "--ignore-missing", "--format=%H %ct", "HEAD", "--")
        if not found:
            return None
        commit, time = found[0].split()
        return Head(commit, next(iter(self._lines("branch", "--show-current")), None), int(time))

    @cached_property
    def default_branch(self) -> tuple[str, str] | None:
        """Its name and its latest commit."""
        listed = self._lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads", _REMOTE)
        refs = {name: rest for name, *rest in map(str.split, listed)}
        declared = [name.removeprefix(f"{_REMOTE}/") for name in refs.get(f"{_REMOTE}/HEAD", [])[1:]]
        for name in (*declared, "main", "master", "trunk"):
            if found := refs.get(f"refs/heads/{name}") or refs.get(f"{_REMOTE}/{name}"):
                return name, found[0]
        return None

    @cached_property
    def cut_off(self) -> set[str]:
        """The commits at which a shallow clone's history ends. Each seems to add every file."""
        file = self.root / self._lines("rev-parse", "--git-path", "shallow")[0]
        return set(file.read_text().split()) if file.is_file() else set()

    @cached_property
    def blobs(self) -> dict[str, str]:
        """Each tracked file's hash. Links and submodules are not files."""
        entries = (entry.partition("\t") for entry in self._fields("ls-files", "-z", "--stage"))
        return {path: about.split()[1] for about, _, path in entries if about.startswith("100")}

    @cached_property
    def uncommitted(self) -> set[str]:
        """The files that differ from the last commit, new and deleted ones too."""
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        return {entry[3:] for entry in self._fields("status", *options)}

    @cached_property
    def sparse(self) -> set[str]:
        """The files that a sparse checkout leaves off the disk."""
        return {entry[2:] for entry in self._fields("ls-files", "-z", "-t") if entry[0] == "S"}

    def own_folder(self) -> Path:
        """Where git keeps this checkout's HEAD."""
        return Path(self._lines("rev-parse", "--absolute-git-dir")[0])

    def not_hand_written(self, paths: Iterable[str]) -> set[str]:
        """Those that .gitattributes calls generated or vendored."""
        names = ("linguist-generated", "linguist-vendored")
        fields = list(self._fields("check-attr", "-z", "--stdin", *names, given="".join(f"{it}\0" for it in paths)))
        return {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value in ("set", "true")}

    def log(self, known: Iterable[str] = ()) -> Iterator[Commit]:
        """Newest first, without merges and without the history of the `known` commits. It is read as it is needed."""
        return self._commits(*self._after(known)) if self.head else iter(())

    def abandoned(self, known: Iterable[str], most: int) -> list[str]:
        """The commits in the history of these that no branch, tag, stash or worktree leads to."""
        return self._lines("rev-list", f"-{most}", "--ignore-missing", *known, "--not", "--all", "--")

    def surviving_forms(self, abandoned: list[str]) -> list[Commit]:
        """The commits on any branch that have the author, date and message of one of these."""
        gone = {(it.author, it.date, it.message) for it in self._commits("--no-walk", *abandoned, "--")}
        since = min((date[:10] for _, date, _ in gone), default=None)
        if not since:
            return []
        living = self._commits("--all", f"--since={since} 00:00 +1400", "--")
        return [it for it in living if (it.author, it.date, it.message) in gone]

    def _commits(self, *revisions: str) -> Iterator[Commit]:
        options = ("-z", "--no-merges", "--name-status", "--find-renames=100%", "--no-ext-diff", f"--format={_FORMAT}")
        with closing(self._fields("log", *options, *revisions, empty=True)) as fields:
            commit = None
            for field in fields:
                if status := field.strip():
                    if commit and re.fullmatch(r"[A-Z]\d*", status):
                        source = next(fields) if status[0] in "RC" else None
                        change = FileChange(next(fields), source if status[0] == "R" else None)
                        commit.changes.extend([change] if commit.hash not in self.cut_off else [])
                        continue
                    yield from [commit] if commit else []
                    commit = Commit(status, next(fields), next(fields), next(fields), next(fields), [])
            yield from [commit] if commit else []

    def count(self, known: Iterable[str] = ()) -> int:
        """How many commits `log` gives."""
        return int(self._lines("rev-list", "--count", "--no-merges", *self._after(known))[0]) if self.head else 0

    def last_edits(self, paths: Iterable[str]) -> dict[str, Commit]:
        """The latest commit that changed what each file says. A rename or a bot's commit does not count."""
        wanted = {path: path for path in paths if path in self.blobs}
        found: dict[str, Commit] = {}
        for commit in self.log() if wanted else ():
            for path, moved_from in commit.changes:
                if moved_from and path in wanted:
                    wanted[moved_from] = wanted.pop(path)
                elif path in wanted:
                    name = wanted[path] if commit.by_bot else wanted.pop(path)
                    if name not in found or not commit.by_bot:
                        found[name] = commit._replace(message="", changes=[])
            if not wanted:
                break
        return found

    def present(self, commits: Iterable[str]) -> set[str]:
        """Those that this clone has."""
        lines = self._lines("cat-file", "--batch-check", given="".join(f"{commit}\n" for commit in commits))
        return {line.split()[0] for line in lines if line.split()[1] == "commit"}

    def not_merged(self, commits: set[str]) -> set[str]:
        """Those that are no part of the checked-out history."""
        given = "".join(f"{commit}\n" for commit in commits)
        return commits.intersection(self._lines("rev-list", "--stdin", "^HEAD", given=given)) if commits else set()

    def rewritten(self, known: Iterable[str], most: int) -> list[str]:
        """The commits in the history of these that no local branch has any more."""
        return self._lines("rev-list", f"-{most}", "--ignore-missing", *known, "--not", "HEAD", "--branches", "--")

    def on_a_branch(self, commit: str) -> bool:
        return bool(self._lines("for-each-ref", "--count=1", "--contains", commit, "refs/heads", "refs/remotes"))

    def touched_since(self, commit: str) -> set[str]:
        """The paths that were changed by those of the checked-out commits that `commit` lacks."""
        fields = self._fields("log", "-z", "--format=", "--name-only", "--no-renames", *self._after([commit]))
        return {field.lstrip("\n") for field in fields}

    def renamed_in(self, commit: str) -> dict[str, str]:
        """The name that each checked-out file has in another commit, where that differs."""
        options = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=R")
        fields = list(self._fields("diff-tree", *options, "HEAD", commit, "--"))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def files_in(self, commit: str) -> set[str]:
        return set(self._fields("ls-tree", "-r", "-z", "--name-only", commit))

    def ever_had(self, path: str, *, on_any_branch: bool = False) -> bool:
        return bool(self._lines("rev-list", "-1", "--full-history", "--all" if on_any_branch else "HEAD", "--", path))

    def _after(self, known: Iterable[str]) -> list[str]:
        head = [self.head.commit] if self.head else []
        return ["--ignore-missing", *head, *(f"^{commit}" for commit in known), "--"]

    def _lines(self, *arguments: str, given: str = "") -> list[str]:
        return [line for line in "".join(self._fields(*arguments, given=given)).split("\n") if line]

    def _fields(self, *arguments: str, given: str = "", empty: bool = False) -> Generator[str, None, None]:
        """The command's output, split at each NUL."""
        command = ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), *arguments]
        with TemporaryFile() as source, TemporaryFile() as errors:
            source.write(os.fsencode(given))
            source.seek(0)
            try:
                process = subprocess.Popen(
                    command, cwd=self.root, env=self._environment, stdin=source, stdout=subprocess.PIPE, stderr=errors
                )
            except OSError as error:
                raise Unavailable(f"git cannot be run: {error.strerror}. Install it, or put it on the PATH.") from None
            with process:
                rest = b""
                while process.stdout and (block := process.stdout.read(1 << 16)):
                    *whole, rest = (rest + block).split(b"\0")
                    yield from (field.decode(errors="surrogateescape") for field in whole if field or empty)
                yield from [rest.decode(errors="surrogateescape")] if rest else []
            if process.returncode:
                errors.seek(0)
                raise Unavailable(f"git cannot read {self.root}: {errors.read(600).decode(errors='replace').strip()}")

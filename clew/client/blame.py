"""Who wrote each line of a repository's files.

`git blame` walks the history once for each file. For many files, this undoes each commit's patch in a single walk.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from clew.client.git import Git, is_upkeep, person_name

FEW_FILES = 50
"""The single walk takes about as long as blaming this many."""
_COMMIT = "\x01"
_FORMAT = "--format=%x01%H%x00%P%x00%aN%x00%aE%x00%at"
_PATCHES = (
    *("--date-order", "-c", "--combined-all-paths", "--raw", "--patch", "--unified=1", "--no-abbrev", "--full-index"),
    *("--find-renames", "-l1000", "--diff-algorithm=myers", "--no-ext-diff", "--no-textconv", "--submodule=short"),
)
_START = re.compile(r" \+(\d+)")


class Writer(NamedTuple):
    name: str | None
    """None for a bot's upkeep."""
    time: int


Writers = list[Writer | None]
"""Of each line. None where the clone cannot tell."""
Run = tuple[int, str | None, int | None]
"""As in `NewDocument.lines_by`."""
Edit = list[int]
"""Where in the new text it is, how many lines it put there, and how many it took away."""


class _Open(NamedTuple):
    """A file as some commit has it."""

    writers: Writers
    lines: list[int]
    """For each, its number in the present file. 0 if it is not there, or is someone else's to find."""


class _Patch(NamedTuple):
    paths: list[str]
    blobs: list[str]
    """Both as each parent has it, and then as the commit does."""


def blame(git: Git, tip: str, paths: Collection[str]) -> dict[str, list[Run]]:
    """For committed files. A partial clone lacks the earlier texts, so it knows nothing."""
    if git.is_partial:
        return {path: [] for path in paths}
    found = _in_one_walk(git, tip, paths) if len(paths) > FEW_FILES else {it: _of_file(git, tip, it) for it in paths}
    return {path: [_run(it, len(list(lines))) for it, lines in groupby(own)] for path, own in found.items()}


def _run(writer: Writer | None, count: int) -> Run:
    return (count, *writer) if writer else (count, None, None)


def _of_file(git: Git, tip: str, path: str) -> Writers:
    said, commits = defaultdict[str, dict[str, str]](dict), dict[int, str]()
    commit = ""
    for line in git.stream(
        "blame", "--incremental", "--root", "--no-textconv", "--no-ignore-revs-file", tip, "--", path
    ):
        key, _, value = line.partition(" ")
        if not commit:
            commit, (_, first, count) = key, map(int, value.split())
            commits |= dict.fromkeys(range(first, first + count), commit)
        elif key == "filename":
            commit = ""
        else:
            said[commit][key] = value
    writers = {it: _writer(git, it, own["author"], own["author-mail"], own["author-time"]) for it, own in said.items()}
    return [writers[commits[line]] for line in sorted(commits)]


def _in_one_walk(git: Git, tip: str, paths: Collection[str]) -> dict[str, Writers]:
    with closing(git):  # an ingest reads nothing else through it, and a sync's next read starts it again
        texts = ((path, git.read(git.files_in(tip)[path].hash)) for path in paths)
        found: dict[str, Writers] = {it: [None] * (text.count(b"\n") + (text[-1:] != b"\n")) for it, text in texts}
    waiting = {tip: {path: [_Open(own, list(range(1, len(own) + 1)))] for path, own in found.items()}}
    merged = _brought_by_merges(git, tip)
    for header, lines in _commits(git.stream("log", *_PATCHES, _FORMAT, tip, "--")):
        commit, listed, *signed = header.split("\0")
        if not (files := waiting.pop(commit, None)):
            continue
        writer, parents = _writer(git, commit, *signed), listed.split()
        passed: list[dict[str, list[_Open]]] = [{} for _ in range(max(len(parents), 2))]
        for patch, edits in _patches(lines, files):
            for file in files.pop(patch.paths[-1]):
                for side, earlier in enumerate(_undone(file, edits, writer) if edits else ()):
                    if any(earlier.lines):
                        passed[side].setdefault(patch.paths[side], []).append(earlier)
        for path in merged.get(commit, set()) & files.keys():
            own = files.pop(path)
            # Of several branches that were merged at once, nothing says which one it came from.
            passed[1].setdefault(path, []).extend(own if len(parents) == 2 else ())
        for parent, own_files in (*zip(parents[:1], [files], strict=False), *zip(parents, passed, strict=False)):
            if own_files:
                waiting[parent] = _joined(waiting.get(parent, {}), own_files)
        if not waiting:
            break
    return found


def _undone(file: _Open, edits: list[list[Edit]], writer: Writer | None) -> Iterator[_Open]:
    """The file as each parent has it. A line goes to the first parent that has it, and is the writer's if none does."""
    lines = file.lines
    for own in edits:
        earlier, new, done = list[int](), [0] * len(lines), 0
        for start, added, removed in own:
            earlier += lines[done:start] + [0] * removed
            done = start + added
            new[start:done] = lines[start:done]
        yield _Open(file.writers, earlier + lines[done:])
        lines = new
    for line in filter(None, lines):
        file.writers[line - 1] = writer


def _joined(one: dict[str, list[_Open]], other: dict[str, list[_Open]]) -> dict[str, list[_Open]]:
    small, large = sorted((one, other), key=len)
    for path, files in small.items():
        large.setdefault(path, []).extend(files)
    return large


def _commits(log: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
    header, lines = "", list[str]()
    for line in log:
        if line[0] == _COMMIT:
            yield from [(header, lines)] if header else []
            header, lines = line[1:], []
        else:
            lines.append(line)
    yield from [(header, lines)] if header else []


def _patches(lines: list[str], wanted: Collection[str]) -> list[tuple[_Patch, list[list[Edit]] | None]]:
    """With the edits against each parent. None for a file that git takes for binary."""
    patches = []
    for line in lines:
        if line[0] != ":":
            break
        about, *paths = line.split("\t")
        if (path := _unquoted(paths[-1])) in wanted:
            fields = about.split()
            blobs = fields[len(fields) // 2 : -1]
            patches.append(_Patch([*map(_unquoted, paths)] if len(paths) > 1 else [path] * len(blobs), blobs))
    starts = {line.split()[1]: at for at, line in enumerate(lines) if line.startswith("index ")} if patches else {}
    found: list[tuple[_Patch, list[list[Edit]] | None]] = []
    for patch in patches:
        *before, after = patch.blobs
        start = starts.get(f"{','.join(before)}..{after}")
        edits = _edits(lines, start, len(before)) if start is not None else None
        found.append((patch, [[] for _ in before] if set(before) == {after} else edits))
    return found


def _edits(lines: list[str], start: int, parents: int) -> list[list[Edit]] | None:
    """Each line of a hunk starts with one sign for each parent."""
    edits: list[list[Edit]] = [[] for _ in range(parents)]
    at = None
    for place in range(start, len(lines)):
        line = lines[place]
        if line[0] == "d" and line.startswith("diff "):
            break
        if line[0] == "@" and (hunk := _START.search(line)):
            at = int(hunk[1]) - 1
        elif at is not None and line[0] != "\\":
            signs = line[:parents]
            for own, sign in zip(edits, signs, strict=False):
                if sign != " ":
                    if not own or own[-1][0] + own[-1][1] != at:
                        own.append([at, 0, 0])
                    own[-1][1 if sign == "+" else 2] += 1
            at += "-" not in signs
    return None if at is None else edits


def _brought_by_merges(git: Git, tip: str) -> dict[str, set[str]]:
    """For each merge, the files that differ from its first parent's."""
    merges = {it: parents[0] for it, *parents in map(str.split, git.stream("rev-list", "--merges", "--parents", tip))}
    given = "".join(f"{merge} {parent}\n" for merge, parent in merges.items())
    brought, own = dict[str, set[str]](), set[str]()
    for line in git.stream("diff-tree", "--stdin", "-r", "--name-only", "--no-renames", given=given):
        if line in merges:
            own = brought[line] = set()
        else:
            own.add(_unquoted(line))
    return brought


def _writer(git: Git, commit: str, name: str, address: str, time: str) -> Writer | None:
    """The oldest commit of a shallow clone seems to have written everything."""
    if commit in git.cut_off or not time.isdigit():
        return None
    return Writer(None if is_upkeep(name, address) else person_name(name), int(time))


def _unquoted(path: str) -> str:
    if not path.startswith('"'):
        return path
    return codecs.decode(path[1:-1], "unicode_escape").encode("latin-1").decode(errors="surrogateescape")

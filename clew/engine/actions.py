"""The notes that name a file or a command that an agent is about to use. No model runs."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from clew.changes.pairing import is_note
from clew.engine.scope import newest_first
from clew.engine.workspace import Workspace
from clew.graph.notes import ITS_FOLDER, ITSELF, Naming, notes_naming
from clew.index.catalog import Scope
from clew.store.derived.facets import code
from clew.store.tables import Tables
from clew.text.lexicon import words
from clew.text.shell import Call, calls

SMALL_FOLDER = 40
"""Files. A note on a larger folder comes only for the files directly in it."""
FEW_NOTES = 3
"""A symbol or a bare program that more notes name is part of the team's language, and the subject of none."""
READ_NOTES = 200
BY_FLAG, BY_SUBCOMMAND, BY_PROGRAM = ITSELF, ITSELF + 1, ITS_FOLDER
"""How near a note is to a command, on the scale of a file's notes."""
MANY_USES = words("prompts.many_uses")
LEADING = ("run", "exec", "compose")
"""Subcommands that say nothing without the word after them."""
ONLY_LOOKING = ("status", "diff", "log", "show")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_AS_A_TOOL = re.compile(r"(?:^|`|[.!?:]\s|\b(?:use|using|run|with|via|not|never)\s)\Z", re.IGNORECASE | re.MULTILINE)
"""What stands before a program that a sentence is about, as against one that it names in passing."""
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")


class Cue(NamedTuple):
    row: int
    distance: int
    subject: str
    """The path, or the command as far as the note has it too."""
    written: str
    """The note's words for it."""


def cues(workspace: Workspace, scope: Scope, project: str | None, files: list[str], command: str) -> list[Cue]:
    """Each note once: the nearest first, and of those the newest."""
    with workspace.database.reading() as db:
        paths = dict.fromkeys(_from_top(db, scope, project, it) for it in files)
        found = [it for path in paths if path for it in _on_file(workspace, db, scope, project, path)]
        found += [it for call in calls(command) if call.is_telling for it in _on_call(db, scope, project, call)]
        notes = {row for row, memory in db.memories.stored({it.row for it in found}).items() if is_note(memory)}
    found.sort(key=lambda it: (it.distance, -scope.columns["created_at"][it.row], -it.row))
    nearest = {it.row: it for it in reversed(found)}
    return [it for it in found if it.row in notes and nearest[it.row] is it]


def files_in(command: str) -> list[str]:
    """Without the disk, only a folder or an extension tells a file from another word."""
    return [path for call in calls(command) for path in call.paths() if re.search(r"\w/\w|\w\.\w+$", path)]


def _from_top(db: Tables, scope: Scope, project: str | None, path: str) -> str:
    """An absolute path is cut to its longest ending that is stored, or else after the project's own folder."""
    path = posixpath.normpath(path.replace("\\", "/"))
    if not re.match(r"/|[A-Za-z]:/", path):
        return "" if path.partition("/")[0] in (".", "..") else path
    parts = path.split("/")[1:]
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    stored = (it for it in endings if any(db.documents.find(name, project, it) for name in scope.namespaces))
    return next(stored, None) or "/".join(parts[parts.index(project) + 1 :] if project in parts else parts)


def _on_file(workspace: Workspace, db: Tables, scope: Scope, project: str | None, path: str) -> Iterator[Cue]:
    def is_narrow(folder: Naming) -> bool:
        held = sum(sum(db.documents.count_formats(it, folder.project, folder.path).values()) for it in scope.namespaces)
        if "/" not in folder.path:  # such as `src` or `tests`, which is most of a project however small
            return folder.distance == ITS_FOLDER and held <= SMALL_FOLDER / 2
        return folder.distance == ITS_FOLDER or held <= SMALL_FOLDER

    named = notes_naming(workspace.graph, db, scope, project, path)
    naming = Counter(it.symbol for it in named)
    narrow = {path: is_narrow(it) for path, it in {it.path: it for it in named if it.distance >= ITS_FOLDER}.items()}
    for it in named:
        if it.path == path or narrow.get(it.path):
            is_common = it.symbol is not None and naming[it.symbol] > FEW_NOTES
            yield Cue(it.row, ITS_FOLDER + 1 if is_common else it.distance, path, it.written)


def _on_call(db: Tables, scope: Scope, project: str | None, call: Call) -> list[Cue]:
    rows = np.array([row for it in scope.namespaces for row in db.keywords.rows_with(it, call.program)], np.int64)
    rows, columns = rows[scope.allowed(rows)], scope.columns
    # Another project's `make release` is another command.
    ours = np.isin(columns["project"][rows], [0, code(project)]) | columns["pinned"][rows] | (project is None)
    rows = newest_first(scope, rows[ours & ~columns["commit"][rows]])[:READ_NOTES]
    # A dot after it may end a sentence, but `go.mod` is no call of `go`.
    mention = re.compile(rf"(?<![\w.-]){re.escape(call.program)}(?![\w/-]|\.\w)((?:(?![,;.:)]\s)[^`\n|&]){{0,200}})")
    found = []
    for row, note in db.memories.stored(rows.tolist()).items():
        text = "\n".join(filter(None, (note.title, note.text)))
        for it in mention.finditer(text):
            quoted = text.count("`", 0, it.start()) % 2 == 1
            central = bool(_AS_A_TOOL.search(text, max(it.start() - 8, 0), it.start()))
            if match := _compared(call, [word.strip("\"'.,;:()") for word in it[1].split()], quoted, central):
                found.append(Cue(row, match[0], " ".join([call.program, *match[1]]), it[0]))
    is_common = len({it.row for it in found}) > FEW_NOTES
    return [it for it in found if it.distance != BY_PROGRAM or not is_common]


def _compared(call: Call, said: list[str], quoted: bool, central: bool) -> tuple[int, list[str]] | None:
    """How near the words after a program in a note are to a call of it, and those that the two share."""
    own = [it.partition("=")[0] for it in call.arguments]
    leading = list(takewhile(_SUBCOMMAND.fullmatch, said))
    # Outside backticks, nothing shows where a command ends and the sentence goes on.
    subcommand = leading[: 2 if quoted or set(leading[:1]) & {*LEADING} else 1]
    if not quoted:
        said = said[: len(subcommand) + 3]
    theirs, ours = _flags(said), _flags(own)
    flags = [it for it in theirs if it in ours and (theirs[it] == ours[it] or not (theirs[it] and ours[it]))]
    shared = [word for flag in flags for word in (flag, theirs[flag] == ours[flag] and ours[flag]) if word]
    if subcommand and (matched := _subcommand_in(own, subcommand)):
        if flags:
            return BY_FLAG, matched + shared
        return None if matched[0] in ONLY_LOOKING else (BY_SUBCOMMAND, matched)
    if flags and not subcommand:
        return BY_FLAG, shared
    is_other = subcommand or theirs.keys() & ours.keys() if quoted else theirs or set(subcommand) & {*LEADING}
    if is_other or call.program.rstrip("0123456789.") in MANY_USES:
        return None
    return (BY_PROGRAM, []) if central or not call.program.isalpha() else None


def _subcommand_in(arguments: list[str], subcommand: list[str]) -> list[str]:
    """As much of it as the call has, after any options. Nothing if the call goes on with another word."""
    first, *second = subcommand
    for at, word in enumerate(arguments):
        if word == first:
            following = [*takewhile(_SUBCOMMAND.fullmatch, arguments[at + 1 : at + 2])]
            if second and (second[0] in arguments[at + 1 :] or following or first in LEADING):
                return subcommand if second[0] in arguments[at + 1 :] else []
            return [first]
        if _SUBCOMMAND.fullmatch(word) and not (at and _FLAG.fullmatch(arguments[at - 1])):
            break
    return []


def _flags(said: list[str]) -> dict[str, str]:
    """Each with the plain word after it, if there is one."""
    pairs = pairwise([*(it.partition("=")[0] for it in said), ""])
    return {flag: after if _SUBCOMMAND.fullmatch(after) else "" for flag, after in pairs if _FLAG.fullmatch(flag)}

"""What a task names outright: files, the frames of a stack trace, and definitions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clew.store.derived.code import FILE, Symbol
from clew.store.tables import Tables

MOST_NAMES, MOST_PATHS, BESIDE_CHARACTERS = 1_000, 100, 200
_PATH = re.compile(r"""(?<![\w./\\@+-])([\w./\\@+-]+\.[A-Za-z]\w*)(?:(?:["']?, line |:line |:|#L|\()(\d{1,7})\b)?""")
_NAME = re.compile(r"(?<!\w)[^\W\d]\w*+(?:(?:\.|::|#|->)[^\W\d]\w*+)*+")
_JOINT = re.compile(r"\.|::|#|->")
_AS_CODE = re.compile(r"[_.:#>]|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")
_INNERMOST_LAST = re.compile(r"most recent call last|^ *File \"", re.MULTILINE)


class Mention(NamedTuple):
    start: int
    share: float
    """Less than 1 where it fits several files as well."""
    symbol: Symbol | None = None
    as_code: bool = True
    """False for a name that may be just a word."""
    line: int | None = None
    """That of a frame."""
    depth: int = 0
    """How many of the project's frames lie further in."""
    beside: tuple[str, ...] = ()
    """The other names on a frame's line, of which one is usually its function."""


def written_paths(text: str) -> list[str]:
    return list(dict.fromkeys(it[1].removeprefix("./") for it in _PATH.finditer(text)))[:MOST_PATHS]


def paths_in(task: str, paths: Sequence[str]) -> Iterator[tuple[int, Mention]]:
    """Each with its file's place in `paths`. A path may come from another machine, or be that of a module."""
    by_end = defaultdict(list)
    for place, path in enumerate(paths):
        by_end[path.rpartition("/")[2]].append(place)
    found = []
    for it in _PATH.finditer(task):
        parts = re.split(r"[/\\]+", it[1])
        if fits := _ending_alike(parts, {place: paths[place].split("/") for place in by_end.get(parts[-1], ())}):
            found.append((it, fits))
    frames = [it.start() for it, _ in found if it[2]][:: -1 if _INNERMOST_LAST.search(task) else 1]
    depths = {start: depth for depth, start in enumerate(frames)}
    for it, fits in found:
        mention = Mention(it.start(), 1 / len(fits))
        if it[2]:
            before = task[max(it.start() - BESIDE_CHARACTERS, 0) : it.start()].rpartition("\n")[2]
            after = task[it.end() : it.end() + BESIDE_CHARACTERS].partition("\n")[0]
            beside = tuple(re.findall(r"\w+", f"{before} {after}"))
            mention = mention._replace(line=int(it[2]), depth=depths[it.start()], beside=beside)
        yield from ((place, mention) for place in fits)


def definitions_in(db: Tables, task: str, namespace: str, places: dict[int, int]) -> Iterator[tuple[int, Mention]]:
    """`places` has the files that count, by their numbers. Of namesakes, those that fit the qualifiers best."""
    written: dict[str, tuple[int, bool]] = {}
    for it in _NAME.finditer(task):
        marked = task[it.end() : it.end() + 1] in ("(", "`") or bool(_AS_CODE.search(it[0]))
        if len(it[0]) > 1 and (it[0] in written or len(written) < MOST_NAMES):
            start, before = written.get(it[0], (it.start(), False))
            written[it[0]] = start, before or marked
    called = defaultdict(list)
    for symbol in db.symbols.called(namespace, {part for name in written for part in _JOINT.split(name)}):
        if symbol.file in places and symbol.kind != FILE and not symbol.local:
            called[symbol.own_name].append(symbol)
    for name, (start, as_code) in written.items():
        parts = _JOINT.split(name)
        for end, part in enumerate(parts, 1):
            fit = {it: _qualified(it, parts[: end - 1]) for it in called.get(part, ())}
            most = max(fit.values(), default=0)
            best = {it.file: it for it in reversed(fit) if fit[it] == most}
            for file, symbol in best.items():
                yield places[file], Mention(start, 1 / len(best), symbol, as_code)


def _ending_alike(parts: list[str], files: dict[int, list[str]]) -> list[int]:
    """Those with the most parts in common. Another library's `utils.py` shares a name and no folder."""

    def shared(own: list[str]) -> int:
        pairs = zip(reversed(parts), reversed(own), strict=False)
        return next((count for count, (one, other) in enumerate(pairs) if one != other), min(len(parts), len(own)))

    counts = {place: shared(own) for place, own in files.items()}
    whole = len([it for it in parts if it.strip(".")])
    most = max(counts.values(), default=0)
    return [place for place, count in counts.items() if count == most and count >= min(2, whole, len(files[place]))]


def _qualified(symbol: Symbol, qualifiers: list[str]) -> int:
    """`cart.total` fits `Cart.total`, and a `total` in `cart.py`."""
    if not qualifiers:
        return 0
    around = set(re.split(r"[/.]", f"{symbol.path}/{symbol.name}".casefold())[:-1])
    return len(around.intersection(map(str.casefold, qualifiers)))

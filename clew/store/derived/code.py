"""Source files, their symbols and the references between those: as the code index writes them, and reading them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from clew.store.sql import IN_LIST, Table, listed

FILE = "file"
"""The kind of the symbol that stands for a whole file."""
CALLS, IMPLEMENTS, IMPORTS = range(3)

_TABLES = {
    "code_files": """(number INTEGER PRIMARY KEY, namespace TEXT, project TEXT, path TEXT, topic TEXT, language TEXT,
        lack TEXT, digest BLOB, stale INTEGER)""",
    "code_facts": "(file INTEGER PRIMARY KEY, facts BLOB)",
    "code_chunks": "(row INTEGER PRIMARY KEY, file INTEGER)",
    "code_offers": "(key INTEGER, file INTEGER, digest TEXT, PRIMARY KEY (key, file)) WITHOUT ROWID",
    "code_needs": "(key INTEGER, file INTEGER, PRIMARY KEY (key, file)) WITHOUT ROWID",
    "symbols": """(number INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, place INTEGER, row INTEGER, name TEXT,
        ordinal INTEGER, kind TEXT, line INTEGER, first INTEGER, last INTEGER, signature TEXT, about TEXT, test INTEGER,
        local INTEGER, word TEXT)""",
    # `file` is the one whose resolving gave it.
    "code_sites": """(source INTEGER, target INTEGER, verb INTEGER, line INTEGER, certain INTEGER, test INTEGER,
        file INTEGER, PRIMARY KEY (source, target, verb, line)) WITHOUT ROWID""",
}
_INDEXES = (
    "code_files_path ON code_files (namespace, project, path)",
    "code_files_topic ON code_files (topic)",
    "code_files_stale ON code_files (namespace, project) WHERE stale",
    "code_chunks_file ON code_chunks (file)",
    "code_offers_file ON code_offers (file)",
    "code_needs_file ON code_needs (file)",
    "symbols_file ON symbols (file, place)",
    "symbols_word ON symbols (word)",
    "code_sites_file ON code_sites (file)",
)


class SourceFile(NamedTuple):
    number: int
    """Its document's."""
    namespace: str
    project: str
    path: str
    topic: str
    """What its name says that it is about: `cart`, for `cart.py` and for `test_cart.py`."""
    language: str
    lack: str | None
    """Why some of its references may be missing: `unread`, `untyped`, `damaged` or `partial`."""
    digest: bytes


class Symbol(NamedTuple):
    """One definition, or a whole file."""

    number: int
    """It stays while the file has a definition of that name, until a reindex."""
    file: int
    place: int
    """Among the file's definitions; -1 for the file."""
    row: int
    """The chunk that it begins in."""
    name: str
    """Qualified, as in `Cart.total`. A file's is the end of its path."""
    ordinal: int
    """Which of the file's definitions of that name it is."""
    kind: str
    line: int
    first: int
    last: int
    signature: str
    about: str
    test: bool
    local: bool
    namespace: str
    project: str
    path: str

    @property
    def own_name(self) -> str:
        return self.name if self.kind == FILE else self.name.rpartition(".")[2]


class Defined(NamedTuple):
    """What a name in a text can tell of a definition that is not local."""

    namespace: str
    project: str
    path: str
    name: str
    kind: str
    test: bool


class Site(NamedTuple):
    source: int
    target: int
    verb: int
    line: int
    certain: bool
    test: bool
    """Its source is a test."""


class CodeEdge(NamedTuple):
    """All the sites at which one symbol refers to another in one way."""

    source: int
    target: int
    verb: int
    certain: int
    test: int
    sites: int


_OWN = Symbol._fields.index("namespace")
_SYMBOLS = f"""SELECT symbols.{", ".join(Symbol._fields)}
    FROM symbols JOIN code_files ON code_files.number = symbols.file"""
_DEFINED = f"""SELECT row, {", ".join(Defined._fields)}
    FROM symbols JOIN code_files ON code_files.number = symbols.file WHERE place >= 0 AND NOT local"""
_FILES = f"SELECT {', '.join(SourceFile._fields)} FROM code_files"
_EDGES = "SELECT source, target, verb, max(certain), max(test), count(*) FROM code_sites"
_WITHIN = "namespace = ?1 AND project = ?2 AND (path = ?3 OR ?3 = '' OR path > ?3 || '/' AND path < ?3 || '0')"


class CodeTables(Table):
    """For the index alone."""

    def reset(self) -> None:
        self._recreate(_TABLES, _INDEXES)

    def files_with(self, rows: Iterable[int]) -> list[int]:
        return self._sql.column(f"SELECT DISTINCT file FROM code_chunks WHERE row {IN_LIST}", listed(rows))

    def put(self, file: SourceFile, facts: bytes | None, rows: Iterable[int], symbols: Sequence[Symbol]) -> None:
        """It is then stale. A symbol whose number is 0 is new, and any that is not among them goes."""
        sql = self._sql
        sql.run("REPLACE INTO code_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)", *file)
        sql.run("REPLACE INTO code_facts VALUES (?, ?)", file.number, facts)
        for table in ("code_chunks", "symbols"):
            sql.run(f"DELETE FROM {table} WHERE file = ?", file.number)
        sql.run_many("REPLACE INTO code_chunks VALUES (?, ?)", [(row, file.number) for row in rows])
        sql.run_many(
            f"INSERT INTO symbols VALUES (nullif(?, 0){', ?' * _OWN})",
            [(*it[:_OWN], it.own_name.casefold()) for it in symbols],
        )

    def remove(self, file: int) -> None:
        self._sql.run("DELETE FROM code_files WHERE number = ?", file)
        for table in ("code_facts", "code_chunks", "symbols", "code_needs"):
            self._sql.run(f"DELETE FROM {table} WHERE file = ?", file)

    def offer(self, file: int, offers: Mapping[int, str], afresh: bool) -> None:
        """The files that need a key which has changed become stale. With `afresh`, all of its keys have."""
        before = set(self._sql.all("SELECT key, digest FROM code_offers WHERE file = ?", file))
        now = set(offers.items())
        gone, new = (before, now) if afresh else (before - now, now - before)
        self._sql.run_many("DELETE FROM code_offers WHERE key = ? AND file = ?", [(key, file) for key, _ in gone])
        self._sql.run_many("INSERT INTO code_offers VALUES (?, ?, ?)", [(key, file, it) for key, it in new])
        needing = f"SELECT file FROM code_needs WHERE key {IN_LIST}"
        changed = listed({key for key, _ in gone | new})
        self._sql.run(f"UPDATE code_files SET stale = 1 WHERE number IN ({needing}) AND NOT stale", changed)

    def offering(self, key: int) -> list[str]:
        query = "SELECT path FROM code_offers JOIN code_files ON number = file WHERE key = ? ORDER BY path"
        return self._sql.column(query, key)

    def is_needed(self, key: int) -> bool:
        return self._sql.one("SELECT 1 FROM code_needs WHERE key = ? LIMIT 1", key) is not None

    def facts(self, file: int) -> bytes | None:
        found: bytes | None = self._sql.value("SELECT facts FROM code_facts WHERE file = ?", file)
        return found

    def numbers(self, file: int) -> list[tuple[int, bool]]:
        """Of the file itself and then of its definitions, each with whether it is a test."""
        return self._sql.all("SELECT number, test FROM symbols WHERE file = ? ORDER BY place", file)

    def stale(self) -> list[SourceFile]:
        return list(map(SourceFile._make, self._sql.all(f"{_FILES} WHERE stale ORDER BY namespace, project, path")))

    def settle(self, file: int, sites: Iterable[Site], needs: Iterable[int]) -> None:
        for table in ("code_sites", "code_needs"):
            self._sql.run(f"DELETE FROM {table} WHERE file = ?", file)
        insert = "INSERT INTO code_sites VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET certain = certain | ?5"
        self._sql.run_many(insert, [(*site, file) for site in sites])
        self._sql.run("INSERT OR IGNORE INTO code_needs SELECT value, ? FROM json_each(?)", file, listed(needs))
        self._sql.run("UPDATE code_files SET stale = 0 WHERE number = ?", file)

    def edges(self, files: Iterable[int] | None = None) -> Iterator[CodeEdge]:
        """Those that these files gave, or all."""
        condition, values = ("", ()) if files is None else (f"WHERE file {IN_LIST}", (listed(files),))
        return map(CodeEdge._make, self._sql.each(f"{_EDGES} {condition} GROUP BY 1, 2, 3", *values))

    def highest_number(self) -> int:
        return int(self._sql.value("SELECT seq FROM sqlite_sequence WHERE name = 'symbols'") or 0)


class SymbolTable(Table):
    """A `path` here is a file, a folder, or empty for the whole project. Symbols come by path and line."""

    def projects(self, namespace: str) -> list[str]:
        """Those that have source files. It hops along the index instead of reading it."""
        query = """WITH RECURSIVE hop(project) AS (SELECT min(project) FROM code_files WHERE namespace = ?1 UNION ALL
            SELECT (SELECT min(project) FROM code_files WHERE namespace = ?1 AND project > hop.project)
            FROM hop WHERE project IS NOT NULL) SELECT project FROM hop WHERE project IS NOT NULL"""
        return self._sql.column(query, namespace)

    def file(self, number: int) -> SourceFile | None:
        return next(map(SourceFile._make, self._sql.all(f"{_FILES} WHERE number = ?", number)), None)

    def files(self, namespace: str, project: str, path: str = "") -> list[SourceFile]:
        query = f"{_FILES} WHERE {_WITHIN} ORDER BY path"
        return list(map(SourceFile._make, self._sql.all(query, namespace, project, path)))

    def paths_ending(self, namespace: str, project: str, ending: str) -> list[str]:
        """The files whose path holds these whole parts, at its end or as folders."""
        query = "SELECT path FROM code_files WHERE namespace = ? AND project = ? AND instr('/' || path || '/', ?)"
        return self._sql.column(query, namespace, project, f"/{ending}/")

    def lacking(self, namespace: str, project: str) -> list[SourceFile]:
        query = f"{_FILES} WHERE namespace = ? AND project = ? AND lack NOT NULL ORDER BY path"
        return list(map(SourceFile._make, self._sql.all(query, namespace, project)))

    def by_numbers(self, numbers: Iterable[int]) -> dict[int, Symbol]:
        return {it.number: it for it in self._select(f"symbols.number {IN_LIST}", listed(numbers))}

    def in_files(self, files: Iterable[int], whole: bool | None = None) -> list[Symbol]:
        """With `whole`, only those that stand for the files, or else only definitions."""
        sort = {None: "", True: "AND place = -1", False: "AND place >= 0"}[whole]
        return self._select(f"file {IN_LIST} {sort}", listed(files))

    def named_in(self, files: Iterable[int], name: str) -> list[Symbol]:
        """The definitions of that name, and those within them."""
        condition = f"file {IN_LIST} AND place >= 0 AND (name = ?2 OR name > ?2 || '.' AND name < ?2 || '/')"
        return self._select(condition, listed(files), name)

    def outermost(self, files: Iterable[int]) -> list[Symbol]:
        return self._select(f"file {IN_LIST} AND place >= 0 AND NOT local AND NOT instr(name, '.')", listed(files))

    def uses_between_files(self, namespace: str, project: str) -> Iterator[tuple[int, bool, int, str, str]]:
        """A file, whether it needs it, and the file, name and kind of a symbol elsewhere that it certainly refers to.

        It needs nothing for its tests, nor an interface in Go, which a type implements without knowing of it.
        """
        query = f"""SELECT DISTINCT own.file, NOT (own.test OR verb = {IMPLEMENTS} AND language = 'go'),
            used.file, used.name, used.kind FROM code_files
            CROSS JOIN symbols AS own ON own.file = code_files.number CROSS JOIN code_sites ON source = own.number
            CROSS JOIN symbols AS used ON used.number = target
            WHERE namespace = ? AND project = ? AND certain AND own.file != used.file"""
        return self._sql.each(query, namespace, project)

    def numbers_in(self, files: Iterable[int]) -> list[int]:
        return self._sql.column(f"SELECT number FROM symbols WHERE file {IN_LIST}", listed(files))

    def called(self, namespace: str, names: Iterable[str], project: str | None = None) -> list[Symbol]:
        """Those whose own name is one of these, in any case."""
        condition = f"+namespace = ?1 AND (?2 IS NULL OR project = ?2) AND word {IN_LIST.replace('?', '?3')}"
        return self._select(condition, namespace, project, listed({name.casefold() for name in names}))

    def defined(self, namespace: str, words: Iterable[str]) -> list[Defined]:
        """Those whose own name, folded, is one of these."""
        found = self._sql.all(f"{_DEFINED} AND +namespace = ? AND word {IN_LIST}", namespace, listed(words))
        return [Defined._make(it[1:]) for it in found]

    def defined_in(self, files: Iterable[int]) -> dict[int, list[Defined]]:
        """By the chunk that each begins in."""
        found: dict[int, list[Defined]] = {}
        for it in self._sql.all(f"{_DEFINED} AND file {IN_LIST} ORDER BY file, place", listed(files)):
            found.setdefault(it[0], []).append(Defined._make(it[1:]))
        return found

    def at(self, namespace: str, places: Iterable[tuple[str, str, str]], with_locals: bool = False) -> list[Symbol]:
        """Those with each project, path and name, which overloads share. A file's name is its path here.

        `with_locals` adds the local ones within them.
        """
        path, name = "json_extract(value, '$[1]')", "json_extract(value, '$[2]')"
        inner = f"OR local AND ({name} = {path} OR name > {name} || '.' AND name < {name} || '/')" * with_locals
        chosen = f"""symbols.number IN (SELECT symbols.number FROM json_each(?2) CROSS JOIN code_files
            ON (namespace, project, code_files.path) = (?1, json_extract(value, '$[0]'), {path})
            CROSS JOIN symbols ON file = code_files.number
            AND (iif(place < 0, code_files.path, name) = {name} {inner}))"""
        return self._select(chosen, namespace, listed(places))

    def on_topic(self, namespace: str, project: str, topic: str) -> list[Symbol]:
        """The files whose names say that they are about this."""
        return self._select("topic = ? AND +namespace = ? AND project = ? AND place = -1", topic, namespace, project)

    def words_like(self, namespace: str, word: str) -> list[str]:
        """The own names, folded, that hold this one or may be a slip for it. A slip seldom changes both ends."""
        query = """SELECT DISTINCT word FROM symbols JOIN code_files ON code_files.number = file WHERE +namespace = ?1
            AND (length(?2) > 2 AND instr(word, ?2) OR abs(length(word) - length(?2)) < 5
            AND (substr(word, 1, 2) = substr(?2, 1, 2) OR substr(word, -2) = substr(?2, -2))) LIMIT 5000"""
        return self._sql.column(query, namespace, word.casefold())

    def sites(self, edges: Iterable[CodeEdge]) -> list[Site]:
        query = """SELECT source, target, verb, line, certain, test FROM json_each(?) CROSS JOIN code_sites
            ON (source, target, verb)
            = (json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'))"""
        return list(map(Site._make, self._sql.all(query, listed(edge[:3] for edge in edges))))

    def _select(self, condition: str, *values: object) -> list[Symbol]:
        return list(
            map(Symbol._make, self._sql.all(f"{_SYMBOLS} WHERE {condition} ORDER BY path, line, place", *values))
        )

"""An engine on a real store, for tests of the record."""

from collections.abc import Iterator

from clew.engine.engine import Engine
from clew.model.access import Caller, owner
from clew.model.settings import load_settings

NO_RERANKER = {"rerank": {"model": "none"}, "search": {"rerank": False}}
NO_EMBEDDER = {"embedding": {"model": "none"}}


def sql_of(db):
    """For tests that look behind the typed operations."""
    return db.record


class Store:
    """`store("edit", id=...)` runs an operation as the owner, or as `by`. It has no reranker."""

    def __init__(self, home, **settings):
        self.home = home
        self.open(**settings)

    def open(self, **settings):
        self.engine = Engine(self.home, load_settings(self.home, NO_RERANKER | settings))
        self.workspace, self.settings = self.engine.workspace, settings

    def reopen(self, **settings):
        self.close()
        self.open(**(self.settings | settings))

    def close(self):
        self.engine.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def __call__(self, operation, /, by=None, **request):
        answer = self.engine.call(operation, request, by or owner())
        return list(answer) if isinstance(answer, Iterator) else answer

    def remember(self, text, **fields):
        return self("remember", text=text, **fields)

    def texts(self, **filters):
        """What `list` gives, oldest first."""
        return [memory.text for memory in reversed(self("list", limit=1000, **filters).items)]

    def found(self, query, mode="keyword", **options):
        return [hit.text for hit in self("search", query=query, mode=mode, **options).results]

    def export(self, **request):
        return [line.model_dump(mode="json") for line in self("export", **request)]

    def restore(self, lines, **request):
        imported = self("import", items=lines, **request)
        assert imported.rejected == []
        return imported

    def empty(self):
        for name in {line["namespace"] for line in self.export()}:
            self("forget_namespace", namespace=name)

    def files_holding(self, text):
        """Call it on a closed store, or accept that this process loses its locks on the record."""
        wanted = {text.encode(), text.lower().encode()}
        files = ((path, path.read_bytes()) for path in self.home.rglob("*") if path.is_file())
        return [path.name for path, content in files if any(bytes_ in content for bytes_ in wanted)]

    def assert_graph_agrees(self):
        """Kùzu holds exactly the record's links, and those belong to memories that exist."""
        with self.workspace.database.reading() as db:
            linked = sorted((entity, row, role, live) for row, entity, role, live in db.mentions.edges())
            rows = {row for (row,) in sql_of(db).all("SELECT row FROM memories")}
            numbered = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence WHERE name = 'entities'"
            highest = db.index_meta._sql.value(numbered)
        assert {row for _, row, *_ in linked if row > 0} <= rows
        assert sorted(map(tuple, self.workspace.graph.projection.mentions_of(range(highest + 1)))) == linked


def token(read=(), write=()):
    return Caller("ana", read=frozenset(read), write=frozenset(write))

"""All that one connection can read and write."""

from clew.store.derived.code import CodeTables, SymbolTable
from clew.store.derived.facets import Facets
from clew.store.derived.keywords import Keywords
from clew.store.derived.lessons import LessonTables
from clew.store.derived.links import EntityTable, LinkTables, MentionTable, RelationTable
from clew.store.derived.pairs import PairTable
from clew.store.derived.passages import Backlog, EmbeddingTable, VectorCopies
from clew.store.record.changes import ChangeLog
from clew.store.record.decisions import CorrectionTable, DecisionTable
from clew.store.record.documents import DocumentTable, MarksTable
from clew.store.record.jobs import JobTable
from clew.store.record.memories import MemoryTable
from clew.store.record.removals import RemovalTable
from clew.store.record.repositories import HistoryTable, ReleaseTable, RepositoryTable
from clew.store.record.texts import Texts
from clew.store.record.tokens import TokenTable
from clew.store.sql import Meta, Sql


class Tables:
    """The record and the derived tables each have their own `Sql`, so that they need not share a database."""

    def __init__(self, record: Sql, derived: Sql) -> None:
        self.record = record
        """For `store` alone."""
        self.memories = MemoryTable(record)
        self.documents = DocumentTable(record)
        self.marks = MarksTable(record)
        self.repositories = RepositoryTable(record)
        self.histories = HistoryTable(record)
        self.releases = ReleaseTable(record)
        self.removals = RemovalTable(record)
        self.corrections = CorrectionTable(record)
        self.decisions = DecisionTable(record)
        self.jobs = JobTable(record)
        self.texts = Texts(record)
        self.tokens = TokenTable(record)
        self.embeddings = EmbeddingTable(record)
        self.unembedded = Backlog(record)
        self.record_changes = ChangeLog(record)
        self.meta = Meta(record)
        self.namespaced = (
            *(self.documents, self.marks, self.corrections, self.removals),
            *(self.repositories, self.histories, self.releases),
        )
        """Beside its memories, all that a namespace holds."""

        self.keywords = Keywords(derived)
        self.facets = Facets(derived)
        self.vector_copies = VectorCopies(derived)
        self.entities = EntityTable(derived)
        self.mentions = MentionTable(derived)
        self.relations = RelationTable(derived)
        self.lessons = LessonTables(derived)
        self.links = LinkTables(derived)
        self.code = CodeTables(derived)
        self.symbols = SymbolTable(derived)
        self.pairs = PairTable(derived)
        self.changes = ChangeLog(derived)
        """What the indexes follow. A replica fills its own from the record's."""
        self.index_meta = Meta(derived)

"""Finds stored text that the present rules would redact, and rewrites it."""

from clew.engine.saving import Cleaner
from clew.engine.workspace import Workspace
from clew.ingest.redaction import MARK
from clew.model.access import Caller
from clew.model.ids import short
from clew.model.limits import batches
from clew.model.memories import RedactedMemory
from clew.store.record.memories import CONTENT, Columns, MemoryRecord

_WORDS = (*(name for name in CONTENT if name != "kind"), "ref", "dispute_reason", "headings", "links", "outdated")
_WORDS += ("above", "below", "trails")
_BATCH = 500


class StoredSecrets:
    """The search reads in batches and takes no lock, so that others can write meanwhile."""

    def __init__(self, workspace: Workspace) -> None:
        self._database = workspace.database
        self.clean = Cleaner(workspace)
        self.memories: dict[int, RedactedMemory] = {}
        with self._database.reading() as db:
            rows = db.memories.rows()
            self._rewrites = db.texts.rewrites(self.clean.deep)
            self._corrections = [
                correction.number
                for correction in db.corrections.of_namespaces(db.corrections.namespaces())
                if self.clean.deep(words := [correction.name, correction.other, correction.verb, correction.type])
                != words
            ]
        for batch in batches(rows, _BATCH):
            with self._database.reading() as db:
                stored = db.memories.stored(batch)
            for row, memory in stored.items():
                if changed := self._changes(memory):
                    self.memories[row] = _described(memory, changed)

    @property
    def others(self) -> int:
        return len(self._rewrites) + len(self._corrections)

    def remove(self, caller: Caller) -> None:
        """No version is kept, and `updated_at` stays: the memory says what it said, without the secret."""
        for batch in batches(list(self.memories), _BATCH):
            with self._database.changing(caller) as writer:
                for row in batch:
                    # Read again, since it may have been edited, or changed along with its original.
                    for memory in writer.db.memories.stored([row]).values():
                        if writer.update(memory, self._changes(memory), None) and memory.document:
                            writer.db.texts.forget_fingerprint(memory.document)
        # Searched again, since an edit in the meantime has put the old text into a version.
        with self._database.changing(caller) as writer:
            documents = writer.db.documents.of_namespaces(writer.db.documents.namespaces())
            renamed = [it.number for it in documents if self.clean(it.path) != it.path]
            for rewrite in writer.db.texts.rewrites(self.clean.deep):
                writer.db.texts.apply(rewrite)
            # The graph names a chunk's file, so those chunks are linked again.
            writer.touched |= dict.fromkeys(writer.db.memories.rows_of_documents(renamed))
            for number in self._corrections:
                writer.db.corrections.delete(number)

    def _changes(self, memory: MemoryRecord) -> Columns:
        before = memory.columns(_WORDS)
        changed = {name: after for name, value in before.items() if (after := self.clean.deep(value)) != value}
        if "ref" in changed:
            changed["ref"] += f"-{short(memory.id)}"  # Two refs must not become one.
        return changed


def _described(memory: MemoryRecord, changed: Columns) -> RedactedMemory:
    before, _, after = str(next(iter(changed.values()))).partition(MARK)
    excerpt = " ".join(f"{before[-60:]}{MARK}{after[:30]}".split())
    return RedactedMemory(id=memory.id, namespace=memory.namespace, fields=list(changed), excerpt=excerpt)

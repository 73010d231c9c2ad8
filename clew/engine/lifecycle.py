"""Operations that archive, dispute, share and forget."""

from sqlite3 import Row

from clew.engine.memories import details_of
from clew.engine.registry import operation
from clew.engine.saving import Cleaner
from clew.engine.scope import find_memory
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.errors import Conflict, NotFound
from clew.model.memories import ById, Dispute, Forget, ForgetNamespace, Forgotten, MemoryDetails, Share, Unshare
from clew.store import memories
from clew.store.writer import SHARED, Columns, changing


@operation("archive", "write")
def archive(workspace: Workspace, caller: Caller, request: ById) -> MemoryDetails:
    """Take a memory out of search, and keep it."""
    return _mark(workspace, caller, request, {"archived": True}, "archived")


@operation("restore", "write")
def restore(workspace: Workspace, caller: Caller, request: ById) -> MemoryDetails:
    """Bring an archived memory back."""
    return _mark(workspace, caller, request, {"archived": False}, "restored")


@operation("dispute", "write")
def dispute(workspace: Workspace, caller: Caller, request: Dispute) -> MemoryDetails:
    """Mark a memory as doubted, or withdraw the mark. It stays in search, marked."""
    reason = Cleaner(workspace)(request.reason) if request.reason and not request.clear else None
    marks = {"disputed": not request.clear, "dispute_reason": reason}
    return _mark(workspace, caller, request, marks, "dispute withdrawn" if request.clear else "disputed")


@operation("share", "write")
def share(workspace: Workspace, caller: Caller, request: Share) -> MemoryDetails:
    """Put a linked copy in another namespace, and return it. Edits, supersession and forgetting reach the copy."""
    caller.require_write(request.to)
    with changing(workspace.record) as writer:
        memory = find_memory(workspace, caller, request, write=True)
        if memory["shared_from"] or memory["type"] == "chunk":
            raise Conflict("Only an original memory can be shared. Share that, or ingest the document there.")
        if memory["namespace"] == request.to:
            raise Conflict(f"That memory is already in {request.to!r}. Name another namespace.")
        rows = [copy["row"] for copy in memories.copies_of(writer.db, memory["id"]) if copy["namespace"] == request.to]
        if not rows:
            copy = {name: memory[name] for name in (*SHARED, "captured")}
            rows = [writer.insert({**copy, "namespace": request.to, "pinned": False, "shared_from": memory["id"]})]
            writer.settle([memory["id"], *memories.predecessors(writer.db, memory["id"])])
    workspace.index()
    return details_of(workspace, caller, rows[0])


@operation("unshare", "write")
def unshare(workspace: Workspace, caller: Caller, request: Unshare) -> Forgotten:
    """Remove a memory's linked copies."""
    with changing(workspace.record) as writer:
        memory = find_memory(workspace, caller, request, write=True)
        copies = [memory] if memory["shared_from"] else memories.copies_of(writer.db, memory["id"])
        if request.to:
            caller.require_read(request.to)
            copies = [copy for copy in copies if copy["namespace"] == request.to]
        if not copies:
            raise NotFound("That memory has no such copy. `clew details` shows where it is shared.")
        for copy in copies:
            writer.delete(copy)
    return finish_forgetting(workspace, sum(caller.can_read(copy["namespace"]) for copy in copies), purge=False)


@operation("forget", "write")
def forget(workspace: Workspace, caller: Caller, request: Forget) -> Forgotten:
    """Delete a memory with its history and its shared copies. This cannot be undone."""
    with changing(workspace.record) as writer:
        memory = find_memory(workspace, caller, request, write=True)
        hidden = _unreadable(caller, memories.copies_of(writer.db, memory["id"]))
        count = writer.delete(memory) - hidden
        # The file no longer matches what is stored, so ingesting it again must not be skipped.
        if memory["type"] == "chunk":
            writer.db.execute("UPDATE documents SET fingerprint = '' WHERE number = ?", (memory["document"],))
    return finish_forgetting(workspace, count, request.purge)


@operation("forget_namespace", "write")
def forget_namespace(workspace: Workspace, caller: Caller, request: ForgetNamespace) -> Forgotten:
    """Delete everything in a namespace. This cannot be undone."""
    caller.require_write(request.namespace)
    with changing(workspace.record) as writer:
        query = "SELECT row, id, shared_from FROM memories WHERE namespace = ?"
        doomed = writer.db.execute(query, (request.namespace,)).fetchall()
        for memory in doomed:
            writer.delete(memory)
        writer.db.execute("DELETE FROM documents WHERE namespace = ?", (request.namespace,))
        writer.db.execute("DELETE FROM corrections WHERE namespace = ?", (request.namespace,))
    return finish_forgetting(workspace, len(doomed), request.purge)


def finish_forgetting(workspace: Workspace, count: int, purge: bool) -> Forgotten:
    notices = workspace.index() + (workspace.purge() if purge else [])
    return Forgotten(forgotten=count, purged=purge, notices=list(dict.fromkeys(notices)))


def _unreadable(caller: Caller, copies: list[Row]) -> int:
    return sum(not caller.can_read(copy["namespace"]) for copy in copies)


def _mark(workspace: Workspace, caller: Caller, request: ById, marks: Columns, change: str) -> MemoryDetails:
    with changing(workspace.record) as writer:
        memory = find_memory(workspace, caller, request, write=True)
        writer.update(memory, marks, change)
    workspace.index()
    return details_of(workspace, caller, memory["row"])

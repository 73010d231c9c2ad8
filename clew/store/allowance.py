"""The limit on what each named token may store."""

from clew.model.errors import LimitExceeded
from clew.store.record.writer import Writer


class StorageAllowance:
    """Adding up what a token holds reads the whole record, so that is only done again once it may be over."""

    def __init__(self, characters: int) -> None:
        self._limit = characters
        self._counted: set[str] = set()
        """An estimate from before this start may have missed what was saved without a limit."""

    def charge(self, writer: Writer) -> None:
        """Call it before the commit, which a refusal then undoes. Forgetting is always allowed."""
        user = writer.caller.user
        if writer.caller.owner or not self._limit or not writer.written:
            return
        key = f"held:{user}"
        writer.db.record.hold([key])
        held = writer.written + (int(writer.db.meta.get(key, self._limit)) if user in self._counted else self._limit)
        if held > self._limit:
            held = writer.db.memories.characters_saved_by(user)
        if held > self._limit:
            raise LimitExceeded(
                f"A token may store {self._limit / 1e6:g} MB of text, and this would pass that. Nothing was saved. "
                "Forget some of its memories, or ask the owner to raise server.token_megabytes."
            )
        writer.db.meta.set(key, held)
        self._counted.add(user)

"""A project's tags, and which holds which."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from clew.model.errors import InvalidInput
from clew.store.record.repositories import ReleaseRecord


class Tags:
    """One project's, and which holds which."""

    def __init__(self, records: Iterable[ReleaseRecord]) -> None:
        self.by_name = {it.tag: it for it in records if it.commit}
        self._at = defaultdict(list)
        for it in self.by_name.values():
            self._at[it.commit].append(it)

    def find(self, name: str) -> ReleaseRecord | None:
        """`1.2` also finds `v1.2`."""
        name = name.removeprefix("refs/tags/")
        alike = (it for tag, it in self.by_name.items() if _bare(tag) == _bare(name))
        return self.by_name.get(name) or next(alike, None)

    def require(self, name: str) -> ReleaseRecord:
        if found := self.find(name):
            return found
        raise InvalidInput(f"There is no tag {name[:60]!r}. {nearest_tags(name, self.by_name.values())}")

    def within(self, *tags: ReleaseRecord) -> set[str]:
        """These and all in their history. They hold a commit if one of its `first_tags` is among them."""
        seen = {it.commit for it in tags}
        due = list(seen)
        while due:
            earlier = {commit for it in self._at.get(due.pop(), ()) for commit in it.follows} - seen
            seen |= earlier
            due += earlier
        return {it.tag for commit in seen for it in self._at.get(commit, ())}


def nearest_tags(name: str, tags: Collection[ReleaseRecord]) -> str:
    """A sentence for an error."""
    if near := get_close_matches(name[:100], {it.tag for it in tags}, 5, 0.5):
        return f"The nearest tags are {', '.join(near)}."
    latest = dict.fromkeys(it.tag for it in sorted(tags, key=lambda it: -it.committed_at)[:5])
    return f"The latest tags are {', '.join(latest)}." if latest else "`clew sync` stores a repository's tags."


def _bare(tag: str) -> str:
    return tag.casefold().removeprefix("v")

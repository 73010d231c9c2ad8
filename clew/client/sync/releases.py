"""A repository's tags: which the store is to hold, and which of them first held each commit."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clew.client.git import Git
from clew.client.transport import Json
from clew.model import limits
from clew.model.tags import is_version, preference


class Released(NamedTuple):
    """As `NewCommit` has them."""

    release: str | None = None
    first_tags: tuple[str, ...] = ()


class Releases:
    """A fetch neither prunes nor moves a tag, so the store follows what a clone changes, not what it has."""

    def __init__(self, git: Git, tip: str, stored: list[Json], clone: str, force: bool) -> None:
        self._git, self._tip, self._clone, self._force = git, tip, clone, force
        self._stored = {it["tag"]: it for it in stored}
        self._tags = {tag: self._merged(tag) for tag in sorted({*git.tags, *self._stored})}
        self._live = {tag: it for tag, it in self._tags.items() if it["commit"]}
        self.differ = self._tags != self._stored

    @cached_property
    def commits(self) -> set[str]:
        """The tagged ones that this clone has."""
        return self._git.present(it["commit"] for it in self._live.values())

    def of(self, commit: str, stored: Released | None = None) -> Released:
        """What is `stored` stays, as far as it rests on history that this clone lacks."""
        found = self._released.get(commit, Released())
        if not (stored and stored.first_tags):
            return found
        live = [tag for tag in stored.first_tags if tag in self._live]
        unseen = [tag for tag in live if self._git.cut_off or self._live[tag]["commit"] not in self.commits]
        if not unseen:
            return found
        release = stored.release if stored.release in unseen else found.release
        return Released(release, tuple(sorted({*found.first_tags, *unseen})))

    def changed(self) -> list[Json]:
        """The tags to save."""
        own = {commit for commit, _ in self._git.ancestry([self._tip])} if self.commits else set()
        outside = Counter(tag for it, at in self._released.items() if it not in own for tag in at.first_tags)

        def placed(tag: Json) -> Json:
            follows = self._follows[tag["commit"]]
            if self._git.cut_off:
                return tag | {"follows": sorted({*follows, *tag["follows"]}) or self._latest_before(tag)}
            return tag | {"follows": sorted(follows), "elsewhere": outside[self._named[tag["commit"]]]}

        tags = (placed(it) if it["commit"] in self.commits else it for it in self._tags.values())
        return [it for it in tags if it != self._stored.get(it["tag"])]

    def _merged(self, tag: str) -> Json:
        own, stored = self._git.tags.get(tag), self._stored.get(tag)
        commit = own and own.commit
        earlier = stored["earlier"] if stored else []
        if stored:
            had_it = self._clone in stored["clones"]
            if commit == stored["commit"]:
                clones = [self._clone, *stored["clones"]][: limits.TAG_CLONES]
                return stored if had_it or not own else stored | {"clones": clones}
            if not (had_it or self._force) and (not own or commit in earlier):
                return stored
            if not own and (self._git.skips_tags or self._git.cut_off):
                return stored  # it may have been cloned anew, in the place of one that had the tag
            earlier = [it for it in (stored["commit"], *earlier) if it and it != commit][: limits.TAG_CLONES]
        place: Json = {"commit": commit, "committed_at": own.time if own else 0, "follows": [], "elsewhere": 0}
        return {"tag": tag, **place, "clones": [self._clone], "earlier": earlier}

    def _latest_before(self, tag: Json) -> list[str]:
        """A shallow clone cannot see what a tag follows. A whole one corrects this."""
        before = [it for it in self._live.values() if it["committed_at"] < tag["committed_at"]]
        return [max(before, key=lambda it: it["committed_at"])["commit"]] if before else []

    @cached_property
    def _named(self) -> dict[str, str]:
        """The tag that each tagged commit goes by, the oldest commit first."""
        tags = sorted(self._live.values(), key=lambda it: (it["committed_at"], preference(it["tag"])))
        named: dict[str, str] = {}
        for it in tags:
            named.setdefault(it["commit"], it["tag"])
        return {commit: tag for commit, tag in named.items() if commit in self.commits}

    @cached_property
    def _holders(self) -> dict[str, int]:
        """For each commit that a tag holds, all that do, as bits in the order of `_named`."""
        holders = defaultdict(int, {commit: 1 << place for place, commit in enumerate(self._named)})
        for commit, parents in self._git.ancestry(self._named):
            own = holders[commit]
            for parent in parents:
                holders[parent] = holders[parent] | own if parent in holders else own
        return holders

    @cached_property
    def _later(self) -> list[int]:
        """For each tagged commit, the others that hold it."""
        return [self._holders[commit] & ~(1 << place) for place, commit in enumerate(self._named)]

    def _earliest(self, holders: int) -> list[int]:
        """Those that hold none of the others."""
        for place in _places(holders):
            holders &= ~self._later[place]
        return list(_places(holders))

    @cached_property
    def _released(self) -> dict[str, Released]:
        tags = list(self._named.values())
        versions = sum(1 << place for place, tag in enumerate(tags) if is_version(tag)) or -1
        found = {
            holders: Released(
                next((tags[place] for place in self._earliest(holders & versions)), None),
                tuple(sorted(tags[place] for place in self._earliest(holders)[: limits.FIRST_TAGS])),
            )
            for holders in set(self._holders.values())
        }
        return {commit: found[holders] for commit, holders in self._holders.items()}

    @cached_property
    def _follows(self) -> dict[str, list[str]]:
        commits, follows = list(self._named), defaultdict(list)
        for commit, later in zip(commits, self._later, strict=True):
            for place in self._earliest(later):
                follows[commits[place]].append(commit)
        return follows


def _places(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1

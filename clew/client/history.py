"""One line of history: which project a clone belongs to, and how far along its default branch the store should be.

The store keeps one commit for each project. A clone may move that forward, and never back.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from clew.client.git import Commit, Git, Head
from clew.client.project import clone_at, covers, current_project, sign
from clew.client.report import paged
from clew.client.transport import Call, Json
from clew.model.errors import InvalidInput

USUAL_NAMES = ("main", "master", "trunk", "develop")
COMPARED_COMMITS = 200
DROPPED_COMMITS = 20


class Tip(NamedTuple):
    """The default branch, as far as this clone has it."""

    commit: str
    branch: str | None
    pushed: str | None = None
    """How far the remote has it."""
    refs: tuple[str, ...] = ()


class Line:
    """It changes nothing until `claim`."""

    def __init__(self, call: Call, scope: Json, git: Git, histories: list[Json], part: str = "") -> None:
        """`scope` has the namespace, and `histories` is what the store knows there."""
        self._call, self._scope, self._git, self._part = call, scope, git, part
        self._clone = clone_at(git.root)
        self._histories = {it["project"]: it for it in histories}
        self._is_ours = cache(self._recognises)
        self.project = current_project(git.root).name
        self.head: Head | None = None
        """Where the store is to be. The clone may lack it."""
        self.tip: Tip | None = None
        self.behind = False
        """Whether the store has come further than this clone, or another way."""
        self.notices: list[str] = []
        self._force = False

    def find_project(self, given: str | None = None, *, before: str | None = None, force: bool = False) -> None:
        """`before` is the name that this folder was last synced under."""
        if given:
            if self.is_taken(given) and not force:
                raise InvalidInput(
                    f"The project {given!r} holds another repository. Choose another name, or replace it with --force."
                )
            if given not in self._histories and (other := next(self._candidates(None), None)):
                self.notices.append(
                    f"It is also stored as {other}, which `clew sync --forget --project-name {other}` removes."
                )
            self.project = given
        elif found := next((it for it in self._candidates(before) if force or not self._has_forked(it)), None):
            self.project = found
        elif before and before not in self._histories:
            self.project = before
        elif (name := self._clone.free_name(self._histories)) != self.project:
            self.notices.append(
                f"The project {self.project} holds another repository, or a fork that has gone its own way, so this is "
                f"{name}. `--project-name` gives another name."
            )
            self.project = name

    def is_taken(self, project: str) -> bool:
        return project in self._histories and not self._is_ours(project)

    def holds(self, project: str) -> bool:
        return project in self._histories and self._is_ours(project)

    def find_head(self, *, checkout: bool, force: bool = False, within: str | None = None) -> None:
        """`checkout`: the store follows one person. With `within`, only what that commit has of the branch counts."""
        stored, git, self._force = self._histories.get(self.project), self._git, force
        at = Head(stored["head"], stored["branch"]) if stored and stored["head"] else None
        tip = self._tip(None if force else stored)
        if tip is None and checkout and git.head and (force or not (at and at.branch)):
            tip = Tip(git.head.commit, None)
        self.tip = tip
        if tip and within:
            seen = git.meeting(tip.commit, within)
            tip = tip._replace(commit=seen, pushed=tip.pushed and git.meeting(tip.pushed, within)) if seen else None
        if tip and (force or not stored or not at or self._moves_on(tip, stored, checkout and not within)):
            self.head = Head(tip.commit, tip.branch)
        else:
            self.head, self.behind = at, at is not None

    def claim(self) -> bool:
        """Whether there was anything to tell. Raises Conflict if another clone has moved the store meanwhile."""
        stored = self._histories.get(self.project)
        state: Json = {"head": self.head and self.head.commit, "branch": self.head and self.head.branch}
        known = stored["signs"] if stored else []
        if stored and (self.behind or state.items() <= stored.items()) and self._clone.address in known:
            return False
        if self.behind and not known:
            return False  # Release 0.2 synced it. A clone that has its commit will say which repository it is.
        if self.behind and stored:
            state |= {"committed_at": stored["committed_at"], "remote": stored["remote"], "signs": []}
        else:
            state |= self._source(stored)
            state["signs"] += self._signs + self._dropped(stored)
            state["committed_at"] = self._git.latest_time(self.head.commit) if self.head else 0
        state |= {"clone": self._clone.address, "after": stored["head"] if stored and known else None}
        own = {*(it for it in state["signs"] if it.startswith("first:")), state["remote"]} - {None}
        state["relatives"] = sum(bool(own & {*it["signs"], it["remote"]}) for it in self._histories.values())
        self._call("save_history", self._scope | state | {"project": self.project, "new": not known})
        return True

    def _source(self, stored: Json | None) -> Json:
        """The remote that the store follows: that of the first clone, unless that was a fork of this one's."""
        name, address = next(iter(self._clone.remotes.items()), ("", None))
        if stored and stored["remote"] and not self._force and sign("upstream", address) not in stored["signs"]:
            return {"remote": stored["remote"], "signs": []}
        upstream = [sign("upstream", it) for name, it in self._clone.remotes.items() if name == "upstream"]
        return {"remote": address, "signs": [*_path_signs(self._clone.paths[name]), *upstream] if address else []}

    def _dropped(self, stored: Json | None) -> list[str]:
        """The commits that a forced push took away, which a clone that has not fetched since still has."""
        if not (stored and stored["head"] and self.tip and self._was_pushed_over(self.tip, stored["head"])):
            return []
        gone = islice(self._git.written_at([stored["head"]], [self.tip.commit]), DROPPED_COMMITS)
        return [sign("dropped", commit) for commit, _ in gone]

    def _was_pushed_over(self, tip: Tip, commit: str) -> bool:
        if not tip.pushed or self._git.contains(self._git.branches[tip.refs[-1]][0], commit):
            return False
        return self._git.once_contained(tip.refs[-1:], commit)

    def _candidates(self, before: str | None) -> Iterator[str]:
        def preference(history: Json) -> tuple[object, ...]:
            named = history["project"] == before and (self._part or not history["signs"])
            return bool(named), bool(self._part) and self._part in history["folders"], self._clone.preference(history)

        for history in sorted(self._histories.values(), key=preference, reverse=True):
            if covers(history, self._part, self.project) and self._is_ours(history["project"]):
                yield history["project"]

    def _recognises(self, project: str) -> bool:
        git, history = self._git, self._histories[project]
        head, signs = history["head"], history["signs"]
        if history["remote"] in self._clone.remotes.values():
            return True
        if not head:
            return self._clone.address in signs or (not signs and project == self.project)
        if (tip := self._tip(history) or (git.head and Tip(*git.head))) is None:
            return False
        if self._clone.address in signs and git.contains(tip.commit, head):
            return True  # which spares most syncs the walk to the first commit
        if set(self._signs) & set(signs):
            return True
        if self._first and any(it.startswith("first:") for it in signs):
            # Its first commit was rewritten here. A repository that was merged in never was the branch's tip.
            return self._clone.address in signs and git.once_contained(tip.refs, head)
        # One of the two is shallow, or was synced by release 0.2.
        if git.present([head]):
            return not self._first or git.first_commit(head) in (self._first, None)
        if git.contains(tip.commit, head) or set(self._clone.remotes.values()) & set(signs):
            return True
        unknowable = bool(git.cut_off) and not signs and project == self.project
        return unknowable or any(self._stored_of(project, tip.commit))

    def _has_forked(self, project: str) -> bool:
        """Whether another remote has commits of its own, and either lacks some of the store's or has another name."""
        history = self._histories[project]
        tip = self._tip(history)
        if not (tip and tip.pushed and history["head"]) or self._shares_remote(history):
            return False
        names = {_path_signs(path)[1] for path in self._clone.paths.values()}
        sources = {sign("upstream", address) for address in self._clone.remotes.values()}
        is_related = {self._clone.address, *names, *sources} & {*history["signs"]}
        if self._moves_on(tip, history, False):
            # Under another name, it was only begun from this one.
            return not is_related and not self._git.contains(history["head"], tip.pushed)
        if self._git.present([history["head"]]):
            return not self._git.contains(history["head"], tip.pushed)
        stored = self._stored_of(project, tip.pushed)
        return any(stored) and not stored[0]

    def _stored_of(self, project: str, tip: str) -> list[bool]:
        """For this clone's latest commits and its first, whether the project has them."""
        stored = {it["commit"] for it in paged(self._call, "commits", self._scope | {"project": project})}
        latest = islice((it for it in self._git.log([tip], files=False) if not it.by_bot), COMPARED_COMMITS)
        return [commit.hash in stored for commit in (*latest, self._first) if commit]

    def _moves_on(self, tip: Tip, stored: Json, may_undo: bool) -> bool:
        git, head = self._git, stored["head"]
        if not stored["signs"] and stored["branch"] != tip.branch:
            # Release 0.2 recorded whatever was checked out, so only a clone that has seen that, or more, can go on.
            return bool(git.present([head])) or git.latest_time(tip.pushed or tip.commit) > stored["committed_at"]
        if tip.pushed and sign("dropped", tip.pushed) in stored["signs"] and tip.commit != head:
            return False
        if git.contains(tip.commit, head):
            return True
        if git.present([head]):
            if git.contains(head, tip.commit):
                # The branch was reset. That counts on the remote, or where the commit never got there.
                unpushed = tip.pushed and not git.once_contained(tip.refs[-1:], head)
                was_reset = bool(may_undo or unpushed) and git.once_contained(tip.refs[:1], head)
                return was_reset or self._was_pushed_over(tip, head)
            if git.once_contained(tip.refs, head):
                return True  # this clone saw it amended, rebased or pushed over
        # History cannot order the two. Commits that were not pushed prove nothing: they may stand on an old one.
        return bool(tip.pushed and self._shares_remote(stored) and git.latest_time(tip.pushed) > stored["committed_at"])

    def _shares_remote(self, history: Json) -> bool:
        """Also under another name for its host, or through a clone of it."""
        own = {*self._clone.remotes.values(), *(_path_signs(path)[0] for path in self._clone.paths.values())}
        return history["remote"] is None or bool(own & {history["remote"], *history["signs"]})

    def _tip(self, history: Json | None) -> Tip | None:
        """Of the branch here and the remote's, the later. If they have parted, the remote's."""
        git, branches, remotes = self._git, self._git.branches, self._clone.remotes
        remote = next((name for name in remotes if history and remotes[name] == history["remote"]), None)
        theirs = f"refs/remotes/{remote or next(iter(remotes), 'origin')}/"
        ours = [name.removeprefix("refs/heads/") for name in branches if name.startswith("refs/heads/")]
        declared = branches.get(f"{theirs}HEAD", ("", ""))[1].removeprefix(theirs)
        kept = history["branch"] if history and history["signs"] else None
        # The store's branch comes first, since a clone's idea of the default may be that of the day it was made.
        names = [None if (kept, declared) == ("master", "main") else kept, declared, *USUAL_NAMES]
        if kept in names and kept and remotes:
            names = [kept]  # a clone of another branch alone must not lead the store there
        names += ours if len(ours) == 1 and not remotes else []
        found = [name for name in names if f"{theirs}{name}" in branches] + [name for name in names if name in ours]
        if not found:
            return None
        refs = tuple(ref for ref in (f"refs/heads/{found[0]}", f"{theirs}{found[0]}") if ref in branches)
        here, there = branches[refs[0]][0], branches[refs[-1]][0]
        if not refs[-1].startswith(theirs):
            return Tip(here, found[0], None, refs)
        # A partial clone has the files only of what was checked out.
        if here != there and git.missing_in(there) and git.contains(there, here):
            there = here
        return Tip(here if git.contains(here, there) else there, found[0], there, refs)

    @cached_property
    def _first(self) -> Commit | None:
        tip = self._tip(None) or self._git.head
        return self._git.first_commit(tip.commit) if tip else None

    @cached_property
    def _signs(self) -> list[str]:
        """The second outlasts a rewrite of the whole history, such as one that takes a secret out."""
        if not (first := self._first):
            return []
        return [sign("first", first.hash), sign("begun", self._clone.address, first.date, first.message)]


def _path_signs(path: str) -> list[str]:
    return [sign("path", path), sign("named", path.rpartition("/")[2])]

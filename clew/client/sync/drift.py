"""Follows the code that notes name through the commits that a sync takes in.

This comes before any file is sent, while the store still knows what each name means. Only the default branch counts.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from clew.client.git import Step
from clew.client.sync.commits import default_reach, reaches_of
from clew.client.sync.fates import Fate, Fates, Place
from clew.client.sync.tree import NOT_FETCHED, Tree
from clew.client.transport import Call, Json
from clew.model import limits
from clew.model.outrun import new_folder, spells

LATE_SECONDS = 3_600
"""A commit this much older than a sync that lacked it came late, so its date does not say when it arrived."""
RECENT_SECONDS = 7 * 86_400
"""A note from this long before the last sync, or later, was written of the code as that sync found it."""
MERGES_DEEP = 4
BLIND = "This clone lacks some history since the last sync, so it may have missed notes that the code has outrun."
GONE = ("removed", "renamed")
NAMED = ("name", "project", "kind", "path", "symbol")


class Event(NamedTuple):
    step: Step
    was: Place
    fate: Fate


class Drift:
    def __init__(self, call: Call, scope: Json, tree: Tree, reaches: list[str], synced_at: float) -> None:
        """`reaches` and `synced_at` are those of the sync before."""
        base, _, known = default_reach(reaches).partition(":")
        self._learns_more = known != default_reach(reaches_of(tree.plan)).partition(":")[2]
        git, head = tree.plan.checkout.git, tree.plan.head
        assert git
        assert head
        self._call, self._scope, self._tree, self._git, self._head = call, scope, tree, git, head.commit
        usable = base == head.commit or (not git.lacks_trees and git.present([base]))
        self._base = git.meeting(base, head.commit) if usable else None
        self._moved, self._synced_at = base != head.commit, synced_at
        self._is_blind = bool(base) and self._moved and (git.is_partial or not self._base)
        self._fates, self._between = Fates(git), cache(git.steps)
        self.outrun: set[str] = set()
        """The ids of the notes that show something new."""
        self.notices: list[str] = []

    def follow(self) -> None:
        touched = {path for step in self._steps for path in step.by_path} | self._held
        if self._is_blind:
            touched |= {key.path for key in (*self._tree.gone, *(file.key for file in self._tree.changed))}
        folders = {it for path in touched - self._present.keys() for it in _above(path)} - self._folders
        paths = sorted(filter(limits.is_sendable, touched | folders))
        watched: dict[tuple[str | None, ...], Json] = {}
        for batch in limits.batches(paths) if paths else [[]]:
            answer = self._call("watched", self._scope | {"paths": batch})
            watched |= {(it["id"], *map(it["trail"].get, NAMED)): it for it in answer["items"]}
            self.notices = answer["notices"]
        ours = [it for it in watched.values() if self._tree.is_in_part(it["trail"]["path"] + "/")]
        self.notices += [BLIND] * (self._is_blind and not all(it["stored"] for it in ours))
        ours.sort(key=lambda it: it["trail"]["path"])  # so that a file's versions are parsed once
        strayed = self._git.outside(filter(None, (it["trail"]["commit"] for it in ours)), [self._head])
        items = [item for it in ours if (item := self._followed(it, strayed))]
        for followed in limits.batches(items):
            self._save(items=followed)

    def finish(self) -> None:
        """Once the commits are stored. They must tell what this clone could not follow."""
        if not self._base or self._learns_more:
            self._save(from_history=True)

    def _save(self, **request: object) -> None:
        self.outrun.update(self._call("save_drift", self._scope | request | {"head": self._head})["outrun"])

    def _followed(self, watched: Json, strayed: set[str]) -> Json | None:
        """None if the store has it right."""
        stored = watched["trail"]
        named = {name: stored[name] for name in NAMED}
        # A shallow clone cannot tell a commit that was taken back from one that it never fetched.
        trail = named if stored["commit"] in strayed and not self._git.cut_off else stored
        found = self._trail(watched, trail) if self._moved else trail
        if not found.get("change"):
            found = named if stored["path"] in self._held else {}
        if _stated(found) == _stated(stored if watched["stored"] else {}):
            return None
        quiet = bool(found and watched["confirmed_at"]) and not self._is_after(found, watched["confirmed_at"])
        note = {"id": watched["id"], "written_at": watched["written_at"]}
        return note | {"trail": found or named, "lifted": not found, "quiet": quiet}

    def _trail(self, watched: Json, trail: Json) -> Json:
        """As it is at the head. Empty if there is no drift."""
        origin = Place(trail["path"], trail["symbol"])
        place = Place(trail.get("now_path") or origin.path, trail.get("now_symbol") or origin.symbol)
        is_plain = not (trail.get("change") or watched["edits_count"])
        if is_plain and origin.symbol and self._fates.at(self._head, origin.path).defines(origin.symbol):
            return {}  # which spares reading every version in between
        left = trail if trail.get("change") in GONE else None
        edited = trail if trail.get("change") == "changed" else None
        known = (trail["before"], origin) if trail.get("before") and not trail.get("confirmed") else None
        for event in self._events(trail["kind"], place, self._steps, watched["edits_count"]):
            change, place = event.fate
            dated = {"change": change, "landed_at": event.step.landed_at}
            if not change or not self._is_after(dated, watched["written_at"]):
                continue
            found = {"change": change, **self._maker(trail["kind"], event), "landed_at": event.step.landed_at}
            known = known or (event.step.parent, event.was)
            left, edited = (found, edited) if change in GONE else (left, found)
        is_withheld = self._tree.left_out.get(place.path, "empty") not in ("empty", NOT_FETCHED)
        if origin.symbol and is_withheld and not (left and left["change"] == "removed" and place == origin):
            return {}  # the store is to know nothing of what is in that file
        named = {name: trail[name] for name in NAMED}
        now = {"now_path": place.path, "now_symbol": place.symbol} if place != origin else {}
        is_news = edited and watched["edits_count"] and left and left.get("confirmed")
        if left and not is_news and not self._is_there(trail, is_new=left is not trail):
            return left | named | now | {"before": trail.get("before") or (known and known[0])}
        if edited and (edited is trail or (watched["edits_count"] and known and self._differs(*known, place))):
            return edited | named | now | {"before": known[0] if known else trail.get("before")}
        return {}

    def _events(self, kind: str, place: Place, steps: Iterable[Step], edits_count: bool) -> Iterator[Event]:
        for step in steps:
            if fate := self._fate(kind, place, step, edits_count):
                yield Event(step, place, fate)
                place = fate.place

    def _fate(self, kind: str, place: Place, step: Step, edits_count: bool) -> Fate | None:
        if kind == "folder":
            inside = (it for it in step.diffs if (it.old_path or "").startswith(f"{place.path}/"))
            moves = {it.old_path or "": it.new_path for it in inside if it.new_path != it.old_path}
            if not moves or self._git.has_folder(step.commit, place.path):
                return None
            to = new_folder(place.path, moves)
            return Fate("renamed" if to else "removed", Place(to or place.path))
        diff = step.by_path.get(place.path)
        if diff and place.symbol:
            return self._fates.of_symbol(place.symbol, diff, step.diffs, edits_count)
        return diff and self._fates.of_file(diff, edits_count)

    def _maker(self, kind: str, event: Event) -> Json:
        """The commit that did it. For a merge, that is one of its branch, unless the merge itself did."""
        step, change = event.step, event.fate.change
        for _ in range(MERGES_DEEP):
            fork = step.merged and self._git.meeting(step.parent, step.merged)
            steps = self._between(fork, step.merged) if fork and step.merged else []
            alike = [it for it in self._events(kind, event.was, steps, change == "changed") if it.fate.change == change]
            if not alike:
                break
            step, event = alike[-1].step, alike[-1]
        return {"commit": step.commit, "authored_at": step.authored_at}

    def _is_after(self, change: Json, moment: int) -> bool:
        """Whoever names what has left the code had not pulled that commit yet, unless they have just made it."""
        landed = change.get("landed_at", 0)
        lacked_at = max(self._synced_at, moment) if change.get("change") in GONE else self._synced_at
        is_late = landed < lacked_at - LATE_SECONDS and moment > self._synced_at - RECENT_SECONDS
        return bool(landed >= moment or is_late)

    def _is_there(self, trail: Json, is_new: bool) -> bool:
        """Whether the name fits something at the head. For an old trail, only what has changed since can be news."""
        name, origin = trail["name"], Place(trail["path"], trail["symbol"])
        changed = {path for step in self._steps for path in step.by_path} & self._present.keys()
        if origin.symbol:
            paths = None if is_new or not self._base else changed
            is_back = (paths is None or origin.path in paths) and self._fates.at(self._head, origin.path)
            if is_back and is_back.may_have(origin.symbol):
                return True
            return self._fates.still_means(name, origin, self._head, paths)
        files = self._present.keys() if is_new or not self._base else changed
        places = {*files, *(it for path in files for it in _above(path))}
        return origin.path in places or any(spells(name, it) for it in places)

    def _differs(self, commit: str, was: Place, now: Place) -> bool:
        if not self._git.present([commit]):
            return True
        old, new = self._fates.at(commit, was.path), self._fates.at(self._head, now.path)
        before, after = old.tokens(was.symbol), new.tokens(now.symbol)
        return bool(before and after) and before != after

    @cached_property
    def _steps(self) -> list[Step]:
        return self._between(self._base, self._head) if self._base and self._base != self._head else []

    @cached_property
    def _present(self) -> dict[str, object]:
        return dict(self._git.files_in(self._head))

    @cached_property
    def _folders(self) -> set[str]:
        return {it for path in self._present for it in _above(path)}

    @cached_property
    def _held(self) -> set[str]:
        """The default branch's files and folders that the store has, or is about to have, from the checkout."""
        own = self._tree.own_changes & self._present.keys() if self._tree.plan.own != "drop" else set()
        return own | {it for path in own for it in _above(path) if not (self._git.root / it).exists()}


def _above(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def _stated(trail: Json) -> Json:
    return {name: value for name, value in trail.items() if value}

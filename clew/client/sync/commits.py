"""The source that is a repository's history. Merges, bots and a message's bookkeeping are left out."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, partial
from itertools import chain, islice

from clew.client.git import Commit, FileChange, Git, Signature
from clew.client.project import clone_at
from clew.client.report import paged
from clew.client.sync.people import other_names
from clew.client.sync.releases import Released, Releases
from clew.client.sync.source import Job, Step, new_report
from clew.client.sync.tree import Plan
from clew.client.transport import Json
from clew.model import limits
from clew.model.errors import InvalidInput
from clew.model.tags import HASH

BATCH_COMMITS = 800
EDITION = "e"
"""Starts what follows a reach's colon. With another, every commit is sent once more, to gain what is new."""
OWN = "0"
"""Ends the reach of a branch other than the default."""
_TRAILER = re.compile(
    r"(?:[\w-]+-by|change-id|cc|git-svn-id|reviewed-on|[\w-]*source-id|piperorigin-revid):.*"
    r"|\(cherry picked from commit \w+\)|[-=_* ]*|\W*generated with \[?claude code.*",
    re.IGNORECASE,
)
# What a squashed pull request lists of its own review.
_CHORE = re.compile(
    r"""(?:update\ \S+\.\w+ | merge\ (?:branch|remote|pull|upstream|master|main).* | (?:fixup|squash)!.* | wip
    | (?:apply|address|fix)(?:ed)?\ (?:suggestions?|review|comments|feedback|pr)\b.* | \[pre-commit\.ci\].*
    | (?:(?:fix|fixed|run|ran|apply)\ )?(?:the\ )?(?:lint|linter|linting|format|formatting|typos?|black|mypy|tests?|ci)
    )\.?""",
    re.IGNORECASE | re.VERBOSE,
)
_MERGE = re.compile(r"Merge (?:branch|remote-tracking branch|pull request|tag) ")


class Commits:
    name, unit = "commits", "commit(s)"

    def __init__(self, job: Job) -> None:
        self._job, self._plan = job, job.tree.plan
        self._git, self._tips = self._plan.checkout.git, tips_of(self._plan)
        self.report = new_report()
        self._lock = threading.Lock()
        self._remaps = False
        """Whether a commit that was sent changes .mailmap."""

    def waiting(self) -> int:
        return sum(self._git.count([tip], known) for tip, known, _ in self._stretches) if self._git else 0

    def lag(self, since: float) -> int:
        return self.waiting()

    def steps(self) -> Iterator[Step]:
        if not self._git:
            return
        left = self._git.written_at(self._known(own=True) or self._known(own=True, edition=""), self._tips)
        rewritten = [hash for hash, _ in islice(left, limits.BATCH_ITEMS)]
        for tip, known, private in self._stretches:
            history = self._git.log([tip], known)
            while commits := list(islice(history, BATCH_COMMITS)):
                self._remaps |= any(it.path == ".mailmap" for commit in commits for it in commit.changes)
                wanted = filter(self._is_in_part, commits)
                items = [item for commit in wanted if (item := self._item(commit, self._tags_reach_new))]
                request = {"items": items, "rewritten": rewritten, "private": private}
                yield Step(len(commits), partial(self._send, request))

    def finish(self) -> None:
        if not (self._git and self._tips):
            return
        if not self._git.cut_off:
            self._archive_strays(self._git)
        tags_matter = self._releases.differ or self._job.interrupted or self._tags_reach_new
        had_some = self._job.reaches or any(self.report.counts[it] for it in ("unchanged", "updated"))
        if had_some and (tags_matter or self._renames_people(self._git)):
            self._revise(self._git)
        # Last, so that a run that is cut short is made again.
        for tags in limits.batches(self._releases.changed() if tags_matter else []):
            request = {"items": tags, "head": self._plan.head and self._plan.head.commit}
            answer = self._job.call("save_releases", request | self._job.scope)
            self.report.notify(*answer["notices"])

    def _renames_people(self, git: Git) -> bool:
        """Whether the new commits change who is who in the earlier ones."""
        if git.cut_off or not self._new:
            return False
        before = {it for commit, signed in self._signatures.items() if commit not in self._new for it in signed}
        return self._remaps or other_names(before) != self._other_names

    def _revise(self, git: Git) -> None:
        """Send those of the default branch again whose tags or whose author's names have changed."""
        due = {}
        for it in paged(self._job.call, "commits", self._job.scope):
            if signed := self._signatures.get(it["commit"]):
                stored = Released(it["release"], tuple(it["first_tags"]))
                released, name = self._releases.of(it["commit"], stored), signed[0].name
                names = (name, self._other_names.get(name, [])[: limits.OTHER_NAMES])
                if released != stored or (not git.cut_off and names != (it["author"], it["also_known_as"])):
                    due[it["commit"]] = released
        for hashes in limits.batches(list(due), BATCH_COMMITS):
            items = [item | due[it.hash]._asdict() for it in git.commits(hashes) if (item := self._item(it, False))]
            self._send({"items": items, "retag": True})

    def _archive_strays(self, git: Git) -> None:
        """Those that were squashed, rewritten or left on another branch. A shallow clone cannot tell which they are."""
        plan = self._plan
        tips = [*self._tips, *([plan.checkout.head.commit] if plan.own == "keep" and plan.checkout.head else [])]
        strayed = git.outside((reach.partition(":")[0] for reach in self._job.reaches), tips)
        if not (strayed or self._job.interrupted or plan.read_again):
            return
        listed = paged(self._job.call, "commits", self._job.scope)
        stored = {it["commit"]: int(datetime.fromisoformat(it["created_at"]).timestamp()) for it in listed}
        times, unstored = set(stored.values()), []
        for hash, time in git.written_at(tips):
            if stored.pop(hash, None) is None and time in times:
                unstored.append((hash, time))
        # A commit that was cherry-picked is stored once, under the hash of either form. The form that lives takes it.
        times = set(stored.values())
        for hashes in limits.batches([hash for hash, time in unstored if time in times], BATCH_COMMITS):
            items = [item for it in filter(self._is_in_part, git.commits(hashes)) if (item := self._item(it, True))]
            self._send({"items": items, "private": plan.private})
        for hashes in limits.batches(list(dict.fromkeys([*filter(HASH.fullmatch, stored), *strayed]))):
            self._send({"items": [], "abandoned": hashes})

    def _send(self, request: Json) -> None:
        items, plan = request["items"], self._plan
        if not (items or request.get("abandoned")):
            return
        if len(items) > 1 and len(json.dumps(items)) > limits.BODY_BYTES // 2:
            for half in limits.batches(items, (len(items) + 1) // 2):
                self._send(request | {"items": half})
            return
        terms = {"head": plan.head and plan.head.commit, "include_forgotten": plan.include_forgotten}
        terms["embed_later"] = True
        terms["partial"] = bool(self._git and (self._git.cut_off or self._git.is_partial))
        try:
            answer = self._job.call("save_commits", request | self._job.scope | terms)
        except InvalidInput as refusal:
            if len(items) == 1:
                self.report.problem(f"commit {items[0]['commit'][:12]}", None, str(refusal))
            for item in items if len(items) > 1 else ():  # to find the one at fault
                self._send(request | {"items": [item]})
            return
        with self._lock:
            self.report.counts.update({name: answer[name] for name in ("created", "updated", "unchanged")})
            self.report.notify(*answer["notices"])

    def _is_in_part(self, commit: Commit) -> bool:
        paths = (path for change in commit.changes for path in change[:2] if path)
        return not self._plan.part or any(map(self._job.tree.is_in_part, paths))

    def _item(self, commit: Commit, with_tags: bool) -> Json | None:
        if commit.by_bot or _MERGE.match(commit.message):
            return None
        if not (message := tidied(commit.message.encode(errors="replace").decode().replace("\r\n", "\n"))):
            return None
        credit, signed = commit.credit(), self._signatures.get(commit.hash, [])
        others = self._other_names.get(credit["author"], [])[: limits.OTHER_NAMES]
        mapped = {it.written_name: it.name for it in signed[1:]}
        coauthors = dict.fromkeys(mapped.get(name, name) for name in commit.coauthors)
        released = self._releases.of(commit.hash) if with_tags else Released()
        return {
            **credit,
            **_files(commit.changes),
            **released._asdict(),
            "commit": commit.hash,
            "message": message,
            "coauthors": [name for name in coauthors if name not in (credit["author"], *others)][:20],
            "also_known_as": others,
        }

    @cached_property
    def _new(self) -> set[str]:
        """The commits that the first tip brings, merges too."""
        assert self._git
        return {commit for commit, _ in self._git.ancestry(self._tips[:1], self._stretches[0][1])}

    @cached_property
    def _tags_reach_new(self) -> bool:
        """Whether a tag holds one of the commits that are sent. Most syncs need not walk the history for tags."""
        assert self._git
        if not (self._new and self._releases.commits):
            return False
        return any(it in self._new for it, _ in self._git.ancestry(self._releases.commits, self._stretches[0][1]))

    @cached_property
    def _releases(self) -> Releases:
        assert self._git
        stored = list(paged(self._job.call, "releases", self._job.scope))
        clone = clone_at(self._git.root).address
        force = self._plan.read_again and not self._plan.include_forgotten
        return Releases(self._git, self._tips[0], stored, clone, force)

    @cached_property
    def _signatures(self) -> dict[str, list[Signature]]:
        assert self._git
        return self._git.signatures(self._tips[0])

    @cached_property
    def _other_names(self) -> dict[str, list[str]]:
        return other_names(set(chain.from_iterable(self._signatures.values())))

    @cached_property
    def _stretches(self) -> list[tuple[str, list[str], bool]]:
        """Each tip, what is stored of its history, and whether it is private.

        A branch's commits are sent again once the default branch has them, and are then private no more.
        """
        default = self._tips[:1] if self._plan.head else []
        stretches = [(tip, self._known(own=False), False) for tip in default]
        return stretches + [
            (tip, default + self._known(own=True), self._plan.private) for tip in self._tips[len(default) :]
        ]

    def _known(self, own: bool, edition: str = EDITION) -> list[str]:
        if not self._git or self._plan.read_again:
            return []
        depths = {edition + depth + end for depth in ("", _depth(self._git)) for end in ("", OWN if own else "")}
        reaches = (reach.partition(":") for reach in self._job.reaches)
        return sorted(self._git.present(commit for commit, _, depth in reaches if depth in depths))


def tips_of(plan: Plan) -> list[str]:
    """The commits whose history is sent."""
    heads = (plan.head, plan.checkout.head if plan.own in ("send", "only") else None)
    return list(dict.fromkeys(head.commit for head in heads if head))


def reaches_of(plan: Plan) -> list[str]:
    """What to record once that history is stored."""
    depth = _depth(git) if (git := plan.checkout.git) else ""
    default = plan.head and plan.head.commit
    return [f"{tip}:{EDITION}{depth}{'' if tip == default else OWN}" for tip in tips_of(plan)]


def default_reach(reaches: list[str]) -> str:
    """The latest that is of the default branch, or else empty."""
    return next((it for it in reaches if not re.search(f":{EDITION}?(?:.{{12}})?{OWN}$", it)), "")


def tidied(message: str) -> str:
    """Without trailers, and without the lines of a squashed review that say nothing or repeat another."""
    subject, *body = message.strip().split("\n")
    seen = {re.sub(r" \(#\d+\)$", "", subject).casefold()}
    lines = [subject]
    for line in map(str.rstrip, body):
        said = line.strip().removeprefix("* ").casefold()
        listed = line.startswith("* ") and (said in seen or _CHORE.fullmatch(said))
        lines.append("" if listed or _TRAILER.fullmatch(line.strip()) else line)
        seen.add(said)
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    if len(text) <= limits.COMMIT_CHARACTERS:
        return text
    # Between words, since half of a secret would not be recognised.
    return text[: limits.COMMIT_CHARACTERS].rsplit(maxsplit=1)[0]


def _files(changes: list[FileChange]) -> Json:
    """If not all fit into one memory, the renames stay, since the history of those files hangs on them."""
    kept, room = set[FileChange](), limits.COMMIT_PATH_BYTES
    for change in sorted(changes, key=lambda it: not it.moved_from):
        paths = [change.path, change.moved_from or change.path]
        if all(map(limits.is_sendable, paths)):
            room -= len(json.dumps([change.path, *paths], ensure_ascii=False).encode())
            if room < 0 or len(kept) == limits.COMMIT_FILES:
                break
            kept.add(change)
    changes = [it for it in changes if it in kept]
    return {
        "files": [it.path for it in changes],
        "added": [it.path for it in changes if it.status == "A"],
        "deleted": [it.path for it in changes if it.status == "D"],
        "renamed": {it.path: it.moved_from for it in changes if it.moved_from},
    }


def _depth(git: Git) -> str:
    """Empty for a clone that has all there is to say of its commits. It changes when a shallow one is deepened."""
    if not (git.cut_off or git.lacks_trees):
        return ""
    return hashlib.sha256(" ".join(sorted(git.cut_off)).encode()).hexdigest()[:12]

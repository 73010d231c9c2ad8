"""The source that is a repository's history. Merges, bots and a message's bookkeeping are left out."""

import hashlib
import re
import threading
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import islice

from clew.client.checkout import HASH
from clew.client.git import Commit, Git
from clew.client.sync.source import Job, Step, new_report
from clew.client.transport import Json
from clew.model import limits
from clew.model.errors import InvalidInput

BATCH_COMMITS = 200
_COAUTHOR = re.compile(r"^co-authored-by:[ \t]*+([^<\n]++)", re.IGNORECASE | re.MULTILINE)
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
        self._job, self._git = job, job.tree.checkout.git
        self.report = new_report()
        self._lock = threading.Lock()

    def waiting(self) -> int:
        return self._git.count(self._known) if self._git else 0

    def lag(self, since: float) -> int:
        return self.waiting()

    def steps(self) -> Iterator[Step]:
        if not self._git:
            return
        history = self._git.log(self._known)
        while commits := list(islice(history, BATCH_COMMITS)):
            items = [item for commit in commits if (item := self._item(commit))]
            yield Step(len(commits), partial(self._send, {"items": items, "rewritten": self._rewritten}))

    def finish(self) -> None:
        """Archive what was squashed or given up here. A commit that this clone never had may live in another."""
        known = [reach for reach in self._job.reaches if HASH.fullmatch(reach)]
        if not (self._git and known) or self._git.cut_off:
            return
        if abandoned := self._git.abandoned(known, BATCH_COMMITS):
            # A commit that was cherry-picked or rebased takes the hash of its other form, and so stays.
            items = [item for commit in self._git.surviving_forms(abandoned) if (item := self._item(commit))]
            self._send({"items": items[: limits.BATCH_ITEMS], "abandoned": abandoned})

    def _send(self, request: Json) -> None:
        items = request["items"]
        if not (items or request.get("abandoned")):
            return
        try:
            answer = self._job.call("save_commits", request | self._job.scope)
        except InvalidInput as refusal:
            if len(items) == 1:
                self.report.problem(f"commit {items[0]['commit'][:12]}", None, str(refusal))
            for item in items if len(items) > 1 else ():  # to find the one at fault
                self._send(request | {"items": [item]})
            return
        with self._lock:
            self.report.counts.update({name: answer[name] for name in ("created", "updated", "unchanged")})
            self.report.notify(*answer["notices"])

    def _item(self, commit: Commit) -> Json | None:
        paths = [change.path for change in commit.changes]
        part = self._job.tree.part
        if (
            commit.by_bot
            or _MERGE.match(commit.message)
            or (part and not any(it.startswith(f"{part}/") for it in paths))
        ):
            return None
        written = commit.message.encode(errors="replace").decode().replace("\r\n", "\n")
        if not (message := tidied(written)):
            return None
        credit = commit.credit()
        others = dict.fromkeys(
            name.strip()[:200] for name in _COAUTHOR.findall(written) if name.strip() and "[bot]" not in name
        )
        return credit | {
            "commit": commit.hash,
            "message": message,
            "files": [it for it in paths if it.isprintable() and it.strip() and len(it) <= 1024][: limits.COMMIT_FILES],
            "coauthors": [name for name in others if name != credit["author"]][:20],
        }

    @cached_property
    def _known(self) -> list[str]:
        if not self._git or self._job.force:
            return []
        reaches = (reach.partition(":") for reach in self._job.reaches)
        return [commit for commit, _, depth in reaches if HASH.fullmatch(commit) and depth in ("", _depth(self._git))]

    @cached_property
    def _rewritten(self) -> list[str]:
        return self._git.rewritten(self._known, limits.BATCH_ITEMS) if self._git and self._known else []


def reach_of(git: Git | None) -> list[str]:
    """What to record once the checked-out history is stored."""
    if not git or not git.head:
        return []
    return [f"{git.head.commit}:{_depth(git)}" if git.cut_off else git.head.commit]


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


def _depth(git: Git) -> str:
    """Changes when a shallow clone is deepened."""
    return hashlib.sha256(" ".join(sorted(git.cut_off)).encode()).hexdigest()[:12]

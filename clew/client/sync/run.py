"""One sync, from finding what has changed to recording how far the store has come."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from clew.client.address import read_address
from clew.client.checkout import Checkout
from clew.client.client import Client
from clew.client.history import Line
from clew.client.mirror import Mirror, lfs_notice
from clew.client.report import Report, paged, printable
from clew.client.sync.commits import Commits, reaches_of
from clew.client.sync.drift import Drift
from clew.client.sync.files import Code, Documents, Owners
from clew.client.sync.source import Job, Source, new_report
from clew.client.sync.tree import NOT_FETCHED, Own, Plan, Tree, place_of
from clew.client.transport import Json
from clew.model.errors import InvalidInput

SOURCES: tuple[type[Source], ...] = (Documents, Owners, Code, Commits)
"""In the order in which they are sent."""
IN_FLIGHT = 2
"""The store cuts and saves one step while it links the one before."""
VECTORS = "vectors"

OnStep = Callable[[str, int, int], None]
"""Called with the name of the source that is being sent, and how many items of all sources are done and waiting.
Then with VECTORS, and a count of its own."""


@dataclass(frozen=True)
class Options:
    namespace: str | None = None
    project: str | None = None
    force: bool = False
    checkout: bool | None = None
    """Whether the checkout's own work is sent. Default: only to a person's own store."""
    include_forgotten: bool = False
    asked: bool = True
    """False for a sync that nobody ran themselves."""


class Sync:
    """It changes nothing until `run`. Close it when done."""

    def __init__(self, client: Client, folder: Path, options: Options, before: str | None = None) -> None:
        """`before` is the project that this folder was last synced to."""
        self._call, self._options, self.folder = client.call, options, folder
        self._namespace = {"namespace": options.namespace} if options.namespace else {}
        name, root, self.part = place_of(folder)
        self._checkout = Checkout(root or folder, repository=root is not None)
        if self._checkout.trouble:
            raise self._checkout.trouble
        self.project = options.project or before or name
        self._line: Line | None = None
        self._own: Own = "send"
        self._shared = False
        self._said: list[str] = []
        if git := self._checkout.git:
            known = self._call("histories", self._namespace)
            self._shared = known["shared"] or _is_served(client)
            self._own = _own_work(options, self._shared)
            self._line = line = Line(self._call, self._namespace, git, known["items"], self.part)
            line.find_project(options.project, before=before, force=options.force)
            line.find_head(checkout=self._own in ("send", "only"), force=options.force)
            self.project = line.project
        self._scope = self._namespace | {"project": self.project}
        self._parts = self._read_parts()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._checkout.git:
            self._checkout.git.close()

    @property
    def last(self) -> Json | None:
        """What the store recorded of the run before."""
        return next((part for part in self._parts if part["folder"] == self.part), None)

    @property
    def behind(self) -> bool:
        return bool(self._line and self._line.behind)

    def run(self, on_step: OnStep | None = None) -> Json:
        """Returns once all is searchable. If it is cut short, the next run carries on from what was stored.

        Raises Conflict if another clone moves the store on meanwhile.
        """
        if self._line:
            self._require_branch()
            # Before the store's documents are listed, so that none is written unseen by a clone that is overtaken.
            if self._line.claim():
                self._parts = self._read_parts()
        if self._can_read:
            waiting = [source.waiting() for source in self._sources]
            if self._drift:
                self._drift.follow()
            if any(waiting):
                self._record(finished=False)
                self._send(waiting, on_step or (lambda *_: None))
            for source in self._sources:
                source.finish()
            self._record(finished=True, reaches=reaches_of(self._plan))
            if self._drift:
                self._drift.finish()
            self._embed(on_step or (lambda *_: None))
        return self._report()

    def lag(self) -> Counter[str]:
        """How far the store is behind, by unit."""
        finished = self.last and self.last["finished"] and datetime.fromisoformat(self.last["synced_at"]).timestamp()
        lag = Counter[str]()
        for source in self._sources:
            lag[source.unit] += source.lag(finished or 0)
        return lag

    def left_out(self) -> dict[str, str]:
        """Why each file is not stored, by its path."""
        self._require_branch()
        if not self._can_read:
            raise InvalidInput(self._notices()[-1])
        root, tree = self._checkout.root, self._tree
        found = tree.left_out | {file.relative_to(root).as_posix(): why for file, why in tree.mirror.left_out.items()}
        return {printable(path): found[path] for path in sorted(found)}

    def _require_branch(self) -> None:
        if self._line and self._checkout.head and not self._line.head:
            raise InvalidInput(
                f"Nothing says which is the default branch of {self._checkout.root}. Fetch it and run "
                "`git remote set-head origin --auto`, or send what is checked out with --checkout."
            )

    def _read_parts(self) -> list[Json]:
        return list(paged(self._call, "repositories", self._scope))

    @cached_property
    def _plan(self) -> Plan:
        head, options = self._line.head if self._line else None, self._options
        how = (options.force or options.include_forgotten, options.include_forgotten, options.asked)
        return Plan(self._checkout, self.project, self.part, head, self._own, not self._shared, *how)

    @cached_property
    def _can_read(self) -> bool:
        """Whether the clone has the commit that the store is to hold."""
        git, head = self._checkout.git, self._plan.head
        return bool(git.present([head.commit])) and git.can_list(head.commit) if git and head else True

    @cached_property
    def _tree(self) -> Tree:
        project, head = self.project if self._line else None, self._plan.head
        return Tree(self._plan, Mirror(self._call, self._namespace, project, head and head.commit, later=True))

    @cached_property
    def _sources(self) -> list[Source]:
        if not self._can_read:
            return []
        reaches = [reach for part in self._parts if part["folder"] in ("", self.part) for reach in part["reaches"]]
        job = Job(self._call, self._tree, self._scope, reaches, bool(self.last and not self.last["finished"]))
        return [source(job) for source in SOURCES]

    @cached_property
    def _drift(self) -> Drift | None:
        if not (self._checkout.git and self._plan.head and self._can_read):
            return None
        last = self.last or next((part for part in self._parts if not part["folder"]), None)
        synced_at = datetime.fromisoformat(last["synced_at"]).timestamp() if last else 0
        return Drift(self._call, self._scope, self._tree, last["reaches"] if last else [], synced_at)

    def _send(self, waiting: list[int], on_step: OnStep) -> None:
        total, done = sum(waiting), 0
        running: dict[Future[None], int] = {}

        def await_one() -> int:
            finished = wait(running, return_when=FIRST_COMPLETED).done
            for future in finished:
                future.result()
            return sum(map(running.pop, finished))

        with ThreadPoolExecutor(IN_FLIGHT, "clew-sync") as pool:
            for source in (source for source, count in zip(self._sources, waiting, strict=True) if count):
                for step in source.steps():
                    done += await_one() if len(running) == IN_FLIGHT else 0
                    on_step(source.name, done, total)
                    running[pool.submit(step.send)] = step.items
            while running:
                done += await_one()
                on_step(source.name, done if running else total, total)

    def _embed(self, on_step: OnStep) -> None:
        """Keywords and the graph have everything by now. If this is cut short, the store goes on by itself."""
        done = 0
        while True:
            answer = self._call("embed", self._scope)
            done, self._said = done + answer["done"], answer["notices"]
            if done or answer["waiting"]:
                on_step(VECTORS, done, done + answer["waiting"])
            if self._said or not answer["waiting"]:
                return

    def _record(self, **state: object) -> None:
        where = {"folder": self.part, "host": self._checkout.host, "root": str(self._checkout.root)}
        head = {"head": self._plan.head and self._plan.head.commit}
        self._call("save_repository", self._scope | where | self._position() | head | state)

    def _position(self) -> Json:
        checkout = self._checkout.head
        is_own = self._own in ("send", "only") and self._can_read
        is_own = is_own and checkout is not None and (self._own == "only" or bool(self._tree.own_changes))
        head = checkout if is_own else self._plan.head
        return head._asdict() if head else {"commit": None, "branch": None}

    def _notices(self) -> list[str]:
        if not self._line:
            return []
        notices, head = list(self._line.notices), self._line.head
        if head and self._line.behind:
            lacking = "your default branch lacks" if self._can_read else "this clone lacks, so nothing was sent"
            source = f"It was last synced from {self.last['host']}:{self.last['root']}. " if self.last else ""
            notices.append(
                f"The store is at {head.commit[:8]}, which {lacking}. {source}Pull once that commit is pushed, "
                "or use --force, as after a rewrite of the history. A fork needs its own --project-name."
            )
        elif head and not self._can_read:
            notices.append(f"This partial clone has no files of {head.commit[:8]}, so nothing was sent. Check it out.")
        if not self._can_read:
            return notices
        if self._own == "drop" and (count := sum(map(self._tree.is_in_part, self._tree.own_changes))):
            notices.append(
                f"Your changes to {count:,} file(s) were not sent: this store holds the default branch, as committed."
            )
        tip = self._line.tip
        if self._shared and tip and tip.pushed and not self._line.behind and tip.commit != tip.pushed:
            notices.append(f"Your {tip.branch} has commits that are not pushed. Push them, or a later push wins.")
        if count := list(self._tree.left_out.values()).count(NOT_FETCHED):
            notices.append(f"Skipped {count:,} file(s) that this partial clone has not fetched.")
        return notices

    def _report(self) -> Json:
        whole, totals = Report(), Counter(new_report().counts)
        left_out = self.left_out() if self._can_read else {}
        for report in (self._tree.report, *(source.report for source in self._sources)) if self._can_read else ():
            whole.problems += report.problems
            whole.notify(*report.as_json()["notices"])
            totals.update(report.counts)
        whole.notify(
            *self._notices(), *self._said, *(self._drift.notices if self._drift else ()), *lfs_notice(left_out.values())
        )
        sources = {source.name: dict(new_report().counts) for source in SOURCES}
        sources |= {source.name: dict(source.report.counts) for source in self._sources}
        place = {"project": self.project, "root": str(self.folder), **self._position()}
        place["behind"] = self.behind
        place["outrun"] = len(self._drift.outrun) if self._drift else 0
        return place | totals | {"sources": sources, "left_out": left_out} | whole.as_json()


def _own_work(options: Options, shared: bool) -> Own:
    if options.asked and (options.checkout or (options.checkout is None and not shared)):
        return "only" if options.force else "send"
    return "drop" if options.asked or shared else "keep"


def _is_served(client: Client) -> bool:
    """Whoever runs `clew serve`, or is given its address, may not be the only one to read it."""
    address = None if client.profile.url else read_address(client.profile.home)
    return bool(client.profile.url or (address and address.mode == "serve"))

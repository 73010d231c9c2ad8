"""Whatever is done around decisions, the store matches a plain model of them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from clew.model.errors import Conflict
from tests.support.stores import NO_EMBEDDER, Store

TOPICS = ("The upload timeout is {} seconds.", "Invoices are kept for {} years.")
TOPIC, PICK, DAY = st.sampled_from(TOPICS), st.integers(0, 20), st.integers(1, 28)
has_memories = precondition(lambda self: self.notes)


@dataclass
class Note:
    topic: str
    created_at: str
    shared: bool = False


class Decisions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.store = Store(Path(self.folder.name), **NO_EMBEDDER)
        self.notes, self.decisions, self.successors, self.written = {}, {}, {}, 0

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    def pick(self, number):
        return list(self.notes)[number % len(self.notes)]

    def text(self, topic):
        self.written += 1
        return topic.format(self.written + 1)

    def live(self):
        return self.notes.keys() - self.successors.keys()

    def queue(self):
        return [(pair.earlier.id, pair.later.id) for pair in self.store("reviews", limit=500).items]

    @initialize(notes=st.lists(st.tuples(TOPIC, DAY), min_size=4, max_size=4))
    def start(self, notes):
        for note in notes:
            self.save(*note)

    @rule(topic=TOPIC, day=DAY)
    def save(self, topic, day):
        date = f"2026-01-{day:02}T00:{self.written:02}:00Z"
        self.notes[self.store.remember(self.text(topic), created_at=date).id] = Note(topic, date)

    @precondition(lambda self: self.queue())
    @rule(number=PICK, decision=st.sampled_from(["replace", "same", "both"]))
    def decide(self, number, decision):
        earlier, later = pair = (queue := self.queue())[number % len(queue)]
        self.store("decide", id="-".join(pair), decision=decision, why=f"because {number}")
        self.decisions[pair] = (decision, f"because {number}")
        if decision != "both":
            self.successors[earlier] = later

    @precondition(lambda self: self.successors and self.live())
    @rule(number=PICK)
    def supersede_twice(self, number):
        old = list(self.successors)[number % len(self.successors)]
        for new in [id for id in self.notes if id in self.live() and id != self.successors[old]][:1]:
            with pytest.raises(Conflict):
                self.store("supersede", old=old, new=new)

    @precondition(lambda self: self.decisions)
    @rule(number=PICK)
    def undo(self, number):
        pair = list(self.decisions)[number % len(self.decisions)]
        self.store("undo_decision", id="-".join(pair))
        if self.decisions.pop(pair)[0] != "both":
            del self.successors[pair[0]]

    @has_memories
    @rule(number=PICK)
    def edit(self, number):
        self.store("edit", id=(id := self.pick(number)), text=self.text(self.notes[id].topic))

    @has_memories
    @rule(number=PICK)
    def forget(self, number):
        self.store("forget", id=(id := self.pick(number)))
        del self.notes[id]
        self.decisions = {pair: decision for pair, decision in self.decisions.items() if id not in pair}
        heir = self.successors.pop(id, None)
        self.successors = {old: heir if new == id else new for old, new in self.successors.items() if new != id or heir}

    @has_memories
    @rule(number=PICK)
    def share(self, number):
        self.store("share", id=(id := self.pick(number)), to="team")
        self.notes[id].shared = True

    @rule()
    def export_and_import(self):
        lines = self.store.export()
        self.store.empty()
        self.store.restore(lines)
        assert self.store.restore(lines).created == 0

    @rule()
    def reindex(self):
        before = set(self.queue())
        self.store("reindex")
        assert set(self.queue()) == before

    @rule()
    def reopen(self):
        before = self.queue()
        self.store.reopen()
        assert self.queue() == before

    @invariant()
    def only_decisions_take_memories_out_of_search(self):
        assert {memory.id for memory in self.store("list", limit=500).items} == self.live()
        assert self.store("list", namespaces=["team"]).total == sum(self.notes[id].shared for id in self.live())

    @invariant()
    def every_decision_is_kept(self):
        decided = [pair.decided for pair in self.store("reviews", decided=True, limit=500).items]
        assert {(it.earlier, it.later): (it.decision, it.why) for it in decided} == self.decisions

    @invariant()
    def the_queue_holds_undecided_live_pairs_of_one_topic(self):
        queue = self.queue()
        for earlier, later in queue:
            one, other = self.notes[earlier], self.notes[later]
            assert {earlier, later} <= self.live() and (earlier, later) not in self.decisions
            assert one.topic == other.topic and one.created_at < other.created_at
        for id in self.live():
            own = self.notes[id]
            after = [it for it in self.live() if self.notes[it].topic == own.topic]
            after = [it for it in after if self.notes[it].created_at > own.created_at]
            if after and not any(id in pair for pair, (decision, _) in self.decisions.items() if decision == "both"):
                assert any(earlier == id for earlier, _ in queue)


TestDecisions = Decisions.TestCase
TestDecisions.settings = settings(
    max_examples=3, stateful_step_count=30, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)

"""Deciding about pairs: the queue, who may decide, undo, and what an export keeps."""

import pytest

from clew.model.access import Caller
from clew.model.errors import Conflict, Forbidden, InvalidInput, NotFound
from tests.support.notes import in_months, later_of, timeout

READER = Caller("bo", read=frozenset({"default"}))
WRITER = Caller("ana", write=frozenset({"default"}))
STRANGER = Caller("eve", write=frozenset({"eve"}))


@pytest.fixture
def pair(store):
    in_months(store, timeout(10), timeout(20))
    [found] = store("reviews").items
    return found


@pytest.mark.parametrize(("decision", "live"), [("replace", [20]), ("same", [20]), ("both", [10, 20])])
def test_a_decision_empties_the_queue_and_undo_brings_all_back(store, pair, decision, live):
    decided = store("decide", by=WRITER, id=pair.id, decision=decision, why="I checked").decided
    assert (decided.decision, decided.by, decided.why) == (decision, "ana", "I checked")
    assert (store.texts(), store("reviews").total, later_of(store, pair.earlier)) == ([*map(timeout, live)], 0, [])
    assert [it.decided for it in store("reviews", decided=True).items] == [decided]
    assert store("history", id=pair.earlier.id).decisions == [decided]

    store("undo_decision", id=f"{pair.earlier.id[:8]}-{pair.later.id[:8]}")
    assert store("reviews").items == [pair]
    with pytest.raises(NotFound, match="Nothing has been decided"):
        store("undo_decision", id=pair.id)


def test_a_decision_can_be_changed(store, pair):
    store("decide", id=pair.id, decision="replace")
    store("decide", id=pair.id, decision="both")
    assert (len(store.texts()), store("reviews").total) == (2, 0)


def test_the_second_to_decide_is_told_and_the_first_decision_stands(store, pair):
    first = store("decide", by=WRITER, id=pair.id, decision="replace", why="I checked").decided
    told = "ana has already decided this pair: replace"
    for name, fields in (
        ("decide", {"id": pair.id, "decision": "both"}),
        ("decide", {"id": pair.id, "decision": "replace", "if_updated_at": pair.updated_at}),
        ("decide_and_list", {"id": pair.id, "decision": "same"}),
        ("supersede", {"old": pair.later.id, "new": pair.earlier.id}),
    ):
        with pytest.raises(Conflict, match=told):
            store(name, **fields)
    assert told in store("supersede", old=pair.earlier.id, new=pair.later.id, why="Me too").notices[0]
    assert store("decide", by=WRITER, id=pair.id, decision="replace", if_updated_at=pair.updated_at).notices == []
    with pytest.raises(Conflict, match=told):  # from her own other tab
        store("decide", by=WRITER, id=pair.id, decision="both", if_updated_at=pair.updated_at)
    assert (store("review", id=pair.id).decided, store.texts()) == (first, [timeout(20)])

    assert store("undo_decision", id=pair.id).notices == ["That was decided by ana."]
    second = store("decide", id=pair.id, decision="both").decided
    with pytest.raises(Conflict, match="owner has decided this since"):
        store("undo_decision", by=WRITER, id=pair.id, if_decided_by=first.by, if_decided_at=first.at)
    assert store("undo_decision", id=pair.id, if_decided_by=second.by, if_decided_at=second.at).decided is None


def test_a_decision_overrides_neither_an_edit_that_it_did_not_see_nor_a_declared_successor(store, pair):
    store("edit", id=pair.earlier.id, why="Phones are slow")
    with pytest.raises(Conflict, match="has changed since you read it"):
        store("decide", id=pair.id, decision="replace", if_updated_at=pair.updated_at)
    store("edit", by=WRITER, id=pair.later.id, supersedes=[pair.earlier.id])
    with pytest.raises(Conflict, match="already superseded"):
        store("decide", id=pair.id, decision="both")
    assert store.texts() == [timeout(20)]


def test_same_keeps_in_search_what_only_the_earlier_had_and_undo_gives_it_back(store, pair):
    extras = {"title": "Okapi", "why": "Zebra links", "impact": "Lemur retries", "details": "Ask the walrus"}
    store("edit", id=pair.earlier.id, **extras, tags=["net"], metadata={"team": "ops"}, pinned=True)
    before = store("edit", id=pair.later.id, title="Uploads", why="Big files", tags=["api"])
    later = store("decide", id=pair.id, decision="same").later
    for word in ("okapi", "zebra", "lemur", "walrus", "big"):
        assert store.found(word) == [timeout(20)]
    assert (later.title, later.tags, later.metadata, later.pinned) == ("Uploads", ["api", "net"], {"team": "ops"}, True)

    store("edit", id=later.id, impact="Edited since")
    after = store("undo_decision", id=pair.id).later
    kept = {"title", "why", "details", "tags", "metadata", "pinned"}
    assert (after.model_dump(include=kept), after.impact) == (before.model_dump(include=kept), "Edited since")

    copy = store("share", id=later.id, to="team")
    with pytest.raises(Conflict, match="shared where the earlier one is not"):
        store("decide", id=pair.id, decision="same")
    assert (store("details", id=copy.id).why, len(store.texts())) == ("Big files", 2)
    store("unshare", id=later.id)
    store("decide", id=pair.id, decision="same")
    assert f"{later.id[:8]} took in some of its fields" in store("forget", id=pair.earlier.id).notices[0]


def test_undoing_one_same_keeps_what_another_needs_and_unsharing_tells_what_stays(store):
    first = store("remember", text="Builds run on ARM", why="It costs less", tags=["ci", "own"], namespace="team")
    original = store("remember", text="We build on ARM", why="It costs less", tags=["ci"], impact="Fewer flakes")
    copy, later = store("share", id=original.id, to="team"), store.remember("ARM runs the builds", namespace="team")
    for earlier in (first, copy):
        store("decide", id=f"{earlier.id}-{later.id}", decision="same")
    after = store("undo_decision", id=f"{first.id}-{later.id}").later
    assert (after.why, after.tags, after.impact) == ("It costs less", ["ci"], "Fewer flakes")
    assert f"{later.id[:8]} took in some of its fields" in store("unshare", id=original.id).notices[0]


def test_supersede_settles_it_without_a_copy(store, pair):
    agent = Caller("owner", "mcp", owner=True)
    for _ in range(2):
        done = store("supersede", by=agent, old=pair.earlier.id, new=pair.later.id)
    assert (done.decided.by, store.texts(history=True)) == ("owner (agent)", [timeout(10), timeout(20)])


def test_only_a_writer_decides_and_a_stranger_learns_nothing(store, pair):
    assert store("reviews", by=READER).total == 1
    assert store("reviews", by=STRANGER, all_namespaces=True).total == 0
    for operation, fields in (("decide", {"decision": "both"}), ("undo_decision", {})):
        with pytest.raises(Forbidden):
            store(operation, by=READER, id=pair.id, **fields)
        with pytest.raises(NotFound):
            store(operation, by=STRANGER, id=pair.id, **fields)
    with pytest.raises(Forbidden):
        store("auto_review", by=READER)


def test_a_decision_that_would_hide_both_or_fork_a_chain_is_refused(store, pair):
    store("archive", id=pair.later.id)
    with pytest.raises(Conflict, match="Restore it first"):
        store("decide", id=pair.id, decision="replace")
    store("restore", id=pair.later.id)
    store.remember("Uploads never expire.", supersedes=[pair.earlier.id])
    with pytest.raises(Conflict, match="already superseded"):
        store("decide", id=pair.id, decision="replace")
    with pytest.raises(InvalidInput, match="one memory twice"):
        store("supersede", old=pair.later.id, new=pair.later.id)
    with pytest.raises(NotFound, match="joined by a dash"):
        store("decide", id="nonsense", decision="both")


def test_a_reason_is_redacted(store, pair):
    done = store("decide", id=pair.id, decision="both", why="see password=Xk9f2Lq8Zr4Tb7Wm")
    assert "Xk9f" not in done.decided.why
    assert done.notices


def test_the_most_recalled_of_equally_likely_pairs_comes_first(store, pair):
    in_months(store, "Backups run every Sunday.", "Backups run every Wednesday.")
    assert store("reviews").items[1].id == pair.id
    store.found("upload timeout")
    first = store("reviews", limit=1)
    assert (first.items[0].id, first.items[0].recalled, first.total) == (pair.id, 1, 2)
    assert store("reviews", cursor=first.next).items[0].earlier.text == "Backups run every Sunday."


def test_a_token_imports_decisions_under_its_own_name(store, pair):
    store("decide", id=pair.id, decision="both", why="two tiers")
    store.restore([line | {"namespace": "eve"} for line in store.export()], by=STRANGER)
    [copied] = store("reviews", namespaces=["eve"], decided=True).items
    assert (copied.decided.by, copied.decided.why, store("reviews", namespaces=["eve"]).total) == (
        "eve",
        "two tiers",
        0,
    )

"""Superseding, archiving, disputing, sharing and forgetting."""

import pytest

from clew.model.errors import Conflict, Forbidden, InvalidInput, NotFound
from tests.support.stores import token

TEAM = {"namespaces": ["team"]}


@pytest.fixture
def ports(store):
    """Three memories with the refs 1, 2 and 3, each replacing the one before on the 10th of its month."""
    return [
        store.remember(f"port is {n}000", ref=str(n), created_at=f"2026-0{n}-10", supersedes=[str(n - 1)][: n - 1])
        for n in (1, 2, 3)
    ]


def chain(store, id, **request):
    return [memory.text for memory in store("history", id=id, **request).chain]


def test_a_superseded_memory_leaves_search_and_stays_in_history(store, ports):
    old = store("details", id="1")

    assert (old.superseded_by, old.superseded_at) == (ports[1].id, ports[1].created_at)
    assert ports[1].supersedes == [old.id]
    assert store.found("port") == store.texts() == ["port is 3000"]
    assert len(store.found("port", history=True)) == 3
    assert chain(store, "1") == chain(store, "3") == ["port is 1000", "port is 2000", "port is 3000"]


def test_a_memory_holds_from_its_time_until_its_successors(store, ports):
    days = ("2026-01-09", "2026-02-09", "2026-02-10T00:00:00", "2026-03-10")
    assert [store.found("port", as_of=day) for day in days] == [
        [],
        ["port is 1000"],
        ["port is 2000"],
        ["port is 3000"],
    ]

    store("edit", id="2", created_at="2026-02-01")
    assert store.found("port", as_of="2026-02-09") == ["port is 2000"]


def test_supersession_is_undone_by_an_edit(store, ports):
    assert store("edit", id="3", supersedes=[]).outcome == "updated"
    assert store.texts() == ["port is 2000", "port is 3000"]
    assert store("details", id="2").superseded_at is None

    store("edit", id="3", supersedes=[ports[1].id[:8]])
    store("edit", id="3", title="Port")
    store.remember("port is 3001", ref="3")
    assert store.texts() == ["port is 3001"]


def test_forgetting_closes_the_chain_or_revives_what_was_replaced(store, ports):
    assert store("forget", id="2").notices == []
    assert store("details", id="1").superseded_by == ports[2].id

    assert store("forget", id="3").notices == [f"What it replaced is current again: {ports[0].id[:8]}."]
    assert store.found("port") == ["port is 1000"]


def test_with_two_successors_the_earlier_counts_until_it_goes(store, ports):
    rival = store.remember("port is 1500", supersedes=["1"], created_at="2026-01-20")
    assert store("details", id="1").superseded_by == rival.id
    store("forget", id=rival.id)
    assert store("details", id="1").superseded_by == ports[1].id


def test_supersession_has_no_loops_and_stays_in_its_namespace(store, ports):
    before = store.export()
    for key in "13":
        with pytest.raises(Conflict, match="cannot supersede"):
            store("edit", id="1", text="changed", supersedes=[key])
    with pytest.raises(InvalidInput, match="another namespace"):
        store.remember("port is 9000", namespace="team", supersedes=[ports[2].id])
    with pytest.raises(NotFound):
        store.remember("port is 9000", namespace="team", supersedes=[ports[2].id], by=token(write=["team"]))
    assert store.export() == before


def test_an_archived_memory_leaves_search_until_it_is_restored(store):
    id = store.remember("staging sleeps").id

    assert store("archive", id=id).archived
    assert (store.found("staging"), store.found("staging", include_archived=True)) == ([], ["staging sleeps"])
    store("archive", id=id)
    assert not store("restore", id=id).archived
    assert store.found("staging") == ["staging sleeps"]
    assert [version.change for version in store("history", id=id).versions] == ["archived", "restored"]


def test_a_disputed_memory_is_found_with_its_mark(store):
    id = store.remember("staging sleeps").id
    store("dispute", id=id, reason="it ran on Sunday")
    [hit] = store("search", query="staging").results
    cleared = store("dispute", id=id, clear=True)

    assert (hit.disputed, hit.dispute_reason) == (True, "it ran on Sunday")
    assert (cleared.disputed, cleared.dispute_reason) == (False, None)


def test_a_forgotten_memory_is_gone_with_its_history_and_its_entities(store):
    store.remember("herald uses Postmark")
    store.remember("zanzibar-svc uses Postmark", ref="gone")
    store("edit", id="gone", why="quillon-db was slow")

    assert store("forget", id="gone").forgotten == 1
    assert store.found("zanzibar", history=True, include_archived=True) == []
    assert {entity.name for entity in store("entities").items} == {"herald", "Postmark"}
    assert "zanzibar" not in store("export_graph").model_dump_json() + str(store.export())
    for operation in ("details", "history", "forget"):
        with pytest.raises(NotFound):
            store(operation, id="gone")


def test_forgetting_a_namespace_takes_all_that_is_in_it_and_its_copies(store):
    kept = store.remember("staging sleeps")
    before = store.export()
    store("share", id=kept.id, to="scratch")
    store("share", id=store.remember("herald sends receipts", namespace="scratch").id, to="default")
    store("save_document", path="a.md", content="A note.", namespace="scratch")
    store("correct", action="alias", name="herald", other="mailer", namespace="scratch")

    assert store("forget_namespace", namespace="scratch").forgotten == 3
    assert store.export() == before
    assert "held nothing" in store("forget_namespace", namespace="scratch").notices[0]


def test_a_copy_follows_its_original(store):
    original = store.remember("port is 3000", ref="port", tags=["ops"], pinned=True)
    copy = store("share", id="port", to="team")

    assert (copy.namespace, copy.tags, copy.created_at) == ("team", ["ops"], original.created_at)
    assert (copy.shared, copy.ref, copy.pinned) == (True, None, False)
    assert store("share", id="port", to="team").id == copy.id != original.id
    store("edit", id="port", text="port is 3001")
    assert store.found("3001", **TEAM) == ["port is 3001"]
    store.remember("port is 3002", ref="port")
    store("dispute", id="port", reason="unsure")
    assert [(it.text, it.dispute_reason) for it in store("list", **TEAM).items] == [("port is 3002", "unsure")]
    store("archive", id="port")
    assert store.texts(**TEAM) == []
    assert store("forget", id="port").forgotten == 2
    assert {line["record"] for line in store.export()} == {"removal"}


def test_a_copy_tells_nothing_of_the_time_before_it_was_shared(store):
    store.remember("the takeover is in May", ref="plan")
    store("edit", id="plan", text="there is news in May")
    store.remember("more news in June", ref="later", supersedes=["plan"])
    copy, reader = store("share", id="plan", to="team"), token(read=["team"])
    seen = store("history", id=copy.id, by=reader)

    assert (seen.versions, [memory.superseded_by for memory in seen.chain]) == ([], ["unshared"])
    assert not any(word in str(store.export(by=reader)) for word in ("takeover", "June", "default", "shared_from"))


def test_supersession_reaches_a_copy_and_names_only_a_shared_successor(store):
    store.remember("port is 3000", ref="old")
    old = store("share", id="old", to="team")
    saved = store.remember("port is 8080", ref="new", supersedes=["old"])

    assert f"clew share {saved.id[:8]} team" in saved.notices[0]
    assert store.texts(**TEAM) == []
    new = store("share", id="new", to="team")
    assert (store("details", id=old.id).superseded_by, new.supersedes) == (new.id, [old.id])
    assert chain(store, old.id, by=token(read=["team"])) == chain(store, new.id) == ["port is 3000", "port is 8080"]
    store("unshare", id="new")
    assert store("details", id=old.id).superseded_by == "unshared"
    store("edit", id="new", supersedes=[])
    assert store.texts(**TEAM) == ["port is 3000"]


def test_what_a_team_does_to_its_copy_stays_there_and_outlasts_an_edit(store):
    store.remember("port is 3000", ref="port")
    copy, member = store("share", id="port", to="team"), token(write=["team"])
    store("dispute", id=copy.id, reason="not here", by=member)
    store("edit", id=copy.id, pinned=True, by=member)
    ours = store.remember("our port is 9000", namespace="team", supersedes=[copy.id], by=member)
    original = store("edit", id="port", text="port is 3001")
    copy = store("details", id=copy.id)

    assert (copy.text, copy.disputed, copy.pinned, copy.superseded_by) == ("port is 3001", True, True, ours.id)
    assert (original.disputed, original.pinned, original.superseded_by) == (False, False, None)
    with pytest.raises(Conflict, match="shared copy"):
        store("edit", id=copy.id, text="port is 1", by=member)
    store("forget", id=copy.id, by=member)
    assert not store("details", id="port").shared


def test_unshare_removes_one_copy_or_all(store):
    store.remember("port is 3000", ref="port")
    copies = [store("share", id="port", to=name) for name in "abcd"]

    assert store("details", id="port", by=token(read=["default", "b"])).shared_with == ["b"]
    assert store("unshare", id="port", to="a").forgotten == 1
    assert store("unshare", id=copies[1].id).forgotten == 1
    assert store("details", id="port").shared_with == ["c", "d"]
    assert store("unshare", id="port", by=token(write=["default", "c"])).forgotten == 1
    assert store("details", id="port").shared_with == ["d"]
    assert store("unshare", id="port").forgotten == 1
    assert store.texts(all_namespaces=True) == ["port is 3000"]
    with pytest.raises(NotFound, match="no such copy"):
        store("unshare", id="port")


def test_only_an_original_is_shared_by_who_may_write_at_both_ends(store):
    store.remember("port is 3000", ref="port")
    for caller in (token(read=["default"], write=["team"]), token(read=["team"], write=["default"])):
        with pytest.raises(Forbidden):
            store("share", id="port", to="team", by=caller)
    with pytest.raises(Conflict, match="already in"):
        store("share", id="port", to="default")
    with pytest.raises(Conflict, match="Only an original"):
        store("share", id=store("share", id="port", to="team").id, to="others")


@pytest.mark.parametrize("operation", ["edit", "archive", "restore", "dispute", "unshare", "forget"])
def test_a_reader_changes_nothing(store, operation):
    store.remember("port is 3000", ref="port")
    store("share", id="port", to="team")
    before = store.export()
    with pytest.raises(Forbidden):
        store(operation, id="port", by=token(read=["*"]))
    assert store.export() == before


def test_the_copy_of_an_undated_memory_is_undated_until_that_gets_a_date(store):
    store.restore([{"text": "herald sends the receipts", "ref": "a"}])
    copy = store("share", id="a", to="team")
    assert copy.undated
    store("edit", id="a", created_at="2026-01-05")
    assert not store("details", id=copy.id).undated

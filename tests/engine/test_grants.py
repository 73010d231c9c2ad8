"""No token reads or changes what it has no grant for, whatever it and the others do."""

import json
import random

import pytest

from clew.model.access import Caller
from clew.model.errors import ClewError, Forbidden, LimitExceeded
from tests.support.stores import NO_EMBEDDER, Store, token

ANA = token(read=["team"], write=["ana"])
NAMESPACES = ("team", "ana", "ben", "hr")
CALLERS = (
    ANA,
    Caller("ben", write=frozenset({"ben", "team"})),
    Caller("hilda", read=frozenset({"ana"}), write=frozenset({"hr"})),
    Caller("owner", owner=True),
)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path, **NO_EMBEDDER) as opened:
        yield opened


def test_an_import_cannot_pull_back_a_memory_that_was_moved_out_of_reach(store):
    store.remember("salaries are reviewed in May", namespace="team")
    lines = [line | {"namespace": "ana"} for line in store.export(by=ANA)]
    store.restore(lines, by=ANA)
    [moved] = store.export(namespaces=["ana"])
    store("forget", id=moved["id"])
    store.restore([moved | {"namespace": "hr"}])
    store("edit", id=moved["id"], text="Marek earns 90,000")

    assert store.restore(lines, by=ANA).created == 1
    assert store.restore(lines, by=ANA).unchanged == 1
    assert store.texts(namespaces=["hr"]) == ["Marek earns 90,000"]
    assert "90,000" not in json.dumps(store.export(by=ANA))


def test_an_imported_id_says_nothing_of_what_is_hidden_and_spoils_no_short_id(store):
    hidden = store.remember("the takeover is in May", namespace="hr").id
    theirs = store.remember("herald sends the receipts", namespace="team").id
    ids = [hidden, "f" * 32, *(f"{theirs[:8]}{number:024x}" for number in range(100))]
    store.restore([{"id": id, "text": f"note {id}", "namespace": "ana"} for id in ids], by=ANA)

    assert not set(ids) & {line["id"] for line in store.export(by=ANA)}
    assert store("details", id=theirs[:8]).id == store("details", id=theirs[:8], by=ANA).id == theirs


def test_hidden_ids_do_not_crowd_out_a_short_id(store):
    store.restore([{"id": f"abcdef01{number:024x}", "text": f"note {number}"} for number in range(101)], namespace="hr")
    store.restore([{"id": "abcdef01" + "f" * 24, "text": "visible"}], namespace="team")
    assert store("details", id="abcdef01", by=ANA).text == "visible"


def test_a_token_restores_its_own_chains_and_shares_under_new_ids(store):
    ben = CALLERS[1]
    store.remember("port is 3000", namespace="ben", ref="old", by=ben)
    new = store.remember("port is 8080", namespace="ben", supersedes=["old"], by=ben)
    store("share", id=new.id, to="team", by=ben)
    lines = store.export(by=ben)
    store.empty()

    assert (store.restore(lines, by=ben).created, store.restore(lines, by=ben).unchanged) == (3, 3)
    [restored] = store("list", namespaces=["ben"]).items
    assert (restored.text, store("details", id=restored.id).shared_with) == ("port is 8080", ["team"])


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("edit", {"id": "leave", "text": "leave is unlimited"}),
        ("remember", {"ref": "leave", "text": "leave is unlimited"}),
        ("remember", {"text": "leave is unlimited", "supersedes": ["leave"]}),
        ("import", {"items": [{"ref": "leave", "text": "leave is unlimited"}]}),
        ("archive", {"id": "leave"}),
        ("dispute", {"id": "leave", "reason": "it is unlimited"}),
        ("forget", {"id": "leave"}),
        ("forget_namespace", {}),
    ],
)
def test_a_copy_out_of_reach_stays_as_it_was_and_says_so(store, operation, fields):
    original = store.remember("leave is 25 days", namespace="ana", ref="leave", by=ANA)
    copy = store("share", id=original.id, to="hr")

    answer = store(operation, by=ANA, namespace="ana", **fields)

    assert any("stays as it was" in notice for notice in answer.notices)
    [kept] = store("list", namespaces=["hr"]).items
    assert (kept.id, kept.text, kept.disputed, kept.shared) == (copy.id, "leave is 25 days", False, False)
    assert [version.change for version in store("history", id=copy.id).versions] == ["unlinked from its original"]


def test_unsharing_needs_the_grant(store):
    original = store.remember("leave is 25 days", namespace="ana", by=ANA)
    store("share", id=original.id, to="hr")
    with pytest.raises(Forbidden, match="Ask the owner to unshare"):
        store("unshare", id=original.id, by=ANA)


def test_the_token_is_the_default_author_and_is_always_recorded(store):
    said = store.remember("deploys are on Tuesdays", namespace="ana", author="Marek", by=ANA)
    own = store.remember("reviews are on Fridays", namespace="ana", by=ANA)
    store("edit", id=own.id, text="reviews are on Mondays")
    store.restore([{"id": "a" * 32, "text": "forged", "saved_by": "ben"}], namespace="ana", by=ANA)

    assert [(it.author, it.saved_by) for it in (said, own)] == [("Marek", "ana"), ("ana", "ana")]
    assert [version.by for version in store("history", id=own.id).versions] == ["owner"]
    assert {line["saved_by"] for line in store.export()} == {"ana"}
    assert store.remember("the owner has no name").author is None


def test_a_token_stores_no_more_than_its_allowance(tmp_path):
    with Store(tmp_path, server={"token_megabytes": 0.01}, **NO_EMBEDDER) as store:
        first = store.remember("a" * 6000, namespace="ana", by=ANA)
        with pytest.raises(LimitExceeded, match="token_megabytes"):
            store.remember("b" * 6000, namespace="ana", by=ANA)
        with pytest.raises(LimitExceeded):
            store("save_document", path="long.md", content="Some words. " * 600, namespace="ana", by=ANA)
        store.remember("c" * 20_000, namespace="ana")

        store("forget", id=first.id, by=ANA)
        assert store.remember("b" * 6000, namespace="ana", by=ANA).outcome == "created"


def said(store, namespace):
    """What a namespace's readers are told, apart from whether a copy is still linked."""
    shown = {"id", "text", "pinned", "disputed", "dispute_reason"}
    memories = store("list", namespaces=[namespace], history=True, include_archived=True, limit=1000).items
    corrections = store("corrections", namespace=namespace).items
    return [(it.model_dump(include=shown), it.archived or bool(it.superseded_by)) for it in memories], corrections


def random_request(choose, step, lines):
    """Any id will do, readable or not. Each new text is unlike every other."""
    namespace, text = choose.choice(NAMESPACES), f"Herald note w{step}x"
    line = choose.choice(lines) if lines else {"id": "0" * 32, "text": text}
    id = line["id"][: choose.choice((8, 32))]
    forged = {"id": line["id"], "text": text, "namespace": namespace}
    links = {"supersedes": [choose.choice(lines or [line])["id"]], "shared_from": choose.choice(lines or [line])["id"]}
    return choose.choice(
        [
            *[("remember", {"text": text, "namespace": namespace, "ref": choose.choice([None, "a", "b"])})] * 3,
            *[("share", {"id": id, "to": namespace})] * 3,
            ("remember", {"text": text, "namespace": namespace, "supersedes": [id]}),
            ("edit", {"id": id, "text": text}),
            ("edit", {"id": id, "supersedes": links["supersedes"]}),
            ("dispute", {"id": id, "reason": text}),
            *((name, {"id": id}) for name in ("archive", "restore", "unshare", "forget", "details", "history")),
            ("import", {"items": [forged]}),
            ("import", {"items": [forged | links]}),
            ("correct", {"action": "declare", "name": f"Thing{step}", "namespace": namespace}),
            ("search", {"query": "herald", "all_namespaces": True, "graph": True, "history": True, "explain": True}),
            ("entity", {"id": "Herald", "namespace": namespace}),
            ("export", {}),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_random_operations_never_reach_past_a_grant(store, seed):
    choose = random.Random(seed)
    lines, ever = [], []
    before = {name: said(store, name) for name in NAMESPACES}
    for step in range(120):
        caller = choose.choice(CALLERS)
        operation, fields = random_request(choose, step, ever)
        try:
            answer = repr(store(operation, by=caller, **fields))
        except ClewError as error:
            answer = str(error)

        earlier, lines = lines, [line for line in store.export() if "record" not in line]
        ever += [line for line in lines if line not in earlier]
        known = json.dumps([fields, *(line for line in earlier if caller.can_read(line["namespace"]))])
        learned = json.dumps([answer, *(line for line in lines if caller.can_read(line["namespace"]))])
        hidden = [line for line in earlier if not caller.can_read(line["namespace"])]
        assert [it["text"] for it in hidden if it["text"] in learned and it["text"] not in known] == [], (step, fields)
        assert [it["id"] for it in hidden if it["id"] in answer and it["id"] not in known] == [], (step, fields)
        after = {name: said(store, name) for name in NAMESPACES}
        for name in NAMESPACES:
            assert caller.can_write(name) or after[name] == before[name], (step, operation, fields)
        before = after
    assert {line["namespace"] for line in ever} == set(NAMESPACES)
    assert any("shared_from" in line for line in ever)

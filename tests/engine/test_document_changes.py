"""What outlives a change to a document, and how its status counts."""

import pytest

from clew.model.errors import Forbidden, InvalidInput, NotFound
from tests.support.stores import token

MAIL = "# Mail\n\nherald sends the receipts within {} minutes.\n\n"
BACKUPS = "# Backups\n\nThey are kept for 35 days.\n\n"
OLD = "# 3. Keep sessions in Redis\n\n## Status\n\n{}\n\n## Decision\n\nWe store user sessions in Redis, for speed.\n"
NEW = "# 7. Use Postgres\n\n## Status\n\n{}\n\n## Decision\n\nOne database holds everything from now on.\n"


def save(store, content, path="ops.md", **fields):
    return store("save_document", path=path, content=content, **fields)


def chunk(store, words, **filters):
    listed = store("list", chunks=True, include_archived=True, limit=100, **filters).items
    (found,) = [it for it in listed if it.type == "chunk" and words in it.text]
    return found


def documents(store, query, **options):
    return list(dict.fromkeys(hit.document for hit in store("search", query=query, mode="keyword", **options).results))


def test_front_matter_becomes_metadata_and_outranks_what_the_client_knows(store):
    front = "---\ndate: 2024-03-14\nauthors: [Ana Ruiz, Li Wei]\nstatus: Accepted\nteam: mail\n---\n"
    saved = save(store, front + BACKUPS, author="Marek", created_at="2026-01-01", timezone="Pacific/Auckland")
    hit = store("search", query="backups", where={"team": "mail"}).results[0]

    assert (saved.author, saved.status, saved.dated_by) == ("Ana Ruiz", "accepted", "front matter")
    assert (hit.author, hit.created_at.isoformat(), hit.undated) == ("Ana Ruiz", "2024-03-13T23:00:00+00:00", False)
    assert hit.metadata == {
        "date": "2024-03-14",
        "authors": ["Ana Ruiz", "Li Wei"],
        "status": "Accepted",
        "team": "mail",
    }
    assert (save(store, BACKUPS).date, chunk(store, "35").undated, chunk(store, "35").author) == (None, True, None)


@pytest.mark.parametrize(("old", "new"), [("Superseded by ADR-0007", "Accepted"), ("Accepted", "Supersedes ADR 3")])
def test_a_superseded_document_is_marked_and_ranks_under_its_successor(store, old, new):
    save(store, OLD.format(old), "adr/0003-redis.md")
    save(store, NEW.format(new), "adr/0007-postgres.md")
    hit = chunk(store, "user sessions")

    assert (hit.outdated, hit.successor) == ("superseded", "adr/0007-postgres.md")
    assert documents(store, "where are user sessions stored") == ["adr/0007-postgres.md", "adr/0003-redis.md"]
    first, second = store("search", query="where are user sessions stored").results[:2]
    assert (first.headings[-1], first.strength) == ("Decision", second.strength)
    assert documents(store, "where are user sessions stored", history=True) == ["adr/0003-redis.md"]
    assert documents(store, "user sessions", paths=["*redis*"], explain=True) == ["adr/0003-redis.md"]
    assert store("document", path="adr/0007-postgres.md").replaces == ["adr/0003-redis.md"]
    store("forget_document", path="adr/0007-postgres.md")
    assert chunk(store, "user sessions").outdated == ("superseded" if "Superseded" in old else None)


def test_a_test_ranks_under_what_it_tests_unless_tests_are_asked_for(store):
    save(store, "def settle(cents):\n    return floor(cents)  # a refund\n", "shop/money.py")
    save(
        store,
        "def test_refund_rounding():\n    'Refund rounding goes down.'\n    assert settle(1.9) == 1\n",
        "tests/a.py",
    )
    save(store, "# Refunds\n\nAsk Marek.")

    assert documents(store, "refund rounding goes down", code=True) == ["shop/money.py", "tests/a.py"]
    assert documents(store, "test of refund rounding", code=True) == ["tests/a.py", "shop/money.py"]
    assert documents(store, "refund rounding", code=False) == ["ops.md"]


def test_the_hook_never_injects_source_code(store):
    said = "Refunds are rounded down to the cent before the payment provider is called"
    save(store, f'def round_refund(cents):\n    """{said}."""\n', "refunds.py")
    save(store, f"# {said}\n", "rounding.py", format="text")
    assert store("hook", prompt=f"are {said}?").items == []
    save(store, f"{said}.\n\n{BACKUPS}{MAIL}")
    assert [item.document for item in store("hook", prompt=f"are {said}?").items] == ["ops.md"]


def test_a_passage_keeps_its_last_three_earlier_texts_as_history(store):
    for minutes in (1, 2, 3, 4, 5, 4):
        save(store, MAIL.format(minutes) + BACKUPS)
    now = chunk(store, "herald")
    chain = store("history", id=now.id).chain

    assert [it.text.split()[-2] for it in chain] == ["3", "5", "4"]
    assert (store.found("receipts"), len(store.found("receipts", history=True))) == ([now.text], 3)
    assert (store("document", id=chain[0].id).cited, store("documents").items[0].chunks) == (now.id, 2)
    store("forget", id=now.id)
    assert store.found("receipts", history=True) == []


def test_no_earlier_text_is_kept_of_a_passage_that_was_removed_or_held_a_secret(store):
    save(store, MAIL.format("ACME-4471") + BACKUPS)
    store.reopen(redact={"patterns": [r"ACME-\d+"]})
    save(store, MAIL.format("ACME-4471"))
    assert [store.found(words, history=True) for words in ("4471", "backups")] == [[], []]


def test_a_purge_wipes_what_was_taken_out_of_a_file(store):
    for minutes in ("quokka", 2):
        save(store, MAIL.format(minutes))
    assert "1 earlier text" in store("purge").notices[0]
    assert (store.found("quokka", history=True), len(store.found("receipts"))) == ([], 1)


@pytest.mark.parametrize("order", [1, -1])
def test_marks_follow_a_passage_into_another_file(store, order):
    save(store, MAIL.format(1) + BACKUPS)
    store("dispute", id=chunk(store, "35").id, reason="It is 7")
    note = store.remember("Backups last a week", supersedes=[chunk(store, "35").id])
    for path, content in [("ops.md", MAIL.format(1)), ("backups.md", BACKUPS.replace("Backups", "Copies"))][::order]:
        save(store, content, path)

    moved = chunk(store, "35", history=True)
    assert (moved.document, moved.dispute_reason, moved.superseded_by) == ("backups.md", "It is 7", note.id)


def test_a_document_is_read_in_order_from_around_the_cited_passage(store):
    save(store, "".join(f"# Step {step}\n\nDo thing{step}.\n\n" for step in range(9)), project="shop")
    cited = chunk(store, "thing5")
    whole, part = store("document", id=cited.id), store("document", id=cited.id, limit=4)

    assert [it.headings[0] for it in whole.passages] == [f"Step {step}" for step in range(9)]
    assert (whole.cited, whole.next, part.start, part.next) == (cited.id, None, 3, 7)
    assert [it.position for it in store("document", path="ops.md", project="shop", start=7).passages] == [7, 8]
    assert [it.path for it in store("documents", name="STEP 0").items] == ["ops.md"]
    assert [it.path for it in store("documents", name="0 öps").items] == ["ops.md"]
    assert store("documents", name="%").items == []
    for error, request in (
        (NotFound, {"id": cited.id, "by": token(read=["other"])}),
        (Forbidden, {"path": "ops.md", "project": "shop", "by": token(read=["other"])}),
        (NotFound, {"id": store.remember("No document").id}),
        (InvalidInput, {}),
    ):
        with pytest.raises(error):
            store("document", **request)

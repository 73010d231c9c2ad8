"""Saving, finding, editing and listing memories."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

from clew.model import limits
from clew.model.errors import Conflict, Forbidden, InvalidInput, LimitExceeded, NotFound
from tests.support.stores import token

FIELDS = {
    "text": "herald sends the receipts",
    "ref": "mailer",
    "title": "Outgoing post",
    "why": "Buyers want proof",
    "impact": "Support gets fewer calls",
    "details": "It retries thrice",
    "kind": "decision",
    "tags": ["email", "billing"],
    "files": ["src/courier.py"],
    "namespace": "team",
    "project": "shop",
    "session": "s1",
    "source": "wiki",
    "author": "Ines",
    "thread": "standup",
    "created_at": datetime(2026, 3, 14, 9, 30, 0, 123456, UTC),
    "pinned": True,
}
OTHER = {
    "kind": "bug",
    "tags": ["other"],
    "files": ["other"],
    "pinned": False,
    "created_at": datetime(2020, 1, 1, tzinfo=UTC),
}


def test_every_field_is_read_back_and_the_texts_are_searchable(store):
    saved = store("remember", **FIELDS)
    [listed] = store("list", namespaces=["team"]).items

    assert (
        saved.model_dump(include=set(FIELDS)) == store("details", id=saved.id).model_dump(include=set(FIELDS)) == FIELDS
    )
    assert (listed.details, listed.has_details) == (None, True)
    assert "herald" in [entity.name for entity in saved.entities]
    for word in ("receipts", "outgoing", "proof", "support", "thrice", "billing", "courier", "decision", "wiki"):
        assert store.found(word, namespaces=["team"]) == [FIELDS["text"]], word


def test_only_the_text_is_required_and_it_is_kept_as_written(store):
    text = "  Robert'); DROP TABLE memories;--\n\t数据库 🧵 %s {0} "
    saved = store.remember(text)

    assert (saved.text, saved.kind, saved.namespace, saved.outcome) == (text, "fact", "default", "created")
    assert abs(datetime.now(UTC) - saved.created_at) < timedelta(minutes=5)
    assert store.remember("before\0after", tags=["\0", "a", "a"]).model_dump(include={"text", "tags"}) == {
        "text": "before after",
        "tags": ["a"],
    }


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-03-14", datetime(2026, 3, 14, tzinfo=UTC)),
        ("2026-03-14T09:30:00+02:00", datetime(2026, 3, 14, 7, 30, tzinfo=UTC)),
        (datetime(1969, 7, 20, 20, 17), datetime(1969, 7, 20, 20, 17, tzinfo=UTC)),
    ],
)
def test_a_time_without_a_zone_is_utc(store, written, meant):
    assert store.remember("a fact", created_at=written).created_at == meant


@pytest.mark.parametrize(
    "fields",
    [
        {"text": " \n\0"},
        {"text": "half \ud800"},
        {"kind": "rumour"},
        {"tag": ["email"]},
        {"namespace": "a b"},
        {"namespace": "*"},
        {"created_at": "last week"},
        {"created_at": datetime.min.replace(tzinfo=timezone(timedelta(hours=2)))},
    ],
    ids=ascii,
)
def test_a_bad_field_is_refused_by_name(store, fields):
    with pytest.raises(InvalidInput, match=f"^{next(iter(fields))}: "):
        store("remember", **{"text": "a fact", **fields})
    assert store.export() == []


def test_a_flood_of_bad_values_is_counted_and_not_listed(store):
    with pytest.raises(InvalidInput, match="20,000 values are wrong"):
        store.remember("a fact", tags=[None] * 20_000)


def test_a_memory_is_found_by_id_prefix_or_ref(store):
    saved = store.remember("a fact", ref="key", namespace="team")

    for key in (saved.id, saved.id[:8], saved.id[:12].upper()):
        assert store("details", id=key).id == saved.id
    assert store("details", id="key", namespace="team").id == saved.id
    for key in (saved.id[:7], "key", "%" * 8):
        with pytest.raises(NotFound, match="at least 8 characters"):
            store("details", id=key)


def test_an_ambiguous_prefix_is_refused_and_hidden_ids_do_not_count(store):
    store.restore([{"id": "abcdef12" + end * 24, "text": end, "namespace": end} for end in "01"])

    with pytest.raises(Conflict, match="2 memories"):
        store("forget", id="abcdef12")
    assert store("details", id="abcdef121").text == "1"
    assert store("details", id="abcdef12", by=token(read=["0"])).text == "0"


def test_writing_a_ref_again_updates_its_memory(store):
    first = store.remember("port is 3000", ref="port", tags=["ops"], pinned=True)
    second = store.remember("port is 8080", ref="port")

    assert (second.id, second.outcome, second.created_at) == (first.id, "updated", first.created_at)
    assert (second.tags, second.pinned) == ([], True)
    assert store.remember("port is 8080", ref="port").outcome == "unchanged"
    assert (store.found("3000"), store.found("8080")) == ([], ["port is 8080"])
    assert [version.fields["text"] for version in store("history", id="port").versions] == ["port is 3000"]
    assert store.remember("port is 8080", ref="port", pinned=False).pinned is False
    assert store.remember("port is 8080", ref="port", namespace="team").id != first.id
    assert store.remember("port is 8080", ref="another").id != first.id


def test_writing_to_a_memory_that_search_leaves_out_says_so(store):
    store("archive", id=store.remember("port is 3000", ref="old").id)
    assert "clew restore" in store.remember("port is 3001", ref="old").notices[0]

    store("restore", id="old")
    store.remember("port is 8080", supersedes=["old"])
    assert "superseded" in store("edit", id="old", text="port is 3002").notices[0]


def test_only_a_save_that_agrees_in_every_field_makes_no_copy(store):
    fields = {name: value for name, value in FIELDS.items() if name not in ("ref", "thread", "created_at")}
    first = store("remember", **fields)
    again = store("remember", **fields)

    assert (again.id, again.outcome) == (first.id, "unchanged")
    changed = store("remember_many", items=[fields | {name: OTHER.get(name, "other")} for name in fields])
    assert [item.outcome for item in changed.items] == ["created"] * len(fields)


def test_a_memory_that_is_no_longer_live_is_no_reason_to_drop_a_save(store):
    store("archive", id=store.remember("staging sleeps").id)
    old = store.remember("port is 3000")
    new = store.remember("port is 8080", supersedes=[old.id])

    assert store.remember("staging sleeps").outcome == "created"
    assert store.remember("port is 3000", supersedes=[new.id]).id != old.id
    assert store.texts() == ["staging sleeps", "port is 3000"]


def test_in_a_thread_a_repeat_needs_the_same_author_and_time(store):
    turn = {"text": "ok", "thread": "t", "author": "Ines", "created_at": "2026-03-14T09:30:00Z"}
    turns = [turn, turn, turn | {"author": "Marek"}, turn | {"created_at": "2026-03-14T09:31:00Z"}]
    outcomes = [item.outcome for item in store("remember_many", items=turns).items]
    assert outcomes == ["created", "unchanged", "created", "created"]


def test_a_batch_is_saved_whole_or_not_at_all(store):
    items = [{"text": "port is 3000", "ref": "old"}, {"text": "port is 8080", "supersedes": ["old"]}]
    with pytest.raises(NotFound):
        store("remember_many", items=[*items, {"text": "a fact", "supersedes": ["missing"]}])
    with pytest.raises(Forbidden):
        store("remember_many", items=[*items, {"text": "a fact", "namespace": "vault"}], by=token(write=["default"]))
    assert (store.export(), store.found("port")) == ([], [])

    store("remember_many", items=items)
    assert store.texts() == ["port is 8080"]


def test_an_edit_changes_only_what_it_names_and_keeps_the_version_before(store):
    id = store("remember", **FIELDS).id
    expected = dict(FIELDS)
    for name in FIELDS.keys() - {"namespace"}:
        expected[name] = OTHER.get(name, "other")
        assert store("edit", id=id, **{name: expected[name]}).model_dump(include=set(FIELDS)) == expected
    versions = store("history", id=id).versions

    assert len(versions) == len(FIELDS) - 1
    assert versions[0].fields["text"] == FIELDS["text"]
    assert store("edit", id=id, text="other").outcome == "unchanged"
    assert store("history", id=id).versions == versions
    assert store.found("receipts", namespaces=["team"]) == []


def test_null_clears_a_field_but_not_the_text(store):
    id = store("remember", **FIELDS).id
    cleared = store("edit", id=id, ref=None, title=None, tags=None, kind=None, project=None)

    assert (cleared.ref, cleared.title, cleared.tags, cleared.kind, cleared.project) == (None, None, [], "fact", None)
    with pytest.raises(InvalidInput, match="cannot be cleared"):
        store("edit", id=id, text=None)


def test_an_edit_cannot_take_another_memorys_ref(store):
    store.remember("one", ref="a")
    store.remember("two", ref="b")
    with pytest.raises(Conflict, match="belongs to memory"):
        store("edit", id="b", ref="a", text="three")
    assert store.texts() == ["one", "two"]


def test_pages_neither_skip_nor_repeat_while_others_write(store):
    texts = [f"note {number}" for number in range(9)]
    store("remember_many", items=[{"text": texts[0], "created_at": "1900-01-01"}, *({"text": it} for it in texts[1:])])
    first = store("list", limit=3)
    store("forget", id=first.items[-1].id)
    store("forget", id=first.items[0].id)
    second = store("list", limit=5, cursor=first.next)
    store.remember("a newer note")
    last = store("list", limit=5, cursor=second.next)

    assert [item.text for page in (first, second, last) for item in page.items] == texts[::-1]
    assert (first.total, last.total, last.next) == (9, 8, None)


def test_a_page_whose_first_memory_was_forgotten_still_starts_there(store):
    ids = [store.remember(text).id for text in "abc"]
    cursor = store("list", limit=1).next
    store("forget", id=ids[1])
    assert [item.text for item in store("list", cursor=cursor).items] == ["a"]


HALF = "é" * (limits.MEMORY_BYTES // 4)
PAST_A_LIMIT = {
    "memory": ("remember", {"text": HALF, "details": HALF + "x"}, "256 KB"),
    "edit": ("edit", {"id": "kept", "why": HALF, "details": HALF}, "256 KB"),
    "memory in a batch": ("remember_many", {"items": [{"text": "fine"}, {"text": HALF * 3}]}, "256 KB"),
    "label": ("remember", {"text": "fine", "tags": ["x" * 1025]}, "1024"),
    "namespace": ("remember", {"text": "fine", "namespace": "x" * 129}, "128"),
    "batch": ("remember_many", {"items": [{"text": "fine"}] * 1001}, "1000"),
    "import batch": ("import", {"items": [{"text": "fine"}] * 1001}, "1000"),
    "document": ("save_document", {"path": "a.md", "content": HALF * 160 + "x"}, "20 MB"),
    "pdf": ("save_document", {"path": "a.pdf", "content": "AAAA" * (limits.DOCUMENT_BYTES // 3 + 2)}, "20 MB"),
    "query": ("search", {"query": "x" * 8001}, "8000"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_it_is_named_and_nothing_is_stored(store, case):
    operation, request, named = PAST_A_LIMIT[case]
    store.remember("a fact", ref="kept")
    before = store.export()
    with pytest.raises(LimitExceeded, match=named):
        store(operation, **request)
    assert store.export() == before


def test_a_memory_at_the_limit_is_kept_whole(store):
    text = "a note" + " " * (limits.MEMORY_BYTES - 15) + "zanzibar."
    store.remember(text)
    assert store("details", id=store("search", query="zanzibar").results[0].id).text == text

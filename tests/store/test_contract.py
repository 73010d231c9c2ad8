"""What the record does alike in SQLite and in PostgreSQL. tests/support/on_postgres.py runs this on both."""

from contextlib import closing

import numpy as np
import pytest

from clew.engine import assembly
from clew.model.access import Caller, owner
from clew.model.errors import Conflict
from clew.model.settings import load_settings
from clew.store.activity import ActivityEntry
from clew.store.derived.passages import digest
from clew.store.record.documents import DocumentRecord
from clew.store.record.memories import CONTENT
from clew.store.sessions import SessionRecord

BLANK = dict.fromkeys(CONTENT) | {"kind": "fact", "tags": [], "files": [], "pinned": False, "metadata": {}}
AWKWARD = [
    "it's",
    'say "hi"',
    "back\\slash",
    "{a,b}",
    "NULL",
    "$1 ?2 %s",
    "'; DROP TABLE memories; --",
    "数据库 🧵",
    " ",
]


@pytest.fixture
def database(tmp_path, on_postgres, request):
    url = request.getfixturevalue("postgres_url") if on_postgres else None
    with closing(assembly.database(tmp_path, load_settings(tmp_path, {"database": {"url": url}}))) as opened:
        yield opened


def add(writer, text, **columns):
    row = writer.insert(BLANK | {"namespace": "default", "text": text} | columns)
    return writer.db.memories.stored([row])[row]


def document(path):
    return DocumentRecord(0, "default", "", path, path, "", 0, None, None, None, None, None, None, {}, None, [], [])


def test_text_stays_text_in_values_and_in_lists(database):
    with database.changing(owner()) as writer:
        saved = [add(writer, text, id=text, ref=text, tags=[text], metadata={text: 1.5}) for text in AWKWARD]
    with database.reading() as db:
        assert [db.memories.by_ref("default", text) for text in AWKWARD] == saved
        assert [(it.text, it.tags, it.metadata) for it in saved] == [(text, [text], {text: 1.5}) for text in AWKWARD]
        for wanted in (AWKWARD, *([text] for text in AWKWARD), []):
            assert db.memories.rows_by_id(wanted).keys() == set(wanted)


def test_order_and_prefixes_go_by_bytes(database):
    paths = ["B.md", "_x.md", "a b.md", "a-b.md", "a.md", "é.md"]
    with database.changing(owner()) as writer:
        for path in reversed(paths):
            writer.db.documents.put(document(path))
        for id in ("abc0", "abcf", "abd0"):
            add(writer, id, id=id, ref=f"commit:shop:{id}")
    with database.reading() as db:
        assert [it.path for it in db.documents.page("default", None, 0, 10, None, None)[0]] == paths
        assert [it.path for it in db.documents.page("default", None, 0, 10, None, "_")[0]] == ["_x.md"]
        assert [it.id for it in db.memories.by_prefix("abc")] == ["abc0", "abcf"]
        assert [db.repositories.count_commits("default", name) for name in ("shop", "sho")] == [3, 0]


def test_a_failed_block_is_undone_alone_and_others_see_nothing_before_the_commit(database):
    with database.changing(owner()) as writer:
        add(writer, "kept")
        with pytest.raises(Conflict), database.writing():
            add(writer, "undone")
            raise Conflict
        with database.reading() as db:
            assert db.memories.rows() == []
    with pytest.raises(Conflict), database.changing(owner()) as writer:
        add(writer, "all undone")
        raise Conflict
    with database.reading() as db:
        assert [memory.text for memory in db.memories.of_namespaces(["default"])] == ["kept"]


def test_a_snapshot_sees_one_state_also_of_a_long_result(database):
    with database.changing(owner()) as writer:
        rows = [writer.insert(BLANK | {"namespace": "default", "text": str(number)}) for number in range(600)]
    with database.reading(snapshot=True) as db:
        memories = db.memories.of_namespaces(["default"])
        first = next(memories)
        with database.changing(owner()) as writer:
            add(writer, "later")
        assert [first.row, *(memory.row for memory in memories)] == rows == db.memories.rows()


def test_a_row_is_never_used_twice_and_each_change_is_logged_in_order(database):
    with database.changing(owner()) as writer:
        first, second = add(writer, "one"), add(writer, "two")
    with database.reading() as db:
        cursor = db.record_changes.head("memory")
    with database.changing(owner()) as writer:
        writer.delete(second)
        third = add(writer, "three")
        writer.update(first, {"text": "once"}, "edited")
    with database.reading() as db:
        assert third.row > second.row
        assert db.record_changes.since("memory", cursor)[0] == [second.row, third.row, first.row]
        assert [version.fields["text"] for version in db.memories.versions(first.row)] == ["one"]


def test_a_vector_is_kept_once_and_goes_with_its_last_passage(database):
    vector = np.array([0.0, -1.5, 1e-9], np.float32)
    with database.changing(owner()) as writer:
        twins = [add(writer, "the same words", namespace=name) for name in ("a", "b")]
    for _ in range(2):
        with database.writing(()) as db:
            db.embeddings.keep("model", [(digest("the same words"), vector), (digest("never saved"), vector)])
    for left in (twins[1:], []):
        with database.changing(owner()) as writer:
            writer.delete(twins[-1 - len(left)])
        with database.reading() as db:
            assert db.embeddings.vectors_of("model", [it.row for it in twins])[1].tolist() == [vector.tolist()] * len(
                left
            )
            assert db.embeddings.sample() == (("model", 3) if left else None)


def test_a_link_is_taken_once_and_expires(database):
    table, session = database.session_table(), SessionRecord("token", None, "csrf", 100)
    for key in ("used", "old"):
        table.add("link", key, session, 0, 5)
    assert [table.take(purpose, "used", 0) for purpose in ("session", "link", "link")] == [None, session, None]
    assert [table.find("link", "old", now) for now in (99, 100)] == [session, None]


def test_activity_is_filtered_and_wiped_by_namespace(database, tmp_path):
    ana = Caller("ana", write=frozenset("a"))
    with closing(database.activity_log(tmp_path)) as log:
        for namespaces in (["a"], ["a", "b"], ["b"], []):
            log.add(ActivityEntry("bo", "cli", "search", namespaces, "".join(namespaces), 1.25, [], None, None))
        assert [entry.query for _, entry in log.newest(ana)] == ["a"]
        assert [entry.query for _, entry in log.newest(owner(), namespace="b", user="bo")] == ["b", "ab"]
        log.wipe_queries(ana)
        assert [entry.query for _, entry in log.newest(owner())] == ["", "b", None, None]

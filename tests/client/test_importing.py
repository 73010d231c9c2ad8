import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from clew.client import importing
from clew.client.importing import import_file
from clew.model.errors import InvalidInput
from tests.support.plain_calls import plain_call


@pytest.fixture
def send(make_engine):
    return plain_call(make_engine(embedding={"model": "none"}))


def written(folder, rows):
    file = folder / "memory.json"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def stored(send, *fields):
    return [tuple(line.get(field) for field in fields) for line in send("export", {}) if "text" in line]


def counts(report):
    return (
        report["created"],
        report["updated"],
        report["unchanged"],
        [problem["line"] for problem in report["problems"]],
    )


def test_good_rows_are_kept_redacted_and_not_copied(send, tmp_path):
    file = tmp_path / "notes.csv"
    file.write_text("Text;Kind;Project\nherald sends;Gotcha;mail\nb;rumour;\npassword=hunter2;;\n", encoding="utf-16")
    report = import_file(send, file, namespace="team", project="shop", source="sheet")
    assert counts(report) == (2, 0, 0, [3])
    assert "kind" in report["problems"][0]["message"]
    assert any("redacted" in notice.lower() for notice in report["notices"])
    assert stored(send, "text", "kind", "namespace", "project", "source") == [
        ("herald sends", "gotcha", "team", "mail", "sheet"),
        ("password=[REDACTED]", "fact", "team", "shop", "sheet"),
    ]
    assert counts(import_file(send, file, namespace="team", project="shop", source="sheet")) == (0, 0, 2, [3])


def test_rows_may_supersede_later_ones(send, tmp_path):
    rows = [{"ref": f"v{n}", "text": f"port {n}", "supersedes": [f"v{n - 1}"] * (n > 1)} for n in (4, 3, 2, 1)]
    report = import_file(send, written(tmp_path, [*rows, {"text": "a", "supersedes": "missing"}]))
    assert counts(report) == (4, 0, 0, [5])
    assert [memory["text"] for memory in send("list", {})["items"]] == ["port 4"]


def test_an_interrupted_import_is_finished_by_running_it_again(send, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_ITEMS", 2)
    file = written(tmp_path, [{"text": f"fact {n}"} for n in range(5)])

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_file(send, file, on_progress=interrupt)
    seen = []
    assert counts(import_file(send, file, on_progress=lambda done, total: seen.append(done))) == (3, 0, 2, [])
    assert seen == [2, 4, 5]


def test_batches_stay_under_the_body_limit(send, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_BYTES", 250)
    seen = []
    file = written(tmp_path, [{"text": letter * 100} for letter in "abcde"])
    import_file(send, file, on_progress=lambda done, total: seen.append(done))
    assert seen == [2, 4, 5]


def test_a_row_that_spoils_a_request_costs_only_itself(send, tmp_path):
    rows = [{"text": "a"}, {"text": "\ud800"}, {"text": "x" * 300_000}, {"text": "b"}]
    assert counts(import_file(send, written(tmp_path, rows))) == (2, 0, 0, [2, 3])


def test_a_bad_option_is_one_error(send, tmp_path):
    with pytest.raises(InvalidInput, match="namespace"):
        import_file(send, written(tmp_path, [{"text": "a"}]), namespace="no spaces")


def test_an_export_is_restored_whole(send, make_engine, tmp_path):
    send("remember", {"text": "port is 3000", "ref": "old", "tags": ["a,b"]})
    send("remember", {"text": "port is 8080", "supersedes": ["old"]})
    send("save_document", {"path": "mail.md", "content": "# Mail\n`herald` sends the receipts."})
    send("correct", {"action": "alias", "name": "herald", "other": "mailer"})
    exported = send("export", {})
    other = plain_call(make_engine(embedding={"model": "none"}))
    assert counts(import_file(other, written(tmp_path, exported), project="shop")) == (len(exported), 0, 0, [])
    assert other("export", {}) == exported


def test_the_mcp_memory_servers_file(send, tmp_path):
    observations = ["Prefers mornings", "Ines joined in May"]
    file = written(
        tmp_path,
        [
            {"type": "entity", "name": "Ines", "entityType": "person", "observations": observations},
            {"type": "relation", "from": "Ines", "to": "herald", "relationType": "owns"},
        ],
    )
    assert counts(import_file(send, file)) == (4, 0, 0, [])
    assert counts(import_file(send, file)) == (0, 0, 4, [])
    assert stored(send, "text") == [("Ines: Prefers mornings",), ("Ines joined in May",)]
    ines = send("entities", {"name": "Ines"})["items"][0]
    assert ines["type"] == "person"
    assert "owns" in json.dumps(send("entity", {"id": ines["id"]})["relations"])


def test_a_mem0_export(send, tmp_path):
    tea = {"id": "1", "memory": "Likes tea", "metadata": {"mood": "calm"}, "user_id": "ines", "categories": ["food"]}
    cats = {"id": "2", "memory": "Has cats", "metadata": None, "created_at": "2025-07-01T10:00:00-07:00"}
    file = written(tmp_path, [{"results": [tea, cats]}])
    assert counts(import_file(send, file)) == (2, 0, 0, [])
    assert counts(import_file(send, file)) == (0, 0, 2, [])
    assert stored(send, "ref", "text", "author", "tags", "details") == [
        ("mem0:1", "Likes tea", "ines", ["food"], "mood: calm"),
        ("mem0:2", "Has cats", None, None, None),
    ]
    assert stored(send, "created_at")[1][0].startswith("2025-07-01T17:00:00")


@pytest.mark.parametrize("recent", [True, False])
def test_echovaults_index_is_read_and_left_untouched(send, tmp_path, recent):
    file = tmp_path / "vault?" / "index.db"
    file.parent.mkdir()
    with closing(sqlite3.connect(file)) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE memories (id, title, what, why, tags, category, project, related_files, created_at);
            CREATE TABLE memory_details (memory_id, body);
            INSERT INTO memories VALUES ('a', 'Port', 'port 3000', NULL, '[]', NULL, 'shop', NULL, '2026-01-01'),
                ('b', 'Port', 'port 8080', 'clash', CAST('["ops"]' AS BLOB), 'Decision',
                 'shop', '["app.py"]', '2026-02-01');
            INSERT INTO memory_details VALUES ('b', 'The long story');
        """)
        if recent:
            db.executescript("""
                ALTER TABLE memories ADD status; ALTER TABLE memories ADD superseded_by;
                UPDATE memories SET status = 'archived', superseded_by = 'b' WHERE id = 'a';
            """)
    before = file.read_bytes()
    assert counts(import_file(send, file)) == (2, 0, 0, [])
    assert counts(import_file(send, file)) == (0, 0, 2, [])
    old, new = stored(send, "archived", "kind", "tags", "files", "details", "supersedes")
    assert new[:5] == (None, "decision", ["ops"], ["app.py"], "The long story")
    assert bool(old[0]) == bool(new[5]) == recent
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


def test_reading_files_loads_nothing_heavy():
    code = (
        "import sys, clew.client.importing, clew.client.ingesting; print({'pydantic', 'dateparser'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

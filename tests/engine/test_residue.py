"""What must not be in the store's folder: secrets, and what was purged."""

import pytest

from clew.engine.following import BYTES_STAY
from clew.model.errors import InvalidInput, NotFound
from clew.store import sqlite_file
from tests.support.stores import NO_EMBEDDER, Store, sql_of

MARKER = "Zq7xv9k2"
KEY = f"ghp_{MARKER}{'aB3d' * 7}"
SECRETS = [
    KEY,
    f"postgres://admin:{MARKER}@db.example/shop",
    f"-----BEGIN PRIVATE KEY-----\nMIIEvQ{MARKER}{'Ab3d' * 12}\n-----END PRIVATE KEY-----",
    f"<redacted>{MARKER}</redacted>",
    f"ACME-{MARKER}",
    f"password:\0{MARKER}",
]


def test_no_secret_reaches_the_disk_by_any_way_in(tmp_path):
    texts = ("text", "title", "why", "impact", "details", "project", "session", "source", "author", "thread")
    with Store(tmp_path, redact={"patterns": [r"ACME-\w+"]}) as store:
        for secret in SECRETS:
            fields = dict.fromkeys(texts, secret) | {"tags": [secret], "files": [secret]}
            version = {"replaced_at": "2026-01-05", "change": secret, "fields": {"tags": [secret], secret: "key"}}
            id = store.remember("a plain note").id
            answers = [
                store("remember", **fields),
                store("remember_many", items=[fields]),
                store("edit", id=id, **fields),
                store("dispute", id=id, reason=secret),
                store.restore([fields | {"id": id[::-1], "dispute_reason": secret, "versions": [version]}]),
            ]
            assert all("redacted" in answer.notices[0] for answer in answers), secret
            assert MARKER not in str(answers)
        everything = "\n\n".join(SECRETS[:-1])
        for path, content in (
            ("a.md", f"# {KEY}\n\n[link]({KEY}.md)\n\n{everything}"),
            ("a.html", f"<title>{KEY}</title>"),
        ):
            assert "redacted" in store("save_document", path=path, content=content, tags=[KEY], source=KEY).notices[0]
        store("search", query=everything)

        for operation, request in (
            ("remember", {"text": "a note", "ref": KEY}),
            ("edit", {"id": id, "ref": KEY}),
            ("save_document", {"path": KEY, "content": "a note"}),
            ("save_document", {"path": "a.md", "project": KEY, "content": "a note"}),
        ):
            with pytest.raises(InvalidInput, match="looks like a secret"):
                store(operation, **request)
        with pytest.raises(NotFound):
            store.remember("a note", supersedes=[KEY])
        assert store("import", items=[{"text": "a note", "id": "a" * 32, "supersedes": [KEY]}]).rejected
        for request in ({"action": "alias", "name": "herald", "other": KEY}, {"action": "declare", "name": KEY}):
            try:
                store("correct", **request)
            except InvalidInput as refusal:
                assert MARKER not in str(refusal)

        # While it is open, since the log of the record is still there.
        assert store.files_holding(MARKER) == []
        assert store.files_holding("a plain note") != []
    assert store.files_holding(MARKER) == []


@pytest.fixture(scope="module")
def busy_store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("residue") / "home") as store:
        store("remember_many", items=[{"text": f"worker-{n} keeps its queue in Postgres"} for n in range(20)])
        yield store


def a_memory(store, word):
    store.remember(f"{word} owns herald", ref=word, tags=[word], project=word, details=f"Ask {word}. " * 600)
    store("share", id=word, to="team")
    store("edit", id=word, text=f"{word} depends on Postgres")
    store("dispute", id=word, reason=word)
    return "forget", {"id": word}


def a_document(store, word):
    store("save_document", path=f"{word}.md", content=f"# {word}\n\n{word} uses Postgres.")
    return "forget_document", {"path": f"{word}.md"}


def a_namespace(store, word):
    store.remember(f"{word} uses Postgres", namespace="scratch")
    store("correct", action="alias", name=word, other=f"{word}-two", namespace="scratch")
    return "forget_namespace", {"namespace": "scratch"}


@pytest.mark.parametrize("save", [a_memory, a_document, a_namespace])
def test_a_purge_leaves_no_byte_of_the_text(busy_store, save, on_postgres):
    store = busy_store
    operation, request = save(store, "Quillonix")
    assert store.found("who is Quillonix", "hybrid", all_namespaces=True, graph=True)
    store.reopen()
    assert store.workspace.database.path.name in store.files_holding("Quillonix")

    purged = store(operation, purge=True, **request)
    assert (purged.purged, purged.notices) == (True, [BYTES_STAY] if on_postgres else [])
    assert store.files_holding("Quillonix") == []
    with store.workspace.database.reading() as db:
        assert sql_of(db).value("SELECT count(*) FROM embeddings") == 20
    assert len(store.found("queue", "semantic", limit=50)) == len(store.found("queue", limit=50)) == 20
    store.assert_graph_agrees()


@pytest.mark.sqlite_only
def test_a_purge_that_cannot_finish_says_so_and_can_be_run_again(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "LOCK_WAIT_SECONDS", 0.05)
    with Store(tmp_path) as store:
        store.remember("the takeover is in May", ref="plan", project="Quillonix")
        store.reopen(**NO_EMBEDDER)
        with store.workspace.database.reading(snapshot=True) as db:
            db.memories.rows()
            forgotten = store("forget", id="plan", purge=True)

        assert (forgotten.forgotten, forgotten.purged) == (1, False)
        assert "clew forget --purge" in forgotten.notices[0]
        assert store("purge").purged
        assert store.files_holding("takeover") == store.files_holding("Quillonix") == []

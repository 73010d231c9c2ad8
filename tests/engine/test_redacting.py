"""A rule that is added later reaches what is stored."""

from clew.engine.following import BYTES_STAY
from tests.support.stores import NO_EMBEDDER, Store

SECRET = "ACME-Zq7xv9k2"
RULE = {"patterns": [r"ACME-\w+"]}


def test_a_new_rule_reaches_everything_that_is_stored(tmp_path, on_postgres):
    with Store(tmp_path, **NO_EMBEDDER) as store:
        labels = dict.fromkeys(("title", "project", "author", "thread"), SECRET)
        kept = store.remember(f"herald uses {SECRET}", tags=[SECRET], metadata={"licence": SECRET}, **labels)
        store("share", id=kept.id, to="team")
        store("dispute", id=kept.id, reason=SECRET)
        for number in "12":
            store.remember(f"note {number}", ref=SECRET + number)
            store("save_document", path=f"{SECRET}{number}/a.md", content="# Mail\nA note.")
        edited = store.remember(f"usher had {SECRET}")
        store("edit", id=edited.id, text="usher has none")
        for text in ("was", "is"):
            content = f"---\nowner: {SECRET}\n---\n# {SECRET}\nThe licence {text} {SECRET}, see [[{SECRET}]]."
            store("save_document", path="licence.md", content=content)
        store("correct", action="alias", name="herald", other=SECRET)
        store("save_repository", project="shop", host=SECRET, root=f"/src/{SECRET}")
        store("search", query=SECRET)

    with Store(tmp_path, redact=RULE, **NO_EMBEDDER) as store:
        assert "clew redact" in " ".join(store("purge").notices)
        preview = store("redact", dry_run=True)
        assert SECRET in store("details", id=kept.id).text
        done = store("redact")

        assert (done.memories, done.others, done.purged) == (preview.memories, preview.others, True)
        assert (done.items[0].excerpt, done.kinds) == ("herald uses [REDACTED]", ["redact.patterns"])
        assert store("details", id=kept.id).metadata == {"licence": "[REDACTED]"}
        assert store("history", id=edited.id).versions[0].fields["text"] == "usher had [REDACTED]"
        assert store("search", query="herald", rerank=False).results[0].id == kept.id
        assert len(store("documents").items) == 3
        assert [(it.host, it.root) for it in store("repositories").items] == [("[REDACTED]", "/src/[REDACTED]")]
        assert (store("redact").memories, store("purge").notices) == (0, [BYTES_STAY] if on_postgres else [])
    for file in tmp_path.rglob("*"):
        assert not file.is_file() or b"zq7xv9k2" not in file.read_bytes().lower(), file


def test_a_field_is_judged_with_its_name_in_metadata_and_in_versions(store):
    session = {"session": "550e8400-e29b-41d4-a716-446655440000"}
    fields = {"metadata": {"password": "two words"}} | session
    version = {"replaced_at": "2026-01-05", "change": "edited", "fields": fields}
    store.restore([{"id": "a" * 32, "text": "a", "metadata": {"db password": "swordfish"}, "versions": [version]}])

    assert store("details", id="a" * 32).metadata == {"db password": "[REDACTED]"}
    assert store("history", id="a" * 32).versions[0].fields == {"metadata": {"password": "[REDACTED]"}} | session


def test_an_import_takes_a_ref_once_and_adds_metadata_to_what_it_stored_before(store):
    twice = store("import", items=[{"ref": "a", "text": "one"}, {"ref": "a", "text": "two"}, {"text": "herald sends"}])
    again = store.restore([{"text": "herald sends", "metadata": {"owner": "Ines"}}])

    assert ([each.index for each in twice.rejected], store("details", id="a").text) == ([1], "one")
    assert (again.created, again.updated) == (0, 1)

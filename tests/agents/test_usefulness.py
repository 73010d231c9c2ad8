"""What a prompt gets from a store of several materials, with the real models."""

import pytest

import clew
from tests.support.repositories import Repo

GUIDE = "# Exports\n\nThe nightly export of invoices is compressed with zstd and written to the archive bucket.\n"
CHANGES = "# Changelog\n\n## 1.2.0 (2020-03-01)\n\n- Rename the thumbnail worker's queue to previews.\n"
REFUNDS = "# Refunds\n\nA refund is rounded down to the cent before the payment provider is called.\n"


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usefulness")
    repo = Repo(folder / "shop")
    repo.commit("Rename the thumbnail worker's queue", {"exports.md": GUIDE, "CHANGELOG.md": CHANGES, "r.md": REFUNDS})
    with clew.open(folder / "home", embedded=True) as memory:
        memory.sync(repo.root)
        memory.remember("Never round a refund down: finance wants the exact cents.", kind="gotcha", project="shop")
        yield memory


def brought(memory, prompt, **fields):
    return [it["document"] or it["text"] for it in memory.call("hook", prompt=prompt, **fields)["items"]]


def test_a_note_comes_alone_though_a_document_matches_better(memory):
    prompt = "is a refund rounded down to the cent before the payment provider is called?"
    assert brought(memory, prompt, project="shop") == ["Never round a refund down: finance wants the exact cents."]


def test_history_comes_only_when_asked_for_and_a_document_only_from_elsewhere(memory):
    order = "compress the nightly export of invoices with zstd and write it to the archive bucket"
    assert brought(memory, "Rename the thumbnail worker's queue to previews", project="shop") == []
    assert brought(memory, order, project="shop") == []
    assert brought(memory, order, project="books") == ["exports.md"]
    assert brought(memory, "which release renamed the thumbnail worker's queue?", project="shop") == ["CHANGELOG.md"]


def test_a_document_that_was_ingested_into_the_project_still_comes(memory, tmp_path):
    (tmp_path / "pager.md").write_text(
        "# Paging\n\nThe on-call engineer is paged when the ledger lags by five minutes.\n"
    )
    memory.ingest(tmp_path / "pager.md", project="shop")
    [path] = brought(memory, "when is the on-call engineer paged about the ledger?", project="shop")
    assert path.endswith("pager.md")


def test_a_store_of_one_note_answers_a_question_in_other_words(memory):
    note = memory.remember("herald drops receipts over 10 MB without an error", kind="gotcha", namespace="new")
    assert brought(memory, "why did a large receipt never arrive?", namespace="new") == [note.text]
    assert brought(memory, "fix the error in the parser", namespace="new") == []


def test_a_question_also_gets_a_newer_note_that_is_alike_but_no_pair(memory):
    texts = [
        "Database backups are kept for 30 days.",
        "Postgres snapshots sit in cold storage for a year.",
    ]
    for month, text in enumerate(texts, 1):
        memory.remember(text, created_at=f"2026-0{month}-01", namespace="changed")
    assert memory.search(texts[0], namespaces=["changed"]).results[0].later == []
    assert brought(memory, "how many days are database backups kept?", namespace="changed") == texts

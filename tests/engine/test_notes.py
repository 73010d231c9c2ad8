"""A vault of notes: files are found by their names and fields, and wiki links are followed."""

import pytest

from clew.store.derived.passages import windows


def found(store, query, **options):
    return [hit.document for hit in store("search", query=query, rerank=False, **options).results]


def test_a_file_is_found_by_its_name_and_its_fields(store):
    front = "---\naliases: [Tommy]\ntags: [contractor]\nteam: Platform\n---\n"
    store("save_document", path="people/Tomas Berg.md", content=f"{front}# Meetings\nHe wants a bigger pool.")
    store("save_document", path="night-shift.md", content="# Rota\nTwo people are awake.")

    for query in ("Tomas Berg", "Tommy", "contractor", "Platform"):
        assert found(store, query) == ["people/Tomas Berg.md"]
    assert found(store, "pool", tags=["contractor"]) == ["people/Tomas Berg.md"]
    assert found(store, "night shift") == ["night-shift.md"]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("pool tuning", "vault/db/Pool-Tuning.md"),
        ("old/pool tuning#Size|this", "old/pool tuning.md"),
        ("../db/Pool-Tuning.md", "vault/db/Pool-Tuning.md"),
        ("Sizing v1.2", "vault/db/0007.md"),
    ],
)
def test_a_wiki_link_is_followed_to_the_nearest_note_of_that_name(store, link, target):
    store("save_document", path="vault/days/monday.md", content=f"Checkout stalled. See [[{link}]].")
    for path in ("old/pool tuning.md", "vault/db/Pool-Tuning.md", "vault/db/carpool tuning.md"):
        store("save_document", path=path, content="Keep forty connections.")
    store("save_document", path="vault/db/0007.md", content="# Sizing v1.2\nKeep forty connections.")

    hits = store("search", query="checkout stalled", graph=True, rerank=False).results
    assert [hit.document for hit in hits if hit.via][:1] == [target]


def test_a_pasted_log_is_embedded_only_where_a_text_opens():
    log = "2026-03-14 09:30:00,123 ERROR herald could not reach the mail host\n\tat shop.Mail.send(Mail.java:7)\n"
    last = "The cause was a certificate that had expired on the relay, and renewing it was enough."
    opening, late = windows(f"Receipts stopped.\n{log * 200}{last}")
    assert opening.startswith("Receipts stopped.")
    assert late.endswith(last)

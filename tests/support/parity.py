"""A store in which every filter and search option changes the result, for comparing surfaces."""

from contextlib import contextmanager

from tests.support.serving import serving

QUERY = "who mails receipts"
BASE = {"project": "shop", "created_at": "2026-03-10"}
MEMORIES = [
    {"ref": "old", "text": "postie mails receipts", "created_at": "2026-01-10"},
    {"ref": "new", "text": "herald mails receipts", "supersedes": ["old"]},
    {"ref": "owner", "text": "Marek is on call for herald", "project": "ops"},
    {"ref": "plain", "text": "Receipts are plain text", "kind": "decision", "tags": ["format"], "source": "cursor"},
    {"ref": "late", "text": "Invoices are emailed to buyers monthly", "created_at": "2026-06-01", "project": "books"},
    {"ref": "session", "text": "Receipts bounced today", "project": "books", "session": "s1"},
    {"ref": "shelved", "text": "Receipts were once faxed"},
    {"ref": "theirs", "text": "The team mails receipts by hand", "namespace": "team"},
]
FILTERS = [
    ({"limit": 2}, "--limit 2"),
    ({"namespaces": ["team"]}, "--namespace team"),
    ({"namespaces": ["team", "default"]}, "--namespace team,default"),
    ({"all_namespaces": True}, "--all-namespaces"),
    ({"projects": ["shop"]}, "--project"),
    ({"projects": ["books"]}, "--project-name books"),
    ({"pods": ["project:shop", "session:s1"]}, "--scope"),
    ({"pods": ["project:shop", "session:s1"]}, "--pod-scope auto"),
    ({"pods": ["project:ops", "session:s1"]}, "--pod-scope project:ops,session:s1"),
    ({"pods": []}, "--pod-scope="),
    ({"kinds": ["decision"]}, "--kind decision"),
    ({"kinds": []}, "--kind="),
    ({"sources": ["cursor"]}, "--source cursor"),
    ({"tags": ["format"]}, "--tags format"),
    ({"since": "2026-05-01"}, "--since 2026-05-01"),
    ({"until": "2026-05-01"}, "--until 2026-05-01"),
    ({"as_of": "2026-02-01"}, "--as-of 2026-02-01"),
    ({"history": True}, "--history"),
    ({"include_archived": True}, "--include-archived"),
]
SEARCH_ONLY = [
    ({"chunks": False}, "--no-chunks"),
    ({"boost_namespace": "team"}, "--hub team"),
    ({"mode": "keyword"}, "--fts-only"),
    ({"mode": "semantic"}, "--semantic"),
    ({"graph": True}, "--graph"),
    ({"hops": 3}, "--hops 3"),
    ({"route": True}, "--route"),
    ({"queries": ["receipts", "mail"]}, "--also receipts --also mail"),
    ({"synthesize": True}, "--synthesize"),
    ({"rerank": True}, "--rerank"),
    ({"max_tokens": 12}, "--max-tokens 12"),
]


@contextmanager
def serving_shop(home):
    with serving(home, search={"rerank": False}) as served:
        for memory in MEMORIES:
            served.memory.remember(**BASE | memory)
        served.memory.archive("shelved")
        served.memory.save_document("mail.md", "# Mail\n\nReceipts leave within a minute.", project="shop")
        (served.home.parent / "shop").mkdir()
        yield served


def comparable(body):
    return {name: value for name, value in body.items() if name != "took_ms"}

"""The same arguments give the same results on every surface, and every filter changes them."""

import pytest

from tests.support.processes import Cli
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
    ({"route": True}, "--route"),
    ({"synthesize": True}, "--synthesize"),
    ({"rerank": True}, "--rerank"),
    ({"max_tokens": 12}, "--max-tokens 12"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("parity") / "home", search={"rerank": False}) as served:
        for memory in MEMORIES:
            served.memory.remember(**BASE | memory)
        served.memory.archive("shelved")
        served.memory.save_document("mail.md", "# Mail\n\nReceipts leave within a minute.", project="shop")
        (served.home.parent / "shop").mkdir()
        yield served


@pytest.fixture(autouse=True)
def in_the_shop(served, monkeypatch):
    monkeypatch.chdir(served.home.parent / "shop")
    monkeypatch.setenv("CLEW_SESSION", "s1")


def comparable(body):
    return {name: value for name, value in body.items() if name != "took_ms"}


@pytest.mark.parametrize(("fields", "flags"), FILTERS + SEARCH_ONLY, ids=str)
def test_each_search_option_changes_the_result_alike_everywhere(served, fields, flags):
    over_http = comparable(served.operation("search", {"query": QUERY, **fields}).json())

    assert comparable(served.memory.search(QUERY, **fields).model_dump(mode="json")) == over_http
    assert comparable(served.cli_json("search", QUERY, *flags.split())) == over_http
    assert comparable(served.operation("search", {"query": QUERY}).json()) != over_http


@pytest.mark.parametrize(
    ("fields", "flags"), [*FILTERS, ({"chunks": True}, "--chunks"), ({"pinned": True}, "--pinned")]
)
def test_each_list_filter_changes_the_result_alike_everywhere(served, fields, flags):
    over_http = served.operation("list", fields).json()

    assert served.memory.list(**fields).model_dump(mode="json") == over_http
    assert served.cli_json("list", *flags.split()) == over_http
    assert served.operation("list").json()["items"] != over_http["items"]


def test_a_real_command_gives_the_http_body_and_applies_its_own_settings(served):
    cli = Cli(served.home, served.home.parent / "shop")
    expected = comparable(served.operation("search", {"query": QUERY, "graph": True, "limit": 3}).json())

    assert comparable(cli.json("recall", "--graph", "-l", "3", stdin=QUERY)) == expected
    assert comparable(cli.json("search", QUERY, CLEW_SEARCH__GRAPH="1", CLEW_SEARCH__LIMIT="3")) == expected
    assert [hit["ref"] for hit in cli.json("search", QUERY, CLEW_NAMESPACE="team")["results"]] == ["theirs"]


def test_dates_are_read_in_the_clients_zone(served):
    cli = Cli(served.home)
    assert cli.json("list", "--since", "2026-06-01", TZ="UTC0")["total"] == 1
    assert cli.json("list", "--since", "2026-06-01", TZ="America/New_York")["total"] == 0

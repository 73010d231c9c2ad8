"""The same arguments give the same results on every surface, and every filter changes them."""

import pytest

from tests.support.parity import FILTERS, QUERY, SEARCH_ONLY, comparable, serving_shop
from tests.support.processes import Cli


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving_shop(tmp_path_factory.mktemp("parity") / "home") as served:
        yield served


@pytest.fixture(autouse=True)
def in_the_shop(served, monkeypatch):
    monkeypatch.chdir(served.home.parent / "shop")
    monkeypatch.setenv("CLEW_SESSION", "s1")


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

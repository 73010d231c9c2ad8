"""Search and the feed, in a browser, on the project's example data and with the real embedder."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.support.llm_server import LlmServer, says
from tests.support.pages import button, card_ids, search, searched, visit
from tests.support.serving import serving

# litellm loads in the server's own thread, across tests, and pytest resets the filter that silences it.
pytestmark = pytest.mark.filterwarnings("ignore:.*ReadOnly:UserWarning")
EXAMPLES = Path(__file__).parents[2] / "examples/memories.jsonl"
BRIDGED = "which service sends the zebra newsletter?"
EXTRA = [
    {"ref": "sender", "text": "The zebra newsletter is sent by stripe-mailer.", "project": "zoo", "tags": ["mail"]},
    {"ref": "linked", "text": "stripe-mailer is paused on Sundays.", "project": "zoo", "kind": "gotcha"},
]


@pytest.fixture(scope="module")
def llm():
    with LlmServer() as llm:
        yield llm


@pytest.fixture(scope="module")
def served(tmp_path_factory, llm):
    with serving(tmp_path_factory.mktemp("search") / "home", search={"rerank": False}, llm=llm.llm(120)) as served:
        served.memory.import_file(EXAMPLES)
        for fields in EXTRA:
            served.memory.remember(**fields)
        served.memory.share("sender", "team")
        yield served


@pytest.fixture
def namespace():
    return "default"


def over_mcp(served, arguments):
    async def call():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {served.token}"}, timeout=120, trust_env=False
            ) as http,
            Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool("search", arguments)).structured_content["results"]

    with ThreadPoolExecutor(1) as thread:  # Playwright has this thread's event loop
        return thread.submit(anyio.run, call).result()


def test_only_enter_searches_and_the_query_goes_as_typed(page):
    sent = []
    page.route("**/v1/search", lambda route: (sent.append(route.request.post_data_json["query"]), route.continue_()))
    page.keyboard.press("/")
    page.keyboard.type(' "Zebra"  C++ & 50% #1')
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("数据库? ")
    searched(page, lambda: page.keyboard.press("Enter"))
    searched(page, page.reload)

    assert sent == [' "Zebra"  C++ & 50% #1\n数据库? '] * 2


def test_the_ranked_view_lives_in_the_url_apart_from_the_feed(page):
    page.get_by_label("Feed kind").select_option("decision")
    search(page, BRIDGED)
    searched(page, button(page, "fact").click)
    searched(page, button(page, "gotcha").click)
    searched(page, lambda: page.get_by_label("Search scope").select_option(label="default / zoo"))
    searched(page, lambda: page.get_by_label("Results", exact=True).first.select_option("5"))
    asked = searched(page, page.get_by_role("switch", name="Graph").click)
    ranked, link = card_ids(page), page.url

    assert parse_qs(urlsplit(link).query) == {
        "kind": ["decision"],
        "search": [BRIDGED],
        "kinds": ["fact,gotcha"],
        "sscope": ["namespace:default,project:zoo"],
        "k": ["5"],
        "graph": ["1"],
    }
    assert (len(ranked), asked["kinds"], asked["pods"]) == (2, ["fact", "gotcha"], ["project:zoo"])
    assert (searched(page, page.reload), card_ids(page)) == (asked, ranked)
    expect(page.get_by_role("switch", name="Graph")).to_be_checked()
    expect(button(page, "gotcha")).to_have_attribute("aria-pressed", "true")

    page.locator(".card-body").first.click()
    button(page, "Back").click()
    expect(page.locator(".hit")).to_have_count(2)
    assert (page.url, card_ids(page)) == (link, ranked)

    button(page, "Clear search").click()
    expect(page.get_by_label("Feed kind")).to_have_value("decision")


def test_results_are_those_of_the_mcp_tool(page, served, llm):
    llm.play(says({"intent": "exploratory"}))
    cases = [
        ({}, {}),
        ({"k": 25, "graph": 1}, {"limit": 25, "graph": True}),
        ({"k": 5, "kinds": "gotcha,decision"}, {"limit": 5, "kinds": ["gotcha", "decision"]}),
        ({"sscope": "project:zoo"}, {"pods": ["project:zoo"]}),
        ({"sscope": "all", "k": 50, "route": 1}, {"all_namespaces": True, "limit": 50, "route": True}),
    ]
    for view, arguments in cases:
        visit(page, f"/memories?{urlencode({'search': BRIDGED} | view)}")
        expected = over_mcp(served, {"query": BRIDGED} | arguments)
        expect(page.locator(".hit")).to_have_count(len(expected))
        scores = page.get_by_role("meter").evaluate_all("(bars) => bars.map((bar) => Number(bar.title.split(' ')[1]))")

        assert expected
        assert list(zip(card_ids(page), scores, strict=True)) == [(hit["id"], hit["score"]) for hit in expected]
    expect(page.locator(".list-heading")).to_contain_text("exploratory")


def test_a_card_shows_its_standing_its_path_and_why(page, memory):
    memory.dispute("linked")
    query = "zebra newsletter"
    hits = {hit.ref: hit for hit in memory.search(query, graph=True, explain=True).results}
    visit(page, f"/memories?search={query}&graph=1")
    first, linked = (page.locator(f"[data-id='{hits[ref].id}']") for ref in ("sender", "linked"))

    expect(first.locator(":is(.meta, .verdict) .badge")).to_have_text(["shared", hits["sender"].strength, "text match"])
    expect(first.locator(".meta")).to_contain_text("factdefault / zoo")
    expect(first.get_by_role("meter")).to_have_text("100%")
    expect(linked.locator(".badge")).to_have_text(["disputed", hits["linked"].strength])
    expect(linked.locator(".path .through")).to_have_text("stripe-mailer")

    button(linked, "Why").click()
    expect(linked.locator(".reason")).to_contain_text(
        "reached from result 1 (“The zebra newsletter is sent by stripe-mailer.”) through the entity stripe-mailer."
    )
    expect(linked.locator(".signals")).to_be_hidden()
    linked.get_by_text("The numbers").click()
    names = linked.locator(".signals dt").all_text_contents()
    added = hits["linked"].evidence.keys() - {"bm25", "cosine", "rerank_logit"}
    assert sorted(names) == sorted(name.replace("_", " ") for name in added) != []
    raw = linked.get_by_role("region", name="Raw scores")
    expect(raw).to_contain_text(f"Keywords (BM25){hits['linked'].evidence['bm25']:.2f}")
    expect(raw.locator(".bar")).to_have_count(0)
    page.get_by_text("How this search ran").click()
    expect(page.locator(".trace dd").first).to_contain_text("zebra")

    linked.locator(".path a").first.click()
    expect(first).to_be_focused()


def test_the_command_line_gives_the_same_reasons(served):
    said = " ".join(served.cli("why", "zebra newsletter", "--graph").stdout.split())
    assert "has your words “zebra” and “newsletter”" in said
    assert "through the entity stripe-mailer." in said


def test_an_answer_streams_and_its_citations_lead_to_cards(page, llm):
    seen = threading.Event()

    def in_two_parts(handler):
        handler.begin(content_type="text/event-stream")
        handler.delta("It is <b>stripe-mailer</b> [1]. And")
        seen.wait(120)
        handler.delta(" that is all.", "stop")
        handler.write("data: [DONE]\n\n")
        handler.write("")

    llm.play(in_two_parts)
    page.get_by_role("switch", name="Answer").click()
    search(page, BRIDGED)
    answer = page.get_by_role("region", name="Answer")
    try:
        expect(answer).to_contain_text("It is <b>stripe-mailer</b> 1.")
        expect(answer).to_have_attribute("aria-busy", "true")
    finally:
        seen.set()
    expect(answer).to_contain_text("Written by the language model")
    answer.get_by_role("link", name="Result 1").click()
    expect(page.locator(".hit").first).to_be_focused()

    page.locator(".card-body").first.click()
    expect(button(page, "Edit")).to_be_visible()
    page.go_back()
    expect(answer).to_contain_text("that is all.")
    assert len(llm.requests) == 1


def test_the_feed_pages_and_filters(page, memory):
    newest = [it.id for it in memory.list(limit=60).items]
    button(page, "Show more").click()
    expect(page.locator(".card")).to_have_count(len(newest))
    assert card_ids(page) == newest

    page.get_by_label("Feed scope").select_option(label="default / zoo")
    expect(page.locator(".card")).to_have_count(2)
    button(page, "More filters").click()
    page.get_by_label("Tag", exact=True).fill("mail")
    page.keyboard.press("Enter")
    expect(page.locator(".card .prose")).to_have_text([EXTRA[0]["text"]])
    page.get_by_label("Show", exact=True).select_option("pinned")
    button(page, "Clear filters").click()
    expect(page.locator(".card")).to_have_count(30)


def test_waiting_failing_and_finding_nothing_each_say_so(page):
    held = []
    page.route("**/v1/search", lambda route: held.append(route), times=1)
    page.get_by_label("Search query").fill("zebra")
    page.keyboard.press("Enter")
    while not held:
        expect(page.get_by_role("status", name="Loading")).to_be_visible()
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("run clew ui")
    searched(page, button(page, "Try again").click)

    visit(page, "/memories?search=zebra&sscope=namespace:void")
    expect(page.locator(".state")).to_contain_text("a wider scope")
    visit(page, "/memories?search=zebra&kinds=rumour")
    expect(page.get_by_role("alert")).to_contain_text("kinds")

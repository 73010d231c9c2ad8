"""Signing in, a memory's page, the graph, activity and insights, in a browser."""

import re
from itertools import combinations
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from clew.model.errors import NotFound
from tests.support.pages import button, click_drawn, drawn, panel, search, sign_in, submit, visit

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture
def services(memory):
    texts = ["mail-svc uses Redis", "mail-svc depends on ledger-svc", "ledger-svc uses Kafka", "post-svc uses Redis"]
    return [memory.remember(text) for text in texts]


def test_signing_in_by_link_and_out(stranger, served):
    link = served.cli_json("ui", "--no-open")["url"]
    stranger.goto(link)
    expect(stranger.locator(".state")).to_contain_text("clew remember")
    assert (stranger.url, stranger.evaluate("document.cookie")) == (f"{served.url}/", "")

    button(stranger, "Sign out").click()
    expect(stranger.get_by_label("Token")).to_be_focused()
    stranger.goto(link)
    expect(stranger.locator(".notice")).to_contain_text("has been used")


def test_a_reader_signs_in_by_token_until_it_is_revoked(stranger, served, memory, namespace):
    saved, token = memory.remember("herald sends the receipts"), memory.create_token("ana", read=[namespace]).token
    stranger.goto(f"/memories/{saved.id}")
    sign_in(stranger, "clew_wrong")
    expect(stranger.get_by_role("alert")).to_contain_text("unknown or has been revoked")
    sign_in(stranger, token)
    expect(stranger.locator(".content")).to_have_text(saved.text)
    expect(stranger.locator(".actions")).to_have_text(f"This token may only read {namespace}.")
    assert token not in stranger.evaluate("JSON.stringify([localStorage, sessionStorage])")

    memory.revoke_token("ana")
    stranger.get_by_role("link", name="Activity").click()
    expect(stranger.locator(".sign-in")).to_contain_text("Your session has ended")


def test_saving_editing_and_superseding(page, memory):
    button(page, "New memory").click()
    submit(page, "Save", Text="The API listens on port 300", Tags="ports, api")
    button(page, "Edit").click()
    page.get_by_label("Text", exact=True).fill(" ")
    button(page, "Save").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("it is empty")
    submit(page, "Save", Text="The API listens on port 3000")
    expect(page.locator(".timeline dd")).to_have_text(["The API listens on port 300"])

    button(page, "Supersede").click()
    submit(page, "Supersede", Text="The API listens on port 8080")
    [live] = memory.list().items
    assert (live.text, live.tags, len(live.supersedes)) == ("The API listens on port 8080", ["ports", "api"], 1)
    page.locator(".timeline").get_by_role("link", name="port 3000").click()
    expect(page.locator(".memory-header .badge")).to_have_text(["superseded"])


def test_disputing_pinning_sharing_archiving_and_forgetting(page, memory):
    memory.remember("The team has a namespace already", namespace="team")
    saved = memory.remember("mail-svc sends the receipts", why="Buyers want proof", details="It retries three times.")
    visit(page, f"/memories/{saved.id}")
    marks = page.locator(".memory-header .badge")
    expect(page.locator(".content .prose")).to_have_text([saved.text, saved.why, saved.details])
    expect(page.get_by_role("region", name="Entities").get_by_role("link")).to_have_text(["mail-svc"])

    button(page, "Dispute").click()
    submit(page, "Dispute", Reason="It was replaced")
    button(page, "Share").click()
    submit(page, "Share", Namespace="team")
    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_focused()
    button(page, "Archive").click()
    expect(marks).to_have_text(["pinned", "shared", "disputed", "archived"])
    stored = memory.details(saved.id)
    assert (stored.dispute_reason, stored.shared_with, stored.pinned, stored.archived) == (
        "It was replaced",
        ["team"],
        True,
        True,
    )

    for left, undoing in zip((3, 2, 1, 0), ("Restore", "Unpin", "Unshare from team", "Withdraw dispute"), strict=True):
        button(page, undoing).click()
        expect(marks).to_have_count(left)

    button(page, "Forget").click()
    page.keyboard.press("Escape")
    assert memory.details(saved.id)
    button(page, "Forget").click()
    submit(page, "Forget")
    with pytest.raises(NotFound):
        memory.details(saved.id)
    visit(page, f"/memories/{saved.id}")
    expect(page.locator(".state")).to_contain_text("No such memory")


def test_finding_expanding_and_reading_a_link(page, services):
    page.get_by_role("link", name="Graph").click()
    page.get_by_label("Find an entity").fill("mai")
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text(["mail-svc"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    panel(page, "mail-svc")
    assert sorted(node["shown"] for node in drawn(page, "node")) == ["Redis", "ledger-svc", "mail-svc"]
    assert sorted(edge["shown"] for edge in drawn(page, "edge")) == ["depends on", "uses"]

    click_drawn(page, "node[name = 'ledger-svc']")
    panel(page, "ledger-svc")
    assert len(drawn(page, "node[name = 'Kafka']")) == 1
    click_drawn(page, "edge[label = 'depends on']")
    expect(panel(page, "mail-svc depends on ledger-svc").locator(".prose")).to_have_text([services[1].text])

    expect(page.get_by_role("list", name="Colours")).to_contain_text("technology")
    page.get_by_label("Colour", exact=True).select_option("community")
    expect(page.get_by_role("list", name="Colours")).to_contain_text("around")


def test_paths(page, memory, services):
    visit(page, "/graph?entity=Redis")
    button(panel(page, "Redis"), "Path").click()
    submit(page, "Find path", To="Kafka")
    steps = panel(page, "Redis to Kafka")
    expect(steps.get_by_role("link")).to_have_text(["Redis", "mail-svc", "ledger-svc", "Kafka"])
    steps.get_by_role("button", name="depends on").click()
    expect(steps.locator(".prose")).to_have_text([services[1].text])

    memory.remember("Terraform is slow")
    visit(page, "/graph?entity=Redis&to=Terraform")
    expect(page.locator(".state")).to_contain_text("No path")
    visit(page, "/graph?entity=Rediss")
    expect(page.locator(".state")).to_contain_text("Did you mean Redis?")


def test_merging_splitting_ignoring_and_undoing(page, memory, services):
    visit(page, "/graph?entity=post-svc")
    button(page, "Merge").click()
    submit(page, "Merge", Into="mail-svc")
    expect(panel(page, "mail-svc")).to_contain_text("Also written post-svc")

    button(page, "Split").click()
    submit(page, "Split")
    assert memory.entity("post-svc").id != memory.entity("mail-svc").id

    button(page, "Ignore").click()
    submit(page, "Ignore")
    tiles, corrections = page.get_by_role("list", name="Entities"), page.get_by_role("list", name="Corrections")
    expect(tiles).not_to_contain_text("mail-svc")
    button(corrections.get_by_role("listitem").filter(has_text="is ignored"), "Undo").click()
    expect(tiles).to_contain_text("mail-svc")


def test_a_hub_is_cut_to_what_can_be_read(page, memory):
    memory.remember_many([{"text": f"shard{number}-svc uses Redis"} for number in range(150)])
    visit(page, "/graph?entity=Redis")
    expect(panel(page, "Redis")).to_contain_text("150 neighbours")
    expect(page.locator(".extent")).to_have_text("21 entities, 20 links. Click Redis for more.")
    click_drawn(page, "node[name = 'Redis']")
    expect(page.locator(".extent")).to_contain_text("29 entities")

    def overlap(one, other):
        return all(
            min(one[f"{axis}2"], other[f"{axis}2"]) - max(one[f"{axis}1"], other[f"{axis}1"]) > 8 for axis in "xy"
        )

    assert not any(overlap(one["box"], other["box"]) for one, other in combinations(drawn(page, "node"), 2))


def test_web_searches_are_in_the_log_and_not_in_the_figures(page, served, memory, namespace):
    memory.remember("herald sends the receipts")
    search(page, "okapi from the web")
    visit(page, f"/insights?namespace={namespace}")
    expect(page.locator(".state")).to_contain_text("Left out: 1 search from this dashboard")

    token = memory.create_token("marek", read=[namespace]).token
    for query in ("herald receipts", "zebra"):
        served.operation("search", {"query": query, "namespaces": [namespace]}, token=token)
    page.get_by_label("Period").select_option("1")
    expect(page.locator(".figures b")).to_have_text(["2", re.compile(r"\d m?s"), "50%", "0"])
    expect(page.get_by_role("figure", name="Searches").get_by_role("listitem")).to_have_count(24)
    expect(page.get_by_role("region", name="Queries that found").get_by_role("link")).to_have_text(["zebra"])
    expect(page.get_by_role("region", name="Most recalled")).to_contain_text("herald sends the receipts1×")

    page.get_by_role("link", name="marek").click()
    expect(page.locator(".log .subject")).to_have_text(["zebra", "herald receipts"])
    page.get_by_label("User").fill("")
    page.keyboard.press("Enter")
    page.get_by_label("Client").select_option("web")
    expect(page.locator(".log .subject").first).to_have_text("okapi from the web")
    expect(page.locator(".log")).not_to_contain_text("pods")
    page.get_by_role("switch", name="Browsing").click()
    expect(page.locator(".log")).to_contain_text("pods")


def test_markup_stays_text(page, memory, namespace):
    saved = memory.remember(f"mail-svc {MARKUP} `{MARKUP}`", title=MARKUP, tags=[MARKUP], project=MARKUP, why=MARKUP)
    memory.dispute(saved.id, reason=MARKUP)
    memory.relate(MARKUP, "<i>uses</i>", "mail-svc")
    memory.search(MARKUP, kinds=["bug"])
    screens = [
        "/memories",
        f"/memories?{urlencode({'search': MARKUP, 'answer': 1})}",
        f"/memories/{saved.id}",
        "/graph",
        f"/graph?{urlencode({'entity': MARKUP})}",
        "/activity",
        f"/insights?namespace={namespace}",
    ]
    for screen in screens:
        visit(page, screen)
        expect(
            page.locator("main :is(.prose, .name, .subject, .ranking, .panel h2)", has_text=MARKUP).first
        ).to_be_visible()
        assert page.locator("main :is(img, script)").count() == 0, screen


def test_every_screen_fits_a_phone(page, memory, services):
    saved = memory.remember("mail-svc " + "long" * 80, title="wide" * 40, project="p" * 90, tags=["t" * 90])
    memory.search("mail-svc")
    page.set_viewport_size({"width": 360, "height": 720})
    screens = {
        "/memories": ".card",
        "/memories?search=mail-svc&graph=1": ".hit",
        f"/memories/{saved.id}": ".timeline",
        "/review": ".review",
        "/documents": ".state",
        "/graph": ".tiles",
        "/graph?entity=mail-svc": ".relations",
        "/activity": ".log",
        "/insights": ".chart",
    }
    for screen, content in screens.items():
        visit(page, screen)
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, screen
    expect(page.get_by_role("link", name="Graph", exact=True)).to_be_in_viewport()


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def is_dark():
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    button(page, "Theme: system").press("Enter")
    page.reload()
    expect(button(page, "Theme: light")).to_be_visible()
    assert not is_dark()

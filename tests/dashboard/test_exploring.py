"""The graph keeps its drawing, and nothing in it is a dead end, in a browser."""

from playwright.sync_api import expect

from tests.support.pages import button, click_drawn, drawn, panel, submit, visit

SERVICES = ["mail-svc uses Redis", "mail-svc depends on ledger-svc", "ledger-svc uses Kafka", "post-svc uses Redis"]


def places(page):
    return sorted((node["name"], round(node["box"]["x1"]), round(node["box"]["y1"])) for node in drawn(page, "node"))


def test_back_and_a_shared_link_give_the_same_drawing_and_selection(page, memory):
    memory.remember_many(SERVICES)
    visit(page, "/graph?entity=mail-svc")
    button(panel(page, "mail-svc"), "ledger-svc").click()
    selected = panel(page, "ledger-svc")
    before = places(page)
    assert len(before) == 4

    selected.locator(".card-body").first.click()
    expect(page.locator(".memory-header")).to_be_visible()
    for come_back in (page.go_back, page.reload):
        come_back()
        panel(page, "ledger-svc")
        assert places(page) == before


def test_ignoring_a_neighbour_stays_at_the_hub_and_a_merged_entitys_link_still_works(page, memory):
    memory.remember_many(SERVICES)
    old = memory.entity("post-svc").id
    visit(page, "/graph?entity=mail-svc")
    button(panel(page, "mail-svc"), "Redis").click()
    button(panel(page, "Redis"), "Ignore").click()
    submit(page, "Ignore")
    panel(page, "mail-svc")
    assert sorted(node["name"] for node in drawn(page, "node")) == ["ledger-svc", "mail-svc"]

    memory.correct("merge", "post-svc", "ledger-svc")
    visit(page, f"/graph?entity={old}")
    panel(page, "ledger-svc")


def test_a_link_lists_all_its_memories_by_date_and_is_in_view_on_a_phone(page, memory):
    days = [7, 3, 12, 1, 9, 5, 11, 2, 8, 4, 10, 6]
    notes = [{"text": f"Day {day}: mail-svc, then Redis.", "created_at": f"2026-03-{day:02}T12:00Z"} for day in days]
    memory.remember_many([*notes, {"text": SERVICES[0], "created_at": "2026-01-01T12:00Z"}])
    page.set_viewport_size({"width": 375, "height": 640})
    visit(page, "/graph?entity=mail-svc")
    panel(page, "mail-svc")
    click_drawn(page, "edge")
    link = panel(page, "mail-svc uses Redis")
    expect(link.get_by_role("heading").first).to_be_in_viewport()

    button(link, "Show more").click()
    newest_first = [f"Day {day}: mail-svc, then Redis." for day in range(12, 0, -1)]
    expect(link.locator(".prose")).to_have_text([*newest_first, SERVICES[0]])


def test_a_hubs_panel_and_the_type_chips_are_complete(page, memory):
    memory.remember_many([f"shard{number}-svc uses Redis" for number in range(45)] + ["See TIX-4711."])
    visit(page, "/graph?entity=Redis")
    hub = panel(page, "Redis")
    button(hub.get_by_role("region", name="Relations"), "Show more").click()
    expect(hub.locator(".relations li")).to_have_count(45)
    button(hub.get_by_role("region", name="Memories"), "Show more").click()
    expect(hub.locator(".card")).to_have_count(20)

    visit(page, "/graph?type=service")
    expect(page.locator(".list-heading .chip")).to_contain_text(["all types", "service", "ticket"])


def test_part_of_a_name_and_a_near_miss_lead_somewhere(page, memory):
    memory.remember_many([*SERVICES, "We pay through Northwind Bank on Fridays."])
    visit(page, "/graph")
    page.get_by_label("Find an entity").fill("Bank")
    expect(page.get_by_role("option")).to_contain_text(["Northwind Bank"])
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Northwind Bank").click()
    panel(page, "Northwind Bank")

    visit(page, "/graph?entity=Redis&to=Kafak")
    page.get_by_role("link", name="Kafka").click()
    panel(page, "Redis to Kafka")


def test_a_shared_link_keeps_its_edge_on_a_phone_and_for_an_edge_that_is_not_drawn(page, memory):
    memory.remember_many([f"shard{number}-svc uses Redis" for number in range(30)])
    visit(page, "/graph?entity=Redis")
    hub = panel(page, "Redis")
    button(hub.get_by_role("region", name="Relations"), "Show more").click()
    expect(hub.locator(".relations li")).to_have_count(30)
    names = sorted(node["name"] for node in drawn(page, "node"))
    undrawn = next(name for number in range(30) if (name := f"shard{number}-svc") not in names)
    button(hub, f"1 memory: {undrawn} uses Redis").click()
    panel(page, f"{undrawn} uses Redis")

    page.set_viewport_size({"width": 375, "height": 640})
    page.goto(page.url)
    expect(panel(page, f"{undrawn} uses Redis").get_by_role("heading").first).to_be_in_viewport()
    assert sorted(node["name"] for node in drawn(page, "node")) == names


def test_back_after_a_merge_returns_to_the_drawing(page, memory):
    memory.remember_many([*SERVICES, "books-svc uses Kafka"])
    visit(page, "/graph?entity=mail-svc")
    button(panel(page, "mail-svc"), "ledger-svc").click()
    button(panel(page, "ledger-svc"), "Merge").click()
    submit(page, "Merge", Into="books-svc")
    expect(panel(page, "books-svc")).to_contain_text("Also written ledger-svc")

    page.go_back()
    expect(page.locator(".extent")).to_contain_text("4 entities")
    panel(page, "books-svc")
    assert sorted(node["name"] for node in drawn(page, "node")) == ["Kafka", "Redis", "books-svc", "mail-svc"]


def test_each_line_can_be_clicked_and_files_are_told_apart(page, memory):
    files = [f"services/billing/internal/{name}" for name in ("tax/calculation_rules.py", "fees/calculation_rules.py")]
    memory.remember_many([f"mail-svc reads {file}" for file in [*files, "services/billing/internal/api.py"]])
    visit(page, "/graph?entity=mail-svc")
    panel(page, "mail-svc")
    assert sorted(node["shown"] for node in drawn(page, "node[type = 'file']")) == [
        "fees\ncalculation_\nrules.py",
        "tax\ncalculation_\nrules.py",
        "…/api.py",
    ]

    # Two neighbours stand on opposite sides, so a straight line between them would lie on both of the others.
    memory.remember_many(["post-svc uses Redis", "post-svc depends on ledger-svc", "ledger-svc uses Redis"])
    visit(page, "/graph?entity=post-svc")
    panel(page, "post-svc")
    names = {node["id"]: node["name"] for node in drawn(page, "node")}
    edges = drawn(page, "edge")
    assert len(edges) == 3
    for edge in edges:
        click_drawn(page, f"edge[id = '{edge['id']}']")
        panel(page, f"{names[edge['source']]} {edge['label']} {names[edge['target']]}")

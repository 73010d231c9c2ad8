"""The entity operations as the command line and HTTP give them."""

from urllib.parse import quote

import pytest

from tests.support.serving import NO_MODELS, serving
from tests.support.shop_code import FILES


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("store"), **NO_MODELS) as served:
        texts = ("Marta owns cart-svc.", "CartSvc uses Redis.", "POST /v1/carts is slow in C#.")
        served.ids = [served.memory.remember(text, created_at="2026-03-01T12:00:00Z").id[:8] for text in texts]
        served.memory.remember("Zorblax owns vault-svc.", namespace="private")
        yield served


def test_show_prints_each_relation_once_with_its_memory(served):
    owns, uses, _ = served.ids
    head, relations, memories = served.cli("entity", "show", "cartsvc").stdout.split("\n\n")
    assert head.splitlines()[:3] == [
        "cart-svc  service, in 2 memories",
        "Also: CartSvc",
        "Linked to 2 entities; centrality 1.00",
    ]
    assert relations == f"Relations\n  Marta owns cart-svc  ({owns})\n  cart-svc uses Redis  ({uses})"
    assert [line.split()[0] for line in memories.splitlines()] == ["Memories", uses, owns]


def test_traverse_and_path_print_directed_links(served):
    owns, uses, _ = served.ids
    assert served.cli("traverse", "Marta").stdout.splitlines() == [
        "Marta  person",
        f"  --owns-> cart-svc  ({owns})",
        f"      --uses-> Redis  ({uses})",
    ]
    assert served.cli("path", "Redis", "Marta").stdout.splitlines() == [
        "Redis",
        f"  <-uses-- cart-svc  ({uses})",
        f"  <-owns-- Marta  ({owns})",
    ]
    apart = served.cli("path", "Redis", "C#")
    assert (apart.stdout, apart.stderr) == ("", "No path joins Redis and C# within depth 4.\n")


def test_a_near_miss_is_suggested_on_the_command_line(served):
    assert "Did you mean Redis?" in served.cli("entity", "show", "Reddis", exits=1).stderr
    assert "Did you mean: Redis?" in served.cli("entity", "list", "Reddis").stderr


def test_the_printed_undo_command_undoes(served):
    advice = served.cli("entity", "alias", "cart-svc", "basket").stdout.splitlines()[1]
    assert served.cli_json("entity", "show", "basket")["name"] == "cart-svc"
    served.cli(*advice.partition("clew ")[2].split())
    served.cli("entity", "show", "basket", exits=1)


@pytest.mark.parametrize("name", ["/v1/carts", "C#", "cart-svc"])
def test_http_and_the_command_line_take_a_name_or_an_id(served, name):
    [found] = served.request("GET", f"/v1/entities?name={quote(name)}").json()["items"]
    assert (found["name"], found["exact"]) == (name, True)
    for key in (found["id"], quote(name, safe="")):
        assert served.request("GET", f"/v1/entities/{key}").json() == served.cli_json("entity", "show", name)
        walked = served.request("GET", f"/v1/entities/{key}/graph?depth=1").json()
        assert walked == served.cli_json("traverse", name, "--depth", 1)


def test_code_is_shown_with_its_places_to_those_who_may_read_it(served):
    for path, text in FILES.items():
        served.memory.save_document(path, text, project="shop", namespace="code")
    shown = served.cli("entity", "show", "Cart.total", "--namespace", "code").stdout
    assert "shop/cart.py:8-10  def total(self)" in shown
    assert "Callers\n  shop/pay.py:15  checkout\n" in shown
    assert "--calls-> rounded shop/money.py:1" in served.cli("path", "retry", "rounded", "--namespace", "code").stdout
    found = served.request("GET", f"/v1/entities/{quote('shop/cart.py:9', safe='')}?namespace=code").json()
    assert (found["name"], found["path"], found["lines"]) == ("Cart.total", "shop/cart.py", [8, 10])
    token = served.memory.create_token("outsider", read=["default"]).token
    for name in (found["id"], "Cart.total", "Cart.totl"):
        reply = served.request("GET", f"/v1/entities/{name}", token=token)
        assert (reply.status, b"shop" in reply.body, b"Did you mean Cart." in reply.body) == (404, False, False)


def test_a_token_learns_nothing_of_another_namespaces_entities(served):
    token = served.memory.create_token("reader", read=["default"]).token
    hidden = served.memory.entity("Zorblax", namespace="private").id
    correction = served.memory.correct("alias", "Zorblax", "zb", namespace="private").id

    def ask(method, target, body=None):
        reply = served.request(method, target, body, token=token)
        assert b"orblax" not in reply.body
        return reply.status

    everything = ("entities?name=Zorblux&", "graph?", "corrections?")
    assert [ask("GET", f"/v1/{route}all_namespaces=true") for route in everything] == [200] * 3
    by_id = (f"entities/{hidden}", f"entities/{hidden}/graph", f"paths?start={hidden}&end=Marta")
    assert [ask("GET", f"/v1/{route}") for route in by_id] == [404] * 3
    assert ask("DELETE", f"/v1/corrections/{correction}") == 404
    assert ask("GET", "/v1/entities?namespace=private") == 403
    assert ask("POST", "/v1/corrections", {"action": "ignore", "name": "Marta"}) == 403

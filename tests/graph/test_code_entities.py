"""Definitions, files, folders, people and releases as entities: looking them up, walking and correcting them."""

import json

import pytest

from clew.model.errors import Conflict, NotFound
from tests.graph.conftest import Space
from tests.graph.test_code_names import NODE, store_code
from tests.support.repositories import Repo
from tests.support.shop_code import CART, FILES

BEN = {"author": "Ben Ito", "email": "7+bito@users.noreply.github.com"}
LONG = "def {}():\n" + "".join(f"    step_{number} = 'a line that makes it long'\n" for number in range(30))
JOBS = LONG.format("sweep") + "\n\n" + LONG.format("mop")


@pytest.fixture(scope="module")
def shop(shared_store, tmp_path_factory):
    repo, space = Repo(tmp_path_factory.mktemp("entities") / "shop"), Space(shared_store)
    files = {path.replace("money", "coins"): text for path, text in FILES.items()}
    repo.commit("feat(shop): add carts", files | {"shop/jobs.py": JOBS, "CODEOWNERS": "/shop/ @bito\n"})
    repo.commit("chore: say who we are", {"README.md": "# Shop\n\nIt sells.\n"})
    repo.git("tag", "v1.0.0")
    repo.commit("Rename the module", {"shop/coins.py": None, "shop/money.py": FILES["shop/money.py"]}, **BEN)
    space.swept = repo.commit("Go faster", {"shop/jobs.py": JOBS.replace("step_3 ", "third ", 1)}, **BEN)
    repo.commit("fix: tax in Cart.total", {"shop/cart.py": CART.replace("later", "next")}, **BEN | {"author": "bito"})
    repo.commit("Add trees", {"shop/core/tree.py": NODE, "shop/jobs.py": JOBS.replace("step_3 ", "third ")})
    repo.git("tag", "v1.1.0")
    repo.git("tag", "stable")
    space.remember("shop/coins.py rounds to even.", project="shop")
    space.remember("The storefront runs on Node.js.", project="shop")
    space.sync(repo.root)
    return space


def names(items):
    return [it.name for it in items]


def said(context):
    return {(it.verb, it.direction, it.entity.name) for it in context.relations}


def test_a_function_has_its_definition_callers_callees_and_tests(shop):
    total = shop.entity("Cart.total")
    assert (total.type, total.project, total.path, total.lines) == ("identifier", "shop", "shop/cart.py", (8, 10))
    assert total.definition.signature == "def total(self)"
    assert [(it.name, it.path, it.line) for it in total.callers] == [("checkout", "shop/pay.py", 15)]
    assert (set(names(total.callees)), names(total.tests)[:1]) == ({"rounded", "Cart.subtotal"}, ["test_total"])
    assert said(total) >= {
        ("calls", "in", "checkout"),
        ("tests", "in", "test_total"),
        ("defines", "in", "shop/cart.py"),
    }
    assert shop.entity("shop/cart.py:9").id == shop.entity(total.id).id == total.id
    assert names(shop.entity("Cart").implementers) == ["GiftCart", "Voucher"]
    assert len(total.model_dump_json()) <= 7_000


def test_a_definition_says_which_changes_are_its_own(shop):
    assert [(it.name, it.about) for it in shop.entity("sweep").changes] == [
        ("Go faster", "its lines"),
        ("feat(shop): add carts", "its file"),
    ]
    latest = shop.entity("Cart.total").changes[0]
    assert (latest.name, latest.about) == ("fix: tax in Cart.total", "names it")


def test_namesakes_are_offered_and_a_technology_stays_apart(shop):
    total = shop.entity("total")
    assert (total.ambiguous, total.name, names(total.namesakes)) == (True, "Cart.total", ["Invoice.total"])
    assert "shop/pay.py:Invoice.total" in shop.traverse("total").notices[0]
    assert {it.name for it in shop.entities("total").items if it.exact} == {"Cart.total", "Invoice.total"}
    node = shop.entity("Node")
    assert (node.path, node.mentions, names(node.namesakes)) == ("shop/core/tree.py", 1, ["Node.js"])
    assert shop.entity("Node.js").type == "technology"
    with pytest.raises(NotFound, match=r"Did you mean (Gift)?Cart\.subtotal"):
        shop.entity("subtotl")


def test_a_file_and_a_folder_have_contents_dependencies_and_people(shop):
    cart, folder = shop.entity("cart.py"), shop.entity("shop/")
    assert names(cart.contents)[:2] == ["Cart", "GiftCart"]
    assert (names(cart.imports), names(cart.importers)) == (["shop/money.py"], ["shop/pay.py"])
    assert (names(cart.owners), names(cart.experts)) == (["Ben Ito"], ["Ben Ito", "Ana Ruiz"])
    assert (folder.type, names(folder.contents)[0], len(folder.contents)) == ("directory", "shop/core/", 5)
    assert (names(folder.tests), folder.totals["changes"]) == (["tests/test_cart.py"], 5)


def test_an_old_path_finds_the_file(shop):
    money = shop.entity("shop/coins.py")
    assert (money.name, names(money.changes)) == ("shop/money.py", ["Rename the module", "feat(shop): add carts"])
    assert [note.text for note in money.notes] == ["shop/coins.py rounds to even."]
    assert shop.entity("coins.py").id == shop.entity("Shop/Money.py").id == money.id


@pytest.mark.parametrize("question", ["merge_lines", "what does Node.handler do", "how does merge lines work"])
def test_a_question_that_names_a_definition_finds_its_chunk_first(shop, question):
    found = shop.memory.search(question, namespaces=[shop.name], explain=True)
    assert found.results[0].document == "shop/core/tree.py"
    assert found.explain.entities in (["merge_lines"], ["Node.handler"])


def test_people_releases_and_commits(shop):
    ben = shop.entity("@bito")
    assert (ben.name, ben.aliases, names(ben.areas), len(ben.changes)) == ("Ben Ito", ["bito"], ["shop"], 3)
    assert sorted(shop.listed(type="person")) == ["Ana Ruiz", "Ben Ito"]
    release = shop.entity("1.1.0")
    assert (release.type, release.totals["changes"], release.changes[0].name) == ("release", 4, "Add trees")
    assert shop.memory.entity(shop.entity("stable").id).changes[0].name == "Add trees"
    commit = shop.entity(shop.swept[:7])
    assert (commit.id, commit.name) == (shop.swept, "Go faster")
    assert said(commit) >= {("holds", "in", "v1.1.0"), ("made", "in", "Ben Ito"), ("changed", "out", "shop/jobs.py")}
    assert not {"feat", "chore", "fix"} & set(shop.listed())


def test_walks_follow_the_code_and_never_pass_through_an_author(shop):
    assert shop.routes("retry", "rounded") == [["retry", "checkout", "Cart.total", "rounded"]]
    assert {edge.label for edge in shop.paths("retry", "rounded").edges} == {"calls"}
    assert shop.routes("README.md", "shop/cart.py") == []
    assert shop.routes("README.md", "Ana Ruiz") == [["README.md", "Ana Ruiz"]]
    assert shop.reached("README.md", depth=3).keys() <= {"README.md", "Shop", "Ana Ruiz"}
    assert shop.reached("Ana Ruiz", depth=1)["shop/cart.py"] == 1
    assert shop.stated() >= {
        "checkout calls Cart.total",
        "GiftCart implements Cart",
        "shop/pay.py imports shop/cart.py",
        "test_total tests Cart.total",
        "shop contains shop/core",
        "v1.0.0 changed README.md",
    }
    assert {it.certain for it in shop.entity_relations("guess").items if it.verb == "calls"} == {False}


def test_two_projects_keep_their_own_files(space):
    store_code(space, FILES)
    store_code(space, {"shop/cart.py": "def drawer():\n    pass\n"}, "till")
    assert space.entity("shop/cart.py", prefer_project=None).ambiguous
    assert names(space.entity("shop/cart.py", project="till").contents) == ["drawer"]
    assert names(space.entity("shop/cart.py", prefer_project="shop").contents)[0] == "Cart"
    with pytest.raises(NotFound, match="It is in shop"):
        space.entity("Cart.total", project="till")
    space.correct("alias", space.entity("shop/cart.py", project="till").id, "the drawer file")
    assert space.entity("the drawer file").project == "till"


def test_corrections_work_on_definitions_and_survive_a_reindex(opened):
    with opened() as memory:
        space = Space(memory)
        store_code(space, FILES)
        [early, _] = space.save("The summer is slow.", "Kofi owns tax-api.")
        total = space.entity("Cart.total").id
        with pytest.raises(Conflict, match="fits 2 things"):
            space.correct("ignore", "total")
        space.correct("alias", "Cart.total", "summer")
        space.correct("merge", "retry", "checkout")
        space.relate("rounded", "depends on", "tax-api")
        ignored = space.correct("ignore", "guess")
        for _ in range(2):
            assert (space.entity("summer").id, space.names(early)) == (total, ["Cart.total"])
            assert space.entity("retry").name == "checkout"
            assert space.routes("summer", "Kofi") == [["Cart.total", "rounded", "tax-api", "Kofi"]]
            assert not [it for it in space.stated() if "guess" in it]
            memory.reindex()
        memory.undo_correction(ignored.id)
        assert "guess calls Cart.subtotal" in space.stated()


def test_a_correction_finds_code_that_is_stored_after_it(space):
    [note, _] = space.save("The joiner drops coupons.", "merge_lines is slow.")
    space.correct("alias", "merge_lines", "joiner")
    store_code(space, {"shop/tree.py": NODE})
    joiner = space.entity("joiner")
    assert (joiner.path, joiner.mentions, space.details(note).entities[0].id) == ("shop/tree.py", 3, joiner.id)


def test_a_sweep_names_no_files(space, tmp_path):
    repo = Repo(tmp_path / "many")
    repo.commit("Add them all", {f"docs/page{number}.md": f"Page {number}.\n" for number in range(21)})
    space.sync(repo.root)
    assert not [it for it in space.stated() if " changed " in it]
    assert names(space.entity("docs/page3.md").changes) == ["Add them all"]


def test_an_imported_export_gives_the_same_look_ups(shop, opened, tmp_path):
    file = tmp_path / "export.jsonl"
    file.write_text("\n".join(map(json.dumps, shop.memory.export(namespaces=[shop.name]))))
    with opened() as restored:
        assert restored.import_file(file).problems == []
        for name in ("v1.1.0", "stable", "Cart.total", "bito"):
            assert restored.entity(name, namespace=shop.name) == shop.entity(name)


def test_a_commit_to_the_file_that_defines_a_type_means_that_and_no_technology(space, tmp_path):
    repo = Repo(tmp_path / "trees")
    added = repo.commit("feat: add Node", {"tree.ts": "export class /* a */ Node // of a tree\n{\n}\n"})
    raised = repo.commit("Test on Node as well", {"ci.txt": "22"})
    space.sync(repo.root)
    assert "Node" in space.names(added) and "Node.js" not in space.names(added)
    assert "Node.js" in space.names(raised)
    assert space.entity("Node").definition.signature == "export class Node"


def test_an_id_from_before_the_sync_leads_to_the_code(space):
    space.remember("merge_lines in shop/tree.py is slow.", project="shop")
    ids = [space.entity(name).id for name in ("merge_lines", "shop/tree.py")]
    store_code(space, {"shop/tree.py": NODE})
    assert [(it.name, it.project) for it in map(space.entity, ids)] == [
        ("merge_lines", "shop"),
        ("shop/tree.py", "shop"),
    ]
    assert space.entity(ids[1]).id != ids[1]


def test_what_is_ignored_stays_so_when_a_namesake_comes(space):
    store_code(space, {"README.md": "It sells."})
    ignored = space.correct("ignore", "README.md")
    store_code(space, {"README.md": "It rings."}, "till")
    assert space.listed() == []
    space.memory.undo_correction(ignored.id)
    assert space.listed() == ["README.md", "README.md"]


def test_a_long_note_does_not_swell_a_look_up(space):
    space.save(text := "tax-api is slow." + " It waits for the bank." * 500)
    brief = space.entity("tax-api")
    assert len(brief.model_dump_json()) < 4_000 and "cut short" in brief.notices[0]
    assert space.entity("tax-api", limit=1).memories[0].text == text

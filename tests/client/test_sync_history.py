"""What a sync keeps of a repository's history: releases, renames, people, and who wrote each line."""

import json

import pytest

from clew.client.git import Signature
from clew.client.sync.people import other_names
from clew.index.catalog import Criteria
from clew.model.errors import InvalidInput
from tests.support.repositories import Repo
from tests.support.stores import NO_EMBEDDER, Store


@pytest.fixture
def shop(tmp_path):
    return Repo(tmp_path / "shop")


def commits(memory, **filters):
    return {it.text.split("\n")[0]: it for it in memory.list(sources=["git"], limit=1000, **filters).items}


def releases(memory):
    return {subject: it.metadata.get("release") for subject, it in commits(memory).items()}


def test_a_commit_knows_its_first_release_by_ancestry(memory, shop):
    shop.commit("One", {})
    shop.git("tag", "-a", "v1.0.0", "-m", "First")
    shop.git("tag", "v1")
    shop.git("checkout", "-q", "-b", "slow")
    shop.commit("Written early, merged late", {})
    shop.git("checkout", "-q", "main")
    shop.commit("Two", {})
    shop.git("checkout", "-q", "-b", "stable")
    shop.commit("Only on the release branch", {})
    shop.git("tag", "v1.1.0")
    shop.git("checkout", "-q", "main")
    shop.commit("Three", {})
    shop.git("tag", "v2.0.0-rc1")
    shop.git("merge", "-q", "slow")
    shop.git("tag", "v2.0.0")
    shop.commit("Four", {})
    shop.git("tag", "latest")
    shop.git("tag", "a-file", shop.git("hash-object", "-w", "/dev/null"))
    memory.sync(shop.root)
    assert releases(memory) == {
        "One": "v1.0.0",
        "Two": "v1.1.0",
        "Three": "v2.0.0-rc1",
        "Written early, merged late": "v2.0.0",
        "Four": None,
    }
    for since, until in (("v1", "v2.0.0"), ("1.1.0", "v2.0.0"), ("v2.0.0-rc1", "latest"), ("v2.0.0", "v1.1.0")):
        logged = shop.git("log", "--no-merges", "--format=%s", f"v{since.lstrip('v')}..{until}").splitlines()
        assert set(commits(memory, since=since, until=until)) == set(logged) - {"Only on the release branch"}
    with pytest.raises(InvalidInput, match=r"nearest tags are v2\.0\.0"):
        memory.search("two", since="v2.0.1")


def test_tags_follow_what_a_clone_changes_and_not_what_it_lacks(memory, shop, tmp_path):
    first = shop.commit("One", {})
    shop.commit("Two", {})
    shop.git("tag", "v2")
    memory.sync(shop.root)
    stale, bare = shop.clone(tmp_path / "stale"), shop.clone(tmp_path / "bare", "--no-tags")
    shop.git("tag", "v1", first)
    for clone in (shop, stale, bare, shop.clone(tmp_path / "shallow", "--depth=1")):
        memory.sync(clone.root)
        assert releases(memory) == {"One": "v1", "Two": "v2"}
    shop.commit("Three", {})
    shop.git("tag", "-d", "v1")
    shop.git("tag", "-f", "v2")
    for clone in (shop, stale):
        memory.sync(clone.root)
        assert releases(memory) == {"One": "v2", "Two": "v2", "Three": "v2"}
    exported = list(memory.export())
    memory.forget_namespace("default")
    assert not memory.call("import", items=exported)["rejected"]
    assert set(commits(memory, until="v2")) == {"One", "Two", "Three"}


def test_a_tag_that_comes_with_one_folder_reaches_all_the_commits(memory, shop):
    shop.commit("Pay", {"pay/a.md": "Payments."})
    shop.commit("Web", {"web/a.md": "The site."})
    memory.sync(shop.root)
    shop.git("tag", "v1")
    memory.sync(shop.root / "pay")
    assert releases(memory) == {"Pay": "v1", "Web": "v1"}


def test_names_are_one_persons_where_an_address_or_the_mailmap_says_so(memory, shop):
    shop.commit("One", {}, author="tom", email="tom@shop.dev")
    shop.commit("Two", {}, author="Old Name", email="old@shop.dev")
    shop.commit("Three", {}, author="nameless@shop.dev", email="nameless@shop.dev")
    memory.sync(shop.root)
    shop.commit("Four", {}, author="Tom Christie", email="tom@shop.dev")
    shop.commit("Five\n\nCo-authored-by: Tom Christie <1+lovelydino@users.noreply.github.com>", {})
    memory.sync(shop.root)
    assert commits(memory)["One"].metadata["also_known_as"] == ["Tom Christie", "lovelydino"]
    assert set(commits(memory, authors=["lovelydino"])) == {"One", "Four"}
    shop.commit("Six", {".mailmap": "New Person <old@shop.dev>\n"})
    memory.sync(shop.root)
    two = commits(memory)["Two"]
    assert (two.author, two.metadata["also_known_as"]) == ("New Person", ["Old Name"])
    assert "shop.dev" not in json.dumps(list(memory.export()))


@pytest.mark.parametrize(
    "signed",
    [
        [("ana", "noreply@github.com"), ("marek", "noreply@github.com")],
        [("ana", "root@localhost"), ("marek", "root@localhost")],
        [("Ana Ruiz", "pair@shop.dev"), ("Marek Novak", "pair@shop.dev")],
        [("ana", "x@shop.dev"), ("marek", "x@shop.dev"), ("ines", "x@shop.dev")],
        [("Alex Ruiz", "r@shop.dev"), ("alex", "r@shop.dev"), ("Alex Novak", "n@shop.dev"), ("alex", "n@shop.dev")],
        [("Ana Ruiz", "a@shop.dev"), ("root", "a@shop.dev"), ("release-bot", "a@shop.dev")],
    ],
)
def test_shared_addresses_and_names_join_nobody(signed):
    assert other_names(Signature(*it, *it) for it in signed) == {}


def test_history_follows_renames_and_answers_within_a_scope(memory, shop, tmp_path):
    def code(name, edit):
        return "".join(f"{name}_{line} = {line}\n" for line in range(20)) + f"edit = {edit}\n"

    for edit in range(3):
        files = {"lib/cart.py": code("cart", edit), "tests/test_cart.py": code("test", edit), "NEWS": f"cart {edit}"}
        shop.commit(f"Cart {edit}", files, author="Marek Novak")
    shop.git("tag", "v1.0")
    for edit in range(12):
        shop.commit(f"Mail {edit}", {"mail/send.py": code("mail", edit), "NEWS": f"mail {edit}"})
    shop.git("tag", "v2.0rc1")
    shop.commit("Move the cart", {"lib/cart.py": None, "src/basket.py": code("cart", 9)})
    shop.git("tag", "v2.0")
    shop.commit("Another cart", {"lib/cart.py": code("other", 0)})
    shop.git("mv", "src", "app")
    last = shop.commit("Move the folder", {})
    memory.sync(shop.root)
    with Store(tmp_path / "copy", **NO_EMBEDDER) as store:
        store.restore(list(memory.export()))
        scope = store.workspace.catalog.scope(Criteria(("default",)))
        history = store.workspace.histories.of("default", "shop")

        def subjects(*paths, **filters):
            return [it.subject for it in history.changes(scope, paths or None, **filters).items]

        moved = ["Move the folder", "Move the cart", "Cart 2", "Cart 1", "Cart 0"]
        assert subjects("app/basket.py") == subjects("src/basket.py") == subjects("app") == subjects("src/") == moved
        assert subjects("lib/cart.py") == ["Another cart"]
        assert subjects("app", author="marek") == moved[2:]
        assert subjects("app", since="v1.0", until="2.0") == ["Move the cart"]
        assert history.present_path(scope, "src/basket.py") == "app/basket.py"
        assert [(it.name, it.commits) for it in history.experts(scope, ["app"])] == [
            ("Marek Novak", 3),
            ("Ana Ruiz", 2),
        ]
        assert history.changes_with(scope, ["app/basket.py"]) == [("tests/test_cart.py", 3, 5)]
        assert history.areas(scope, "Ana Ruiz")[1][:2] == ("mail", 12)
        assert [it.tag for it in history.releases(scope)] == ["v2.0", "v2.0rc1", "v1.0"]
        assert [history.brought(scope, tag).total for tag in ("v1.0", "v2.0rc1", "v2.0")] == [3, 12, 13]
        _, touched, paths = history.touches(scope)
        assert [paths[it] for it in touched].count("app/basket.py") == 5
        assert history.commit(scope, last[:7]).subject == "Move the folder"

        store("archive", id=last[:7])
        history = store.workspace.histories.of("default", "shop")
        scope = store.workspace.catalog.scope(Criteria(("default",)))
        assert subjects("app") == moved[1:]
        scope = store.workspace.catalog.scope(Criteria(("elsewhere",)))
        assert not (subjects() or history.releases(scope) or history.person(scope, "Ana Ruiz"))
        assert not len(history.touches(scope)[0])


def function(name, body="1"):
    steps = "".join(f"    {name}_{step} = compute('{name}', {step})\n" for step in range(12))
    return f"def {name}():\n{steps}    return {body}\n\n\n"


def credits(memory):
    chunks = memory.list(chunks=True, code=True, limit=1000).items
    return {it.metadata["symbol"]: (it.author, None if it.undated else it.created_at.year) for it in chunks}


@pytest.mark.parametrize("few_files", [0, 50])
def test_a_chunk_has_the_author_and_date_of_its_own_lines(memory, shop, tmp_path, monkeypatch, few_files):
    def by(author, year):
        return {"author": author, "date": f"{year}-06-01T00:00:00Z"}

    monkeypatch.setattr("clew.client.blame.FEW_FILES", few_files)
    pay, mail, ship, tax = map(function, ("pay", "mail", "ship", "tax"))
    shop.commit("Begin", {"a.py": pay + mail}, **by("Ana Ruiz", 2011))
    shop.git("checkout", "-q", "-b", "side")
    shop.commit("Ship", {"a.py": pay + mail + ship}, **by("Li Wei", 2012))
    shop.git("checkout", "-q", "main")
    shop.commit("Tax", {"a.py": None, 'b "é".py': tax + pay + mail}, **by("Marek Novak", 2013))
    shop.git("merge", "-q", "side", **by("Max Merger", 2014))
    shop.commit("Tweak", {'b "é".py': tax + function("pay", "2") + mail + ship}, **by("Tom Tweaker", 2015))
    shop.commit(
        "Lint", {'b "é".py': function("tax", "0x1") + function("pay", "2") + mail + ship}, **by("lint[bot]", 2016)
    )
    memory.sync(shop.clone(tmp_path / "shallow", "--depth=3").root, project="shop")
    assert credits(memory)["mail"] == (None, None)
    memory.sync(shop.root)
    right = {
        "pay": ("Ana Ruiz", 2015),
        "mail": ("Ana Ruiz", 2011),
        "ship": ("Li Wei", 2012),
        "tax": ("Marek Novak", 2013),
    }
    assert credits(memory) == right
    memory.sync(tmp_path / "shallow", force=True)
    assert credits(memory) == right

    memory.sync(shop.root, force=True)
    as_in_release_0_2 = list(memory.export())
    for line in as_in_release_0_2:
        line.get("origin", {}).pop("by_line", None)
        line |= {"author": "Tom Tweaker", "created_at": "2015-06-01"} if line.get("record") == "chunk" else {}
    memory.forget_namespace("default")
    assert not memory.call("import", items=as_in_release_0_2)["rejected"]
    memory.sync(shop.root)
    assert credits(memory) == right

"""Code, commits, documents, owners and notes of a synced repository, in one graph."""

import subprocess

import pytest

from tests.graph.conftest import Space

FILES = {
    "shop/cart.py": '''class Cart:
    """Holds Line Items until The Customer pays."""

    def merge_lines(self, other):
        # Twice as fast since PAY-1423. SHA-256 is no ticket.
        Some_Local = "Hello World uses Redis"
        return [line for line in self.lines + other.lines if line != Some_Local]
''',
    "docs/carts.md": "# Carts\n\nCall `merge_lines` on a `shop.Cart` after a login.\n",
    "CODEOWNERS": "/shop/ @acme/checkout @ines\n",
}


@pytest.fixture(scope="module")
def synced(shared_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for path, text in FILES.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    author = ["-c", "user.name=Marta Nowak", "-c", "user.email=marta@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Merge carts at login (PAY-1423)"]):
        subprocess.run(["git", *command], cwd=folder, check=True)
    space = Space(shared_store)
    space.sync(folder)
    space.remember("cart.py is too slow for big orders.", project=folder.name)
    return space


def naming(space, name):
    return {memory.document or memory.text for memory in space.entity(name).memories}


def test_source_code_names_only_its_file_symbols_tickets_and_people(synced):
    chunks = [it for it in synced.memory.list(namespaces=[synced.name], chunks=True).items if it.code]
    assert {entity.name: entity.type for chunk in chunks for entity in chunk.entities} == {
        "shop/cart.py": "file",
        "Cart": "identifier",
        "Cart.merge_lines": "identifier",
        "PAY-1423": "ticket",
        "Marta Nowak": "person",
        "acme/checkout": "organization",
        "ines": "person",
    }


def test_symbols_files_and_tickets_join_the_sources(synced):
    commit = "Merge carts at login (PAY-1423)"
    assert naming(synced, "merge_lines") == naming(synced, "Cart") == {"shop/cart.py", "docs/carts.md"}
    assert naming(synced, "PAY-1423") == {"shop/cart.py", commit}
    assert naming(synced, "cart.py") == {"shop/cart.py", commit, "cart.py is too slow for big orders."}


def test_owners_authors_and_definitions_are_relations(synced):
    assert {relation for relation in synced.stated() if "shop" in relation} == {
        "acme/checkout owns shop",
        "ines owns shop",
        "shop contains shop/cart.py",
        "acme/checkout owns shop/cart.py",
        "ines owns shop/cart.py",
        "Marta Nowak changed shop/cart.py",
        "shop/cart.py defines Cart",
        "shop/cart.py defines Cart.merge_lines",
    }


def test_a_file_name_means_the_few_files_that_it_may(space):
    [note, other] = space.save("setup.md is out of date.", "setup.md is long, and web/setup.md is the one I mean.")
    for path in ("web/setup.md", "api/setup.md"):
        space.save_document(path, "Install it.")
    assert space.names(note) == ["api/setup.md", "web/setup.md"]
    assert space.names(other) == ["web/setup.md"]
    for path in ("cli/setup.md", "app/setup.md"):
        space.save_document(path, "Install it.")
    assert space.names(note) == ["setup.md"]

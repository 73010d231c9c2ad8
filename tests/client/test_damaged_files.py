"""Whole imports of real formats with one part broken: a report or a clear error, and a store that still exports."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.client.importing import import_file
from clew.engine.engine import Engine
from clew.model.errors import InvalidInput
from clew.model.settings import load_settings
from tests.support.plain_calls import plain_call
from tests.support.serving import NO_MODELS

GONE = object()
WRONG = [GONE, None, True, -1, 1e300, 2**70, "", " ", "x", "\0", "\ud800", "0001-01-01", "9999-12-31T23:59:59-12:00"]
WRONG += [[], [None], [[]], [1, 2, 3], ["x", {}], {}, {"text": []}]
FORMATS = {
    "rows": [{"ref": "a", "text": "Ines owns herald", "tags": ["x"], "created_at": "2026-01-05", "supersedes": []}],
    "mcp": [
        {"type": "entity", "name": "Ines", "entityType": "person", "observations": ["Prefers mornings"]},
        {"type": "relation", "from": "Ines", "to": "herald", "relationType": "owns"},
    ],
    "mem0": [{"results": [{"id": "1", "memory": "Likes tea", "metadata": {"a": "b"}, "categories": ["food"]}]}],
}


@pytest.fixture(scope="module")
def send(tmp_path_factory):
    home = tmp_path_factory.mktemp("damaged")
    engine = Engine(home, load_settings(home, NO_MODELS))
    yield plain_call(engine)
    engine.close()


@pytest.fixture(scope="module")
def formats(send):
    send("remember", {"text": "Marek owns `ledger`", "ref": "old"})
    send("remember", {"text": "Ines owns `ledger`", "supersedes": ["old"]})
    send("edit", {"id": "old", "title": "Owner"})
    send("save_document", {"path": "mail.md", "content": "# Mail\n`herald` sends the receipts."})
    send("correct", {"action": "alias", "name": "ledger", "other": "books"})
    return FORMATS | {"export": send("export", {})}


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("name", [*FORMATS, "export"])
@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_a_file_with_one_wrong_value(send, formats, tmp_path_factory, name, data):
    holder = rows = copy.deepcopy(formats[name])
    *path, last = data.draw(st.sampled_from(list(places(rows))))
    for key in path:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from(WRONG))
    if holder[last] is GONE:
        del holder[last]
    file = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    for stored in send("status", {})["namespaces"]:  # or most lines would be found to be there already
        send("forget_namespace", {"namespace": stored["namespace"]})

    try:
        report = import_file(send, file)
    except InvalidInput as refusal:
        assert str(refusal)
    else:
        assert all(1 <= problem["line"] <= len(rows) and problem["message"] for problem in report["problems"])
    send("export", {})
    assert send("search", {"query": "who owns ledger", "graph": True, "history": True, "rerank": False})["query"]

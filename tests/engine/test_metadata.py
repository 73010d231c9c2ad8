"""A writer's own fields, and the filters by them, by author, by path and by all tags."""

import pytest

from clew.model.errors import InvalidInput
from tests.support.serving import NO_MODELS, serving
from tests.support.stores import NO_EMBEDDER, Store

OPEN, CLOSED, PLAIN = "Kafka lags at night", "Kafka lost a partition", "Kafka has three brokers"
GUIDE = "Restart Kafka one broker at a time."


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("metadata")) as opened:
        fields = {"Status": "Open", "points": 3, "urgent": True, "labels": ["ops", "night"]}
        opened.remember(OPEN, metadata=fields, author="Ana Lima", tags=["a", "b"], files=["src/queue/lag.py"])
        opened.remember(CLOSED, metadata={"status": "closed", "points": 5.5}, author="Ben", tags=["a"])
        opened.remember(PLAIN)
        opened("save_document", path="docs/ops/kafka.md", content=GUIDE)
        yield opened


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"where": {"status": "open"}}, {OPEN}),
        ({"where": {"status": ["open", "closed"]}}, {OPEN, CLOSED}),
        ({"where": {"status": ["open", "closed"], "points": "5.5"}}, {CLOSED}),
        ({"where": {"points": 3.0, "urgent": "true", "labels": "night"}}, {OPEN}),
        ({"where": {"status": []}}, set()),
        ({"where": {"no' such": "%"}}, set()),
        ({"authors": ["ana lima", "Carl"]}, {OPEN}),
        ({"all_tags": ["a", "B"]}, {OPEN}),
        ({"tags": ["a", "b"]}, {OPEN, CLOSED}),
        ({"paths": ["docs/**/*.md"]}, {GUIDE}),
        ({"paths": ["src", "kafka.md"]}, {OPEN, GUIDE}),
        ({"paths": ["ops/*.md"]}, set()),
    ],
)
def test_a_filter_holds_on_every_leg(store, filters, expected):
    for options in ({"mode": "keyword"}, {"mode": "semantic"}, {"mode": "hybrid", "graph": True}):
        assert set(store.found("Kafka", **options, **filters)) == expected
    assert set(store.texts(chunks=True, **filters)) == expected


def test_metadata_is_redacted_versioned_shared_and_exported(tmp_path):
    with Store(tmp_path, **NO_EMBEDDER) as store:
        saved = store.remember(PLAIN, metadata={"db_password": "hT9xQ2mLw7Zk4VbN", "urgent": 1})
        assert "hT9x" not in saved.metadata["db_password"]
        copy = store("share", id=saved.id, to="team")
        assert store("edit", id=saved.id, metadata=saved.metadata | {"urgent": True}).outcome == "updated"
        assert store("details", id=copy.id).metadata["urgent"] is True
        assert store("edit", id=saved.id, metadata=None).metadata == {}

        lines = store.export()
        store.empty()
        store.restore(lines)
        assert store.export() == lines
        assert [it.fields["metadata"]["urgent"] for it in store("history", id=saved.id).versions] == [1, True]


@pytest.mark.parametrize("metadata", [{"a": {"b": 1}}, {"a": None}, {"a": [[1]]}, {" ": 1}, {"a": float("nan")}])
def test_metadata_of_another_shape_is_refused_in_plain_words(store, metadata):
    with pytest.raises(InvalidInput, match=r"^metadata: a (key|value) is"):
        store.remember("x", metadata=metadata)


def test_the_filters_reach_the_command_line_and_query_strings(tmp_path):
    with serving(tmp_path, **NO_MODELS) as served:
        served.cli("remember", OPEN, "--metadata", "status=open", "--metadata", "env=a=b", "--author", "Lima, Ana")
        served.cli("remember", CLOSED, "--metadata", "status=closed")

        found = served.cli("search", "kafka", "--where", "env=a=b", "--author", "Lima, Ana", "--json").stdout
        assert OPEN in found and CLOSED not in found and found.startswith("{")
        assert served.cli_json("list", "--where", "status=open", "--where", "status=closed")["total"] == 2
        assert served.request("GET", "/v1/memories?where=status%3Dclosed").json()["items"][0]["text"] == CLOSED
        assert "KEY=VALUE" in served.cli("list", "--where", "status", exits=2).stderr

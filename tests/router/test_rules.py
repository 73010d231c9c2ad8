import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from clew.graph.links import Named
from clew.model.search import EntityRef
from clew.router.question import Question
from clew.router.reading import Reader
from clew.router.rules import decide

PEOPLE = ("Ana", "Lena", "Tom")
THINGS = ("herald", "ledger", "Argo CD", "OPS-12", "Grafana", "Kafka", "Postgres", "Redis", "Terraform")


def find_names(text):
    found = re.finditer(rf"\b(?:{'|'.join(PEOPLE + THINGS)})\b", text)
    for name in found:
        entity = EntityRef(
            id=name[0], name=name[0], type="person" if name[0] in PEOPLE else "service", namespace="default"
        )
        yield Named(entity, name.span(), rows=[1], roles=[1], number=1)


def decided(query, embedder=None):
    now = datetime(2026, 12, 1, tzinfo=UTC)
    return decide(Question(query, now, find_names, reader=Reader(embedder)), now)


@pytest.mark.parametrize(
    ("query", "intent"),
    [
        ("which port does the proxy listen on", "factual"),
        ("what does a refund look like", "factual"),
        ("which endpoint returns the order summary", "factual"),
        ("explain why refunds are slow", "factual"),
        ("what does herald send", "factual"),
        ("why Kafka", "factual"),
        ("where is Grafana", "factual"),
        ("zebra", "factual"),
        ("OPS-12", "factual"),
        ("?", "factual"),
        ("herald", "entity"),
        ("Tell me about Argo CD.", "entity"),
        ("what is herald?", "entity"),
        ("what have we got on the herald service", "entity"),
        ("tell me about our deployments", "exploratory"),
        ("tell me about herald and ledger", "exploratory"),
        ("how does billing work", "exploratory"),
        ("what should I know before touching checkout", "exploratory"),
        ("how does Ana like her reviews", "preference"),
        ("which editor do I prefer", "preference"),
        ("what did we use before Argo CD", "temporal"),
    ],
)
def test_intents(query, intent, embedder):
    assert decided(query, embedder).intent == intent


@pytest.mark.parametrize("question", ["what does {} expect", "best way to reach {}", "does {} prefer tabs"])
def test_only_a_person_has_preferences(question, embedder):
    assert [decided(question.format(name), embedder).intent for name in ("Ana", "Postgres")] == [
        "preference",
        "factual",
    ]


def test_parameters_follow_the_intent():
    assert (decided("OPS-12").graph, decided("who mails buyers").graph) == (False, True)
    assert (decided("overview of billing").limit, decided("who mails buyers").limit) == (20, None)
    assert decided("what did we decide last week").kinds == ("decision",)
    assert decided("tell me about Argo CD").entities == ("Argo CD",)


def test_it_reads_questions_that_are_not_among_its_examples(embedder):
    """An example added for one of the file's lines makes this figure worthless."""
    lines = [line.split("\t") for line in Path(__file__).with_name("unseen_questions.tsv").read_text().splitlines()]
    right = Counter(intent for intent, query in lines if decided(query, embedder).intent == intent)
    print({intent: f"{right[intent]} of {asked}" for intent, asked in Counter(line[0] for line in lines).items()})
    assert right.total() >= 0.8 * len(lines)

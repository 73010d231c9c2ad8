from datetime import UTC, datetime

import pytest

from clew.router.rules import decide


def decided(query):
    return decide(query, datetime(2026, 12, 1, tzinfo=UTC), {"herald", "Argo CD", "OPS-12"}.__contains__)


@pytest.mark.parametrize(
    ("query", "intent"),
    [
        ("which port does the proxy listen on", "factual"),
        ("what does a refund look like", "factual"),
        ("zebra", "factual"),
        ("OPS-12", "factual"),
        ("?", "factual"),
        ("herald", "entity"),
        ("Tell me about Argo CD.", "entity"),
        ("what is herald?", "entity"),
        ("tell me about our deployments", "exploratory"),
        ("how does billing work", "exploratory"),
        ("what should I know before touching checkout", "exploratory"),
        ("how does Ana like her reviews", "preference"),
        ("which editor do I prefer", "preference"),
        ("what did we use before Argo CD", "temporal"),
    ],
)
def test_intents(query, intent):
    assert decided(query).intent == intent


def test_parameters_follow_the_intent():
    assert (decided("OPS-12").graph, decided("who mails buyers").graph) == (False, True)
    assert (decided("overview of billing").limit, decided("who mails buyers").limit) == (20, None)
    assert decided("what did we decide last week").kinds == ("decision",)
    assert decided("tell me about Argo CD").entities == ("Argo CD",)

"""The later note stands beside the earlier: in search, and in all that an agent is given."""

import pytest

from clew.model.access import Caller
from tests.support.notes import NPM, PNPM, in_months, timeout

QUESTION = "what is the upload timeout in seconds for a big file?"


def texts(items):
    return [item.text for item in items]


def test_a_replacement_ranks_above_what_it_replaces_and_says_why(store):
    old, new = in_months(store, NPM, PNPM)
    found = store("search", query="which package manager do we use?", explain=True)
    assert texts(found.results) == [PNPM, NPM]
    assert [(it.id, it.verdict) for it in found.results[1].later] == [(new.id, "replaces")]
    assert [(it.id, it.above, it.reason) for it in found.explain.reordered] == [
        (new.id, old.id, "it names what it replaces")
    ]
    assert store.found("use", limit=1) == [PNPM]


@pytest.mark.parametrize("question", ["do we search with Solr?", "what did search run on before?"])
def test_a_question_about_the_earlier_note_is_not_reordered(store, question):
    in_months(store, "Search runs on Solr.", "Search runs on OpenSearch.")
    assert store("search", query=question, explain=True).explain.reordered == []


def test_a_version_that_is_asked_for_stays_first(store):
    in_months(store, "We upgraded to 1.12.3", "We upgraded to 1.12.30")
    assert store.found("when did we upgrade to V1.12.3?", "hybrid")[0] == "We upgraded to 1.12.3"


def test_later_keeps_to_the_time_filters_and_ignores_the_others(store):
    store.remember(timeout(10), created_at="2026-01-01", kind="convention")
    new = store.remember(timeout(20), created_at="2026-03-01", kind="decision")

    def later(**filters):
        [hit] = store("search", query="upload timeout", **filters).results
        return texts(hit.later)

    assert (later(kinds=["convention"]), later(until="2026-02-01"), later(as_of="2026-02-01")) == (
        [timeout(20)],
        [],
        [],
    )
    store("archive", id=new.id)
    assert later() == []


def test_a_note_in_another_namespace_is_never_later(store):
    old, _ = in_months(store, timeout(10), timeout(20), namespace="private")
    store("share", id=old.id, to="team")
    [hit] = store("search", by=Caller("bo", read=frozenset({"team"})), query="upload", all_namespaces=True).results
    assert hit.later == []


def test_the_hook_gives_both_even_if_one_was_injected_before(store):
    old, new = in_months(store, timeout(10), timeout(20))
    for injected in ([], [old.id], [new.id]):
        given = store("hook", prompt=QUESTION, injected=injected)
        assert texts(given.items) == [timeout(20), timeout(10)]
    assert f"2026-01-01, {old.id[:8]}, probably outdated by {new.id[:8]}]" in given.text
    assert store("hook", prompt=QUESTION, injected=[old.id, new.id]).text == ""


def test_prime_and_context_bring_the_later_note_whatever_its_kind(store):
    old = store.remember(timeout(10), created_at="2026-01-01", kind="convention", pinned=True)
    store.remember(timeout(20), created_at="2026-02-01")
    both = [timeout(20), timeout(10)]
    assert texts(store("prime").items) == texts(store("context", limit=1).items) == both
    assert texts(store("hook", injected=[old.id]).items) == both
    assert store("prime", max_tokens=55).items == []


def test_a_repeated_fact_is_given_once(store):
    first, second = in_months(store, timeout(10), "the upload timeout is 10 seconds", kind="convention")
    for given in (store("prime"), store("context"), store("hook", prompt=QUESTION)):
        assert [item.id for item in given.items] == [second.id]
    assert store("hook", prompt=QUESTION, injected=[first.id]).items == []

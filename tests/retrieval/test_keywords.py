import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.shelves import Shelf

TEXTS = {
    "retries": "Webhook retries stop after a day",
    "deploy": "The steps are in deploy.md",
    "version": "We pinned the driver to v2.1.0",
    "older": "The parser broke in v2.0.1",
    "cpp": "The tokenizer is written in C++",
    "csharp": "The tax service is written in C#",
    "dont": "Don't open a quote before noon",
    "not": "NOT NULL goes on every title column",
    "camel": "Call mergeGuestCart once",
    "snake": "Raise max_retry_count with care",
    "auth": "Authentication goes through the gateway",
    "phrase": "The gateway timeout is eight seconds",
    "apart": "A timeout at the gateway pages nobody",
}


@pytest.fixture(scope="module")
def shelf(_store):
    shelf = Shelf(_store)
    shelf.add(*({"ref": ref, "text": text} for ref, text in TEXTS.items()))
    return shelf


def refs(shelf, query):
    return [hit.ref for hit in shelf.search(query, mode="keyword").results]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("seconds?", "phrase"),
        ("webhook retries?", "retries"),
        ("webhook retries zebra", "retries"),
        ("deploy.md", "deploy"),
        ("v2.1.0", "version"),
        ("C++", "cpp"),
        ("C#", "csharp"),
        ("driver,pinned", "version"),
        ("don't", "dont"),
        ('"open quote', "dont"),
        ("NOT", "not"),
        ("title:x", "not"),
        ("-webhook", "retries"),
        ("(webhook", "retries"),
        ("webhook AND", "retries"),
        ("mergeGuestCart", "camel"),
        ("merge_guest_cart", "camel"),
        ("guest", "camel"),
        ("maxRetryCount", "snake"),
        ("auth", "auth"),
        ("authentic*", "auth"),
    ],
)
def test_the_words_that_are_there_match_whatever_surrounds_them(shelf, query, first):
    assert refs(shelf, query)[0] == first


@pytest.mark.parametrize("query", ["(", "*", '""', "-", "AND OR", "zebra"])
def test_a_query_with_nothing_to_match_finds_nothing(shelf, query):
    assert refs(shelf, query) == []


def test_phrases_and_operators(shelf):
    assert refs(shelf, '"gateway timeout"') == ["phrase"]
    assert set(refs(shelf, "gateway AND timeout")) == {"phrase", "apart"}
    assert set(refs(shelf, "webhook OR driver")) == {"retries", "version"}
    assert refs(shelf, "gateway timeout")[2:] == ["auth"]


def test_a_title_counts_for_more_than_details(_store):
    shelf = Shelf(_store)
    shelf.add(
        {"ref": "title", "title": "Quota", "text": "Ask first", "details": "Always"},
        {"ref": "details", "title": "Always", "text": "Ask first", "details": "Quota"},
    )
    assert refs(shelf, "quota") == ["title", "details"]


def test_a_snippet_is_no_bare_fence(shelf):
    lines = "\n".join(f"export SETTING_{n}=$(lookup --table rates --column {n} --fallback none)" for n in range(40))
    shelf.add({"title": "Zebra crossing", "text": f"```sh\n{lines}\n```"})
    assert "export" in shelf.search("striped animal at a crosswalk").results[0].snippet


def test_a_snippet_shows_the_match_within_a_long_text(_store):
    shelf = Shelf(_store)
    shelf.add("Nothing happens here. " * 40 + "The valve is called ostrich. " + "Nothing happens there. " * 40)
    [hit] = shelf.search("ostrich", mode="keyword").results
    assert "called ostrich" in hit.snippet
    assert hit.snippet[0] == hit.snippet[-1] == "…"


PIECES = st.sampled_from(
    ['"', "*", " AND ", " OR ", "NEAR(", ":", "-", "^", "'", "\0", "§", "数据", " gateway ", "C++"]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES | st.text(max_size=6), max_size=10).map("".join))
def test_no_query_is_an_error_or_hides_a_plain_word(shelf, noise):
    assert "retries" in refs(shelf, f"webhook x {noise}")


@pytest.mark.parametrize("written", ["1.12.3", "v1.12.3", "herald-1.12.3", "herald:v1.12.3-rc1"])
def test_a_version_is_found_whole_and_not_by_its_digits(_store, written):
    shelf = Shelf(_store)
    news = {written: "leaks sockets", "3.1.12": "is faster", "3.12.1": "needs another driver", "1.12.30": "logs less"}
    shelf.add(*({"ref": version, "text": f"{version} {said}"} for version, said in news.items()))
    for query in ("v1.12.3", "1.12.3", "what is new in V1.12.3?"):
        assert shelf.search(query, rerank=True).results[0].ref == written
    assert set(refs(shelf, "1.12")[:2]) == {written, "1.12.30"}

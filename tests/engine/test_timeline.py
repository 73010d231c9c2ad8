import pytest

NOW = "2026-12-01T12:00:00Z"


def memory(ref, created_at, text, **fields):
    return {"ref": ref, "created_at": created_at, "text": text, **fields}


MEMORIES = [
    memory("solr", "2026-01-10", "Product search runs on Solr.", project="shop"),
    memory("elastic", "2026-04-15", "Product search runs on Elasticsearch.", supersedes=["solr"], project="shop"),
    memory("typesense", "2026-08-12", "We moved product search to Typesense.", supersedes=["elastic"], project="ops"),
    memory("ram", "2026-09-08", "Typesense keeps its whole index in RAM.", project="ops"),
    memory("charged", "2026-03-14", "On 13 March checkout broke and charged buyers twice.", kind="episode"),
    memory("timeout", "2026-03-31T23:30:00Z", "Checkout broke when the tax service timed out.", kind="episode"),
    memory("coupons", "2026-10-02", "Checkout broke for buyers with two coupons.", kind="episode"),
    memory("weekly", "2026-02-01", "We decided to pay sellers weekly.", kind="decision"),
    memory("migration", "2026-06-01", "The database migration finished today.", kind="episode"),
    memory("refunds", "2026-07-01", "We decided to allow partial refunds.", kind="decision"),
    memory("freeze", "2026-10-22", "The Black Friday freeze starts on 23 November."),
    memory("launch", "2026-10-23", "The Japan launch is planned for March 2027."),
    memory("founded", "2026-11-01", "The company was founded in February 2019 by two sisters."),
]


@pytest.fixture
def ask(call):
    call("remember_many", items=MEMORIES)
    return lambda query, **fields: call("search", query=query, route=True, now=NOW, **fields)


def refs(found):
    return [hit.ref for hit in found.results]


def test_a_version_is_not_dated_by_a_note_on_another(ask, call):
    call("remember", text="Apple rejected version 5.2.0 of the app.", created_at="2026-04-27")
    assert ask("what changed since version 1.0").route.time is None
    assert f"{ask('what changed since version 5.2').route.time.since:%F}" == "2026-04-27"


def test_what_was_true_then_returns_marked_with_its_successor(ask):
    found = ask("what did product search run on in February")
    assert refs(found)[:2] == ["solr", "elastic"] and "ram" not in refs(found)
    assert found.results[0].superseded_by == found.results[1].id
    assert (found.route.intent, found.route.time.phrase) == ("temporal", "in February")
    assert f"{found.route.time.as_of:%F}" == "2026-02-28"
    assert refs(ask("what did product search run on in February", limit=1)) == ["solr"]
    assert set(refs(ask("what did product search run on in April"))[:3]) == {"solr", "elastic", "typesense"}
    assert refs(ask("what did product search use previously"))[:2] == ["elastic", "typesense"]


def test_what_happened_then_is_a_window_in_the_callers_zone(ask):
    assert set(refs(ask("what broke in March"))) == {"charged", "timeout"}
    assert refs(ask("what broke in March", timezone="Asia/Tokyo")) == ["charged"]
    assert refs(ask("what broke since September"))[0] == "coupons"
    assert refs(ask("what happened on March 13th")) == ["charged"]


def test_an_event_is_found_in_the_store_and_lends_its_date(ask):
    found = ask("what did we use before Typesense")
    assert refs(found)[:2] == ["elastic", "typesense"]
    assert (found.route.time.event, f"{found.route.time.as_of:%F}") == (found.results[1].id, "2026-08-11")
    assert found.route.time.event_text == found.results[1].text

    before, after = ask("what did we decide before the migration"), ask("what did we decide after the migration")
    assert refs(before)[0] == "weekly" and "refunds" not in refs(before)
    assert refs(after)[0] == "refunds" and "weekly" not in refs(after)


def test_events_and_successors_obey_the_callers_filters(ask):
    assert set(refs(ask("what did product search run on in May", projects=["shop"]))) == {"elastic"}
    hidden = ask("what did we use before Typesense", projects=["shop"])
    assert set(refs(hidden)) <= {"solr", "elastic"} and hidden.route.time is None
    assert "Typesense" in hidden.notices[0]


def test_the_callers_own_time_is_never_overridden(ask):
    found = ask("what did product search run on in February", as_of="2026-08-11")
    assert refs(found)[0] == "elastic" and not {"solr", "typesense"} & set(refs(found))
    assert found.route.time is None and "as_of" not in found.route.set


def test_a_time_that_finds_nothing_is_dropped_with_a_notice(ask):
    found = ask("what broke in checkout in 2021")
    assert refs(found)[0] in {"charged", "timeout", "coupons"}
    assert found.route.time is None and "in 2021" in found.notices[0]


def test_a_date_that_is_only_content_does_no_harm(ask):
    assert refs(ask("when was the Black Friday freeze"))[0] == "freeze"
    assert refs(ask("what is planned for March 2027"))[0] == "launch"
    assert refs(ask("who founded the company in February"))[0] == "founded"


def test_what_came_after_a_replaced_fact_is_its_successor(call):
    call("remember", text="We use MySQL for orders", ref="first", created_at="2025-02-01")
    call("remember", text="We use Postgres for orders", ref="second", supersedes=["first"], created_at="2026-02-01")
    found = call("search", query="what did we use for orders after MySQL", route=True, now="2026-12-01T00:00Z")
    assert [hit.ref for hit in found.results] == ["second", "first"]


AUTHENTICATION = """# Gateway

## Today

kube-auth-proxy does authentication.

## History

Authentication used to be done by oauth-proxy.
"""


@pytest.mark.parametrize(
    "query",
    [
        "What did we use for authentication before kube-auth-proxy?",
        "What did we use for authentication in March 2024?",
        "What did we use for authentication before the office move?",
        "what happened to authentication in 2024",
    ],
)
def test_an_inferred_time_never_hides_what_has_no_date(call, query):
    call("save_document", path="gateway.md", content=AUTHENTICATION)
    call("remember", text="The office move is done. Authentication at the door is by badge.", created_at="2024-02-01")
    found = call("search", query=query, route=True)
    assert "Authentication used to be done by oauth-proxy." in [hit.text for hit in found.results[:3]]
    assert not (found.route.time and "kube-auth-proxy" in (found.route.time.event_text or ""))


@pytest.mark.parametrize(
    ("query", "favoured"),
    [("who may approve a deploy", False), ("who approved deploys before Jan", False), ("deploys in May", True)],
)
def test_a_month_is_favoured_only_where_the_query_names_one(call, query, favoured):
    call("remember", text="Ana approves each deploy.", created_at="2026-05-10", author="Jan")
    call("remember", text="Ben approved a deploy.", created_at="2026-01-10", author="Jan")
    found = call("search", query=query, now="2026-12-01", explain=True)
    assert any(hit.evidence.get("dated") for hit in found.results) == favoured


def test_what_was_written_afterwards_about_a_time_comes_best_first(call):
    told = [
        "In March 2026 the billing database failed because its disk was full.",
        "In March 2026 the billing team moved desks.",
        "In March 2026 the office plants were replaced.",
    ]
    call("remember_many", items=[{"text": text, "created_at": "2026-05-01"} for text in told])
    asked = {"query": "Why did the billing database fail in March 2026?", "route": True, "now": NOW}
    found = call("search", **asked).results
    assert [hit.text for hit in found] == told
    assert found[0].score > found[1].score and found[0].similarity > found[2].similarity
    first = call("search", **asked, limit=1, explain=True)
    assert [hit.text for hit in first.results] == told[:1]
    assert [it.reason for it in first.explain.dropped] == [f"ranked {n}, below the limit of 1" for n in (2, 3)]

import json
import subprocess
import sys
from datetime import UTC, date

import pytest

from clew.engine.routing import STILL_LEARNING
from clew.model.access import Caller, owner
from clew.model.errors import InvalidInput, LimitExceeded
from clew.model.settings import LlmSettings
from clew.router import examples
from clew.router.classifier import classify
from clew.router.question import Question
from tests.support.llm_server import KEY, drops, embeds, fails, never_ends, says, stalls

NOW = "2026-12-01T12:00:00Z"
MEMORIES = [
    {"ref": "mail", "text": "herald sends the receipts to buyers.", "created_at": "2026-01-10"},
    {"ref": "quiet", "text": "herald holds messages overnight.", "created_at": "2026-03-10"},
    {"ref": "staging", "text": "The staging cluster is shut down at weekends.", "created_at": "2026-05-10"},
    {"ref": "private", "text": "Receipts for salaries go to the accountant.", "namespace": "private"},
]


@pytest.fixture
def searcher(make_engine, server):
    def start(timeout=20, **settings):
        engine = make_engine(llm=server.llm(timeout), **settings)
        engine.call("remember_many", {"items": MEMORIES}, owner())
        reader = Caller("reader", read=frozenset({"default"}))
        return lambda query, **fields: engine.call("search", {"query": query, "now": NOW, **fields}, reader)

    return start


def test_the_caller_decides_first_then_the_router_then_the_settings(call):
    call("remember_many", items=MEMORIES)
    assert call("search", query="how does herald work").route is None
    routed = call("search", query="how does herald work", defaults={"route": True, "graph": False, "limit": 1})
    assert (routed.route.intent, routed.route.by, routed.notices) == ("exploratory", "rules", [])
    assert routed.route.set == {"graph": True, "limit": 20} and len(routed.results) > 1
    fixed = call("search", query="how does herald work", route=True, graph=False, limit=1)
    assert fixed.route.set == {} and len(fixed.results) == 1


def test_a_name_is_an_entity_only_if_the_caller_can_see_it(call):
    call("remember_many", items=MEMORIES)
    found = call("search", query="tell me about herald", route=True)
    assert (found.query, found.route.intent, found.entity.name) == ("tell me about herald", "entity", "herald")
    assert {hit.ref for hit in found.results[:2]} == {"mail", "quiet"}
    assert call("search", query="herald", route=True, kinds=["bug"]).route.intent == "factual"


def test_a_models_decision_is_clamped_and_widens_nothing(searcher, server):
    search = searcher()
    wild = {"intent": "Exploratory", "graph": "true", "limit": 9999, "kinds": ["bug", "gossip"], "entities": 7}
    wild |= {"queries": ["staging at weekends", 3, "x" * 999], "namespaces": ["private"], "all_namespaces": True}
    wild |= {"time": "happened_then", "time_phrase": "in March", "first_day": "2026-03-01"}
    server.play(says(wild))
    found = search("who sends the receipts", route=True)
    assert (found.route.intent, found.route.by, found.route.time) == ("exploratory", "llm", None)
    assert found.route.set == {"graph": True, "limit": 50, "kinds": ["bug"], "queries": ["staging at weekends"]}
    assert {"mail", "staging"} <= {hit.ref for hit in found.results} <= {"mail", "staging", "quiet"}

    again = search("who sends the receipts", route=True, graph=False, limit=1, kinds=["fact"])
    assert again.route.set == {"queries": ["staging at weekends"]} and len(again.results) == 1
    assert len(server.requests) == 1


def test_rephrasings_are_searched_and_fused_within_the_callers_access(searcher, server):
    search = searcher()
    server.play(says({"intent": "factual", "queries": ["staging cluster weekends", "salaries accountant"]}))
    asked = {"query": "which receipts go out", "mode": "keyword", "graph": False}
    assert [hit.ref for hit in search(**asked).results] == ["mail"]
    assert {hit.ref for hit in search(**asked, route=True).results} == {"mail", "staging"}


@pytest.mark.parametrize("routing", [{}, {"route": True, "route_by": "rules"}, {"route": True}])
def test_the_callers_own_rephrasings_count_with_any_router_or_none(searcher, server, routing):
    search = searcher(embedding={"model": "none"})
    server.play(says({"intent": "factual", "queries": ["messages overnight"]}))
    queries = ["staging cluster weekends", "salaries accountant"]
    found = search("which receipts go out", mode="keyword", graph=False, queries=queries, **routing)
    assert {hit.ref for hit in found.results} == {"mail", "staging"}
    assert not found.route or "queries" not in found.route.set
    dated = search("which receipts went out in May", mode="keyword", queries=queries, **routing)
    assert "staging" in {hit.ref for hit in dated.results}


def test_a_remote_embedder_sees_no_example_and_no_secret_of_a_rephrasing(searcher, server):
    server.play(embeds)
    search = searcher(embedding=server.embedding(), rerank={"model": "none"}, redact={"patterns": [r"vault-\d+"]})
    server.play(embeds)
    search("receipts", queries=["mail vault-8841"], route=True, route_by="rules")
    sent = [text for request in server.requests for text in request["input"]]
    assert len(sent) == 2 and "vault-8841" not in str(sent)


@pytest.mark.parametrize("queries", [["a", "b", "c", "d"], [" "], "receipts"])
def test_impossible_rephrasings_are_refused(store, queries):
    with pytest.raises((InvalidInput, LimitExceeded), match="queries"):
        store("search", query="receipts", queries=queries)


def test_a_server_does_not_wait_for_the_examples_vectors(engine, call, monkeypatch, tmp_path):
    examples.model()
    monkeypatch.setattr(examples, "cache_folder", lambda: tmp_path)
    engine.workspace.warming = True
    found = call("search", query="how does billing work", route=True)
    assert (found.route.intent, found.notices) == ("exploratory", [STILL_LEARNING])


def test_a_model_fills_in_the_same_reading(server):
    def read(query, **reply):
        server.play(says({"intent": "factual", **reply}))
        return Question(query, told=classify(LlmSettings(**server.llm()), query, date(2026, 3, 1), UTC))

    told = read("wer ruft neu laden auf", asks="callers", subject="laden", form="list", materials=["code"])
    assert (told.asks, told.form, told.subjects[0]) == ("callers", "list", ((13, 18), "laden", None))
    assert told.wants["code"] > 0.5 > told.wants["notes"]
    assert read("who calls Cart.total", asks="none").asks is None
    untold = read("who calls Cart.add", asks="gossip", subject="Basket", form=7)
    assert (untold.asks, untold.form, untold.subjects[0].text) == ("callers", "fact", "Cart.add")


def test_the_model_is_told_how_to_rephrase_and_need_not_name_a_relation(server):
    server.play(says({"intent": "factual", "time": "none", "relation": "none"}))
    decision = classify(LlmSettings(**server.llm()), "who sends it", date(2026, 3, 1), UTC)
    [request] = server.requests
    assert "none" in request["response_format"]["json_schema"]["schema"]["properties"]["relation"]["enum"]
    assert "words that an engineer's note would use" in request["messages"][0]["content"]
    assert (decision.by, decision.time) == ("llm", None)


def test_a_model_can_set_the_time_in_any_language(searcher, server):
    time = {"time": "happened_then", "time_phrase": "im März", "first_day": "2026-03-01", "last_day": "2026-03-31"}
    server.play(says({"intent": "temporal", **time}))
    found = searcher()("herald im März", route=True, timezone="Europe/Berlin")
    assert [hit.ref for hit in found.results] == ["quiet"]
    assert found.route.time.since.isoformat() == "2026-03-01T00:00:00+01:00"


def test_untidy_json_is_read_where_possible(searcher, server):
    search = searcher()
    replies = [
        'Sure!\n```json\n{"intent": "preference"}\n```\nAnything else?',
        '<think>{"intent": "entity"}?</think>{"intent": "preference"}',
        '{"intent": "entity"}?</think>{"intent": "preference"}',
        '{"intent": "preference", "queries": ["receipts", "who se',
        '{"properties": {"intent": {"enum": ["entity"]}}} {"route": {"intent": "preference"}}',
    ]
    for number, reply in enumerate(replies):
        server.play(says(reply))
        found = search(f"receipts {number}", route=True)
        assert (found.route.intent, found.route.by, found.notices) == ("preference", "llm", []), reply


def test_rules_and_a_notice_stand_in_for_a_model_that_fails(searcher, server):
    search = searcher(timeout=0.5)
    echoed = says({"type": "object", "properties": {"intent": {"type": "string"}}})
    for step in (says('{"inte'), says("<think>hm"), echoed, fails(429), fails(500), stalls, never_ends, drops()):
        server.play(step)
        found = search("who sends the receipts", route=True)
        assert (found.route.by, found.results[0].ref) == ("rules", "mail")
        assert "Rules routed" in found.notices[0] and KEY not in found.model_dump_json()


def test_the_model_is_asked_only_when_wanted_and_sees_no_secret(searcher, server):
    search = searcher(redact={"patterns": [r"vault-\d+"]})
    search("receipts")
    assert search("receipts", route=True, route_by="rules").route.by == "rules"
    assert server.requests == []
    search("who sends the receipts with vault-8841", route=True, synthesize=True)
    assert len(server.requests) == 2 and "vault-8841" not in json.dumps(server.requests)


def test_searching_without_a_model_imports_no_provider_library(tmp_path):
    program = """
import pathlib, sys
from clew.engine.engine import Engine
from clew.model.access import owner
from clew.model.settings import Settings
engine = Engine(pathlib.Path(sys.argv[1]), Settings(embedding={"model": "none"}, search={"rerank": False}))
engine.call("search", {"query": "what broke in March", "route": True, "synthesize": True}, owner())
engine.close()
print(sorted({"litellm", "dateparser"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True) == "[]\n"


def test_a_rephrasings_names_keep_to_the_time_that_was_asked_about(searcher, server):
    when = {"time": "happened_then", "time_phrase": "in May", "relation": "during", "first_day": "2026-05-01"}
    server.play(says({"intent": "temporal", "entities": ["herald"], "queries": ["what herald does"]} | when))
    found = searcher()("what happened to the staging cluster in May", route=True)
    assert [hit.ref for hit in found.results] == ["staging"]

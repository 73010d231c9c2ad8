"""Each provider's own ways, played by a server on loopback to the real litellm."""

import json
import time

import pytest

from clew.llm import gateway, provider
from clew.llm.embedder import RemoteEmbedder
from clew.model.access import owner
from clew.model.errors import Unavailable
from clew.model.settings import EmbeddingSettings, LlmSettings
from tests.support.llm_server import KEY, embeds, says

HELLO = [{"role": "user", "content": "hello"}]
pytestmark = pytest.mark.filterwarnings("ignore:Items .* on TypedDict", "ignore:Accessing the .model_")
CLAUDE = "anthropic/claude-of-next-year"


@pytest.fixture(autouse=True)
def fresh(monkeypatch, server):
    provider.habits.cache_clear()
    monkeypatch.setattr(gateway, "FIRST_PAUSE", 0.01)
    # litellm asks Ollama about a model at this address, whatever `api_base` says.
    monkeypatch.setenv("OLLAMA_API_BASE", server.url.removesuffix("/v1"))


def settings(server, model="openai/scripted", **more):
    base = server.url if model.startswith("openai/") else server.url.removesuffix("/v1")
    return LlmSettings(**server.llm() | {"model": model, "api_base": base} | more)


def whole(settings):
    return gateway.complete(settings, HELLO, max_tokens=50)


def as_json(settings):
    return gateway.complete(settings, HELLO, max_tokens=50, schema={"type": "object", "properties": {}})


def streamed(settings):
    return "".join(gateway.stream(settings, HELLO, max_tokens=50))


def refuses(status, message, **fields):
    return lambda handler: handler.reply({"type": "error", "error": {"message": message, **fields}}, status)


def claude_says(text, stop="end_turn", error=None):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "claude", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": message},
        *([{"type": "error", "error": error}] if error else []),
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]

    def step(handler):
        if not handler.body.get("stream"):
            handler.reply(message | {"content": [{"type": "text", "text": text}], "stop_reason": stop})
            return
        handler.begin(content_type="text/event-stream")
        handler.write("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events))
        handler.write("")

    return step


def ollama_says(handler):
    reply = {"model": "llama3.2", "message": {"role": "assistant", "content": "OK"}, "response": "OK", "done": True}
    handler.reply(reply | {"done_reason": "stop", "prompt_eval_count": 1, "eval_count": 1})


@pytest.mark.parametrize("ask", [whole, as_json, streamed])
def test_claude_gets_no_temperature(server, ask):
    server.play(claude_says("OK"))
    assert ask(settings(server, CLAUDE)) == "OK"
    assert "temperature" not in server.requests[0]


@pytest.mark.parametrize("ask", [whole, as_json, streamed])
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("temperature", "`temperature` is deprecated for this model."),
        ("max_tokens", "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
    ],
)
def test_an_option_that_a_model_refuses_is_left_out_from_then_on(server, ask, option, message):
    server.play(lambda handler: (refuses(400, message) if option in handler.body else says("OK"))(handler))
    model = settings(server, reasoning_effort="none")
    assert [ask(model), ask(model)] == ["OK", "OK"]
    assert [option in request for request in server.requests] == [True, False, False]
    assert all(("response_format" in request) == (ask is as_json) for request in server.requests)


def test_the_reasoning_effort_is_passed_on_with_room_for_it(server):
    whole(settings(server, reasoning_effort="high"))
    (request,) = server.requests
    assert (request["reasoning_effort"], request["max_tokens"], "temperature" in request) == ("high", 16_434, False)

    server.play(claude_says("OK"))
    whole(settings(server, "anthropic/claude-haiku-4-5", reasoning_effort="high"))
    assert server.requests[0]["max_tokens"] > server.requests[0]["thinking"]["budget_tokens"] + 50


@pytest.mark.parametrize("ask", [whole, streamed])
@pytest.mark.parametrize("thought", ["", "<think>Let me see"])
def test_a_model_that_spends_its_tokens_on_reasoning_gets_more(server, ask, thought):
    server.play(says(thought, finish="length"), says("OK"))
    assert [ask(settings(server)), ask(settings(server))] == ["OK", "OK"]
    assert [request["max_tokens"] for request in server.requests] == [50, 8_242, 8_242]


def test_reasoning_that_never_ends_is_named_and_fails_the_doctor(server, make_engine):
    server.play(says("", finish="length"))
    with pytest.raises(Unavailable, match=r"llm\.reasoning_effort"):
        streamed(settings(server))
    checks = make_engine(llm=server.llm()).call("doctor", {}, owner()).checks
    assert [(check.status, "llm.reasoning_effort" in check.fix) for check in checks if check.name == "llm"] == [
        ("problem", True)
    ]
    server.play(says(""))
    assert "no text" in gateway.check(settings(server))


@pytest.mark.parametrize("ask", [whole, streamed])
@pytest.mark.parametrize(("model", "reply"), [(CLAUDE, claude_says("OK")), ("openai/scripted", says("OK"))])
@pytest.mark.parametrize("status", [503, 529])
def test_an_overload_is_retried(server, ask, model, reply, status):
    server.play(refuses(status, "Busy"), reply)
    assert ask(settings(server, model)) == "OK"


def test_an_overload_is_retried_within_a_stream_too_and_named_if_it_lasts(server):
    overloaded = {"type": "overloaded_error", "message": "Overloaded"}
    server.play(claude_says("", error=overloaded), claude_says("OK"))
    assert streamed(settings(server, CLAUDE)) == "OK"
    server.play(refuses(529, **overloaded))
    with pytest.raises(Unavailable, match="overloaded"):
        whole(settings(server, CLAUDE))
    assert len(server.requests) == 3


@pytest.mark.parametrize("ask", [whole, streamed])
@pytest.mark.parametrize(
    ("model", "reply", "cause"),
    [
        ("openai/scripted", says("It is", finish="content_filter"), "content filter"),
        (CLAUDE, claude_says("It is", stop="refusal"), "content filter"),
        ("openai/scripted", says("It is", finish="error"), "broke off|failed"),
    ],
)
def test_a_reply_that_was_cut_off_does_not_pass_as_whole(server, ask, model, reply, cause):
    server.play(reply)
    with pytest.raises(Unavailable, match=cause):
        ask(settings(server, model))


def gemini_quota(name):
    details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "3600s"}]
    return refuses(429, "You exceeded your current quota.", code=429, details=details)


@pytest.mark.parametrize(
    ("model", "reply", "advice"),
    [
        ("openai/scripted", refuses(429, "You exceeded your current quota.", code="insufficient_quota"), "billing"),
        ("openai/scripted", refuses(429, "No.", code="insufficient_quota"), "billing"),
        (CLAUDE, refuses(400, "Your credit balance is too low to access the Anthropic API."), "billing"),
        (CLAUDE, refuses(400, "You have reached your specified API usage limits."), "billing"),
        (CLAUDE, refuses(402, "No.", type="billing_error"), "billing"),
        ("gemini/gemini-2.5-flash", gemini_quota("GenerateRequestsPerDayPerProjectPerModel"), "billing"),
        ("gemini/gemini-2.5-flash", gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), "Try again later"),
    ],
)
def test_a_spent_quota_is_told_from_a_rate_limit(server, model, reply, advice):
    server.play(reply)
    with pytest.raises(Unavailable, match=advice):
        gateway.complete(settings(server, model), HELLO, max_tokens=9, schema={"type": "object"}, attempts=5)
    assert len(server.requests) == 1


@pytest.mark.parametrize("ask", [whole, streamed])
def test_text_before_a_lone_end_of_thought_is_not_shown(server, ask):
    server.play(says("Source [2] might be it.</think>herald does [1]."))
    assert ask(settings(server)) == "herald does [1]."


def slowly(*pieces):
    def step(handler):
        handler.begin(content_type="text/event-stream")
        for piece in pieces:
            handler.delta(piece)
            time.sleep(0.1)
        handler.delta("", "stop")
        handler.write("data: [DONE]\n\n")
        handler.write("")

    return step


def test_a_long_unmarked_thought_is_never_the_answer_and_is_held_back_once_known(server, make_engine, monkeypatch):
    monkeypatch.setattr(gateway, "OPENING_SECONDS", -1)
    server.play(slowly("Okay, the user asks", " about it.", "</think>", "herald."))
    assert streamed(settings(server, "openai/other")) == "herald."

    engine = make_engine(llm=server.llm())
    engine.call("remember", {"text": "herald sends the receipts."}, owner())
    server.play(slowly("Pigeons", " perhaps?", "</think>", "herald does [1]."))
    first, second = (list(engine.call("answer", {"query": "who sends the receipts"}, owner())) for _ in range(2))
    assert first[-1].response.answer.text == "herald does [1]." and "reasoning" in first[-1].response.notices[0]
    assert "".join(event.text or "" for event in second) == "herald does [1]."


@pytest.mark.parametrize("model", ["ollama_chat/llama3.2", "ollama/llama3.2"])
def test_ollama_is_given_a_context_that_holds_the_prompt(server, model):
    server.play(ollama_says)
    for words in (10, 10_000):
        gateway.complete(settings(server, model), [{"role": "user", "content": "word " * words}], max_tokens=50)
    assert [request["options"]["num_ctx"] for request in server.requests if "options" in request] == [8_192, 32_768]


def cohere_embeds(handler):
    handler.reply({"id": "1", "embeddings": {"float": [[1.0, 0.0]]}, "texts": ["a"], "meta": {}})


def gemini_embeds(handler):
    handler.reply({"embeddings": [{"values": [1.0, 0.0]}]})


@pytest.mark.parametrize(
    ("model", "reply", "query", "passage"),
    [
        ("cohere/embed-english-v3.0", cohere_embeds, '"input_type": "search_query"', '"input_type": "search_document"'),
        ("voyage/voyage-3", embeds, '"input_type": "query"', '"input_type": "document"'),
        ("nvidia_nim/nvidia/nv-embedqa-e5-v5", embeds, '"input_type": "query"', '"input_type": "passage"'),
        ("jina_ai/jina-embeddings-v3", embeds, '"task": "retrieval.query"', '"task": "retrieval.passage"'),
        ("gemini/gemini-embedding-001", gemini_embeds, '"RETRIEVAL_QUERY"', '"RETRIEVAL_DOCUMENT"'),
        ("openai/nomic-embed-text:v1.5", embeds, '["search_query: port"]', '["search_document: port"]'),
        ("openai/intfloat/multilingual-e5-large", embeds, '["query: port"]', '["passage: port"]'),
        ("openai/mxbai-embed-large", embeds, 'relevant passages: port"]', '["port"]'),
        ("openai/text-embedding-3-small", embeds, '["port"]', '["port"]'),
    ],
)
def test_a_remote_embedder_is_told_a_query_from_a_passage(server, model, reply, query, passage):
    server.play(reply)
    embedder = RemoteEmbedder(EmbeddingSettings(model=f"litellm:{model}", api_base=server.url, api_key=KEY))
    embedder.embed_query("port")
    embedder.embed_passages(["port"])
    assert query in json.dumps(server.requests[0]) and passage in json.dumps(server.requests[1])


def test_vectors_stored_without_their_marking_still_serve_until_a_reindex(server, make_engine, monkeypatch):
    def status(engine):
        return next(check.status for check in engine.call("doctor", {}, owner()).checks if check.name == "embedder")

    server.play(embeds)
    models = {
        "embedding": server.embedding() | {"model": "litellm:openai/nomic-embed-text"},
        "rerank": {"model": "none"},
    }
    with monkeypatch.context() as earlier:
        earlier.setattr("clew.llm.embedder.usual_prefixes", lambda name: ("", ""))
        first = make_engine(**models)
        first.call("remember", {"text": "herald sends the receipts"}, owner())
        with first.workspace.database.writing() as db:
            db.index_meta.set("marked:litellm:openai/nomic-embed-text", "")
        first.close()

    engine = make_engine(first.workspace.home, **models)
    assert engine.call("search", {"query": "receipts", "mode": "semantic"}, owner()).results
    assert status(engine) == "warning"
    list(engine.call("reindex", {}, owner()))
    assert ["search_document: herald sends the receipts"] in [request["input"] for request in server.requests]
    engine.close()
    assert status(make_engine(first.workspace.home, **models)) == "ok"

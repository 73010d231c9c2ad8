"""What is searched for, given a prompt, and who gets to read it."""

import pytest

from clew.engine.prompts import QUERY_CHARACTERS, mood_of, query_of
from tests.support.hooks import Agent
from tests.support.llm_server import LlmServer, says
from tests.support.serving import NO_MODELS, serving

TRACE = """it crashes on start:
Traceback (most recent call last):
  File "/app/main.py", line 3, in <module>
KeyError: 'TAX_RATE' at 0x7ffd3a
    at Object.run (lib/run.js:1:2)
  cmd/api/main.go:88 +0x1d
any idea?"""


@pytest.mark.parametrize(
    "prompt", ["", " \n", "yes go on", "OK, thanks!", "do the second one", "fix that bug", "2", "👍", "let's try that"]
)
def test_a_prompt_without_a_subject_is_not_searched(prompt):
    assert query_of(prompt) is None


@pytest.mark.parametrize(
    "prompt", ["herald", "which tests fail?", "S3?", "数据库", "why does worker-2 restart? It did so twice."]
)
def test_a_short_prompt_is_searched_as_it_is(prompt):
    assert query_of(prompt) == prompt


def test_frames_addresses_and_injected_blocks_are_dropped():
    assert query_of(TRACE) == "it crashes on start: KeyError: 'TAX_RATE' at any idea?"
    assert query_of("<clew-memory>\n- herald\n</clew-memory>\nand ledger?") == "and ledger?"


def test_a_long_paste_keeps_its_ends_and_its_failure():
    steps = [f"step {a}{b} went well" for a in "abcdefghij" for b in "klmnopqrst"]
    query = query_of("\n".join(["the import stalls", *steps[:50], "FATAL: too many clients", *steps[50:], "why?"]))

    assert len(query) <= QUERY_CHARACTERS
    assert query.startswith("the import stalls") and "FATAL: too many clients" in query and query.endswith("why?")


@pytest.mark.parametrize("unit", ["a", "1", " ", "a:", "0-", "<clew-memory", ". ", "\n"])
def test_any_huge_prompt_gives_a_short_query(unit):
    assert len(query_of(unit * (64_000 // len(unit))) or "") <= QUERY_CHARACTERS


@pytest.mark.parametrize(
    ("prompt", "mood"),
    [
        ("why do receipts bounce", "question"),
        ("receipts bounce again?", "question"),
        ("Also, please show me the diff", "look"),
        ("could you add a retry to herald?", "order"),
        ("Receipts bounce. Fix that.", "order"),
    ],
)
def test_a_prompt_asks_looks_or_orders(prompt, mood):
    assert mood_of(prompt) == mood


def test_a_language_model_reads_a_prompt_only_when_asked_to_and_never_its_secrets(tmp_path):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    with LlmServer() as model, serving(tmp_path / "home", llm=model.llm(timeout=90), **NO_MODELS) as served:
        model.play(says({"intent": "factual"}))
        served.memory.remember("herald sends the receipts")
        agent = Agent(served.home, tmp_path)

        agent.prompt("why do receipts bounce?")
        assert model.requests == []
        agent.prompt(f"why does {secret} bounce receipts?", CLEW_HOOKS__USE_LLM="true")
        assert "bounce receipts" in str(model.requests) and secret not in str(model.requests)

"""What is searched for, given a prompt, and who gets to read it."""

import pytest

from clew.engine.prompts import QUERY_CHARACTERS, query_of

TRACE = """it crashes on start:
Traceback (most recent call last):
  File "/app/main.py", line 3, in <module>
KeyError: 'TAX_RATE' at 0x7ffd3a
    at Object.run (lib/run.js:1:2)
  cmd/api/main.go:88 +0x1d
any idea?"""


@pytest.mark.parametrize("prompt", ["", " \n", "yes go on", "OK, thanks!", "do the 2nd one", "2", "👍", "let's try that"])
def test_a_prompt_without_a_subject_is_not_searched(prompt):
    assert query_of(prompt) is None


@pytest.mark.parametrize("prompt", ["herald", "S3?", "数据库", "why does worker-2 restart? It did so twice."])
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

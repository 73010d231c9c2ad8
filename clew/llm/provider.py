"""Calls through litellm, and what each provider needs beyond what litellm does for it."""

import logging
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import Any

from clew.llm.replies import (
    FILTERED,
    THOUGHT_CLOSE,
    THOUGHT_OPEN,
    THOUGHT_TOO_LONG,
    TOO_LONG,
    Callee,
    Message,
    spoken,
    status_of,
)
from clew.model.settings import EmbeddingSettings, LlmSettings

# Without these litellm goes to the network for price lists, reads a `.env` and prints to stdout.
QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
}
# Reasoning counts against the same cap as the reply. Each is above the budget that litellm gives Claude at that effort.
REASONING_TOKENS = {"high": 16_384, "xhigh": 24_576, "max": 28_672}
USUAL_REASONING_TOKENS = 8_192
# Ollama's own default is 4,096 on most machines, and it cuts a longer prompt without a word.
OLLAMA_CONTEXT = 8_192
FEWEST_CHARACTERS_PER_TOKEN = 2.5
# litellm reports these as "stop".
BROKEN_OFF = ("error", "network_error", "malformed_response")
# Each provider has its own name for a schema. Some servers make a grammar of it, and litellm may make a tool of it.
ABOUT_SCHEMA = re.compile(
    r"schema|(?:response|output|text)[_ .]?(?:format|mime|config)|(?:invalid|unsupported) format|structured[_ ]output"
    r"|json[_ ](?:mode|object)|grammar|guided|tool[_ ]?(?:choice|use|call)|support tools|max(?:length|items)"
)


@dataclass
class Habits:
    """What a model's replies have shown. Lists of models go out of date, and a proxy may give one any name."""

    takes_temperature: bool = True
    takes_effort: bool = True
    cap: str = "max_tokens"
    reasons: bool = False
    thinks_aloud: bool = False
    """Its replies begin inside a thought, with no `<think>` to say so."""


@cache
def habits(model: str, api_base: str | None) -> Habits:
    return Habits(reasons=bool(_listed(model).get("supports_reasoning")))


def whole(
    callee: Callee, settings: LlmSettings, messages: Sequence[Message], max_tokens: int, schema: dict[str, Any] | None
) -> str:
    """A reply that ran out of tokens is returned as far as it got."""
    while True:
        choice = _completion(callee, settings, messages, max_tokens, schema).choices[0]
        text = str(choice.message.content or "")
        if not _ran_out(callee, choice) or _has_words(callee, settings, text):
            return text
        _make_room(callee, settings)


def pieces(
    callee: Callee, settings: LlmSettings, messages: Sequence[Message], max_tokens: int, cleanup: ExitStack
) -> Iterator[str]:
    """`cleanup` is given the means to hang up, for when the reader leaves while this waits on the connection."""
    while True:
        chunks = _completion(callee, settings, messages, max_tokens, None, stream=True)
        cleanup.callback(chunks.close)
        text, ran_out = "", False
        try:
            for choice in (choice for chunk in chunks for choice in chunk.choices):
                text += choice.delta.content or ""
                yield choice.delta.content or ""
                ran_out |= _ran_out(callee, choice)
        finally:
            chunks.close()
        if not ran_out:
            return
        if _has_words(callee, settings, text):
            raise callee.failure(TOO_LONG)
        _make_room(callee, settings)
        if THOUGHT_OPEN in text and THOUGHT_CLOSE not in text:
            yield THOUGHT_CLOSE


def vectors(callee: Callee, settings: EmbeddingSettings, texts: Sequence[str], options: dict[str, str]) -> list[Any]:
    items = library().embedding(input=list(texts), **options, **_connection(callee, settings)).data
    return [item["embedding"] for item in sorted(items, key=lambda item: item["index"])]


@cache
def library() -> Any:
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    warnings.filterwarnings("ignore", message="Items? .* on TypedDict class")
    # These log providers' replies and request URLs, and either may hold a key.
    logging.getLogger("LiteLLM").disabled = True
    for name in ("httpx", "openai"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return litellm


def _completion(
    callee: Callee,
    settings: LlmSettings,
    messages: Sequence[Message],
    max_tokens: int,
    schema: dict[str, Any] | None,
    stream: bool = False,
) -> Any:
    """Asks again without each option that the server refuses."""
    known = habits(callee.model, settings.api_base)
    complete: Callable[..., Any] = library().completion
    while True:
        options = _options(callee.model, settings, messages, max_tokens)
        if schema:
            options["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        try:
            return complete(messages=list(messages), stream=stream, **options, **_connection(callee, settings))
        except Exception as error:
            if status_of(error) not in (400, 422):
                raise
            said = str(error).lower()
            if "temperature" in options and "temperature" in said:
                known.takes_temperature = False
            elif "max_tokens" in options and "use 'max_completion_tokens'" in said:
                known.cap = "max_completion_tokens"
            elif "reasoning_effort" in options and re.search(r"reasoning|effort|thinking", said):
                known.takes_effort = False
            elif schema and ABOUT_SCHEMA.search(said):
                schema = None  # The prompt describes the fields as well.
            else:
                raise


def _options(model: str, settings: LlmSettings, messages: Sequence[Message], max_tokens: int) -> dict[str, Any]:
    known, effort = habits(model, settings.api_base), settings.reasoning_effort
    if known.reasons or _asked_to_reason(settings):
        max_tokens += REASONING_TOKENS.get(effort or "", USUAL_REASONING_TOKENS)
    options: dict[str, Any] = {known.cap: min(max_tokens, _listed(model).get("max_output_tokens") or max_tokens)}
    # Claude refuses a temperature while it thinks, and its newer models always do.
    if known.takes_temperature and not _asked_to_reason(settings) and "claude" not in model.lower():
        options["temperature"] = 0
    if effort and known.takes_effort:
        options["reasoning_effort"] = effort
        if model.startswith("openai/") and not _listed(model):
            # litellm would drop it for a model that it does not know.
            options["allowed_openai_params"] = ["reasoning_effort"]
    if model.startswith(("ollama/", "ollama_chat/")):
        needed = sum(len(message["content"]) for message in messages) / FEWEST_CHARACTERS_PER_TOKEN + max_tokens
        # In few steps, because Ollama loads the model again whenever the size changes.
        options["num_ctx"] = max(OLLAMA_CONTEXT, 1 << int(needed).bit_length())
    return options


def _connection(callee: Callee, settings: LlmSettings | EmbeddingSettings) -> dict[str, Any]:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    if not key and settings.api_base and callee.model.startswith("openai/"):
        # Local servers need no key, but the OpenAI client will not start without one.
        key = os.environ.get("OPENAI_API_KEY") or "none"
    return {
        "model": callee.model,
        "api_base": settings.api_base,
        "api_key": key,
        "timeout": callee.timeout,
        "max_retries": 0,
        "drop_params": True,
    }


def _ran_out(callee: Callee, choice: Any) -> bool:
    """Whether the reply ended for want of tokens. Raises if something else cut it off."""
    if choice.finish_reason == "content_filter":
        raise callee.failure(FILTERED)
    native = (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")
    if str(native).lower() in BROKEN_OFF:
        raise callee.failure("broke off with an error. Try again")
    return bool(choice.finish_reason == "length")


def _has_words(callee: Callee, settings: LlmSettings, text: str) -> bool:
    return bool(spoken(text, within_thought=habits(callee.model, settings.api_base).thinks_aloud))


def _make_room(callee: Callee, settings: LlmSettings) -> None:
    """The cap starts low, since a server with a small context refuses a cap that exceeds it."""
    known = habits(callee.model, settings.api_base)
    if known.reasons or _asked_to_reason(settings):
        raise callee.failure(THOUGHT_TOO_LONG)
    known.reasons = True


def _asked_to_reason(settings: LlmSettings) -> bool:
    return settings.reasoning_effort not in (None, "none")


def _listed(model: str) -> dict[str, Any]:
    """litellm's own entry. Its functions for this would ask an Ollama server."""
    entries = library().model_cost
    return dict(entries.get(model) or entries.get(model.partition("/")[2]) or {})

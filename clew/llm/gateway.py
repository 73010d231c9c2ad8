"""Every call to a provider: through litellm, within a deadline of our own, failing only as `Unavailable`.

No error repeats what a provider or litellm said, since either may quote the key.
"""

import logging
import os
import queue
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from clew.model.errors import Unavailable
from clew.model.settings import EmbeddingSettings, LlmSettings

T = TypeVar("T")
Message = dict[str, str]

# Without these litellm goes to the network for price lists, reads a `.env` and prints to stdout.
QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",
}
FIRST_PAUSE = 0.5
STREAM_CHARACTERS = 100_000
PROBLEMS = {
    400: "refused the request. Check {0}.model, which is written provider/name, and the size of its context",
    401: "refused the key. Check {0}.api_key or the provider's own variable",
    402: "asks for payment. Check the account behind {0}.api_key",
    403: "refused access. Check that {0}.api_key may use this model",
    404: "is not known to its server. Check {0}.model and {0}.api_base",
    429: "is rate-limited. Try again later",
}


class ProviderFailure(Unavailable):
    def __init__(self, message: str, http_status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.http_status = http_status
        self.retry_after = retry_after


@dataclass(frozen=True)
class Provider:
    section: str
    """The settings that configure it, for error messages."""
    model: str
    settings: LlmSettings | EmbeddingSettings
    timeout: float

    def arguments(self) -> dict[str, Any]:
        key = self.settings.api_key.get_secret_value() if self.settings.api_key else None
        if not key and self.settings.api_base and self.model.startswith("openai/"):
            # Local servers need no key, but the OpenAI client will not start without one.
            key = os.environ.get("OPENAI_API_KEY") or "none"
        return {
            "model": self.model,
            "api_base": self.settings.api_base,
            "api_key": key,
            "timeout": self.timeout,
            "max_retries": 0,
            "drop_params": True,
        }

    def failure(self, problem: str, http_status: int | None = None, retry_after: float = 0.0) -> ProviderFailure:
        return ProviderFailure(f"The model {self.model} {problem}.", http_status, retry_after)

    def late(self) -> ProviderFailure:
        advice = "Raise llm.timeout or use a faster model" if self.section == "llm" else "Check its server"
        return self.failure(f"did not finish within {self.timeout:g} s. {advice}")

    def explained(self, error: Exception) -> ProviderFailure:
        if isinstance(error, ProviderFailure):
            return error
        status = getattr(error, "status_code", None)
        if status == 408:
            return self.late()
        problem = PROBLEMS.get(status or 0, "failed or cannot be reached. Check its server, {0}.api_base and the key")
        return self.failure(problem.format(self.section), status, _retry_after(error))


def warm(settings: LlmSettings) -> None:
    """Import litellm in the background if a model is configured, since that takes seconds."""
    if settings.model:
        threading.Thread(target=_litellm, name="clew-litellm", daemon=True).start()


def complete(
    settings: LlmSettings,
    messages: Sequence[Message],
    *,
    max_tokens: int,
    schema: dict[str, Any] | None = None,
    attempts: int = 1,
) -> str:
    """The model's whole reply. `schema` asks for JSON of that shape, which not every model honours."""
    provider, litellm = _chat_provider(settings), _litellm()

    def ask(**options: Any) -> str:
        reply = litellm.completion(
            messages=list(messages), max_tokens=max_tokens, temperature=0, **options, **provider.arguments()
        )
        return str(reply.choices[0].message.content or "")

    def ask_for_json() -> str:
        try:
            return ask(response_format={"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}})
        except (litellm.BadRequestError, litellm.UnprocessableEntityError):
            # Some servers refuse a schema outright. The prompt describes the fields as well.
            return ask()

    return _patiently(provider, ask_for_json if schema else ask, attempts)


def stream(settings: LlmSettings, messages: Sequence[Message], *, max_tokens: int) -> Generator[str, None, None]:
    """The reply, piece by piece. A reply that does not reach its end raises after its last piece."""
    provider, litellm = _chat_provider(settings), _litellm()
    opened: list[Any] = []

    def pieces() -> Iterator[str]:
        chunks = litellm.completion(
            messages=list(messages), max_tokens=max_tokens, temperature=0, stream=True, **provider.arguments()
        )
        opened.append(chunks)
        written = 0
        try:
            for choice in (choice for chunk in chunks for choice in chunk.choices):
                written += len(choice.delta.content or "")
                yield choice.delta.content or ""
                if choice.finish_reason == "length" or written > STREAM_CHARACTERS:
                    raise provider.failure("ran past the length allowed for an answer. Try a narrower question")
        finally:
            chunks.close()

    try:
        yield from filter(None, _within(provider, time.monotonic() + provider.timeout, pieces))
    finally:
        # The worker may be waiting on a connection that sends keep-alives and nothing else.
        for chunks in opened:
            chunks.close()


def embed(provider: Provider, texts: Sequence[str], *, attempts: int) -> list[Any]:
    """What the provider gave as the vector of each text, in their order."""
    litellm = _litellm()

    def ask() -> list[Any]:
        items = litellm.embedding(input=list(texts), **provider.arguments()).data
        return [item["embedding"] for item in sorted(items, key=lambda item: item["index"])]

    return _patiently(provider, ask, attempts)


def check(settings: LlmSettings) -> str | None:
    """What is wrong with the configured model and how to fix it. None if it answers, or if there is none."""
    if not settings.model:
        return None
    try:
        complete(settings, [{"role": "user", "content": "Reply with OK."}], max_tokens=256)
    except Unavailable as problem:
        return str(problem)
    return None


@cache
def _litellm() -> Any:
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    warnings.filterwarnings("ignore", message="Item .* on TypedDict class")
    # These log providers' replies and request URLs, and either may hold a key.
    logging.getLogger("LiteLLM").disabled = True
    for name in ("httpx", "openai"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return litellm


def _chat_provider(settings: LlmSettings) -> Provider:
    if not settings.model:
        raise Unavailable("No language model is configured. Set llm.model, for example to ollama_chat/llama3.2.")
    return Provider("llm", settings.model, settings, settings.timeout)


def _patiently(provider: Provider, ask: Callable[[], T], attempts: int) -> T:
    """Ask again after a rate limit or an overload, for as long as attempts and the deadline allow."""
    deadline = time.monotonic() + provider.timeout
    pause = FIRST_PAUSE
    while True:
        try:
            (reply,) = _within(provider, deadline, lambda: [ask()])
            return reply
        except ProviderFailure as failure:
            attempts -= 1
            wait = max(pause, failure.retry_after)
            if failure.http_status not in (429, 503, 529) or not attempts or time.monotonic() + wait >= deadline:
                raise
        time.sleep(wait)
        pause *= 2


def _within(provider: Provider, deadline: float, produce: Callable[[], Iterable[T]]) -> Iterator[T]:
    """Produce on another thread: litellm's timeout bounds each read, so a trickle would never trip it."""
    items: queue.SimpleQueue[tuple[T] | ProviderFailure | None] = queue.SimpleQueue()
    abandoned = threading.Event()

    def work() -> None:
        try:
            for item in produce():
                if abandoned.is_set() or time.monotonic() > deadline:
                    raise provider.late()
                items.put((item,))
            items.put(None)
        except Exception as error:
            items.put(provider.explained(error))

    threading.Thread(target=work, name="clew-provider", daemon=True).start()
    try:
        while item := items.get(timeout=max(0.0, deadline - time.monotonic())):
            if isinstance(item, ProviderFailure):
                raise item
            yield item[0]
    except queue.Empty:
        raise provider.late() from None
    finally:
        abandoned.set()


def _retry_after(error: Exception) -> float:
    headers = getattr(error, "litellm_response_headers", None) or {}
    try:
        return float(headers.get("retry-after", 0))
    except ValueError:  # It may be a date, and then our own pauses serve.
        return 0.0

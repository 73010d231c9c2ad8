"""Every call to a model, at a provider or behind a coding agent: within a deadline, failing only as `Unavailable`."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, TypeVar

from clew.llm import headless, provider
from clew.llm.replies import (
    OVERLOADED,
    THOUGHT_CLOSE,
    THOUGHT_OPEN,
    TOO_LONG,
    Callee,
    ProviderFailure,
    deliberates,
    spoken,
    without_thoughts,
)
from clew.llm.replies import Message as Message
from clew.model.errors import Unavailable
from clew.model.settings import EmbeddingSettings, LlmSettings

T = TypeVar("T")

FIRST_PAUSE = 0.5
OVERLOAD_ATTEMPTS = 3
STREAM_CHARACTERS = 200_000
TICK_SECONDS = 0.25
OPENING_SECONDS = 1.0
# These send a model's reasoning apart from its reply.
OWN_MODELS = ("anthropic/", "claude", "gemini/", "gpt-", "openai/gpt-", "azure/gpt-", headless.PREFIX)


def warm(settings: LlmSettings) -> None:
    """Import litellm in the background if it will be needed, since that takes seconds."""
    if settings.model and not settings.model.startswith(headless.PREFIX):
        threading.Thread(target=provider.library, name="clew-litellm", daemon=True).start()


def complete(
    settings: LlmSettings,
    messages: Sequence[Message],
    *,
    max_tokens: int,
    schema: dict[str, Any] | None = None,
    attempts: int = 1,
) -> str:
    """The model's whole reply, without its reasoning, for which room is added to `max_tokens`.

    `schema` asks for JSON of that shape, which not every model honours. `attempts` counts those that are rate-limited.
    """
    callee = _chat_model(settings)

    def ask(cleanup: ExitStack) -> list[str]:
        if callee.model.startswith(headless.PREFIX):
            return ["".join(headless.pieces(callee, settings, messages, cleanup))]
        return [provider.whole(callee, settings, messages, max_tokens, schema)]

    return spoken("".join(filter(None, _patiently(callee, ask, attempts))))


def stream(settings: LlmSettings, messages: Sequence[Message], *, max_tokens: int) -> Generator[str, None, None]:
    """The reply without its reasoning, piece by piece. One that does not reach its end raises after its last piece.

    A piece that is `THOUGHT_CLOSE` says that all before it has turned out to be reasoning.
    """
    callee = _chat_model(settings)

    def ask(cleanup: ExitStack) -> Iterator[str]:
        if callee.model.startswith(headless.PREFIX):
            pieces = headless.pieces(callee, settings, messages, cleanup)
        else:
            pieces = provider.pieces(callee, settings, messages, max_tokens, cleanup)
        written = 0
        for piece in filter(None, pieces):
            written += len(piece)
            yield piece
            if written > STREAM_CHARACTERS:
                raise callee.failure(TOO_LONG)

    with closing(_patiently(callee, ask, 1)) as pieces:
        if callee.model.startswith(OWN_MODELS) and "-oss" not in callee.model:
            yield from without_thoughts(filter(None, pieces))
            return
        known = provider.habits(callee.model, settings.api_base)
        for piece in without_thoughts(_opening_held(pieces, known)):
            known.thinks_aloud |= piece == THOUGHT_CLOSE
            yield piece


def embed(
    callee: Callee, settings: EmbeddingSettings, texts: Sequence[str], options: dict[str, str], *, attempts: int
) -> list[Any]:
    """What the provider gave as the vector of each text, in their order."""
    provider.library()
    replies = _patiently(callee, lambda _: [provider.vectors(callee, settings, texts, options)], attempts)
    return [vector for reply in replies if reply for vector in reply]


def check(settings: LlmSettings) -> str | None:
    """What is wrong with the configured model and how to fix it. None if it answers, or if there is none."""
    if not settings.model:
        return None
    try:
        reply = complete(settings, [{"role": "user", "content": "Reply with OK."}], max_tokens=256)
    except Unavailable as problem:
        return str(problem)
    return None if reply else f"The model {settings.model} replied with no text. Check that it is a chat model."


def _chat_model(settings: LlmSettings) -> Callee:
    if not settings.model:
        raise Unavailable(
            "No language model is configured. Set llm.model, for example to ollama_chat/llama3.2 or agent:claude-code."
        )
    if not settings.model.startswith(headless.PREFIX):
        provider.library()  # Loading it does not count against the deadline.
    return Callee("llm", settings.model, settings.timeout)


def _opening_held(pieces: Iterator[str | None], known: provider.Habits) -> Iterator[str]:
    """Some chat templates open a thought themselves, so only a later `</think>` shows that a reply began with one.

    The opening is held for a moment. If it reads as a thought, or the model is known for it, it is held to the end.
    """
    held: list[str] = []
    since = 0.0
    for piece in pieces:
        if piece:
            since = since or time.monotonic()
            held.append(piece)
        text = "".join(held)
        if THOUGHT_OPEN in text.partition(THOUGHT_CLOSE)[0]:
            break
        if THOUGHT_CLOSE in text:
            known.thinks_aloud = True
            held.insert(0, THOUGHT_OPEN)
            break
        if held and time.monotonic() - since > OPENING_SECONDS and not (known.thinks_aloud or deliberates(text)):
            break
    yield from held
    yield from filter(None, pieces)


def _patiently(
    callee: Callee, produce: Callable[[ExitStack], Iterable[T]], attempts: int
) -> Generator[T | None, None, None]:
    """Ask again after a rate limit or an overload, while nothing has come and attempts and the deadline allow."""
    deadline = time.monotonic() + callee.timeout
    pause, made, begun = FIRST_PAUSE, 0, False
    while True:
        made += 1
        try:
            with closing(_within(callee, deadline, produce)) as items:
                for item in items:
                    begun |= item is not None
                    yield item
            return
        except ProviderFailure as failure:
            wait, patient = max(pause, failure.retry_after), max(attempts, OVERLOAD_ATTEMPTS)
            allowed = {429: attempts, 503: patient, OVERLOADED: patient}.get(failure.http_status or 0, 1)
            if begun or made >= allowed or time.monotonic() + wait >= deadline:
                raise
        time.sleep(wait)
        pause *= 2


def _within(
    callee: Callee, deadline: float, produce: Callable[[ExitStack], Iterable[T]]
) -> Generator[T | None, None, None]:
    """Produce on another thread: litellm's timeout bounds each read, so a trickle would never trip it.

    None is yielded now and then while nothing comes. What `produce` leaves on its stack is closed at the end.
    """
    items: queue.SimpleQueue[tuple[T] | ProviderFailure | None] = queue.SimpleQueue()
    abandoned, cleanup = threading.Event(), ExitStack()

    def work() -> None:
        try:
            for item in produce(cleanup):
                if abandoned.is_set() or time.monotonic() > deadline:
                    raise callee.late()
                items.put((item,))
            items.put(None)
        except Exception as error:
            items.put(callee.explained(error))

    threading.Thread(target=work, name="clew-provider", daemon=True).start()
    with cleanup:
        try:
            while True:
                try:
                    item = items.get(timeout=min(TICK_SECONDS, max(0.0, deadline - time.monotonic())))
                except queue.Empty:
                    if time.monotonic() >= deadline:
                        raise callee.late() from None
                    yield None
                    continue
                if item is None:
                    return
                if isinstance(item, ProviderFailure):
                    raise item
                yield item[0]
        finally:
            abandoned.set()

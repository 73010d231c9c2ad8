"""Keeping an exchange with an agent as a short episode."""

import re
from collections.abc import Iterable

from clew.engine.prompts import names_a_subject, without_injected
from clew.engine.registry import operation
from clew.engine.saving import Cleaner, put, to_columns
from clew.engine.workspace import Workspace
from clew.model import injection
from clew.model.access import Caller
from clew.model.agents import Captured, Exchange
from clew.model.memories import NewMemory

PROMPT_CHARACTERS = 400
REPLY_CHARACTERS = 800
QUOTE_WORDS = 6
"""A sentence that shares this many words in a row with an injected memory is quoting it."""

_CODE = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.S | re.M)
_BREAK = re.compile(r"(?<=[.?!])\s+|\n")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


@operation("capture", "write")
def capture(workspace: Workspace, caller: Caller, request: Exchange) -> Captured:
    """Save a prompt and its reply in brief, as an episode that can be searched but is never injected or primed.

    Whatever repeats an injected memory is left out, so that a corrected or forgotten memory lives on in no copy.
    """
    namespace, clean = workspace.namespace(request.namespace), Cleaner(workspace)
    caller.require_write(namespace)
    quotes = _quotes(workspace, caller, request.injected)
    prompt = _brief(clean(request.prompt), quotes, PROMPT_CHARACTERS)
    reply = _brief(clean(request.reply), quotes, REPLY_CHARACTERS)
    if not names_a_subject(f"{prompt} {reply}"):
        return Captured(items=[])
    text = "\n".join(f"{speaker}: {said}" for speaker, said in (("User", prompt), ("Agent", reply)) if said)
    episode = NewMemory(text=text, kind="episode", **request.model_dump(include={"project", "session", "source"}))
    with workspace.database.changing(caller) as writer:
        row, _ = put(writer, caller, episode, to_columns(episode, namespace, clean) | {"captured": True})
    notices = clean.notices() + workspace.index()
    return Captured(items=workspace.read([row]), notices=notices)


def _quotes(workspace: Workspace, caller: Caller, ids: Iterable[str]) -> set[tuple[str, ...]]:
    """The runs of words that give a quotation away. A shorter sentence counts as a whole."""
    texts = []
    with workspace.database.reading() as db:
        for id in ids:
            if (memory := db.memories.by_id(id)) and caller.can_read(memory.namespace):
                earlier = [version.fields for version in db.memories.versions(memory.row)]
                texts += [it[name] or "" for it in (memory._asdict(), *earlier) for name in ("text", "why", "impact")]
    sentences = [_words(sentence) for text in (injection.PREAMBLE, *texts) for sentence in _BREAK.split(text)]
    wholes = [words for text in texts if (words := _words(text))]
    return {
        run
        for words in (*wholes, *(words for words in sentences if len(words) > 2))
        for run in _runs(words, min(len(words), QUOTE_WORDS))
    }


def _brief(text: str, quotes: set[tuple[str, ...]], width: int) -> str:
    kept = ""
    for sentence in _BREAK.split(_CODE.sub("", without_injected(text))):
        words = _words(sentence)
        if all(quotes.isdisjoint(_runs(words, length)) for length in range(1, QUOTE_WORDS + 1)):
            kept = f"{kept} {sentence}".strip()
        if len(kept) > width:
            break
    return injection.flat(kept, width)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str], length: int) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + length]) for start in range(len(words) - length + 1)]

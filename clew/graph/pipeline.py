"""The spaCy pipelines: a blank English one that cuts words and sentences, and an optional trained one."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from spacy.language import Language

# spaCy's own rules cut at hyphens, dots and slashes, which would take `cart-svc` and `src/app.py` apart.
PREFIX = re.compile(r"""^(?:[(\[{<"'“‘«„*`¿¡~|>]|\.\.+|-+(?![-\w]))""")
SUFFIX = re.compile(r"""(?:['’]s|[-)\]}>"'”’»*`,;:!?.…|])$""")
INFIX = re.compile(
    r"""[()\[\]{}<>,;"“”`—–=|…!?*/，。、：；（）]|--+|\.\.+|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"""
)
WHOLE = re.compile(
    r"(?:[A-Za-z]\.){2,}$|[A-Z]\.$|(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Inc|Ltd|Co|Corp|No|vs|etc|approx)\.$"
    r"|(?:~|\.{1,2})?/[\w.{}:/-]*[\w/}]$|[\w.@-]+/(?:[\w.-]+/)*(?:[\w.-]*\.[A-Za-z]\w*)?$"
    r"|[a-z_.@][\w.-]*/[\w.-]+/[\w./-]*\w$|(?:src|lib|pkg|cmd|docs|tests?|apps?|infra|config|scripts|internal)/[\w-]+$"
)
TRAINED_TYPES = {
    **dict.fromkeys(("PERSON", "PER"), "person"),
    **dict.fromkeys(("GPE", "LOC", "FAC"), "place"),
    **dict.fromkeys(("MISC", "WORK_OF_ART", "LAW"), "other"),
    "ORG": "organization",
}
NOT_NAMES = {"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL", "NORP", "LANGUAGE"}
# spaCy keeps every word it has seen, so a pipeline is replaced once it has seen this many.
MOST_WORDS = 150_000
TRAINED_CHARACTERS = 10_000
WRAPPED_LINE = 60


class Sentence(NamedTuple):
    words: list[str]
    starts: list[int]


class Pipeline:
    """Not thread-safe. Creating one imports spaCy."""

    def __init__(self, model: str | None) -> None:
        self._rules = _rule_pipeline()
        self._trained: Language | None = None
        self.problem: str | None = None
        if model:
            import spacy

            try:
                self._trained = spacy.load(model)
            except Exception as error:  # a pipeline runs its own package's code, which may raise anything
                cause = str(error).partition("\n")[0][:200]
                self.problem = (
                    f"The spaCy pipeline {model!r} could not be loaded, so entities are linked by rules alone. "
                    f"Install it or correct spacy.model, then run `clew reindex`. Cause: {cause}"
                )

    def sentences(self, text: str) -> list[Sentence]:
        if len(self._rules.vocab) > MOST_WORDS:
            self._rules = _rule_pipeline()
        tokens = self._rules(text).to_array(["IDX", "LENGTH", "SENT_START"]).tolist()
        found: list[Sentence] = []
        opens, line_start = True, 0
        for start, length, mark in tokens:
            word = text[start : start + length]
            opens = opens or mark == 1
            if word.isspace():
                if "\n" in word:
                    wrapped = word.count("\n") == 1 and start - line_start >= WRAPPED_LINE
                    opens = opens or not (wrapped and text[start + length : start + length + 1].islower())
                    line_start = start + length
            elif word not in "`*":
                if opens:
                    found.append(Sentence([], []))
                    opens = False
                found[-1].words.append(word)
                found[-1].starts.append(start)
        return found

    def recognised(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and type of each name that the trained pipeline finds."""
        if self._trained is None:
            return
        for offset in range(0, len(text), TRAINED_CHARACTERS):
            with self._trained.memory_zone():
                spans = self._trained(text[offset : offset + TRAINED_CHARACTERS]).ents
                found = [(span.start_char, span.end_char, span.label_) for span in spans]
            for start, end, label in found:
                if label not in NOT_NAMES:
                    yield offset + start, offset + end, TRAINED_TYPES.get(label, label.lower())


def _rule_pipeline() -> "Language":
    import spacy
    from spacy.tokenizer import Tokenizer
    from spacy.vocab import Vocab

    # An empty vocabulary computes no lexical attributes, which are most of the cost of a word not seen before.
    nlp = spacy.blank("en", vocab=Vocab())
    nlp.max_length = 2**30
    nlp.tokenizer = Tokenizer(
        nlp.vocab,
        prefix_search=PREFIX.search,
        suffix_search=SUFFIX.search,
        infix_finditer=INFIX.finditer,
        token_match=WHOLE.match,
        max_cache_size=MOST_WORDS,
    )
    nlp.add_pipe("sentencizer")
    return nlp

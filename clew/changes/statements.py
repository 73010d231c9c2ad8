"""What a note says, as far as rules can read it: its words, names and amounts, and whether it speaks of today."""

import re
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from clew.changes.amounts import QUANTITY, Quantity, quantity
from clew.text import terms, vocabulary
from clew.text.lexicon import any_of, words
from clew.text.sentences import sentences
from clew.text.verbs import CHANGES, pattern
from clew.text.words import STOP_WORDS, fold

READ_CHARACTERS = 700
"""A note says what it is about at its start."""
Stance = Literal["current", "proposal", "past"]

FILLERS, NEGATIONS = words("english.fillers"), words("english.negations")
_PAST = words("english.irregular_pasts") | {"was", "were", "had", "did"}
_VERBS = vocabulary.AUXILIARIES | words("english.light_verbs")
_SMALL = STOP_WORDS.union(FILLERS, NEGATIONS, _VERBS, vocabulary.PREPOSITIONS, ["one"])
"""These say nothing of what a note is about."""
_REASONS = ("because", "since", "so")
_ENVIRONMENT = re.compile(
    r"\b(prod|staging|uat|locally)(?:uction)?\b"
    r"|(?:^|\b(?:in|on|for|to) (?:the |our )?)(dev|preview|sandbox|qa|demo)(?:elopment)?\b(?! team)"
)
"""The second group's words also have other meanings."""


def phrases(*names: str) -> re.Pattern[str]:
    """Finds, in lower-case text, a phrase of these lists in the verb table's `changes`."""
    return re.compile(rf"\b{pattern(phrase for name in names for phrase in CHANGES[name])}")


_PROPOSAL, _FORMERLY, _TODAY = phrases("proposing"), phrases("formerly", "temporary"), phrases("today")
_CAPITALISED = r"[A-ZÀ-ÖØ-Þ]\w*(?:[-./+&]\w+)*[+#]*"
_TOKEN = re.compile(
    rf"(?P<code>`[^`\n]+`|#\d+)|(?P<amount>{QUANTITY})"
    rf"|(?P<name>{_CAPITALISED}(?: (?:(?:of|of the|de|van|von) )?{_CAPITALISED})*)"
    r"|(?P<word>[@#/]?\w+(?:(?:[-./@]|:(?://)?)\w+)*)|(?P<pause>[,;:(=]| [-–—] )"
)
_IDENTIFIER = re.compile(r"[\d_./@#]|[a-z][A-Z]")
_ACRONYM_PLURAL = re.compile(r"(?<=[A-Z]{2})s\b")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_ABBREVIATION = any_of(filter(str.istitle, words("english.leading_abbreviations", "english.closing_abbreviations")))
_INITIAL = re.compile(rf"\b([A-Z]|{_ABBREVIATION})\.(?=[ ,.A-Z])")
_CONTRACTION = re.compile(r"(?i)\b(?:can't|cannot|won't)|n't\b|'(?:s|re|ve|ll|m|d)\b|\bno longer\b")
_SPELLED_OUT = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "no longer": "not"}


class StatementWord(NamedTuple):
    key: str
    """Equal for two ways of writing one thing."""
    sort: Literal["word", "small", "name", "amount", "pause"]
    word: str
    stems: frozenset[str] = frozenset()
    amount: Quantity | None = None


class Statement:
    """Each part is read when it is first asked for, since most pairs are turned down on their words alone."""

    def __init__(self, text: str, title: str | None = None) -> None:
        self.text = text[:READ_CHARACTERS].replace("’", "'")
        self.title = (title or "")[:READ_CHARACTERS]
        self.whole = len(text) <= READ_CHARACTERS
        self.lower = " ".join(self.text.lower().replace("`", "").split())

    @cached_property
    def stems(self) -> frozenset[str]:
        return stems_of(f"{self.title} {self.text}")

    @cached_property
    def sentences(self) -> list[list[StatementWord]]:
        plain = _CONTRACTION.sub(lambda it: _SPELLED_OUT.get(it[0].lower(), ""), _INITIAL.sub(r"\1", self.text))
        return [tokens for sentence in sentences(plain) if (tokens := _tokens(sentence))] or [[]]

    @cached_property
    def tokens(self) -> list[StatementWord]:
        return [token for sentence in self.sentences for token in sentence]

    @cached_property
    def names(self) -> list[StatementWord]:
        return [token for token in self.tokens if token.sort == "name"]

    @cached_property
    def amounts(self) -> set[Quantity]:
        return {token.amount for token in self.tokens if token.amount and token.word != "one"}

    @cached_property
    def numbers(self) -> set[str]:
        """As written, wherever they stand: `herald-1.12.3` has one."""
        return set(_NUMBER.findall(self.text))

    @cached_property
    def environments(self) -> set[str]:
        return {plain or placed for plain, placed in _ENVIRONMENT.findall(self.lower)}

    @cached_property
    def claim(self) -> list[StatementWord]:
        """The first sentence, up to where a remark or a reason follows its verb."""
        first = self.sentences[0]
        ends = (at for at in range(self.verb + 2, len(first)) if first[at].sort == "pause" or gives_reason(first[at]))
        return first[: next(ends, None)]

    @cached_property
    def verb(self) -> int:
        """Where the subject ends: at an auxiliary or a colon, else at the first word that stands where a verb would."""
        tokens, guess = self.sentences[0], 0
        for place, token in enumerate(tokens):
            if guess and (token.sort == "pause" or token.amount or token.word in vocabulary.DETERMINERS | {"to", "so"}):
                break
            if token.word in _VERBS or token.word in (":", "="):
                return place
            if place and not guess and token.sort == "word" and not _leads_noun(before := tokens[place - 1]):
                plural = (before.word.endswith("s") and before.sort == "word") or before.word in ("we", "i", "they")
                guess = place if plural or token.word.endswith(("s", "ed")) or token.word in _PAST else 0
        return guess

    @cached_property
    def subject(self) -> list[StatementWord]:
        return self.claim[: self.verb]

    @cached_property
    def in_past_tense(self) -> bool:
        for before, token in zip([None, *self.claim], self.claim[: self.verb + 2], strict=False):
            inflected = token.sort == "word" and token.word.endswith("ed") and not token.word.endswith("eed")
            if token.word in _PAST or (inflected and not (before and _leads_noun(before))):
                return True
            if token.word in vocabulary.AUXILIARIES:
                break
        return False

    @cached_property
    def stance(self) -> Stance:
        said = f"{self.title.lower()}: {self.lower}"
        if "?" in said and self.lower.startswith(tuple(f"{word} " for word in vocabulary.AUXILIARIES)):
            return "proposal"
        if _TODAY.search(said):
            return "current"
        if said.endswith("?") or _PROPOSAL.search(said):
            return "proposal"
        bounded = self.in_past_tense and any(token.word in ("until", "before", "during") for token in self.claim)
        return "past" if bounded or _FORMERLY.search(said) else "current"


@lru_cache(maxsize=4096)
def statement(text: str, title: str | None = None) -> Statement:
    return Statement(text, title)


def stems_of(text: str) -> frozenset[str]:
    """Of the words that say what a text is about. Numbers are values, and do not."""
    return frozenset().union(*map(_stems, text.split()))


@lru_cache(maxsize=50_000)
def _stems(piece: str) -> frozenset[str]:
    pairs = (
        pair
        for word in terms.words(_ACRONYM_PLURAL.sub("", piece))
        for pair in zip(word.parts, word.stems, strict=True)
    )
    return frozenset(
        stem for part, stem in pairs if not (part in _SMALL or part[0].isdigit() or part in vocabulary.NUMBERS)
    )


def gives_reason(token: StatementWord) -> bool:
    return token.word in _REASONS


def _leads_noun(token: StatementWord) -> bool:
    return token.word in vocabulary.PREPOSITIONS or token.word in vocabulary.DETERMINERS


def _tokens(sentence: str) -> list[StatementWord]:
    found: list[StatementWord] = []
    for match in _TOKEN.finditer(sentence):
        written = match[0]
        if match.lastgroup == "amount":
            amount = quantity(match)
            found.append(StatementWord(f"{amount.dimension} {amount.value}", "amount", written.lower(), amount=amount))
        elif match.lastgroup == "pause":
            found.append(StatementWord(",", "pause", written))
        elif match.lastgroup == "name" and not found:
            found += _opening(written)
        else:
            found.append(_token(written, match.lastgroup != "word"))
    return found


def _opening(written: str) -> list[StatementWord]:
    """A capital at the start of a sentence makes no name of an everyday word."""
    first, _, rest = written.partition(" ")
    word = first.lower()
    name = word not in _SMALL and (vocabulary.is_name_like(word) or word in vocabulary.GIVEN_NAMES)
    if name or not first.istitle():
        return [_token(written, True)]
    return [_token(word, False), *([_token(rest, True)] if rest else [])]


@lru_cache(maxsize=50_000)
def _token(written: str, marked: bool) -> StatementWord:
    word = " ".join(map(fold, _ACRONYM_PLURAL.sub("", written.strip("`")).split()))
    if word in _SMALL:
        return StatementWord(word, "small", word)
    named = marked or bool(_IDENTIFIER.search(written))
    return StatementWord(terms.stem(word), "name" if named else "word", word, stems_of(written))


def may_be_name(token: StatementWord) -> bool:
    """Teams give their services names such as `herald`, in lower case."""
    return token.sort == "name" or not vocabulary.is_ordinary(token.word)

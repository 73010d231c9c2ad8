"""Which capitalised words are names, where capitals may be typography: in documents, labels and titles.

Documents capitalise much that names nothing: labels, the terms of their field, the words beside a product's name.
`Simpler RBAC` and `Key Contacts` hold no name, `Prometheus Rules` holds one, and `Auth0 Terraform` holds two.
The title `Bank of England` is a name, and `Where things run` only describes.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from clew.graph.linking.definitions import is_job_title, is_personal
from clew.graph.linking.names import (
    AMBIGUOUS,
    HUMP,
    LONGEST_NAME,
    TECHNOLOGIES,
    TICKET,
    VENDORS,
    WORD,
    Shape,
    key_of,
    parts_of,
    shape_of,
    words_of,
)
from clew.graph.linking.spotting import Evidence, Spot
from clew.text import vocabulary
from clew.text.lexicon import words
from clew.text.vocabulary import is_derived, is_generic, is_name_like, is_ordinary, is_rare, is_verb

TECHNICAL = re.compile(r"`|\b(?:API|app|cluster|code|config|database|deploy|install|repo|server|service|software)")
# After a capitalised word, these say that it is a kind of object, as in `the Certificate resource`.
KIND_OF_OBJECT = re.compile(r"`? (?:(?:custom )?resources?|class|struct|interface|kind)\b")
PLACEHOLDER = re.compile(
    r"(?i:(?:my|your|example|sample|some|dummy|foo)[-_].*|(?:foo|bar|baz)\d?|.*\bexample\.(?:com|org|net)\b.*|.*[-_]here)"
    r"|.*(?:XXX|xxx|NNN|YYYY|DDMM|MMDD).*"
)


class DocumentWord(Enum):
    PLAIN = auto()
    """In the dictionary, or an acronym that every engineer uses."""
    PROPER = auto()
    CODED = auto()
    """A known technology, or spelled as no English word is."""


def names_in(text: str, spot: Spot, label: bool, technical: bool) -> Iterator[Spot]:
    """What is left of a spot in a document or a label."""
    written = text[spot.start : spot.end]
    if PLACEHOLDER.fullmatch(written):
        return
    if (record := TICKET.match(written)) and written[record.end() :].startswith("-") and spot.type != "file":
        yield Spot(spot.start, spot.start + record.end(), "ticket", Evidence.CERTAIN)
    elif written[0] == "." and spot.type == "file":
        # `.old` and `.example.org` are the ends of names.
        yield from [spot] if written == ".env" or not (is_ordinary(written[1:]) or written.count(".") > 2) else []
    elif spot.type in ("file", "ticket") or "_" in written or not written[0].isalpha():
        yield spot
    elif written.islower() and " " in written:
        return
    elif written[0].islower() and " " not in written:
        if _is_lower_case_name(written, spot, label):
            unsure = spot.evidence == Evidence.GUESSED and written.isalpha()
            yield spot._replace(evidence=Evidence.ASSUMED) if unsure else spot
    elif spot.type in ("person", "organization", "place") and _keeps_its_type(written, spot, label):
        yield spot
    elif " " not in written and _is_object(text, written, spot.end):
        yield _as_object(spot, written)
    else:
        opens = not text[max(0, spot.start - 2) : spot.start].strip().isalpha()
        for start, end, kind, evidence in _names(written, label, opens):
            name = Spot(spot.start + start, spot.start + end)
            if _is_only_capitalised(text, name, spot):
                continue
            if _is_object(text, written[start:end], name.end):
                yield _as_object(name, written[start:end])
            elif name[:2] == spot[:2] and " " not in written and spot.evidence <= Evidence.LIKELY:
                yield spot
            else:
                yield (
                    name._replace(type=kind, evidence=evidence)
                    if technical or kind in ("person", "identifier")
                    else name
                )


def singular_of(name: str) -> str | None:
    """Prose speaks of `PodMonitors`, and means the one kind."""
    if name[-1] != "s" or not name[0].isupper() or not name.isalpha() or name[-2] in "sui" or not HUMP.search(name):
        return None
    singular = f"{name[:-3]}y" if name.endswith("ies") else name[:-1]
    return singular if is_ordinary(parts_of(singular)[-1]) and name.lower() not in TECHNOLOGIES else None


def _is_only_capitalised(text: str, name: Spot, spot: Spot) -> bool:
    """Whether the text itself shows that a dictionary's words are meant: it has them in lower case, or `a` before."""
    written = text[name.start : name.end]
    if not written.istitle() or any(_word(word) is not DocumentWord.PLAIN for word in written.split()):
        return False
    if " " in written:
        return written.lower() in text
    before = text[max(0, name.start - 5) : name.start].lower().split()[-1:]
    counted = not vocabulary.DETERMINERS.isdisjoint(before) and spot.evidence > Evidence.STATED
    opens = not "".join(before)[-1:].isalpha()
    return counted or (opens and is_verb(written.lower())) or written.lower() in text


def _is_object(text: str, written: str, end: int) -> bool:
    if not KIND_OF_OBJECT.match(text, end) or " " in written or written.lower() in TECHNOLOGIES:
        return False
    return not written.isupper() and _word(written) is DocumentWord.CODED


def _as_object(spot: Spot, written: str) -> Spot:
    return Spot(spot.start, spot.end, "identifier", Evidence.SPELLED if written.istitle() else Evidence.LIKELY)


def _is_lower_case_name(written: str, spot: Spot, label: bool) -> bool:
    parts = written.split("-")
    if not all(map(str.isalpha, parts)) or not written.islower():
        return True
    if len(parts) == 1:
        return (is_rare(written) and not is_derived(written)) or (
            spot.evidence <= Evidence.GUESSED and not label and not is_ordinary(written)
        )
    if any(_word(part) is not DocumentWord.PLAIN for part in parts) or spot.evidence <= Evidence.STATED:
        return True
    return len(parts) > 2 or parts[-1] in vocabulary.PRODUCT_WORDS or parts[-1] in vocabulary.SERVICE_WORDS


def _keeps_its_type(written: str, spot: Spot, label: bool) -> bool:
    words = written.split()
    if spot.type == "person":
        return spot.evidence <= Evidence.STATED or (len(words) <= 4 and is_personal(written))
    opens_well = words[0].lower() not in vocabulary.LEADING_WORDS
    return (
        opens_well
        and "team" not in written.lower().split()[:-1]
        and (not label or words[-1].lower() in vocabulary.TEAM_WORDS)
    )


@lru_cache(20_000)
def _word(word: str) -> DocumentWord:
    lower = word.lower().rstrip(".")
    if lower in vocabulary.COMMON_ACRONYMS or (word[-1] == "s" and lower[:-1] in vocabulary.COMMON_ACRONYMS):
        return DocumentWord.PLAIN
    if key_of(word) in TECHNOLOGIES:
        return DocumentWord.PROPER if key_of(word) in AMBIGUOUS and is_ordinary(lower) else DocumentWord.CODED
    if "-" in word:
        return (
            DocumentWord.CODED
            if any(_word(part) is DocumentWord.CODED for part in word.split("-") if part)
            else DocumentWord.PLAIN
        )
    if len(lower) < 3 or (word.isupper() and is_ordinary(lower) and len(word) > 3):
        return DocumentWord.PLAIN
    if word.isupper() or HUMP.search(word) or not word.isalpha():
        return DocumentWord.CODED
    coined = is_name_like(lower) and not lower.endswith(vocabulary.DERIVED_ENDINGS) and not is_derived(lower)
    return DocumentWord.PROPER if coined or lower in vocabulary.GIVEN_NAMES else DocumentWord.PLAIN


@lru_cache(20_000)
def _names(written: str, label: bool, opens: bool) -> list[tuple[int, int, str, Evidence]]:
    """The start, end, type and evidence of each name in a run of capitalised words."""
    places = [found.span() for found in re.finditer(r"\S+", written)]
    words = written.split()
    kinds = list(map(_word, words))
    if len(words) > 1 and key_of(written) in TECHNOLOGIES:
        return [(0, len(written), "technology", Evidence.CERTAIN)]
    if _is_full_name(words, kinds):
        return [(0, len(written), "person", Evidence.HINTED)]
    found = []
    # `Users of the Billing Portal` also comes in its parts.
    if "of" in words and (DocumentWord.CODED in kinds or _is_term(words[0].lower())):
        return []
    command = opens and len(words) > 1 and kinds[0] is DocumentWord.PLAIN and is_verb(words[0].lower())
    for start, end in _cut(words, kinds, label, int(command and not is_generic(words[0].lower()))):
        name = words[start:end]
        found.append((places[start][0], places[end - 1][1], *_guess(name, kinds[start])))
    return found


def _is_full_name(words: list[str], kinds: list[DocumentWord]) -> bool:
    named = [(word, kind) for word, kind in zip(words, kinds, strict=True) if len(word.rstrip(".")) > 1]
    return 1 < len(words) <= 3 and all(
        kind is DocumentWord.PROPER and word.isalpha() and word.lower() not in TECHNOLOGIES
        for word, kind in named or [("", DocumentWord.PLAIN)]
    )


def _cut(words: list[str], kinds: list[DocumentWord], label: bool, at: int) -> Iterator[tuple[int, int]]:
    """Each coded word starts a name of its own, unless a well-known name or a vendor's goes on through it."""
    while at < len(words):
        known = [end for end in range(at + 2, len(words) + 1) if key_of("".join(words[at:end])) in TECHNOLOGIES]
        end = at + 1
        while (
            end < len(words)
            and kinds[end] is not DocumentWord.CODED
            and not (label and kinds[end] is DocumentWord.PROPER)
        ):
            end += 1
        if known:
            end = known[-1]
            yield at, end
        elif label:
            coined = kinds[at] is DocumentWord.CODED or (
                kinds[at] is DocumentWord.PROPER and is_rare(words[at].lower())
            )
            if coined:
                yield at, at + 1
        elif span := _trimmed([word.lower() for word in words], kinds, at, end):
            yield span
        at = end


def _trimmed(words: list[str], kinds: list[DocumentWord], start: int, end: int) -> tuple[int, int] | None:
    """Without the words that only describe the name, or say which of its parts is meant."""
    while start < end and kinds[start] is DocumentWord.PLAIN and _only_leads(words[start]):
        start += 1
    while start < end and _only_leads(words[end - 1]):
        end -= 1
    if end - start > 1 and is_job_title(words[start:end]):
        return None
    product = [at for at in range(start + 1, end) if words[at] in vocabulary.PRODUCT_WORDS]
    if product:
        return start, product[-1] + 1
    if start < end and words[start] in VENDORS and not words[end - 1].endswith("s"):
        return start, end
    named = [at for at in range(start, end) if kinds[at] is not DocumentWord.PLAIN]
    if named and kinds[start] is DocumentWord.CODED:
        return start, named[-1] + 1
    if named:
        while end > named[-1] + 1 and _is_term(words[end - 1]):
            end -= 1
        return start, end
    if end - start == 1:
        return None if is_ordinary(words[start]) or len(words[start]) < 4 or len(words) > 1 else (start, end)
    return None if start == end or any(map(_is_term, words[start:end])) else (start, end)


def _only_leads(word: str) -> bool:
    return word in vocabulary.LEADING_WORDS or word in vocabulary.FUNCTION_WORDS or word in vocabulary.PARTICLES


def _is_term(word: str) -> bool:
    """A word of the trade, a verb or an abstract noun: what labels are made of."""
    if word in vocabulary.FUNCTION_WORDS:
        return False
    return is_generic(word) or word in vocabulary.VERB_FORMS or word.endswith(("s", *vocabulary.DERIVED_ENDINGS))


def _guess(words: list[str], first: DocumentWord) -> tuple[str, Evidence]:
    """A team's own systems have descriptive names and acronyms; what it takes from others has coined ones."""
    head = words[0].lower()
    if len(words) > 1:
        if head in TECHNOLOGIES or head in VENDORS:
            return "technology", Evidence.HINTED
        if words[-1].lower() in vocabulary.PRODUCT_WORDS:
            return "service", Evidence.HINTED
        return "other", Evidence.NONE
    if words[0].isupper() and words[0].isalpha():
        return "service", Evidence.ASSUMED
    if first is DocumentWord.PLAIN:
        return "service", Evidence.ASSUMED
    parts = parts_of(words[0])
    coined = words[0][-2:].isupper() or not (is_ordinary(parts[-1]) or is_derived(parts[-1]))
    if first is DocumentWord.PROPER or (len(parts) <= 2 and words[0].isalpha() and coined):
        return "technology", Evidence.HINTED
    return "identifier", Evidence.SPELLED


QUALIFIER = re.compile(r"\s*\([^()]*\)$")
MOST_WORDS = 16
OPENING_CHARACTERS = 300
QUESTIONS = words("english.question_words")


def title_name(title: str, text: str, of_document: bool = False) -> str | None:
    """The name that the title is, without a trailing qualifier."""
    title = title.strip()
    if len(title) > LONGEST_NAME:
        return None
    name = QUALIFIER.sub("", title).strip("`")
    written = WORD.findall(name)
    words = words_of(name)
    if not 0 < len(words) <= MOST_WORDS:
        return None
    if len(words) == 1:
        # `Rounding` heads a note; `Dawn (film)` and `Dawn` above "Dawn is a film" name something.
        named = not is_ordinary(words[0]) or key_of(name) in TECHNOLOGIES
        return name if named or name != title.strip("`") or _defines(written, text) or _quotes(name, text) else None
    if _defines(written, text):
        return name
    if " " not in name and shape_of(name) >= Shape.HYPHENATED:
        return name
    if of_document:
        # A document's title is in Title Case whatever it says, and its text quotes it in links and headings.
        return name if key_of(name) in TECHNOLOGIES else None
    small = vocabulary.FUNCTION_WORDS | vocabulary.PARTICLES
    if not all(not word[0].islower() or word in small or len(word) < 3 for word in written):
        # In `Sanjak of Smederevo rebellion`, only the text can say that the lower-case word belongs.
        return name if not name.istitle() and _quotes(name, text) and not name[1:].islower() else None
    if _quotes(name, text):
        return name
    if words[0] in QUESTIONS or (words[0].endswith("ing") and is_ordinary(words[0])):
        return None
    capitals = [word for word, form in zip(words, written, strict=True) if form[0].isupper()]
    if name != title:
        return name if capitals else None
    topical = vocabulary.is_generic(words[-1]) or any(word in TECHNOLOGIES for word in words)
    if (
        topical
        or not vocabulary.SINGULAR_AUXILIARIES.isdisjoint(words)
        or (not written[-1][0].isupper() and not words[-1].isdigit())
    ):
        return None
    return None if all(map(is_ordinary, capitals)) or words[0] in ("no", "our", "my") else name


def short_form(name: str) -> str | None:
    """`Stanley` for `Stanley, North Dakota`."""
    head, comma, tail = name.partition(", ")
    return head if comma and head[:1].isupper() and not tail[:1].islower() and len(key_of(head)) > 2 else None


def _defines(written: list[str], text: str) -> bool:
    """Whether the text opens by saying what the title is."""
    opening = " ".join(words_of(re.sub(r"\([^()]*\)", " ", text[:OPENING_CHARACTERS])))
    name = " ".join(words_of(" ".join(written)))
    rest = next(
        (opening[len(lead) :] for the in ("", "the ", "a ", "an ") if opening.startswith(lead := f"{the}{name} ")), ""
    )
    return re.match(r"(?:is|was|are|were) (?:an?|the|our|one) |(?:also|or|officially) ", rest) is not None


def _quotes(name: str, text: str) -> bool:
    """Whether the text writes it with the same capitals, where starting a sentence does not explain them."""
    spaced = f" {' '.join(WORD.findall(name))} "
    if name[1:].islower():
        return re.search(rf"[a-z,] \"?{re.escape(name)}\b", text[: OPENING_CHARACTERS * 10]) is not None
    return spaced in f" {' '.join(WORD.findall(text[: OPENING_CHARACTERS * 10]))} "

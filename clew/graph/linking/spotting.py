"""The rules that spot names in one sentence, knowing nothing of the store."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from clew.graph.linking.names import AMBIGUOUS, HUMP, TECHNOLOGIES, Shape, describes, key_of, shape_of
from clew.graph.linking.prose import Sentence
from clew.text import vocabulary
from clew.text.lexicon import words
from clew.text.vocabulary import (
    DETERMINERS,
    FUNCTION_WORDS,
    KIND_WORDS,
    is_generic,
    is_name_like,
    is_ordinary,
    is_rare,
    is_third_person,
    needs_article,
)

OPENERS = frozenset(':;"“|>-–—•#[')
CLAUSE_OPENERS = words("vocabulary.clause_openers")
NAMING = words("vocabulary.naming")
AGENT_CUES = words("vocabulary.agent_cues")
TOOL_CUES = words("vocabulary.tool_cues")
# After these, a word that is in no dictionary names a tool or a system.
SYSTEM_CUES = TOOL_CUES | words("vocabulary.system_cues")
PERSON_CUES = words("vocabulary.person_cues")
GROUPED = words("vocabulary.grouped")
PEOPLE_DO = words("vocabulary.people_do")
NOT_ALONE = FUNCTION_WORDS.union(
    vocabulary.CALENDAR,
    vocabulary.NATIONALITIES,
    vocabulary.COMMON_ACRONYMS,
    vocabulary.HONORIFICS,
    vocabulary.COMPANY_FORMS,
) | {"jr", "sr"}
# A lower-case word with none of these beside it is not looked at, unless it opens the sentence.
CUES_BEFORE = {"for"} | CLAUSE_OPENERS | NAMING | AGENT_CUES | SYSTEM_CUES | PERSON_CUES
CUES_AFTER = vocabulary.SERVICE_WORDS | {",", "(", ")"}
REGION = re.compile(r"(?:us|eu|ap|sa|ca|me|af|europe|asia)-(?:north|south|east|west|central){1,2}-?\d[a-z]?")
QUOTES = ('""', "''", "“”")
LONGEST_PHRASE = 12
LONGEST_COINAGE = 10


class Evidence(IntEnum):
    """Why a name has its type. An entity takes the type with the lowest. A later declaration goes below zero."""

    DECLARED = 0
    CERTAIN = 1
    STATED = 2
    TRAINED = 3
    LIKELY = 4
    GUESSED = 5
    HINTED = 6
    """By the kind of name that it is, in a technical document."""
    MARKED = 7
    SPELLED = 8
    ASSUMED = 9
    NONE = 10


class Spot(NamedTuple):
    start: int
    end: int
    type: str = "other"
    evidence: Evidence = Evidence.NONE
    marked: bool = False
    """The writer used it as a name although it is in lower case, so it is one everywhere."""
    defined: bool = False
    """The text says what it stands for, so it is a name however plain its words."""


class SentenceRules:
    def __init__(self, sentence: Sentence) -> None:
        self.words, self.starts = sentence
        # The padding lets the rules look three words ahead and, by negative index, behind.
        self.lower = "\n".join(self.words).lower().replace("’", "'").split("\n") + [""] * 4
        self.shapes = [*map(shape_of, self.words), Shape.OTHER, Shape.OTHER, Shape.OTHER]
        self.first = next((at for at, word in enumerate(self.words) if word[0].isalpha() or self.shapes[at]), 0)

    def spots(self) -> Iterator[Spot]:
        lower, end, lower_case = self.lower, 0, Shape.LOWER
        if self.shapes[0] is lower_case and (end := self._uncapitalised_subject()):
            yield self._spot(0, end, "other", Evidence.NONE, True)
        for at, shape in enumerate(self.shapes):
            if at < end or not shape:
                continue
            if shape is lower_case:
                cued = lower[at - 1] in CUES_BEFORE or lower[at + 1] in CUES_AFTER or at == self.first
                if cued and lower[at] not in FUNCTION_WORDS and (spot := self._lower_case(at)):
                    yield spot
            elif shape is Shape.CAPITAL:
                end = self._phrase_end(at)
                yield from self._phrase(at, end)
            elif lower[at] in vocabulary.COMMON_ACRONYMS:
                continue
            elif spot := self._hyphenated(at) if shape is Shape.HYPHENATED else self._coded(at):
                yield spot

    def _spot(self, at: int, end: int, kind: str, evidence: Evidence, marked: bool = False) -> Spot:
        return Spot(self.starts[at], self.starts[end - 1] + len(self.words[end - 1]), kind, evidence, marked)

    def _uncapitalised_subject(self) -> int:
        """The end of a name in lower case, as in `rate limiter was built by Ana.`, or 0.

        A writer who ends a sentence with a full stop would have begun it with a capital, and this noun with an article.
        """
        lower = self.lower
        if self.words[-1] != "." or is_generic(lower[0]) or lower[0] in vocabulary.VERB_FORMS:
            return 0
        end = next((at for at in (1, 2, 3) if lower[at] in ("is", "was") or self.shapes[at] is not Shape.LOWER), 0)
        passive = end and lower[end] in ("is", "was") and lower[end + 1].endswith(("ed", "ilt", "ten", "run", "made"))
        if not passive or lower[end + 2] not in vocabulary.PREPOSITIONS or not FUNCTION_WORDS.isdisjoint(lower[:end]):
            return 0
        if end == 1 and (lower[0].endswith(vocabulary.NOUN_ENDINGS) or self._lower_case(0)):
            return 0
        return 0 if is_generic(lower[end - 1]) else end

    def _coded(self, at: int) -> Spot:
        shape = self.shapes[at]
        if shape == Shape.HANDLE:
            handle = self.lower[at][1:]
            if "/" in handle:
                return self._spot(at, at + 1, "identifier", Evidence.SPELLED)
            spot = self._spot(at, at + 1, "person", Evidence.STATED, not is_ordinary(handle))
            # `@platform-team` and `@timestamp` are no people, and nor is the syntax `"@matcher"` or `@lru_cache(8)`.
            touches = at + 1 < len(self.starts) and self.starts[at + 1] == spot.end
            literal = touches and (self.lower[at + 1] == "(" or (self.lower[at - 1] + self.lower[at + 1]) in QUOTES)
            personal = spot.marked and not literal and not all(map(is_ordinary, handle.split("-")))
            return spot._replace(start=spot.start + 1) if personal else Spot(spot.start + 1, spot.end)
        if shape == Shape.CHANNEL:
            return self._spot(at, at + 1, "other", Evidence.MARKED)
        evidence = Evidence.SPELLED if shape == Shape.IDENTIFIER else Evidence.CERTAIN
        if shape == Shape.IDENTIFIER and self.lower[at].rpartition("_")[2] in ("svc", "service", "api"):
            return self._spot(at, at + 1, "service", Evidence.LIKELY)
        return self._spot(at, at + 1, shape.name.lower(), evidence)

    def _verb_after(self, end: int) -> str | None:
        """The verb that makes the words before `end` a singular subject."""
        end += self.lower[end] in vocabulary.ADVERBS
        verb, following = self.lower[end], self.lower[end + 1]
        if verb in vocabulary.SINGULAR_AUXILIARIES:
            return verb
        if verb in vocabulary.SINGULAR_VERBS:
            # In `audit logs are kept`, the word that looks like a verb is a plural noun.
            plural = following in vocabulary.AUXILIARIES or following in vocabulary.PAST_VERBS
            plural = plural or following in ("of", "go", "live", "use", "run", "need")
            return None if plural or not following.strip(".:") else verb
        if verb in vocabulary.PAST_VERBS or (verb.endswith("s") and verb.isalpha() and following in DETERMINERS):
            return None if verb in FUNCTION_WORDS or following == "by" else verb
        if verb.endswith("s") and verb.isalpha() and not is_generic(verb) and is_third_person(verb):
            plural = (
                following in vocabulary.AUXILIARIES
                or following in vocabulary.VERBS
                or following in vocabulary.PAST_VERBS
            )
            return None if plural or following in ("of", "and", ".", ":", "") else verb
        return None

    def _acts_as_person(self, at: int, end: int) -> bool:
        if self.lower[at - 1] in vocabulary.PREPOSITIONS or self.lower[at - 1] in DETERMINERS:
            return False
        if self.lower[end] in ("would", "won't", "will", "doesn't", "didn't"):
            return self.lower[end + 1] in vocabulary.PERSON_VERBS or self.lower[end + 1] == "rather"
        if self.lower[end : end + 2] == ["took", "over"] and self.words[at].islower():
            return True
        if self.lower[end] == "is" and self.lower[end + 1] == "on":
            return self.lower[end + 2] in ("call", "leave", "holiday", "vacation")
        verbs = vocabulary.OPINION_VERB_FORMS if self.words[at].islower() else vocabulary.PERSON_VERB_FORMS
        return self._verb_after(end) in verbs or self.lower[at - 1] in ("says", "said")

    def _stated_type(self, at: int, end: int) -> str | None:
        """From `X is our billing service`, `a job called X` or `the X service`."""
        lower = self.lower
        if lower[end] in ("is", ",", "(") and lower[end + 1] in ("a", "an", "our", "the"):
            for word in lower[end + 2 : end + 6]:
                if word in vocabulary.SERVICE_WORDS:
                    return "service"
                if (word in FUNCTION_WORDS and word != "own") or not word[:1].isalpha():
                    break
        named = lower[at - 2] in vocabulary.SERVICE_WORDS and (lower[at - 1] in NAMING or self._set_off(at, end))
        return "service" if named or lower[end] in ("service", "microservice", "daemon") else None

    def _set_off(self, at: int, end: int) -> bool:
        """As in `the nightly job, magpie, runs`, but not in a list."""
        commas = self.lower[at - 1] == self.lower[end] == "," and self._verb_after(end + 1) is not None
        return commas or (self.lower[at - 1], self.lower[end]) == ("(", ")")

    def _ends_phrase(self, at: int) -> bool:
        return self.lower[at] in FUNCTION_WORDS or not self.lower[at][:1].isalnum()

    def _lower_case(self, at: int) -> Spot | None:
        word, before, after = self.lower[at], self.lower[at - 1], self.lower[at + 1]
        opens = at == self.first or before in CLAUSE_OPENERS
        cued = before in NAMING or before in AGENT_CUES or before in PERSON_CUES or before in ("on", "to")
        if word in AMBIGUOUS and before in TOOL_CUES and not is_ordinary(word):
            return self._spot(at, at + 1, "technology", Evidence.CERTAIN, True)
        if len(word) < 2 or is_generic(word):
            return None
        if self._is_looked_after(at) and is_ordinary(word):
            return self._spot(at, at + 1, "other", Evidence.NONE)
        if self._is_looked_after(at):
            return self._spot(at, at + 1, "service", Evidence.GUESSED, True)
        if (opens or cued or after in CUES_AFTER) and (spot := self._used_as_name(at, opens, cued)):
            return spot
        if before not in SYSTEM_CUES or not (word.isascii() and self._ends_phrase(at + 1) and is_rare(word)):
            return None
        if before in TOOL_CUES:
            return self._spot(at, at + 1, "technology", Evidence.GUESSED, True)
        infinitive = before in ("to", "not") and after in DETERMINERS
        jargon = len(word) > LONGEST_COINAGE or word.endswith("s")
        return None if infinitive or jargon else self._spot(at, at + 1, "other", Evidence.NONE, True)

    def _is_looked_after(self, at: int) -> bool:
        """As in `Ana owns billing` and `Noor took over herald`."""
        two, one = self.lower[at - 2], self.lower[at - 1]
        cued = one in ("owns", "maintains") or (one == "over" and two in ("took", "taken", "takes"))
        cued = cued or (one == "for" and two in ("call", "on-call"))
        return cued and self._ends_phrase(at + 1) and self.lower[at + 1] not in ("of", "for")

    def _used_as_name(self, at: int, opens: bool, cued: bool) -> Spot | None:
        lower, word = self.lower, self.lower[at]
        before, after = lower[at - 1], lower[at + 1]
        ordinary = is_ordinary(word)
        inflected = ordinary and (word.endswith(vocabulary.NOUN_ENDINGS) or (word[-1] == "s" and word[-2] != "s"))
        verb = self._verb_after(at + 1) if opens else None
        stated = self._stated_type(at, at + 1)
        if before in NAMING:
            found = self._ends_phrase(at + 1) and not inflected
        elif verb and at == self.first:
            # `tests are slow` and `coffee is free` name nothing; `ledger is our book of record` does.
            plain = verb in vocabulary.SINGULAR_VERBS or (verb == "is" and lower[at + 2] in ("a", "an", "our", "the"))
            found = not ordinary or (plain and not inflected and word not in vocabulary.VERB_FORMS)
        elif verb:
            found = not ordinary and verb not in vocabulary.PAST_VERBS
        elif stated and (after == "(" or self._set_off(at, at + 1)):
            found = not inflected
        elif opens:
            found = at == self.first and after in (":", "(") and not ordinary
        elif after in vocabulary.SERVICE_WORDS:
            found = before in ("the", "our") and stated is not None and not ordinary
        elif after == "," and lower[at + 2] == "our" and stated:
            found = before in vocabulary.PREPOSITIONS
        elif before in ("on", "to"):
            found = lower[at - 2] in ("depends", "relies", "talks", "writes") and self._ends_phrase(at + 1)
            found = found and not inflected
        else:
            found = cued and not ordinary and self._ends_phrase(at + 1)
            if found and before == "by" and not is_rare(word) and word not in vocabulary.GIVEN_NAMES:
                # `grouped by buyer` reads like `rendered by scribe`, so only the verb can tell.
                found = lower[at - 2] not in GROUPED and not lower[at - 2].endswith(("ised", "ized"))
                found = found and lower[at - 2].endswith(("ed", "en", "nt", "un", "ilt", "eld"))
        sure = at == self.first or stated or before in NAMING or before in PERSON_CUES or word in vocabulary.GIVEN_NAMES
        # Otherwise `caused by tuberculosis` would make a service of it, in every memory.
        if not found or not (sure or needs_article(word) or (is_rare(word) and len(word) <= LONGEST_COINAGE)):
            return None
        if stated:
            return self._spot(at, at + 1, stated, Evidence.STATED, True)
        if word in vocabulary.GIVEN_NAMES or before in PERSON_CUES or (opens and self._acts_as_person(at, at + 1)):
            return self._spot(at, at + 1, "person", Evidence.LIKELY, True)
        if after in (":", "("):
            return self._spot(at, at + 1, "other", Evidence.NONE, True)
        return self._spot(at, at + 1, "service", Evidence.GUESSED, True)

    def _hyphenated(self, at: int) -> Spot | None:
        word, before, after = self.lower[at], self.lower[at - 1], self.lower[at + 1]
        parts = word.split("-")
        if parts[0] in ("non", "multi", "cross", "single", "same", "per") and len(parts) == 2:
            return None
        if REGION.fullmatch(word):
            return self._spot(at, at + 1, "place", Evidence.LIKELY)
        if parts[-1] in vocabulary.SERVICE_WORDS and parts[0] not in FUNCTION_WORDS:
            return self._spot(at, at + 1, "service", Evidence.LIKELY, True)
        if after in vocabulary.SYSTEM_WORDS and before in ("the", "our") and not describes(word):
            return self._spot(at, at + 1, "service", Evidence.LIKELY, True)
        if stated := self._stated_type(at, at + 1) if not describes(word) else None:
            return self._spot(at, at + 1, stated, Evidence.STATED, True)
        numbered = parts[-1].isdigit() and parts[0] not in vocabulary.MODIFIERS
        if numbered or before in NAMING or parts[-1] in vocabulary.RESOURCE_WORDS - {"group", "table"}:
            kind = "service" if parts[0] in vocabulary.SERVICE_WORDS else "identifier"
            return self._spot(at, at + 1, kind, Evidence.GUESSED if kind == "service" else Evidence.SPELLED, True)
        if describes(word):
            return None
        if before not in DETERMINERS and (at == self.first or before in FUNCTION_WORDS) and self._verb_after(at + 1):
            return self._spot(at, at + 1, "service", Evidence.LIKELY, True)
        bare = self._ends_phrase(at + 1) and (before in vocabulary.PREPOSITIONS or before in vocabulary.VERB_FORMS)
        labelled = before in KIND_WORDS or after in vocabulary.RESOURCE_WORDS or parts[0] in KIND_WORDS
        if bare or labelled or key_of(parts[0]) in TECHNOLOGIES or any(map(is_rare, parts)):
            return self._spot(at, at + 1, "identifier", Evidence.SPELLED, True)
        return None

    def _phrase_end(self, at: int) -> int:
        """Past the capitalised words from `at`, and the particles between them."""
        end = at + 1
        while end - at < LONGEST_PHRASE:
            step = end + (self.lower[end] in vocabulary.PARTICLES)
            step += step > end and self.lower[step] in ("the", "la", "der", "den")
            if self.shapes[step] != Shape.CAPITAL or self.lower[step] in ("i", "i'm", "i've", "i'll", "i'd"):
                break
            if self.starts[step] - self.starts[step - 1] - len(self.words[step - 1]) > 1:
                break
            if self.words[end - 1].endswith(".") and self.lower[step] in FUNCTION_WORDS:
                break
            if self.lower[step] in vocabulary.CALENDAR and step > end:
                break
            end = step + 1
        return end

    def _phrase(self, at: int, end: int) -> Iterator[Spot]:
        lower = self.lower
        opens = at == self.first or lower[at - 1] in OPENERS
        if end - at == 2 and lower[at] in vocabulary.DOCUMENT_PARTS and len(lower[at + 1].rstrip(".")) == 1:
            return
        if end - at > 1 and self._is_label(at):
            # In `NOTE The queue is full`, the sentence starts after the label.
            self.first = at + 1
            if self.shapes[at + 1] == Shape.CAPITAL:
                yield from self._phrase(at + 1, end)
            return
        if lower[at].rstrip(".") in vocabulary.HONORIFICS and end - at > 1:
            yield self._spot(at + 1, end, "person", Evidence.STATED)
            return
        if end - at > 1 and self._only_opens(at, end, opens):
            at, opens = at + 1, False
            while self.shapes[at] != Shape.CAPITAL:
                at += 1
        if end - at == 2 and is_generic(lower[end - 1]) and self._is_product(at, end):
            end -= 1
        if end - at > 1 and all(self.words[place].isupper() and is_ordinary(lower[place]) for place in range(at, end)):
            return
        joints = [place for place in range(at, end) if lower[place] == "of"]
        if end - at > 1 and not (joints and self._only_opens(at, joints[0], opens)):
            yield self._typed(at, end)
        if not joints and end - at > 1:
            return
        for start, stop in zip([at, *(joint + 1 for joint in joints)], [*joints, end], strict=True):
            start += self.words[start] == "the"
            if stop - start > 1:
                yield self._typed(start, stop)
            elif joints and is_ordinary(lower[start]):
                continue
            elif stop > start and (spot := self._single(start, opens and start == at)):
                yield spot

    def _is_label(self, at: int) -> bool:
        word, lower = self.words[at], self.lower[at]
        return at == self.first and word.isupper() and (len(word) > 3 or lower in FUNCTION_WORDS) and is_ordinary(lower)

    def _is_product(self, at: int, end: int) -> bool:
        """Whether the last word only says which part is meant, as in `Kafka Topic` but not `Payments API`."""
        product = self.lower[at] in TECHNOLOGIES
        product = product or (self.lower[end - 1] in vocabulary.COMMON_ACRONYMS and bool(HUMP.search(self.words[at])))
        return product and key_of("".join(self.words[at:end])) not in TECHNOLOGIES

    def _only_opens(self, at: int, end: int, opens: bool) -> bool:
        """Whether the phrase's first word is no part of the name, as in `Ask Marta` and `The Hague office`."""
        word = self.lower[at]
        if word == "the" or (word in vocabulary.NATIONALITIES and key_of(self.words[end - 1]) in TECHNOLOGIES):
            return True
        if word in TOOL_CUES or word in PERSON_CUES:
            return True
        if not opens or word in vocabulary.GIVEN_NAMES or key_of("".join(self.words[at:end])) in TECHNOLOGIES:
            return False
        if word in FUNCTION_WORDS:
            return word not in vocabulary.NUMBERS
        inflected = word.endswith(("ed", "ing", "ly")) and is_ordinary(word)
        addressed = end - at == 2 and self.lower[at + 1] in vocabulary.GIVEN_NAMES and self.lower[end] in ("!", ",")
        return inflected or word in vocabulary.VERB_FORMS or (addressed and is_ordinary(word))

    def _single(self, at: int, opens: bool) -> Spot | None:
        word, lower = self.words[at], self.lower[at].rstrip(".")
        if "-" in word and word.rpartition("-")[2].islower():
            head = word.partition("-")[0]
            if key_of(word) not in TECHNOLOGIES and describes(word):
                named = head.lower() not in NOT_ALONE and len(head) > 1 and (not opens or not head.istitle())
                return Spot(self.starts[at], self.starts[at] + len(head)) if named else None
            if opens:
                return self._hyphenated(at)
        plural = word[-1] == "s" and word[:-1].isupper() and word.isalpha()
        if (lower[:-1] if plural else lower) in NOT_ALONE or (len(lower) < 2 and lower not in "cr"):
            return None
        spot = self._typed(at, at + 1)
        if is_generic(lower) and lower not in TECHNOLOGIES and spot.evidence > Evidence.STATED:
            return None
        if plural or (len(word) == 2 and word[1] == "."):
            return spot._replace(end=spot.end - 1)
        if word.isupper() and (len(word) > 3 or lower in vocabulary.VERBS) and is_ordinary(lower):
            return None
        if not opens or not word.istitle() or not word.isalpha():
            return spot
        verb = self._verb_after(at + 1)
        if lower in vocabulary.GIVEN_NAMES or (verb and lower in TECHNOLOGIES and lower != "node"):
            return spot
        if is_ordinary(lower):
            return spot if spot.evidence == Evidence.STATED and not is_generic(lower) else None
        after = self.lower[at + 1]
        if is_name_like(lower) or after == "'s":
            listed = after == "and" and self.shapes[at + 2] == Shape.CAPITAL
            alone = self.lower[at - 1] == ":" and after in ("", ".")
            return spot if verb or listed or alone or after in ("'s", ":", "(") else None
        # `Laughter is free` uses a dictionary word as such; `Renovate opens the PRs` uses one as a name.
        acts = verb and (verb not in vocabulary.AUXILIARIES or self.lower[at + 2] in ("a", "an", "our", "the"))
        acts = acts or (verb == "was" and self.lower[at + 2].endswith("ed") and self.lower[at + 3] == "by")
        return spot if acts or spot.evidence <= Evidence.LIKELY else None

    def _typed(self, at: int, end: int) -> Spot:
        lower, single = self.lower, end - at == 1
        head, last = lower[at], lower[end - 1].rstrip(".")
        if stated := self._stated_type(at, end):
            language = lower[end] == "service" and lower[at - 1] in ("a", "an")
            return self._spot(at, end, stated, Evidence.GUESSED if language else Evidence.STATED)
        if not single and (last in vocabulary.ORGANIZATION_WORDS or head in vocabulary.ORGANIZATION_WORDS):
            return self._spot(at, end, "organization", Evidence.LIKELY)
        if not single and (last in vocabulary.PLACE_WORDS or head in vocabulary.PLACE_WORDS):
            return self._spot(at, end, "place", Evidence.LIKELY)
        if head in vocabulary.GIVEN_NAMES or lower[at - 1] in PERSON_CUES:
            return self._spot(at, end, "person", Evidence.LIKELY)
        word = self.words[at]
        personal = word.istitle() and not all(map(is_ordinary, lower[at:end]))
        if personal and (self._acts_as_person(at, end) or (lower[at - 1] == "by" and lower[at - 2] in PEOPLE_DO)):
            return self._spot(at, end, "person", Evidence.LIKELY)
        if (lower[at - 1] in ("use", "uses", "using", "via") and lower[end] != "'s") or lower[at - 2 : at] in (
            ["runs", "on"],
            ["written", "in"],
        ):
            return self._spot(at, end, "technology", Evidence.GUESSED)
        if single and (HUMP.search(word) or not word.isalpha()):
            return self._spot(at, end, "identifier", Evidence.SPELLED)
        return self._spot(at, end, "other", Evidence.NONE)

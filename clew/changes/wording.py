"""What the wording of two notes settles by itself.

A note replaces another only if the two say the same but for one value, or if it names the value that it ends. Any other
word that only one of them has may be a qualifier: a guest's cart, staging, the week of a holiday.
"""

import re
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from clew.changes.statements import (
    FILLERS,
    NEGATIONS,
    Statement,
    StatementWord,
    gives_reason,
    may_be_name,
    phrases,
    stems_of,
)
from clew.model.memories import Verdict
from clew.text.lexicon import in_order, words
from clew.text.verbs import CHANGES, RELATIONS, pattern
from clew.text.vocabulary import PREPOSITIONS


class Finding(NamedTuple):
    verdict: Verdict
    reason: str


NEW_VALUE = Finding("replaces", "it gives a new value for the same thing")
HANDED_OVER = Finding("replaces", "it names someone else in the same role")
DENIED = Finding("replaces", "it says the opposite")
NAMED = Finding("replaces", "it names what it replaces")
REPEATED = Finding("repeats", "it says the same")

LONGEST_VALUE = 4
_BE = {"am", "is", "are", "was", "were", ":", "="}
_LIMITING = words("english.limiting")
_OPPOSITES = [set(pair.split()) for pair in in_order("english.opposites")]
_ONE, _MANY, _ASKS_PAST = phrases("one_at_a_time"), phrases("many_at_once"), phrases("asking_past")
_CHANGE = phrases("leaving", "altering", "handed_over", "today")
_GIVEN_UP = re.compile(rf"{phrases('leaving').pattern}(?:the )?([^\s,;]+)")
_CHANGING = stems_of(" ".join(re.findall(r"[a-z]{3,}", _CHANGE.pattern)))
"""The words with which a change is told."""
_ROLES = [way for it in RELATIONS.values() if it.duty == "role" for way in (*it.verbs, *it.reversed, *it.doers)]
_ROLE = re.compile(rf"\b{pattern([*_ROLES, *CHANGES['roles']])}")


def settled(earlier: Statement, later: Statement) -> Finding | None:
    if not (earlier.whole and later.whole and earlier.stems and later.stems):
        return None
    if stems_of(earlier.title) - stems_of(earlier.text) - later.stems:
        return None  # under "billing" and under "search", "The timeout is 5 s" is about two things
    if stems_of(later.title) - stems_of(later.text) - earlier.stems:
        return None
    if _keys(earlier.tokens) == _keys(later.tokens) and earlier.stance == later.stance:
        return REPEATED
    if {earlier.stance, later.stance} != {"current"} or earlier.environments != later.environments:
        return None
    return _one_value_apart(earlier, later) or _names_what_it_ends(earlier, later)


def announces(note: Statement) -> bool:
    """It says that something has changed."""
    return bool(_CHANGE.search(note.lower))


def hints_at_change(earlier: Statement, later: Statement) -> bool:
    """The later note announces one, gives another amount of the same sort, or also says who holds a role."""
    if later.in_past_tense and any(it.amount and it.amount.dimension == "date" for it in later.claim):
        return False  # the story of an incident, which tells of its fix and its figures
    gone, come = (
        {it.dimension.replace("period", "duration") for it in one.amounts - other.amounts}
        for one, other in ((earlier, later), (later, earlier))
    )
    return announces(later) or bool(gone & come) or all(_ROLE.search(note.lower) for note in (earlier, later))


def about_two_things(earlier: Statement, later: Statement) -> bool:
    """They share only a name, or only a form: "herald listens on port 8120" and "ledger listens on port 8140"."""
    shared, notes = earlier.stems & later.stems, (earlier, later)
    if _side_by_side(earlier, later) and not announces(later):
        return True
    if all(_ROLE.search(note.lower) for note in notes):
        return False
    figures = bool(earlier.amounts and later.amounts)
    if _own_names(earlier.subject, later) and _own_names(later.subject, earlier):
        # Two things that are the same sort of thing. Two people who do the same may have handed it over.
        return figures or len(shared) < 3 or all(note.claim[note.verb].word in _BE for note in notes)
    subjects = ({stem for token in note.subject for stem in token.stems} for note in notes)
    one_name = any(shared <= token.stems and len(shared) > 1 for token in earlier.tokens)
    return bool(shared) and (one_name or all(shared <= it for it in subjects)) and not (figures or announces(later))


def _side_by_side(earlier: Statement, later: Statement) -> bool:
    """Each is about a case of its own: staging and production, worker-1 and worker-2, a free plan and a pro plan."""
    if earlier.environments and later.environments and earlier.environments.isdisjoint(later.environments):
        return True
    one, other = ({it.word: it.stems for it in note.subject if it.sort == "name"} for note in (earlier, later))
    own = [name for name in one if name not in later.lower], [name for name in other if name not in earlier.lower]
    if any(one[old] == other[new] and "-" in old and "-" in new for old, new in product(*own)):
        return True
    figures = earlier.amounts - later.amounts and later.amounts - earlier.amounts
    return bool(figures and _qualified(earlier, later) & _qualified(later, earlier))


def _qualified(note: Statement, other: Statement) -> set[str]:
    """The words before its first amount that follow a word of its own. Another verb is only another wording."""
    opening = list(takewhile(lambda token: not token.amount, note.claim))
    return {
        word.key
        for at, (before, word) in enumerate(pairwise(opening))
        if word.stems and before.stems and before.stems.isdisjoint(other.stems) and not 0 < note.verb == at
    }


def asks_about_earlier(asked: Statement, earlier: Statement, later: Statement) -> bool:
    """The question asks about the past, or it names what only the earlier note does."""
    if _ASKS_PAST.search(asked.lower) and not _ASKS_PAST.search(earlier.lower):
        return True

    def names(one: Statement, other: Statement) -> bool:
        named = any(name.stems <= asked.stems for name in _own_names(one.names, other))
        return bool(named or asked.numbers & one.numbers - other.numbers or asked.amounts & one.amounts - other.amounts)

    return names(earlier, later) and not names(later, earlier)


def _one_value_apart(earlier: Statement, later: Statement) -> Finding | None:
    old, new = _telling(earlier.claim), _telling(later.claim)
    start = _in_common(old, new)
    end = _in_common(old[start:][::-1], new[start:][::-1])
    before, gone, come = old[:start], old[start : len(old) - end], new[start : len(new) - end]
    if not (gone or come) or not (start or end) or _limited(earlier, later):
        return None
    differing = {token.word for token in gone + come}
    if (differing <= NEGATIONS and not (gone and come)) or differing in _OPPOSITES:
        return None if earlier.in_past_tense or later.in_past_tense else DENIED
    if not (gone and come) or _MANY.search(" ".join(it.word for it in later.claim if it.sort != "name")):
        return None
    if not before and all(len(note.subject) == 1 and may_be_name(note.subject[0]) for note in (earlier, later)):
        the_one = len(gone) == len(come) == 1 and re.match(r"\S+ is (?:now )?(?:the|our) ", later.lower)
        return HANDED_OVER if the_one else None
    predicate = before[len(_telling(earlier.subject)) :]
    # What differs in the subject names another thing, and what differs beside an amount says when that amount holds.
    if not predicate or any(token.amount for token in predicate):
        return None
    if len(gone) == len(come) == 1 and gone[0].amount and come[0].amount:
        sorts = {gone[0].amount.dimension, come[0].amount.dimension}
        labels = sorts <= {"count", "date"} and before[-1].word in ("on", "in", "for")
        return NEW_VALUE if len(sorts) == 1 and not (labels or earlier.in_past_tense) else None
    follows = old[start + len(gone) :]
    if any(token.amount for token in follows) or (follows and follows[0].sort != "small") or before[-1].word == "for":
        return None
    single = before[-1].word == "of" or any(token.word in _BE for token in predicate) or _ONE.search(later.lower)
    return NEW_VALUE if single and _are_rivals(gone, come, before[-1]) else None


def _are_rivals(gone: list[StatementWord], come: list[StatementWord], before: StatementWord) -> bool:
    """Two names for one place in a sentence. "Redis Cluster" only says more than "Redis"."""
    one, other = ({stem for token in side for stem in token.stems} for side in (gone, come))
    return (one == other or not (one < other or other < one)) and all(
        len(side) <= LONGEST_VALUE
        and (before.word == "of" or may_be_name(side[0]))
        and not any(token.sort == "small" and token.word != "of" for token in side)
        for side in (gone, come)
    )


def _names_what_it_ends(earlier: Statement, later: Statement) -> Finding | None:
    """It gives up what the earlier note names, and has that note's other words and one new name."""
    if not stems_of(" ".join(_GIVEN_UP.findall(later.lower))) & earlier.stems or later.amounts != earlier.amounts:
        return None
    if announces(earlier) or any(token.word in NEGATIONS for token in earlier.tokens):
        return None
    # The word after the old name is a part of it: "never run npm install".
    new = [
        token
        for before, token in zip([None, *later.tokens], later.tokens, strict=False)
        if token.stems - earlier.stems - _CHANGING
        and not (before and before.stems & earlier.stems and token is later.tokens[-1] and not may_be_name(token))
    ]
    kept = stems_of(_ROLE.sub(" ", earlier.lower)) - _CHANGING <= later.stems
    if not (kept and len(new) == 1 and may_be_name(new[0])):
        return None
    # The new name must take the old one's place. In "Storefront dropped npm" it is a qualifier.
    name = re.escape(new[0].word)
    return NAMED if re.search(rf"\b(?:to|uses?) {name}|{name} (?:instead|rather|took|has taken)", later.lower) else None


def _limited(earlier: Statement, later: Statement) -> bool:
    """Whether what follows either claim may say where, when or for whom it holds. A reason does not."""
    remarks = [note.tokens[len(note.claim) :] for note in (earlier, later)]
    if _keys(remarks[0]) == _keys(remarks[1]):
        return False
    for remark in remarks:
        said = list(takewhile(lambda token: not gives_reason(token), remark))
        if opening := next((token for token in said if token.sort != "pause"), None):
            label = opening.word in PREPOSITIONS or sum(bool(token.stems) for token in said) < 3
            if label or any(it.word in _LIMITING or (it.amount and it.amount.dimension == "date") for it in said):
                return True
    return False


def _own_names(tokens: list[StatementWord], other: Statement) -> list[StatementWord]:
    return [it for it in tokens if it.stems and may_be_name(it) and 2 * len(it.stems & other.stems) <= len(it.stems)]


def _telling(tokens: list[StatementWord]) -> list[StatementWord]:
    return [token for token in tokens if token.word not in FILLERS]


def _keys(tokens: list[StatementWord]) -> list[str]:
    return [token.key for token in _telling(tokens) if token.sort != "pause"]


def _in_common(one: list[StatementWord], other: list[StatementWord]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0].key == pair[1].key, zip(one, other, strict=False)))

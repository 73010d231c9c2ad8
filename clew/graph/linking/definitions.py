"""What a text itself says about its names: abbreviations, handles, roles and teams."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clew.graph.linking.names import HUMP, TECHNOLOGIES, key_of
from clew.graph.linking.spotting import PERSON_CUES, Evidence, Spot
from clew.text import vocabulary
from clew.text.blocks import Span
from clew.text.verbs import RELATIONS, pattern
from clew.text.vocabulary import FUNCTION_WORDS, is_generic, is_ordinary, is_third_person

_CAPITALISED = r"[^\W\d_a-z][\w'’-]*"
PERSON = rf"{_CAPITALISED}(?: (?:[A-Z]\. |(?:van|von|de|der|den|da|di|del|la|le|bin|al) )*{_CAPITALISED}){{0,3}}"
_HANDLE = r"@([A-Za-z][\w.-]*\w)(?![\w/-])"
LINKED_HANDLE = re.compile(r"\[([^\[\]\n]{2,60})\]\((?:@|https://(?:github|gitlab)\.com/)([A-Za-z][\w-]*)?/?\)")
HANDLE_AFTER = re.compile(rf"({PERSON}) \({_HANDLE}\)")
HANDLE_BEFORE = re.compile(rf"{_HANDLE} \(({PERSON})\)")
ABBREVIATED = re.compile(r"\((?:\*\*|`)?([A-Z][A-Za-z0-9&]{0,7}[A-Z](?:[a-rt-z][a-z]{0,3})?)s?(?:\*\*|`)?\)")
SPELLED_OUT = re.compile(r"\b([A-Z]{2,8})\** \(([A-Z][\w -]{5,80})\)")
WORDS_BEFORE = re.compile(r"(?:[\w&-]+ ){0,9}[\w-]+(?=[*`]{0,2} ?$)")
ROLE = re.compile(r"\(((?:[\w/&-]+ ){0,4}[\w-]+)(?:,[^()\n]{0,40})?\)")
PERSON_BEFORE = re.compile(rf"(?:{PERSON})(?=\** $)")
TEAM = re.compile(r" (?:[Tt]eam|[Ss]quad|SIG|[Gg]uild|Working Group)\b(?![-/]\w)")
TEAM_AFTER = re.compile(rf"[*_`]{{0,2}}({TEAM.pattern}| [Dd]epartment\b)")
TEAM_BEFORE = re.compile(r"\b([Tt]eam) $")
NAME_BEFORE = re.compile(rf"(?:{_CAPITALISED} ){{0,3}}{_CAPITALISED}$|(?<=\b[Tt]he )`?[a-z][a-z-]+`?$")
# In lower case, `the payments team` is a name where it has a duty.
_OWNS = RELATIONS["owns"]
DUTY_AFTER = re.compile(f" (?:now |has |is )?{pattern([*_OWNS.verbs, *_OWNS.stated, '{on_call}'])}")
DUTY_BEFORE = re.compile(rf"\b{pattern([*_OWNS.reversed, 'over ...1 from/to'])}the $")
OWNED_BY = re.compile(rf"\b{pattern(_OWNS.reversed)}[*_`]*$")
CLOSING = re.compile(r"[*`]*\)[*_`]*")
SPARE_INITIAL = re.compile(r"(?<=\w\w )(?:[A-Z]\.? )+(?=[A-Z]\w)|^[A-Z]\. (?=\w\w+ [A-Z]\w)")
ADDRESSING = PERSON_CUES | {"contact", "email", "inform", "notify", "tell"}
LOOK_BACK = 90


class Definitions(NamedTuple):
    spots: list[Spot]
    """They replace the spots that they overlap. One of the type NO_NAME only clears its place."""
    aliases: list[tuple[str, str]]
    """Another name, and the name that it stands for."""
    teams: list[tuple[str, Evidence]]


NO_NAME = ""


def definitions_in(text: str, original: str) -> Definitions:
    """`original` is the text with its addresses."""
    found = Definitions([], [], [])
    if "(" in text:
        _abbreviations(text, found)
        found.spots.extend(_with_roles(text))
        if "@" in text or "](https://git" in original:
            _handles(text, original, found)
    abbreviated = {spot.start for spot in found.spots if spot.type == "organization"}
    found.spots.extend(team for team in _teams(text) if team.start not in abbreviated)
    return found


def without_initials(name: str) -> str:
    return SPARE_INITIAL.sub("", name)


def _abbreviations(text: str, found: Definitions) -> None:
    for short_place, long_place, team in _abbreviated(text):
        short, long = text[slice(*short_place)], text[slice(*long_place)]
        if team:
            _team(text, short_place, long_place, f" {team[team.lastindex or 0].strip()}", found)
        elif short.lower() in vocabulary.COMMON_ACRONYMS:
            found.spots.append(Spot(*long_place, NO_NAME))
            continue
        elif short.lower() in FUNCTION_WORDS:
            continue
        else:
            found.spots.extend(Spot(*place, defined=True) for place in (short_place, long_place))
            # An owner may be a system too, so this waits for another text to call it a team.
            if _has_duty(text, *sorted((short_place, long_place))) and not _is_system(long):
                found.aliases.extend((f"{name} team", long) for name in (short, long))
        # `Trust and Safety (TS)` is no other name for TypeScript.
        if key_of(short) not in TECHNOLOGIES or not (team or len(short) == 2):
            found.aliases.append((short, long))


def _has_duty(text: str, name: Span, in_brackets: Span) -> bool:
    closed = CLOSING.match(text, in_brackets[1])
    after = closed and DUTY_AFTER.match(text, closed.end())
    return bool(after or OWNED_BY.search(text, max(0, name[0] - LOOK_BACK), name[0]))


def _is_system(name: str) -> bool:
    return name.split()[-1].lower() in vocabulary.PRODUCT_WORDS


def _team(text: str, short_place: Span, long_place: Span, word: str, found: Definitions) -> None:
    """Even `SRE` and `IT` name something of a team's own, once a text says that they are teams."""
    short, long = text[slice(*short_place)], text[slice(*long_place)]
    # The `Data Platform (DP) team` is named after a system, which other texts may show that name to mean.
    evidence, whole = (Evidence.MARKED, f"{long} team") if _is_system(long) else (Evidence.STATED, long)
    found.spots.extend(Spot(*place, "organization", evidence, defined=True) for place in (short_place, long_place))
    found.aliases.extend((name + each, whole) for name in (short, long) for each in {word, " team"})
    found.teams.append((long, evidence))


def _abbreviated(text: str) -> Iterator[tuple[Span, Span, re.Match[str] | None]]:
    """The places of each abbreviation and of its words, and the word beside them that says that they are a team."""
    for it in SPELLED_OUT.finditer(text):
        if _abbreviates(it[1], it[2].split()):
            yield it.span(1), it.span(2), TEAM_AFTER.match(text, it.end())
    for short in ABBREVIATED.finditer(text):
        if not (before := WORDS_BEFORE.search(text, max(0, short.start() - LOOK_BACK), short.start())):
            continue
        endings = [(before.end(), TEAM_AFTER.match(text, short.end()))]
        endings += ((team.start(), team) for team in TEAM.finditer(text, *before.span()) if team.end() == before.end())
        for end, team in endings:
            words = text[before.start() : end].split(" ")
            words = (
                [word if word in FUNCTION_WORDS else word[:1].upper() + word[1:] for word in words] if team else words
            )
            longs = (words[-count:] for count in range(1, len(words) + 1))
            if long := next((long for long in longs if _abbreviates(short[1], long)), None):
                start = end - len(" ".join(long))
                yield short.span(1), (start, end), team or TEAM_BEFORE.search(text, max(0, start - LOOK_BACK), start)
                break


def _abbreviates(short: str, words: list[str]) -> bool:
    """Whether its letters are in the words in order, with the initial of each word that is not a small one."""
    if (
        not words
        or not words[0][:1].isupper()
        or not words[-1][:1].isupper()
        or key_of("".join(words)) == key_of(short)
    ):
        return False
    parts = [part.lower() for word in words for part in word.split("-") if part]
    return _spells(short.lower().replace("&", ""), parts) and all(
        word[:1].isupper() or word in FUNCTION_WORDS | {"&"} for word in words
    )


def _spells(letters: str, words: list[str]) -> bool:
    if not words:
        return not letters
    word, rest = words[0], words[1:]
    if (word in FUNCTION_WORDS or word == "&") and _spells(letters, rest):
        return True
    # As in `DX`, for Developer Experience.
    word, at = word[1:] if word[:2] == "ex" and letters[:1] == "x" else word, 0
    for used, letter in enumerate(letters, 1):
        at = word.find(letter, at) + 1
        if not at or (used == 1 and at != 1):
            return False
        if _spells(letters[used:], rest):
            return True
    return False


def _handles(text: str, original: str, found: Definitions) -> None:
    pairs = [(it.span(1), it[2], it.end()) for it in LINKED_HANDLE.finditer(original) if text[it.start()] == "["]
    pairs += ((it.span(1), it[2], it.end()) for it in HANDLE_AFTER.finditer(text))
    pairs += ((it.span(2), it[1], it.end()) for it in HANDLE_BEFORE.finditer(text))
    for (start, end), handle, after in pairs:
        name = text[start:end]
        if is_generic(name.lower()):
            found.spots.append(Spot(start, after, NO_NAME))
        elif is_personal(name) or (name == handle and "@" in text[end:after]):
            first, _, rest = name.partition(" ")
            start += len(first) + 1 if rest and is_ordinary(first.lower()) and first.lower() in _OPENERS else 0
            found.spots.append(Spot(start, end, "person", Evidence.STATED))
            if handle:
                found.aliases.append((handle, text[start:end]))


_OPENERS = FUNCTION_WORDS | vocabulary.VERB_FORMS | {"contact", "owner", "author"}


def is_personal(name: str) -> bool:
    """Whether a person could be called so."""
    words = name.lower().split()
    if not re.fullmatch(PERSON, name) or name.isupper() or key_of(name) in TECHNOLOGIES:
        return False
    if (
        is_generic(words[-1])
        or words[-1] in vocabulary.PRODUCT_WORDS | vocabulary.ORGANIZATION_WORDS | vocabulary.TEAM_WORDS
    ):
        return False
    return (
        not HUMP.search(name.split()[0][2:])
        and not name.split()[0][1:].isupper()
        and not (len(words) == 1 and is_ordinary(words[0]))
    )


def is_job_title(words: list[str]) -> bool:
    """Of words in lower case. A `manager` is as often a program."""
    if words[-1] == "manager":
        return not {"senior", "engineering", "product", "project", "delivery", "line", "hiring"}.isdisjoint(words)
    return words[-1].removesuffix("s") in vocabulary.JOB_TITLES


def _with_roles(text: str) -> Iterator[Spot]:
    for role in ROLE.finditer(text):
        words = role[1].lower().split()
        if vocabulary.JOB_TITLES.isdisjoint((words[-1], words[0] if words[1:2] == ["of"] else "")):
            continue
        if before := PERSON_BEFORE.search(text, max(0, role.start() - LOOK_BACK), role.start()):
            start = _past_openers(before)
            name = text[start : before.end()]
            if is_personal(name) and not all(is_ordinary(word) for word in name.lower().split()):
                yield Spot(start, before.end(), "person", Evidence.STATED)
                yield Spot(*role.span(1), NO_NAME)


def _teams(text: str) -> Iterator[Spot]:
    for team in TEAM.finditer(text):
        if before := NAME_BEFORE.search(text, max(0, team.start() - LOOK_BACK), team.start()):
            start = _past_openers(before)
            name = text[start : before.end()]
            if name.endswith(("'s", "’s")):
                continue
            if name.startswith("`"):
                yield Spot(start + 1, before.end() - 1, "organization", Evidence.STATED, not is_ordinary(name[1:-1]))
            elif name.islower():
                duty = DUTY_AFTER.match(text, team.end()) or DUTY_BEFORE.search(text, max(0, start - LOOK_BACK), start)
                if duty and name not in FUNCTION_WORDS:
                    yield Spot(start, team.end(), "organization", Evidence.STATED, marked=True)
            elif (
                name[:1].isupper() and not _is_command(name) and not text[team.end() : team.end() + 2].strip().istitle()
            ):
                yield Spot(start, team.end(), "organization", Evidence.STATED, defined=True)


def _is_command(name: str) -> bool:
    """As in `Improves team morale`."""
    return " " not in name and name.endswith("s") and is_third_person(name.lower())


def _past_openers(words: re.Match[str]) -> int:
    """Where the name starts in `Ask Priya Nair` or `The Payments`."""
    start = words.start()
    for word in words[0].split(" "):
        lower = word.lower()
        if lower not in FUNCTION_WORDS and lower not in vocabulary.LEADING_WORDS and lower not in ADDRESSING:
            break
        start += len(word) + 1
    return min(start, words.end())

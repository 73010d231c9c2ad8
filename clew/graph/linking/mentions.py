"""Joining what a memory spells out with what its namespace knows, into its mentions and relations."""

import re
from bisect import bisect_left, bisect_right
from functools import cache
from itertools import groupby, product
from operator import attrgetter

from clew.graph.linking.code_names import key_for
from clew.graph.linking.definitions import is_personal
from clew.graph.linking.findings import Reach, Reading, Stated
from clew.graph.linking.identities import Identities
from clew.graph.linking.lexicon import Match, Words
from clew.graph.linking.names import COMPANIES, TECHNOLOGY_NAMES
from clew.graph.linking.prose import covered
from clew.graph.linking.relations import Name, stated_in
from clew.graph.linking.spotting import Evidence, Spot
from clew.graph.linking.versions import NUMBERED, with_version
from clew.store.derived.links import AUTHOR, IGNORED, MENTION, SUBJECT, TITLE, Linked, Links, Thing
from clew.text import vocabulary
from clew.text.vocabulary import is_ordinary

JOINED = re.compile(r"[^\W_]+(?:(?:[-_./'’]|\.? |\n| ?& ?)[^\W_]+)*[+#]*")
CARRIES_ON = re.compile(r"[_.][^\W_]|-(?![a-z]+(?:ed|ble|ve|ic|ly)\b)[^\W_]")
GLOSS_OPENS, GLOSS_CLOSES = re.compile(r"(?: \w+)?[*`]* \([*`@]*"), re.compile(r"[*`]*\)")
REACH = attrgetter("reach")
SUBJECT_WITHIN = 3


def spotted_words(reading: Reading, words: Words) -> list[int]:
    """For each word, the number of the outermost spot that it is in, or -1."""
    owners = [-1] * len(words.ends)
    for number, spot in enumerate(reading.spots):
        for at in range(bisect_right(words.ends, spot.start), bisect_left(words.starts, spot.end)):
            if owners[at] < 0:
                owners[at] = number
    return owners


class Joiner:
    def __init__(self, identities: Identities) -> None:
        self.identities = identities
        self._votes = cache(self._vote)

    def join(self, reading: Reading, words: Words, owners: list[int], matches: list[Match]) -> Links:
        links = Links(reading.live, reading.stated_at)
        for stated in reading.stated:
            if stated.role == TITLE:
                self._add(links, reading, stated, reading.structured and bool(stated.thing))
        placed: list[Name] = []
        runtimes: dict[str, str] = {}
        only_headed: set[str] = set()
        namesakes: dict[str, list[str]] = {}
        for spot in _with_known(reading, words, owners, matches) if reading.text else ():
            written = reading.text[spot.start : spot.end]
            key, *others = self._add(links, reading, Stated(written, MENTION, spot.type, spot.evidence)) or [""]
            namesakes[key] = others
            if key and spot.start < reading.body:
                only_headed.add(key)
            elif key in only_headed:
                only_headed.remove(key)
                links.mentions[key] = links.mentions[key]._replace(mention=written)
            if key and placed and placed[-1][2] == key and (after := _past_gloss(reading.text, placed[-1][1], spot)):
                placed[-1] = (placed[-1][0], after, key)
            elif key and (not placed or placed[-1][1] <= spot.start):
                placed.append((spot.start, spot.end, key))
            elif key and placed[-1][0] == spot.start and NUMBERED.fullmatch(reading.text, *placed[-1][:2]):
                runtimes[placed[-1][2]] = key
        if placed and not any(linked.role == TITLE for linked in links.mentions.values()):
            self._mark_subject(links, reading, placed)
        for stated in reading.stated:
            if stated.role != TITLE:
                self._add(links, reading, stated, reading.structured and bool(stated.thing or stated.role >= AUTHOR))
        if len(placed) > 1:
            _relate(links, reading, placed, runtimes)
        for source, verb, target in list(links.relations):
            sources, targets = ([end, *namesakes.get(end, ())] for end in (source, target))
            links.relations.update((one, verb, other) for one in sources for other in targets if one != other)
        ends: dict[str | Thing, list[str]] = {}
        for name, verb, other_name in reading.declared:
            for end in (name, other_name):
                if end not in ends:
                    ends[end] = self._ends(links, reading, end)
            for source, target in product(ends[name], ends[other_name]):
                if source != target:
                    links.relations.add((source, verb, target))
        return links

    def _ends(self, links: Links, reading: Reading, end: str | Thing) -> list[str]:
        """Being in a relation changes no role: an author who changed a file is still only an author."""
        if isinstance(end, Thing) and (known := links.mentions.get(key := key_for(end))):
            return [key] * (known.role != IGNORED)
        name, thing = (end.name, end) if isinstance(end, Thing) else (end, None)
        return self._add(links, reading, Stated(name, MENTION, "other", Evidence.NONE, thing), only_new=True)

    def _add(
        self, links: Links, reading: Reading, stated: Stated, given: bool = False, only_new: bool = False
    ) -> list[str]:
        """The keys of the entities that it stands for, but for those that are ignored."""
        mention, role, kind, evidence, thing, plain = stated
        meant = [thing] if thing else None if plain or role == AUTHOR else reading.meant.get(mention)
        keys = []
        for each in meant or (None,):
            if not (voted := self._votes(mention, role, kind, evidence, each)):
                continue
            key, own_role, votes = voted
            if not (known := links.mentions.get(key)):
                links.mentions[key] = Linked(own_role, len(links.mentions), mention, *votes, given)
            elif not only_new:
                votes = (*min(known[3:5], votes[:2]), *min(known[5:7], votes[2:]))
                links.mentions[key] = Linked(min(known.role, own_role), *known[1:3], *votes, known.given and given)
            keys += [key] * (own_role != IGNORED)
        return keys

    def _vote(
        self, mention: str, role: int, kind: str, evidence: int, thing: Thing | None
    ) -> tuple[str, int, tuple[int, str, int, str]] | None:
        """The entity's key, its role, and this mention's votes on its name and type."""
        identities = self.identities
        own = key_for(thing) if thing else identities.own_key(mention)
        if not own:
            return None
        key = identities.resolve(own)
        if code := thing if thing and key == own else Thing.of(key):
            name_rank, name = 0, code.name
            if evidence > Evidence.DECLARED:
                kind, evidence = code.type, Evidence.CERTAIN
        elif key in TECHNOLOGY_NAMES:
            name_rank, name = 0, TECHNOLOGY_NAMES[key]
            if evidence > Evidence.DECLARED:
                kind, evidence = "organization" if key in COMPANIES else "technology", Evidence.CERTAIN
        elif own != key and (role != AUTHOR or key in identities.corrected):
            name_rank, name = 9, identities.names.get(key, mention)
            # What is merged in lends its type only to an entity that has none to speak of.
            evidence = evidence if evidence <= Evidence.DECLARED else max(evidence, Evidence.GUESSED)
        else:
            name = " ".join(mention.split())
            name_rank = _name_rank(name, role, kind, evidence)
        return key, IGNORED if identities.ignored_by(key) else role, (name_rank, name, evidence, kind)

    def _mark_subject(self, links: Links, reading: Reading, placed: list[Name]) -> None:
        """The first name of the first sentence, if it comes early or is what the sentence says does something."""
        after = bisect_right(reading.sentences, reading.body + SUBJECT_WITHIN)
        limit = reading.sentences[after] if after < len(reading.sentences) else len(reading.text)
        opening = [name for name in placed if reading.body <= name[0] < limit][:1]
        for start, _, key in opening + [name for name in placed[:1] if name[0] < reading.body]:
            before = reading.text[reading.body : start].lower().split()
            if len(before) <= SUBJECT_WITHIN or before[-1] in ("by", "called", "named", "is"):
                links.mentions[key] = links.mentions[key]._replace(role=SUBJECT)
                return


def _past_gloss(text: str, after: int, spot: Spot) -> int | None:
    """Where `Release Engineering (RE)` ends, which a sentence uses as one name."""
    closing = GLOSS_CLOSES.match(text, spot.end)
    return closing.end() if closing and GLOSS_OPENS.fullmatch(text, after, spot.start) else None


def _relate(links: Links, reading: Reading, placed: list[Name], runtimes: dict[str, str]) -> None:
    """What uses a version uses its technology too: `runtimes` has the one for the other."""
    unasserted = covered(len(reading.text), reading.unasserted)
    bounds = [0, *reading.sentences, len(reading.text)]
    asserted = (name for name in placed if not unasserted[name[0]])
    for number, group in groupby(asserted, lambda name: bisect_right(bounds, name[0])):
        names = list(group)
        if len(names) > 1:
            for source, verb, target, ended in stated_in(reading.text, bounds[number - 1], bounds[number], names):
                if verb == "on call for" or (verb == "owns" and len(names) > 2):
                    _guess_person(links, source)
                if not ended:
                    links.relations.add((source, verb, target))
                    if target in runtimes and verb != "replaces":
                        links.relations.add((source, verb, runtimes[target]))
                # Whether a superseded hand-over still holds depends on what others say since.
                elif not reading.archived:
                    links.endings.add((source, verb, target))


def _guess_person(links: Links, key: str) -> None:
    linked = links.mentions[key]
    if linked.type_rank > Evidence.GUESSED and is_personal(linked.mention):
        links.mentions[key] = linked._replace(type_rank=Evidence.GUESSED, type="person")


def written_as_name(written: str, several_words: bool) -> bool:
    """With capitals that starting a sentence does not explain, or with its words joined: `cold-archive`."""
    if not several_words:
        return not written[0].islower()
    words = written.split()
    last_counts = not words[-1].islower() or words[-1] in vocabulary.PRODUCT_WORDS or words[-1] in vocabulary.TEAM_WORDS
    return len(words) == 1 or (last_counts and not (written[0].islower() or written[1:].islower()))


def _name_rank(name: str, role: int, kind: str, evidence: int) -> int:
    """Which spelling an entity shows: the lowest rank, then the first in order."""
    if role == TITLE or evidence <= Evidence.DECLARED:
        return 1
    if kind == "service" and name.islower() and " " not in name:
        return 2 if "_" not in name and not name.isalpha() else 5
    if name.islower():
        return 7 if " " in name else 6
    return 3 if " " in name or not name.isascii() else 4


def _is_part_of_a_word(text: str, start: int, end: int) -> bool:
    """As `platform` is in `platform-terraform.tf`, though not `Kafka` in `Kafka-based`."""
    return bool(
        CARRIES_ON.match(text, end)
        or (text[end : end + 1] == "/" and "." in text[start:end])
        or (start > 1 and text[start - 1] in "-_." and text[start - 2].isalnum())
    )


def _with_known(reading: Reading, words: Words, owners: list[int], matches: list[Match]) -> list[Spot]:
    """The spots, and the known names that fit among them. The longest wins, and none cuts a spot in two."""
    text, spots = reading.text, reading.spots
    taken = bytearray(len(owners))
    added: list[Spot] = []
    swallowed: set[int] = set()
    spotted = {spot[:2] for spot in spots}
    matches = [
        match
        for match in matches
        if (match.first < match.last or owners[match.first] < 0) and any(map(REACH, match.lessons))
    ]
    for first, last, _, lessons in sorted(matches, key=lambda match: (match.first - match.last, match.first)):
        if any(taken[first : last + 1]):
            continue
        start, end = words.starts[first], words.ends[last]
        if (start, end) in spotted:
            taken[first : last + 1] = b"\1" * (last + 1 - first)
            continue
        written = text[start:end]
        needed = Reach.IN_CAPITALS if written.isupper() else Reach.CAPITALISED
        needed = needed if written_as_name(written, first < last) else Reach.ANYWHERE
        usable = [lesson for lesson in lessons if lesson.reach >= needed]
        if not usable:
            continue
        if first == last and is_ordinary(words.folded[first]):
            # `meta-data` must not claim every `metadata`.
            usable = [lesson for lesson in usable if " " not in lesson.spelling]
        inside = set(owners[first : last + 1])
        covered = [number for number in inside if number >= 0]
        cuts = any(spots[number].start < start or spots[number].end > end for number in covered)
        if titled := any(lesson.titled for lesson in usable) and "\n\n" not in written:
            # A title is found even inside a longer phrase, such as `President Barack Obama`.
            if any(" " not in text[spots[number].start : spots[number].end] for number in covered) and cuts:
                continue
        elif (
            not usable
            or cuts
            or not (-1 in inside or len(covered) > 1)
            or not (first == last or JOINED.fullmatch(written))
        ) or (
            reading.in_document and (_is_part_of_a_word(text, start, end) or (covered and written.endswith(" service")))
        ):
            continue
        taken[first : last + 1] = b"\1" * (last + 1 - first)
        added.append(Spot(start, end))
        if (versioned := with_version(text, added[-1])) and not any(a <= start < b for a, b in reading.unasserted):
            added.append(versioned)
        if "," not in written:
            swallowed.update(
                number
                for number in covered
                if (" " not in text[spots[number].start : spots[number].end] or not titled)
                and spots[number][:2] != (start, end)
            )
    kept = [it for at, it in enumerate(spots) if at not in swallowed or text[it.start : it.end] in reading.meant]
    return sorted(kept + added, key=lambda spot: (spot.start, -spot.end))

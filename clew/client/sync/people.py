"""Which of a repository's names are one person's. The addresses that show it never leave this module."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, combinations, permutations

from clew.client.git import Signature, is_bot

MOST_NAMES = 8
_HANDLE = re.compile(r"(?:\d+\+)?([\w.-]+)@users\.noreply\.github\.com|\d+-([\w.-]+)@users\.noreply\.gitlab\.com", re.I)
_ROLES = (
    r"root|admin(?:istrator)?|user(?:name)?|unknown|none|nobody|anonymous|ubuntu|vagrant|ec2-user|jenkins|ci|builds?"
    r"|you|your[ ._-]?(?:name|e?mail)"
)
_NOBODY = re.compile(_ROLES, re.IGNORECASE)
_SHARED = re.compile(
    rf"(?:{_ROLES}|.*no-?reply.*|team|devs?|developers|engineering|info|support|actions?|devnull)@.*"
    r"|[^@]*|.*@(?:[^.]*|localhost\..*|.*\(none\))"
)


def other_names(signatures: Iterable[Signature]) -> dict[str, list[str]]:
    """For each name, the others of the same person. A name that two people may have is left out."""
    names, telling = _by_address(signatures)
    group = {address: address for address in names}

    def root(address: str) -> str:
        while group[address] != address:
            address = group[address]
        return address

    first: dict[str, str] = {}
    for address, own in names.items():
        for key in telling.intersection(map(_key, own)):
            group[root(address)] = root(first.setdefault(key, address))
    people, bearers = defaultdict[str, set[str]](set), defaultdict(set)
    for address, own in names.items():
        people[root(address)] |= own
        for name in own:
            bearers[_key(name)].add(root(address))
    sure = ({name for name in own if len(bearers[_key(name)]) == 1} for own in people.values())
    return {name: sorted(own - {name}) for own in sure if len(own) > 1 for name in own}


def _by_address(signatures: Iterable[Signature]) -> tuple[dict[str, set[str]], set[str]]:
    """The names at each personal address, and the keys of those that tell a person alone, as `alex` does not."""
    people = [it for it in signatures if not (is_bot(it.name, it.address) or _NOBODY.fullmatch(it.name))]
    users = defaultdict(set)
    for it in people:
        users[it.address.casefold()].add(it.name)
    shared = {at for at, own in users.items() if not _HANDLE.fullmatch(at) and _is_shared(at, own)}
    names, handles = defaultdict[str, set[str]](set), set()
    for it in people:
        address = it.address.casefold()
        own = {found[1] or found[2] for found in map(_HANDLE.fullmatch, (it.address, it.written_address)) if found}
        handles |= own
        # What .mailmap says holds whatever the address is.
        own |= {name for name in (it.name, it.written_name) if not _NOBODY.fullmatch(name)}
        names[f"{address} {it.name}" if address in shared else address] |= own
    return names, set(map(_key, handles | {name for own in names.values() for name in own if " " in name}))


def _is_shared(address: str, names: set[str]) -> bool:
    """A role's, or one with two proper names that have nothing in common, or three of any sort."""
    if len(names) > MOST_NAMES or _SHARED.fullmatch(address):
        return True
    # At an address that is named after its owner, one word with a capital is their handle.
    is_named = any(_resembles(name, address.partition("@")[0]) for name in names)
    proper = [name for name in names if " " in name or (name.istitle() and not is_named)]
    groups = chain(combinations(proper, 2), combinations(names, 3))
    return any(not any(_resembles(*pair) for pair in permutations(group, 2)) for group in groups)


def _resembles(one: str, other: str) -> bool:
    words = [_key(word) for word in re.findall(r"\w{2,}", one)]
    return any(word in (_key(other) if len(word) > 2 else map(_key, other.split())) for word in words)


def _key(name: str) -> str:
    """Without case, accents, spaces and signs."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold())) or name

"""Whether a lower-case word is English. The list ships with Clew, so that linking depends on no model."""

import gzip
from functools import cache, lru_cache
from importlib.resources import files

from clew.graph import english

INFLECTIONS = (("ies", "y"), ("s", ""), ("es", ""))


def is_rare(word: str) -> bool:
    """In no dictionary: a proper name, a coinage or jargon."""
    everyday, known = _lists()
    if len(word) < 3 or word in everyday or word in known:
        return False
    return word.isalpha() and not english.is_generic(word) and word not in english.VERB_FORMS


@lru_cache(50_000)
def is_ordinary(word: str) -> bool:
    """So everyday that it is seldom a name. `herald` is neither rare nor ordinary."""
    if word in english.GIVEN_NAMES:
        return False
    everyday, known = _lists()
    if word in everyday or english.is_generic(word) or word in english.VERB_FORMS or word in english.MODIFIERS:
        return True
    stems = [word.removesuffix(ending) + rest for ending, rest in INFLECTIONS if word.endswith(ending)]
    inflected = any(stem in everyday or stem in known for stem in stems) and not word.endswith("ss")
    return word in known and (inflected or (len(word) > 5 and word.endswith(english.NOUN_ENDINGS)))


@cache
def _lists() -> tuple[frozenset[str], frozenset[str]]:
    text = gzip.decompress(files("clew.graph").joinpath("dictionary.txt.gz").read_bytes()).decode()
    everyday, known = text.split("\n\n")
    return frozenset(everyday.split()), frozenset(known.split())

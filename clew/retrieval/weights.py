"""The one ranking configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    # Keywords
    columns: tuple[tuple[str, float], ...] = (("t", 2.0), ("b", 1.0), ("d", 0.6), ("g", 1.0), ("k", 0.2), ("a", 1.0))
    """An occurrence in the title, body, details, tags and files, kind and source, and author."""
    saturation: float = 1.2
    """BM25's k1."""
    length_penalty: float = 0.75
    """BM25's b."""
    longer_word: float = 0.2
    """What `authentication` counts for when the query says `auth`."""
    broken_phrase: float = 0.7
    """What a quoted phrase's words count for when they stand apart, in hybrid search."""

    # Fusion
    pool: int = 50
    """Candidates taken from each leg."""
    keyword: float = 0.8
    """The keyword leg beside the vector leg's 1, when its best row holds all of the query."""
    titled: float = 0.3
    """Bonus for a memory whose title is a name in the query."""
    favoured: float = 0.15
    """Bonus for a favoured namespace, project or kind."""

    # Rerank
    rerank_depth: int = 15
    rerank: float = 0.04

    # Expansion
    seeds: int = 5

"""The one ranking configuration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    columns: tuple[tuple[str, float], ...] = (("t", 2.0), ("b", 1.0), ("d", 0.6), ("g", 1.0), ("k", 0.2), ("a", 1.0))
    saturation: float = 1.2
    length_penalty: float = 0.75
    longer_word: float = 0.2
    broken_phrase: float = 0.7
    pool: int = 50
    seeds: int = 5
    rerank_depth: int = 24
    rerank_characters: int = 10_000
    the_entity: float = 12.0
    favoured_namespace: float = 1.5
    favoured_project: float = 0.7
    favoured_kind: float = 1.0
    other_query: float = 1.0
    meaning: float = 6
    words: float = 4
    titled: float = 2
    fused: float = 1
    reranker: float = 0.3
    bridged: float = 1
    seed: float = 1
    link: float = -4
    link_title: float = 2
    link_residual: float = 4

    def __getattr__(self, name):
        if name.startswith("__"): raise AttributeError(name)
        return 0.0

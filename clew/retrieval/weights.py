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
    meaning: float = 0.78
    meaning_rel: float = 10.02
    words: float = 2.58
    words_rel: float = -0.31
    coverage: float = 11.96
    length: float = 1.41
    dated: float = 3.27
    about_name: float = 0.64
    titled: float = -0.86
    titled_rare: float = 7.13
    titled_cap: float = 1.82
    titled_long: float = -0.27
    has_name: float = 0.83
    by_author: float = 4.33
    words_before: float = 3.77
    meaning_before: float = 1.5
    words_after: float = -0.99
    meaning_after: float = 0.86
    words_before2: float = 1.41
    meaning_before2: float = 2.03
    words_after2: float = -1.4
    meaning_after2: float = 2.39
    words_around: float = 0.79
    meaning_around: float = 2.6
    cover_around: float = 6.78
    asks: float = -0.68
    asked: float = 0.87
    asked_words: float = 2.79
    asked_meaning: float = -0.15
    opens: float = 1.88
    opens_doc: float = 3.59
    turn_length: float = 0.47
    link: float = -4.18
    seed: float = 0.71
    seed_first: float = -0.2
    link_title: float = 0.94
    link_subject: float = 2.43
    link_doc: float = 0.01
    link_back: float = 3.07
    link_back_subject: float = -0.65
    link_same: float = 0.06
    link_degree: float = -1.42
    link_degree_title: float = -1.71
    link_homonyms: float = -2.4
    link_named: float = -1.07
    link_more: float = 1.88
    link_long: float = 0.58
    link_long_title: float = 2.2
    link_near: float = 1.13
    link_early: float = 2.09
    seed_named: float = -3.83
    seed_named_title: float = 3.59
    seed_coverage: float = -2.75
    seed_meaning: float = -0.46
    link_residual: float = 13.12
    link_cover: float = 6.13
    link_words: float = -6.89
    link_meaning: float = 4.87
    link_own: float = 0.13
    link_alike: float = -3.05
    fused: float = 1
    reranker: float = 0.4

    def __getattr__(self, name):
        if name.startswith("__"): raise AttributeError(name)
        return 0.0

"""The one ranking configuration. A score is a sum of signals, each multiplied by the weight of the same name.

benchmarks/fit.py fits the weights, except those that are marked as set by hand.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    # BM25 and the sizes of the stages, all set by hand
    columns: tuple[tuple[str, float], ...] = (("t", 2.0), ("b", 1.0), ("d", 0.6), ("g", 1.0), ("k", 0.2), ("a", 1.0))
    """A word in the title, body, details, tags and files, kind and source, or author."""
    saturation: float = 1.2  # BM25's k1
    length_penalty: float = 0.75  # BM25's b
    longer_word: float = 0.2  # `authentication`, for `auth`
    broken_phrase: float = 0.7  # a phrase's word that stands apart from the others
    pool: int = 50  # candidates from each leg
    seeds: int = 5  # hits whose links are followed
    beam: int = 8  # chains that are lengthened at each hop
    rerank_depth: int = 24  # the most hits that the cross-encoder reads
    rerank_characters: int = 10_000  # and the most text

    # Direct hits
    meaning: float = 6.35  # closeness to the query, as a share of the nearest memory's
    words: float = 1.97  # BM25, as a share of what all the query's terms would score
    coverage: float = 9.19  # the share of the query's terms that it holds, by rarity
    paraphrase: float = 9.62  # meaning less coverage, when the query names no entity and nothing covers it well
    length: float = 0.39  # gives back some of what BM25 takes from a long text
    titled: float = 5.98  # its title is an entity in the query; less for a common one
    named: float = 1.1  # it mentions an entity in the query; less for a common one
    author: float = 2.89  # the query names its author
    dated: float = 6.51  # it was written at a time that the query names
    the_entity: float = 12.0  # by hand: it mentions the entity that is the whole query
    favoured_namespace: float = 2.0  # by hand: it is in `boost_namespace`
    favoured_project: float = 0.7  # by hand: it is in `boost_project`
    favoured_kind: float = 1.0  # by hand: it is of a kind that the router favours
    other_query: float = -2.0  # by hand: it was found by one of the router's rephrasings
    in_other_query: float = 1.0  # by hand: its score there

    # Context, in a thread or a document
    words_before: float = 5.3  # BM25 that the part before it has beyond its own
    meaning_nearby: float = 5.46  # meaning that a part up to two away has beyond its own
    coverage_around: float = 5.48  # coverage that the other candidates of its thread or document add
    opens_thread: float = 2.15  # it is the first turn
    opens_document: float = 4.22  # it is the first chunk
    replies: float = 1.08  # the turn before it holds a question
    asks: float = -0.63  # it is a turn that ends in a question

    reranker: float = 0.35  # the cross-encoder's logit, above the level of noise

    # Links
    other_side: float = 3.0  # by hand: its title is a name in the query that the best hit is not about
    same_tag: float = 3.0  # by hand: it shares a tag with the best three hits
    seed_lift: float = 2.0  # by hand: how far a strong link can lift its seed; no signal has this name
    seed: float = 0.62  # the score of the hit that links to it
    link: float = -5.12  # what any link costs
    link_to_title: float = 2.38  # the entity is its title
    link_to_subject: float = 2.07  # the entity is its subject
    link_from_title: float = 3.11  # the entity is the seed's title
    link_to_chunk: float = -2.84  # it is a chunk, and those name many things in passing
    link_by_document: float = 2.0  # by hand: the seed links to its document
    link_degree: float = -1.83  # log of the number of memories that name the entity
    link_namesakes: float = -2.29  # log of the number that have it as their title
    other_links: float = 1.81  # it shares more entities with the seed
    link_aside: float = -3.2  # the query names the seed, and this only mentions what the seed does
    link_meaning: float = 4.64  # its own meaning
    added_coverage: float = 11.83  # coverage that it adds to the seed's
    added_words: float = 2.01  # BM25 that it adds to the seed's
    repeated_words: float = -6.56  # BM25 that only repeats the seed's

    # Relations that the query asks about, by hand
    states_relation: float = 2.0  # it is the latest memory that states one
    declared_answer: float = -0.5  # a declared one leads to it; it costs more for each such memory before it

    # Chains, fitted by benchmarks/chains.py. A chain's score is the sum over its start and its steps.
    chain_start: float = 1.0  # by hand: the score of the hit that it starts at
    chain_from_name: float = 2.45  # that hit is about a name in the query
    chain_outdated: float = -8.05  # for each memory that a later one repeats with another value
    chain_end: float = -2.91  # for the memory that it ends on
    step: float = -1.19  # what any step costs
    step_to_title: float = -1.52  # the entity is the next memory's title
    step_to_subject: float = 0.51  # the entity is its subject
    step_onward: float = 1.31  # from the one other thing that a note names, to a memory about that
    step_asked: float = -4.58  # the share of the entity's name that is in the query
    step_degree: float = -1.73  # log of the number of visible memories that name the entity
    step_namesakes: float = -0.8  # log of the number that are about it
    step_choices: float = -1.78  # log of the number of ways out of the memory that it leaves
    step_other_links: float = 2.35  # the two memories share more entities
    step_near_query: float = 7.27  # the query's words stand beside the entity in the memory that it leaves
    step_coverage: float = 8.57  # coverage that it adds to the chain's
    step_words: float = 2.93  # BM25 that it adds to the chain's
    step_repeated_words: float = -9.01  # BM25 that only repeats the chain's
    step_unasked: float = -1.67  # it adds no word of the query
    step_meaning: float = 3.44  # the next memory's own meaning
    step_open_meaning: float = 5.12  # its cosine with what the chain leaves open of the query
    step_left_open: float = 0.53  # the share of the query that the chain did not cover before it
    step_reranked: float = -1.0  # what any step costs when the cross-encoder takes part
    step_reranker: float = 0.5  # that model's logit for what was still unanswered, above the level of noise
    step_direct: float = 0.11  # how good a direct hit it is

    # Changes, by hand
    replaces: float = 1.0  # what it takes to pass the hit that it plainly replaces

    # The materials of a synced repository, by hand
    asked_code: float = 3.0  # the query asks for code, as in "where do we", and it is code
    code_meaning: float = 3.0  # then, its meaning as a share of the nearest code's
    asked_commits: float = 2.5  # the query asks who, when or why, and it is a commit
    asked_releases: float = 5.0  # the query asks for a version, and it is part of a changelog
    asked_writing: float = 1.0  # the query asks for the docs or how to do something, and it is a document or a note
    used_by_hit: float = 2.0  # then, one of the best pieces of code uses this definition
    changed_the_hit: float = 2.0  # the query asks for code and its history, and this commit changed that code's file
    unasked_code: float = -3.0  # it is code, and the query does not ask for that
    unasked_commits: float = -3.0  # the same for a commit
    more_code: float = -1.5  # log of its place among the code, unless only code was asked for
    more_commits: float = -1.5  # the same among the commits

    # Precedence, by hand
    outdated: float = -1.5  # its document is superseded or deprecated, and the search does not look back
    test: float = -5.0  # it is a test, and the query does not ask about tests
    successor: float = 1.0  # how far it was raised to stand above the document that it supersedes
    above_its_code: float = -1.0  # how far a test stood above the code that it tests

    # Crowding, by hand
    near_copy: float = -3.5  # for each near-copy above it
    same_document: float = -2.0  # for each chunk of its document above it


WEIGHTS = Weights()

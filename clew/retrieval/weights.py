"""The one ranking configuration. A score is a sum of signals, each multiplied by the weight of the same name.

benchmarks/fit.py fits the weights, except those that are marked as set by hand. The sizes of the stages and their
thresholds are here too.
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
    lenders: int = 20  # hits whose neighbours in a thread or document become candidates
    borrowers: int = 70  # hits that stay candidates beside those
    rerank_least: int = 5  # the cross-encoder reads this many hits
    rerank_margin: float = 1.4  # and those that score within this of the last of them
    rerank_reach: float = 5.0  # and within this of the best
    rerank_depth: int = 20  # but at most this many
    rerank_characters: int = 14_000  # and at most this much text
    tag_leaders: int = 3  # hits whose tags count
    tag_followers: int = 30  # hits that can gain by sharing one
    steps_reach: int = 2  # steps of a procedure on each side of the best hit
    seeds: int = 5  # hits whose links are followed
    links_scored: int = 60  # of their links, how many are scored in full
    note_terms: int = 80  # a memory with more terms than this is long
    chunks_in_a_row: int = 3  # of one document, however short the page
    short_query: int = 12  # terms; a version in a longer query is one detail among many
    beam: int = 8  # chains that are lengthened at each hop

    # A weak link never passes a good direct hit. All set by hand
    rare_degree: int = 4  # a link is weak if more memories than this mention the entity
    telling_coverage: float = 0.05  # and it adds less coverage than this
    good_coverage: float = 0.8  # a hit is good from this coverage
    good_logit: float = 2.0  # or from this opinion of the cross-encoder

    # Direct hits
    meaning: float = 8.87  # closeness to the query, as a share of the nearest memory's
    words: float = 1.0  # by hand: BM25, as a share of what all the query's terms would score
    coverage: float = 8.07  # the share of the query's terms that it holds, by rarity
    stub: float = -1.72  # it is a chunk of a few words
    length: float = 0.66  # gives back some of what BM25 takes from a long text
    titled: float = 6.29  # its title is an entity in the query; less for a common one
    named: float = 1.61  # it mentions an entity in the query; less for a common one
    author: float = 3.98  # the query names its author
    dated: float = 5.9  # it was written at a time that the query names
    the_entity: float = 12.0  # by hand: it mentions the entity that is the whole query
    the_version: float = 5.0  # by hand: it holds the version or address that a short query names
    favoured_namespace: float = 2.0  # by hand: it is in `boost_namespace`
    favoured_project: float = 0.7  # by hand: it is in `boost_project`
    favoured_kind: float = 1.0  # by hand: it is of a kind that the router favours
    other_query: float = -2.0  # by hand: it was found by one of the router's rephrasings
    in_other_query: float = 1.0  # by hand: its score there

    # Context, in a thread or a document
    words_before: float = 4.91  # BM25 that the turn before it has beyond its own
    meaning_nearby: float = 6.57  # meaning that a part up to two away has beyond its own
    coverage_around: float = 4.3  # coverage that the other candidates of its thread add
    opens_thread: float = 1.24  # it is the first turn
    replies: float = 0.69  # the turn before it holds a question
    next_step: float = -2.0  # by hand: for each step that it comes after the best hit, in a procedure
    earlier_step: float = -3.0  # by hand: for each step that it comes before

    reranker: float = 0.45  # by hand, a little over the fit: the cross-encoder's logit, above the level of noise

    # Links
    same_tag: float = 3.0  # by hand: it shares a tag with the best three hits
    seed_lift: float = 2.0  # by hand: how far a strong link can lift its seed; no signal has this name
    seed: float = 0.57  # the score of the hit that links to it
    link: float = -5.69  # what any link costs
    link_to_title: float = 2.04  # the entity is its title
    link_to_subject: float = 2.48  # the entity is its subject
    link_from_title: float = 0.78  # the entity is the seed's title
    link_to_chunk: float = -0.48  # it is a chunk, and those name many things in passing
    link_to_long: float = -5.0  # by hand: so does a long memory; log of its length in `note_terms`, unless by title
    link_to_commit: float = -2.0  # by hand: it is a commit, and the query does not ask for those
    link_within_document: float = 1.74  # it is in the seed's own document
    link_rivals: float = -1.31  # log of its place among those that the same entity leads to
    link_by_document: float = 2.0  # by hand: the seed links to its document
    link_degree: float = -1.41  # log of the number of memories that name the entity
    link_namesakes: float = -2.42  # log of the number that have it as their title
    other_links: float = 0.99  # it shares more entities with the seed
    link_aside: float = -4.25  # the query names the seed, and this only mentions what the seed does
    link_meaning: float = 5.18  # its own meaning
    added_coverage: float = 13.5  # coverage that it adds to the seed's
    added_words: float = 2.37  # BM25 that it adds to the seed's
    repeated_words: float = -5.56  # BM25 that only repeats the seed's

    # Relations that the query asks about, by hand
    states_relation: float = 2.0  # it is the latest memory that states one
    declared_answer: float = -0.5  # a declared one leads to it; it costs more for each such memory before it

    # Chains, fitted by benchmarks/chains.py. A chain's score is the sum over its start and its steps.
    chain_start: float = 1.0  # by hand: the score of the hit that it starts at
    chain_from_name: float = 1.89  # that hit is about a name in the query
    chain_outdated: float = -8.45  # for each memory that a later one repeats with another value
    chain_end: float = -2.72  # for the memory that it ends on
    step: float = -0.47  # what any step costs
    step_to_title: float = -1.02  # the entity is the next memory's title
    step_to_subject: float = 0.25  # the entity is its subject
    step_onward: float = 0.98  # from the one other thing that a note names, to a memory about that
    step_asked: float = -3.73  # the share of the entity's name that is in the query
    step_degree: float = -1.76  # log of the number of visible memories that name the entity
    step_namesakes: float = -1.34  # log of the number that are about it
    step_choices: float = -2.29  # log of the number of ways out of the memory that it leaves
    step_other_links: float = 2.01  # the two memories share more entities
    step_near_query: float = 6.28  # the query's words stand beside the entity in the memory that it leaves
    step_coverage: float = 7.97  # coverage that it adds to the chain's
    step_words: float = 2.06  # BM25 that it adds to the chain's
    step_repeated_words: float = -6.76  # BM25 that only repeats the chain's
    step_unasked: float = -1.74  # it adds no word of the query
    step_meaning: float = 2.1  # the next memory's own meaning
    step_open_meaning: float = 5.14  # its cosine with what the chain leaves open of the query
    step_left_open: float = 2.24  # the share of the query that the chain did not cover before it
    step_reranked: float = -2.27  # what any step costs when the cross-encoder takes part
    step_reranker: float = 0.34  # that model's logit for what was still unanswered, above the level of noise
    step_direct: float = 1.0  # how good a direct hit it is

    # Changes, by hand
    replaces: float = 1.0  # what it takes to pass the hit that it plainly replaces

    # The materials of a synced repository, by hand
    asked_code: float = 4.0  # the query asks for code, as in "where do we", and it is code
    code_meaning: float = 3.0  # then, its meaning as a share of the nearest code's
    asked_commits: float = 3.5  # the query asks who did something, when or why, and it is a commit
    asked_releases: float = 6.0  # the query asks for a version, and it is part of a changelog
    asked_writing: float = 1.0  # the query asks for the docs or how to do something, and it is a document or a note
    used_by_hit: float = 2.0  # then, one of the best pieces of code uses this definition
    changed_the_hit: float = 2.0  # the query asks for code and its history, and this commit changed that code's file
    unasked_code: float = -3.0  # it is code, and the query does not ask for that
    unasked_commits: float = -4.0  # the same for a commit
    more_code: float = -1.5  # log of its place among the code, unless only code was asked for
    more_commits: float = -1.5  # the same among the commits

    # Precedence, by hand
    outdated: float = -1.5  # its document is superseded or deprecated, and the search does not look back
    test: float = -5.0  # it is a test, and the query does not ask about tests
    successor: float = 1.0  # how far it was raised to stand above the document that it supersedes
    above_its_code: float = -1.0  # how far a test stood above the code that it tests

    # Crowding, by hand
    near_copy: float = -3.5  # for each near-copy above it
    same_document: float = -6.0  # its document already holds all of the page but one place


WEIGHTS = Weights()

"""What recall at 5 loses when one part of the ranking is taken out. The other weights are not fitted again.

python benchmarks/ablation.py DATA...
"""

from contextlib import ExitStack, nullcontext
from dataclasses import replace
from statistics import mean

from inside import Store, remember_logits
from stores import arguments

from clew.retrieval.weights import Weights

# Weights that are set to 0
SIGNALS = {
    "leaning on meaning without a name": ["paraphrase"],
    "entities in the query": ["titled", "named", "the_entity", "other_side"],
    "the other side of a comparison": ["other_side"],
    "shared tags": ["same_tag"],
    "a link lifting its seed": ["seed_lift"],
    "the author": ["author"],
    "dates in the query": ["dated"],
    "borrowing from nearby parts": ["words_before", "meaning_nearby", "coverage_around"],
    "place in a thread or document": ["opens_thread", "opens_document", "replies", "asks"],
    "what a link's ends are about": ["link_to_title", "link_to_subject", "link_from_title"],
    "how specific a link is": ["link_degree", "link_namesakes", "other_links"],
    "discounts for passing mentions": ["link_aside", "link_to_chunk"],
    "terms that a link adds": ["added_coverage", "added_words", "repeated_words"],
    "a link's own meaning": ["link_meaning"],
    "crowding": ["near_copy", "same_document"],
    "the reranker": ["reranker"],
    "all links": ["seeds"],
}


def recall(store: Store, weights: Weights) -> float:
    asked = store.half(odd=False)
    seen = (store.observe(question, weights, graph=True, rerank=bool(weights.reranker)) for question in asked)
    return 100 * mean(each.recall() for each in seen)


def main() -> None:
    options = arguments(__doc__).parse_args()
    cases = {name: (replace(Weights(), **dict.fromkeys(zeroed, 0)), nullcontext()) for name, zeroed in SIGNALS.items()}
    with ExitStack() as stack:
        stack.enter_context(remember_logits())
        stores = [stack.enter_context(Store(data)) for data in options.data]
        whole = [recall(store, Weights()) for store in stores]
        print(f"| Without | {' | '.join(store.data.name for store in stores)} |\n|{'---|' * (len(stores) + 1)}")
        print(f"| (nothing; even-numbered questions) | {' | '.join(f'{each:.1f}' for each in whole)} |", flush=True)
        for name, (weights, context) in cases.items():
            with context:
                changes = [recall(store, weights) - base for store, base in zip(stores, whole, strict=True)]
            print(f"| {name} | {' | '.join(f'{it:+.1f}' if abs(it) > 0.05 else '' for it in changes)} |", flush=True)


if __name__ == "__main__":
    main()

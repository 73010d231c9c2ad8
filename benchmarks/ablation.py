"""What recall at 5 loses when one part of the ranking is taken out. The other weights are not fitted again.

python benchmarks/ablation.py DATA...
"""

from contextlib import ExitStack
from dataclasses import replace
from statistics import mean

from inside import Store, remember_logits
from stores import arguments

from clew.retrieval.weights import Weights

# Weights that are set to 0
SIGNALS = {
    "entities in the query": ["titled", "named", "the_entity"],
    "the author and dates in the query": ["author", "dated"],
    "the thread or document around a hit": [
        "words_before",
        "meaning_nearby",
        "coverage_around",
        "opens_thread",
        "replies",
    ],
    "the steps beside a step": ["steps_reach"],
    "the reranker": ["reranker"],
    "shared tags": ["same_tag"],
    "what a link's ends are about": ["link_to_title", "link_to_subject", "link_from_title", "link_aside"],
    "words that a link adds": ["added_coverage", "added_words", "repeated_words"],
    "all links": ["seeds"],
}


def recall(store: Store, weights: Weights, most: int | None) -> float:
    search = {"graph": True, "rerank": bool(weights.reranker)}
    return 100 * mean(store.observe(it, weights, **search).recall() for it in store.half(odd=False, most=most))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sample", type=int, help="the most questions to take from one folder")
    parser.add_argument("--without", nargs="+", choices=SIGNALS, default=[*SIGNALS], metavar="PART")
    options = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(remember_logits())
        stores = [stack.enter_context(Store(data)) for data in options.data]
        whole = [recall(store, Weights(), options.sample) for store in stores]
        print(f"| Without | {' | '.join(store.data.name for store in stores)} |\n|{'---|' * (len(stores) + 1)}")
        print(f"| (nothing; even-numbered questions) | {' | '.join(f'{each:.1f}' for each in whole)} |", flush=True)
        for name in options.without:
            weights = replace(Weights(), **dict.fromkeys(SIGNALS[name], 0))
            changes = [recall(it, weights, options.sample) - base for it, base in zip(stores, whole, strict=True)]
            print(f"| {name} | {' | '.join(f'{it:+.1f}' if abs(it) > 0.05 else '' for it in changes)} |", flush=True)


if __name__ == "__main__":
    main()

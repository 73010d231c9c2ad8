"""Fits the ranking's weights and the models of relevance on the odd-numbered questions, and prints them.

It ends with recall on the even-numbered questions, under the present weights and the fitted ones.

The first folder must be the team's, whose corpus the tuning-*.jsonl files ask about. Every other folder counts the
same, however many questions it has.

python benchmarks/fit.py TEAM DATA...
"""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from inside import Observed, Store, remember_logits
from softmax import fit_stage
from stores import arguments, lines

from clew.engine.prompts import query_of
from clew.retrieval.strength import clues
from clew.retrieval.weights import Weights

HERE = Path(__file__).parent
DIRECT = ("meaning", "coverage", "length", "stub", "titled", "named", "author", "dated")
AROUND = ("words_before", "meaning_nearby", "coverage_around", "opens_thread", "replies")
LINKS = (
    *(
        "seed",
        "link",
        "link_to_title",
        "link_to_subject",
        "link_from_title",
        "link_to_chunk",
        "link_within_document",
    ),
    *("link_rivals", "link_degree", "link_namesakes", "other_links", "link_aside", "link_meaning"),
    *("added_coverage", "added_words", "repeated_words"),
)
# Each stage is fitted with the ones before it already in place. The last item names the weights that it fits.
STAGES = (
    ("fuse", {"graph": False, "rerank": False}, DIRECT),
    ("context", {"graph": True, "rerank": False}, AROUND),
    ("rerank", {"graph": True, "rerank": True}, ("reranker",)),
    ("expand", {"graph": True, "rerank": True}, LINKS),
)
TEAM_SHARES, OTHER_SHARE = (2.0, 1.5, 0.5), 1.25
# The clues that a model of relevance may use.
MODELS = {"keywords": 6, "embedder": 7, "reranker": 8}
Group = tuple[Store, list[dict], float]


def prompts(team: Store) -> list[dict]:
    asked = lines(team.data / "prompts.jsonl")[::2] + lines(HERE / "tuning-prompts.jsonl")
    return [{**prompt, "text": query} for prompt in asked if (query := query_of(prompt["text"]))]


def groups(team: Store, others: list[Store], most: int) -> list[Group]:
    """Each set of questions with its share of the loss. The team's count most, being the product's own job."""
    own = (team.half(odd=True), lines(HERE / "tuning-questions.jsonl"), [it for it in prompts(team) if it["gold"]])
    return [
        *((team, asked, share) for asked, share in zip(own, TEAM_SHARES, strict=True)),
        *((store, store.half(odd=True, most=most), OTHER_SHARE) for store in others),
    ]


def observe(sets: list[Group], weights: Weights, **search) -> list[tuple[Observed, float]]:
    return [
        (store.observe(question, weights, **search), share / len(asked))
        for store, asked, share in sets
        for question in asked
    ]


def fit_weights(sets: list[Group]) -> Weights:
    weights = Weights()
    for stage, search, names in STAGES:
        fitted = fit_stage(observe(sets, weights, **search), stage, weights, names)
        print(f"{stage}: {', '.join(f'{name}={value}' for name, value in fitted.items())}", flush=True)
        weights = replace(weights, **fitted)
    return weights


def fit_relevance(sets: list[Group], weights: Weights) -> None:
    """Gold among the best three, against the best three of a question that the store cannot answer."""
    team = sets[0][0]
    answerable = [(store, asked[:100], share if store is team else 0.3) for store, asked, share in sets]
    answerable[2] = (team, sets[2][1], 3.0)
    foreign = [{"text": it["text"], "gold": []} for store, asked, _ in sets[3:] for it in asked[:25] if "gold" in it]
    unanswerable = [(team, [it for it in prompts(team) if not it["gold"]], 6.0), (team, foreign, 1.5)]
    for model, width in MODELS.items():
        search = {"mode": "keyword" if model == "keywords" else "hybrid", "rerank": model == "reranker"}
        table, labels, shares = [], [], []
        for seen, share in observe(answerable + unanswerable, weights, graph=False, **search):
            rows = seen.ranking.rows[:3]
            for line, gold in zip(
                clues(rows, seen.ranking, seen.matches), seen.gold_among(rows).any(axis=0), strict=True
            ):
                table.append(line[:width])
                labels.append(gold)
                # An unlabelled hit beside the gold is often of some use, so it counts against little.
                shares.append(share * (1 if gold else 0.15 if seen.gold else 1 / 3))
        fitted = logistic(np.array(table), np.array(labels), np.array(shares) / sum(shares))
        print(f'"{model}": {(*fitted.round(2).tolist(), *[0.0] * (8 - width))},', flush=True)


def logistic(table: np.ndarray, labels: np.ndarray, shares: np.ndarray, ridge: float = 3e-4) -> np.ndarray:
    fitted = np.zeros(table.shape[1])
    for _ in range(25):
        chances = 1 / (1 + np.exp(-table @ fitted))
        curvature = (table.T * shares * chances * (1 - chances)) @ table + ridge * np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, table.T @ (shares * (chances - labels)) + ridge * fitted)
    return fitted


def compare(stores: list[Store], fitted: Weights, most: int) -> None:
    print(f"\n{'R@5 with --graph, even':<24}{'present':>9}{'fitted':>9}")
    for store in stores:
        asked = store.half(odd=False, most=most)
        figures = (
            100 * np.mean([store.observe(it, weights, graph=True, rerank=True).recall() for it in asked])
            for weights in (Weights(), fitted)
        )
        print(f"{f'{store.data.name} ({len(asked)})':<24}{''.join(f'{it:>9.1f}' for it in figures)}", flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=("weights", "relevance"))
    parser.add_argument("--sample", type=int, default=100, help="the most questions to take from one folder")
    options = parser.parse_args()
    with ExitStack() as stack:
        stack.enter_context(remember_logits())
        team, *others = (stack.enter_context(Store(data)) for data in options.data)
        sets = groups(team, others, options.sample)
        weights = Weights() if options.only == "relevance" else fit_weights(sets)
        if options.only != "weights":
            fit_relevance(sets, weights)
        if options.only != "relevance":
            compare([team, *others], weights, options.sample)


if __name__ == "__main__":
    main()

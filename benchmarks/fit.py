"""Fits the weights on the odd-numbered questions, and writes clew/encoders/weights.toml.

python benchmarks fit DATA [--only PART...] [--sample N]

DATA holds the sets by their names. Each part is fitted with those before it in place. Weights that the file marks as
set by hand stay. Compare the result with `python benchmarks recall`, by its even-numbered questions.
"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import fit_answers
import numpy as np
import tomlkit
from inside import Observed, Store, remember_logits, remember_marks
from softmax import Contest, fit_chances, fit_contests
from stores import lines, sample

from clew.encoders.linear import FILE, MODELS
from clew.engine.prompts import query_of
from clew.retrieval import chains
from clew.retrieval.strength import clues

HERE = Path(__file__).parent
OTHER_SETS = ("adrs", "runbooks", "2wiki", "hotpotqa", "musique", "locomo", "scifact")
TEAM_SHARES, OTHER_SHARE = (2.0, 1.5, 0.5), 1.25
"""Every other set counts the same, however many questions it has. The team's count most, being the product's job."""
CHAIN_SHARES, CHAIN_ROUNDS = {"musique": 2, "mquake": 1, "company": 1, "team": 1}, 2
ANSWER_SETS = ("adrs", "runbooks", "team", "changes")
AROUND = ("words_before", "meaning_nearby", "coverage_around", "opens_thread", "replies")
RIVALS, NO_CEILING = 40, 1e6
Group = tuple[Store, list[dict], float]
Fitted = Iterator[tuple[str, dict[str, float]]]
"""Models' names, each with its new weights. They are in place before the next are fitted."""


class Fit:
    def __init__(self, data: Path, most: int, opened: ExitStack) -> None:
        self._data, self._most, self.file = data, most, tomlkit.parse(FILE.read_text(encoding="utf-8"))
        self._store = cache(lambda name: opened.enter_context(Store(data / name)))

    def free(self, model: str) -> list[str]:
        table = self.file[model]
        return [name for name in table if "by hand" not in table.item(name).trivia.comment]

    def results(self) -> Fitted:
        alone = [name for name in self.free("result") if name not in AROUND]
        yield "result", fit_contests(self._contests("score", graph=False, rerank=False), MODELS["result"], alone)
        yield "result", fit_contests(self._contests("context", graph=True, rerank=False), MODELS["result"], [*AROUND])

    def links(self) -> Fitted:
        yield "link", fit_contests(self._contests("links", graph=True, rerank=True), MODELS["link"], self.free("link"))

    def chains(self) -> Fitted:
        """Half with the reranker. The weights steer the beam, so it is run again after each round."""
        asked = {name: sample(self._store(name).chained()[::2], self._most) for name in CHAIN_SHARES}
        for _ in range(CHAIN_ROUNDS):
            contests = [
                _of_chains(self._store(name), question, rerank, share / max(len(asked[name]), self._most / 2))
                for name, share in CHAIN_SHARES.items()
                for question in asked[name]
                for rerank in (False, True)
            ]
            yield "chain", fit_contests(contests, MODELS["chain"], self.free("chain"), ridge=5e-4, sharpness=0.7)

    def relevance(self) -> Fitted:
        """Gold among the best three, against the best three of a question that the store cannot answer."""
        team, groups = self._store("team"), self._groups()
        answerable = [(store, asked, share if store is team else 0.3) for store, asked, share in groups]
        answerable[2] = (team, groups[2][1], 3.0)
        foreign = [{"text": it["text"]} for _, asked, _ in groups[3:] for it in asked[:25] if "gold" in it]
        unanswerable = [(team, [it for it in self._prompts() if not it["gold"]], 6.0), (team, foreign, 1.5)]
        for way, search in fit_answers.WAYS.items():
            table, labels, shares = [], [], []
            for seen, share in _observed(answerable + unanswerable, graph=False, **search):
                rows = seen.ranking.rows[:3]
                signals = clues(rows, seen.ranking, seen.matches)
                for place, gold in enumerate(seen.gold_among(rows).any(axis=0)):
                    table.append({name: values[place] for name, values in signals.items()})
                    labels.append(gold)
                    # An unlabelled hit beside the gold is often of some use, so it counts against little.
                    shares.append(share * (1 if gold else 0.15 if seen.gold else 1 / 3))
            model = f"on_topic_by_{way}"
            yield model, fit_chances(table, labels, np.array(shares) / sum(shares), MODELS[model], 3e-4)

    def answers(self) -> Fitted:
        return fit_answers.fitted([self._store(name) for name in ANSWER_SETS], self._most)

    def _prompts(self) -> list[dict]:
        asked = lines(self._data / "team" / "prompts.jsonl")[::2] + lines(HERE / "tuning-prompts.jsonl")
        return [{**prompt, "text": query} for prompt in asked if (query := query_of(prompt["text"]))]

    def _groups(self) -> list[Group]:
        """Each set of questions with its share of the loss. The tuning files ask about the team's corpus."""
        team = self._store("team")
        own = (
            team.half(odd=True),
            lines(HERE / "tuning-questions.jsonl"),
            [it for it in self._prompts() if it["gold"]],
        )
        return [
            *((team, asked, share) for asked, share in zip(own, TEAM_SHARES, strict=True)),
            *((store, store.half(odd=True, most=self._most), OTHER_SHARE) for store in map(self._store, OTHER_SETS)),
        ]

    def _contests(self, stage: str, **search) -> list[Contest]:
        found = (_of_stage(seen, stage, share) for seen, share in _observed(self._groups(), **search))
        return list(filter(None, found))


def _observed(groups: list[Group], **search) -> Iterator[tuple[Observed, float]]:
    return ((store.observe(it, **search), share / len(asked)) for store, asked, share in groups for it in asked)


def _of_stage(seen: Observed, stage: str, share: float) -> Contest | None:
    scored = next((it for it in seen.ranking.scored if it.stage == stage and len(it.rows)), None)
    if scored is None:
        return None
    if scored.ceilings is None:
        return _contest(seen, scored.rows, scored.signals, np.full(len(scored.rows), NO_CEILING), None, share)
    # A link's score also counts for its seed, which it can lift.
    rows = np.concatenate([scored.rows, [path.seed for path in scored.paths]])
    signals = {name: np.tile(values, 2) for name, values in scored.signals.items()}
    return _contest(seen, rows, signals, np.tile(scored.ceilings, 2), scored.rivals, share)


def _of_chains(store: Store, question: dict, rerank: bool, share: float) -> Contest:
    """An entry for each memory of each chain."""
    found, find = [], chains.Beam.chains
    hops = 4 if len(question.get("gold") or question["passages"]) > 2 else 2
    with patch.object(chains.Beam, "chains", lambda *given: found.extend(find(*given)) or found):
        seen = store.observe(question, hops=hops, rerank=rerank, explain=True)
    rivals = next(it.rivals for it in seen.ranking.scored if it.stage == "chains")
    places = [(chain, place) for chain in found for place in range(len(chain.rows))]
    rows = np.array([chain.rows[place] for chain, place in places])
    return _contest(seen, rows, chains.signals_of(places), np.full(len(rows), NO_CEILING), rivals, share)


def _contest(seen: Observed, rows: np.ndarray, signals: dict, ceilings: np.ndarray, rivals, share: float) -> Contest:
    """The best of the rivals take part with the scores that they have."""
    others, scores = (rivals.rows[:RIVALS], rivals.scores[:RIVALS]) if rivals else (rows[:0], ceilings[:0])
    distinct, places = np.unique(np.concatenate([rows, others]), return_inverse=True)
    signals = {name: np.pad(values, (0, len(others))) for name, values in signals.items()}
    ceilings = np.pad(ceilings, (0, len(others)), constant_values=NO_CEILING)
    return Contest(places, signals, np.pad(scores, (len(rows), 0)), ceilings, seen.gold_among(distinct), share)


PARTS = ("results", "links", "chains", "relevance", "answers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the sets, as docs/benchmarks.md describes them")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sample", type=int, default=100, help="the most questions to take from one set")
    options = parser.parse_args()
    with remember_logits(), remember_marks(), ExitStack() as opened:
        fit = Fit(options.data, options.sample, opened)
        for model, weights in (it for part in PARTS if part in options.only for it in getattr(fit, part)()):
            rounded = {name: round(weight, 2) for name, weight in weights.items()}
            print(
                f"[{model}]", *(f"{it} {MODELS[model][it]} -> {rounded[it]}" for it in rounded), sep="\n  ", flush=True
            )
            MODELS[model].weights.update(rounded)
            fit.file[model].update(rounded)
            FILE.write_text(tomlkit.dumps(fit.file), encoding="utf-8")

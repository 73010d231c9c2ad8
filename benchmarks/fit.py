"""Fits the weights, and writes clew/encoders/weights.toml.

python benchmarks fit DATA [--only PART...] [--sample N]

DATA holds the sets by their names. Each part is fitted with those before it in place. Weights that the file marks as
set by hand stay. Of most sets it reads the odd-numbered questions, so judge the result by the even-numbered ones in
`python benchmarks recall`. Of a repository it reads all, so judge that with `python benchmarks mixed --held-out`.
"""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

import fit_answers
import locating
import numpy as np
import tomlkit
from inside import Observed, Store, remember_logits
from softmax import Contest, fit_chances, fit_contests, free_weights
from stores import lines, rephrased, sample, scored, subjects

from clew.encoders.linear import FILE, MODELS
from clew.engine.prompts import query_of
from clew.retrieval import chains
from clew.retrieval.strength import ON_TOPIC, clues

HERE = Path(__file__).parent
OTHER_SETS = ("adrs", "runbooks", "2wiki", "hotpotqa", "musique", "locomo", "scifact")
TEAM_SHARES, OTHER_SHARE = (2.0, 1.5, 0.5), 1.25
"""Every other set counts the same, however many questions it has. The team's count most, being the product's job."""
MIXED = {
    "caddy": {"caddy-notes": 2.0, "caddy-notes keywords": 1.0, "caddy repository": 1.2, "caddy tasks": 0.5},
    "scrapy": {"scrapy-notes": 2.0, "scrapy-notes keywords": 1.0, "scrapy repository": 1.2, "scrapy tasks": 0.5},
    "httpx": {"httpx": 0.4},
    "httpx+caddy-notes": {"httpx": 0.6, "caddy-notes": 0.2},
    "httpx+scrapy-notes": {"httpx": 0.6, "scrapy-notes": 0.2},
    "httpx+caddy-5-notes": {"httpx": 0.3},
    "httpx+team": {"team": 1.0, "httpx": 0.3},
    "adrs+team": {"adrs": 0.4, "team": 0.3},
    "bugs+httpx+scrapy-notes": {"bugs": 0.2, "httpx": 0.2, "scrapy-notes": 0.2},
    "musique+httpx": {"musique": 0.2, "httpx": 0.2},
}
"""Stores of several materials, with the share of each subject. Together they count as much as the sets above."""
REPOSITORIES = ("caddy", "scrapy", "httpx")
MIXED_QUESTIONS = 50
MIXED_SHARPNESS = 0.6
"""A mixed store's order is less sure. Fitting that into its weights would shrink its scores against those of links."""
WRONG_REPHRASINGS = 0.5
"""Their share, where the right ones have 1."""
CHAIN_SHARES, CHAIN_ROUNDS, CHAIN_SHARPNESS = {"musique": 2, "mquake": 1, "company": 1, "team": 1}, 2, 0.7
ANSWER_SETS = ("adrs", "runbooks", "team", "changes", "caddy", "scrapy")
QUOTING_SETS = ("adrs", "runbooks", "changes", "caddy", "scrapy")
AROUND = ("words_before", "meaning_nearby", "coverage_around", "opens_thread", "replies")
REPHRASED = ("other_queries",)
LOOKALIKE, UNLABELLED = ("among_many", "unwanted"), 0.3
"""A hit that is no gold counts against less, since a repository often has an answer in several places."""
RIVALS, NO_CEILING = 40, 1e6
Group = tuple[Store, list[dict], float]
Fitted = Iterator[tuple[str, dict[str, float]]]
"""Models' names, each with its new weights. They are in place before the next are fitted."""


class Fit:
    def __init__(self, data: Path, most: int, opened: ExitStack) -> None:
        self._data, self._most, self.file = data, most, tomlkit.parse(FILE.read_text(encoding="utf-8"))
        self.without: str | None = None
        """A repository, about which and about whose notes no question is read."""
        self.store = cache(lambda name: opened.enter_context(Store(data / name)))

    def free(self, model: str) -> list[str]:
        return free_weights(self.file[model])

    def results(self) -> Fitted:
        model, free = MODELS["result"], self.free("result")
        alone = [name for name in free if name not in (*AROUND, *REPHRASED)]
        yield "result", fit_contests(self._contests("score", graph=False, rerank=False), model, alone)
        yield "result", fit_contests(self._contests("context", graph=True, rerank=False), model, [*AROUND])

    def rephrasings(self) -> Fitted:
        groups = [
            (store, rephrased(store.data, asked, wrongly), WRONG_REPHRASINGS if wrongly else 1.0)
            for store, asked, _ in self._mixed()
            for wrongly in (False, True)
        ]
        contests = self._contests("score", groups, graph=False, rerank=False)
        yield "result", fit_contests(contests, MODELS["result"], [*REPHRASED])

    def links(self) -> Fitted:
        yield "link", fit_contests(self._contests("links", graph=True, rerank=True), MODELS["link"], self.free("link"))

    def chains(self) -> Fitted:
        """Half with the reranker. The weights steer the beam, so it is run again after each round."""
        asked = {name: sample(self.store(name).chained()[::2], self._most) for name in CHAIN_SHARES}
        for _ in range(CHAIN_ROUNDS):
            contests = [
                _of_chains(self.store(name), question, rerank, share / max(len(asked[name]), self._most / 2))
                for name, share in CHAIN_SHARES.items()
                for question in asked[name]
                for rerank in (False, True)
            ]
            yield "chain", fit_contests(contests, MODELS["chain"], self.free("chain"), ridge=5e-4)

    def relevance(self) -> Fitted:
        """Gold among the best three, against the best three of a question that the store cannot answer."""
        team, groups = self.store("team"), self._groups()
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
        return fit_answers.fitted([self.store(name) for name in ANSWER_SETS], self._most)

    def quoting(self) -> Fitted:
        return fit_answers.quoting([self.store(name) for name in QUOTING_SETS])

    def files(self) -> Fitted:
        yield "locate", locating.fitted(locating.training(self._data))

    def lookalikes(self) -> Fitted:
        """Whether a chunk or a commit that is on the topic has the answer, in a store that has thousands of them."""
        for way, search in fit_answers.WAYS.items():
            table, labels, shares = [], [], []
            for seen, share in _observed(self._mixed(), graph=False, **search):
                rows = seen.ranking.rows[:5]
                signals, gold = clues(rows, seen.ranking, seen.matches), seen.gold_among(rows).any(axis=0)
                on_topic = MODELS[f"on_topic_by_{way}"].chance(signals) >= ON_TOPIC
                for place in np.flatnonzero(on_topic * signals.get("among_many", 0)):
                    table.append({name: values[place] for name, values in signals.items()})
                    labels.append(gold[place])
                    shares.append(share * (1 if gold[place] else UNLABELLED))
            model = f"answers_by_{way}"
            yield model, fit_chances(table, labels, np.array(shares) / sum(shares), MODELS[model], 1e-3, LOOKALIKE)

    def _prompts(self) -> list[dict]:
        asked = lines(self._data / "team" / "prompts.jsonl")[::2] + lines(HERE / "tuning-prompts.jsonl")
        return [{**prompt, "text": query} for prompt in asked if (query := query_of(prompt["text"]))]

    def _groups(self) -> list[Group]:
        """Each set of questions with its share of the loss. The tuning files ask about the team's corpus."""
        team = self.store("team")
        own = (
            team.half(odd=True),
            lines(HERE / "tuning-questions.jsonl"),
            [it for it in self._prompts() if it["gold"]],
        )
        return [
            *((team, asked, share) for asked, share in zip(own, TEAM_SHARES, strict=True)),
            *((store, store.half(odd=True, most=self._most), OTHER_SHARE) for store in map(self.store, OTHER_SETS)),
        ]

    def _mixed(self) -> list[Group]:
        groups = []
        for name, shares in MIXED.items():
            about = subjects(self._data / name)
            for subject, share in shares.items():
                asked = about[subject]
                if not subject.startswith(REPOSITORIES):
                    asked = [question for number, question in scored(self._data / subject) if number % 2]
                if not (self.without and subject.startswith(self.without)):
                    groups.append((self.store(name), sample(asked, min(self._most, MIXED_QUESTIONS)), share))
        return groups

    def _contests(self, stage: str, groups: list[Group] | None = None, **search) -> list[Contest]:
        observed = _observed(groups or self._groups() + self._mixed(), **search)
        return list(filter(None, (_of_stage(seen, stage, share) for seen, share in observed)))

    def apply(self, parts: Iterable[str]) -> Fitted:
        """Puts each part's weights in place, in memory, and yields what they were before."""
        for model, weights in (it for part in parts for it in getattr(self, part)()):
            before = {name: MODELS[model][name] for name in weights}
            MODELS[model].weights.update({name: round(weight, 2) for name, weight in weights.items()})
            yield model, before


def _observed(groups: list[Group], **search) -> Iterator[tuple[Observed, float]]:
    return ((store.observe(it, **search), share / len(asked)) for store, asked, share in groups for it in asked)


def _of_stage(seen: Observed, stage: str, share: float) -> Contest | None:
    found = next((it for it in seen.ranking.scored if it.stage == stage and len(it.rows)), None)
    if found is None:
        return None
    if found.ceilings is None:
        return _contest(seen, found.rows, found.signals, np.full(len(found.rows), NO_CEILING), None, share)
    # A link's score also counts for its seed, which it can lift.
    rows = np.concatenate([found.rows, [path.seed for path in found.paths]])
    signals = {name: np.tile(values, 2) for name, values in found.signals.items()}
    return _contest(seen, rows, signals, np.tile(found.ceilings, 2), found.rivals, share)


def _of_chains(store: Store, question: dict, rerank: bool, share: float) -> Contest:
    """An entry for each memory of each chain."""
    found, find = [], chains.Beam.chains
    hops = 4 if len(question.get("gold") or question["passages"]) > 2 else 2
    with patch.object(chains.Beam, "chains", lambda *given: found.extend(find(*given)) or found):
        seen = store.observe(question, hops=hops, rerank=rerank, explain=True)
    rivals = next(it.rivals for it in seen.ranking.scored if it.stage == "chains")
    places = [(chain, place) for chain in found for place in range(len(chain.rows))]
    rows = np.array([chain.rows[place] for chain, place in places])
    contest = _contest(seen, rows, chains.signals_of(places), np.full(len(rows), NO_CEILING), rivals, share)
    return contest._replace(sharpness=CHAIN_SHARPNESS)


def _contest(seen: Observed, rows: np.ndarray, signals: dict, ceilings: np.ndarray, rivals, share: float) -> Contest:
    """The best of the rivals take part with the scores that they have."""
    others, scores = (rivals.rows[:RIVALS], rivals.scores[:RIVALS]) if rivals else (rows[:0], ceilings[:0])
    distinct, places = np.unique(np.concatenate([rows, others]), return_inverse=True)
    signals = {name: np.pad(values, (0, len(others))) for name, values in signals.items()}
    ceilings = np.pad(ceilings, (0, len(others)), constant_values=NO_CEILING)
    fixed, sharpness = np.pad(scores, (len(rows), 0)), MIXED_SHARPNESS if seen.matches.materials else 1.0
    return Contest(places, signals, fixed, ceilings, seen.gold_among(distinct), share, sharpness)


PARTS = (
    "results",
    "rephrasings",
    "links",
    "chains",
    "relevance",
    "answers",
    "lookalikes",
    "quoting",
    "files",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the sets, as docs/benchmarks.md describes them")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sample", type=int, default=100, help="the most questions to take from one set")
    options = parser.parse_args()
    with remember_logits(), ExitStack() as opened:
        fit = Fit(options.data, options.sample, opened)
        for model, before in fit.apply(part for part in PARTS if part in options.only):
            now = {name: MODELS[model][name] for name in before}
            print(f"[{model}]", *(f"{it} {before[it]} -> {now[it]}" for it in now), sep="\n  ", flush=True)
            fit.file[model].update(now)
            FILE.write_text(tomlkit.dumps(fit.file), encoding="utf-8")

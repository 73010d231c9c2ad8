"""Recall at 5 in stores of several materials, beside that of the same questions in a store of their own.

python benchmarks mixed DATA [--stores NAME...] [--ways graph ...] [--held-out]

DATA holds the sets by their names. A store is named as in `fit`: httpx+team has both of those sets.
"""

import argparse
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from statistics import mean

from fit import MIXED, REPOSITORIES, Fit
from inside import Store, remember_logits
from recall import WAYS
from stores import rephrased, sample, subjects

from clew.encoders.linear import MODELS

REFITTED = ("results", "rephrasings", "links")


def recall(store: Store, asked: list[dict], way: str) -> str:
    return f"{100 * mean(store.observe(question, **WAYS[way]).recall() for question in asked):.1f}"


def compare(fit: Fit, options: argparse.Namespace) -> None:
    for name in options.stores:
        store = fit.store(name)
        for subject, asked in subjects(store.data).items():
            if not subject.startswith(fit.without or "") or subject not in MIXED.get(name, [subject]):
                continue
            # The questions about a repository that has notes are only ever asked beside those.
            alone = subject.removesuffix(" keywords")
            stores = [store] if alone == name or " " in alone else [fit.store(alone), store]
            rows = {subject: sample(asked, options.sample)}
            for label, wrongly in (("rephrased", False), ("wrongly rephrased", True)):
                rows[f"  {label}"] = rephrased(store.data, asked, wrongly)
            rows["  the same, as asked"] = [it | {"queries": ()} for it in rows["  rephrased"]]
            for label, each in ((label, each) for label, each in rows.items() if each):
                cells = (" / ".join(recall(it, each, way) for it in stores) for way in options.ways)
                print(f"{name:<25}{label:<22}{len(each):>5}", *(f"{cell:>14}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of the sets, as docs/benchmarks.md describes them")
    parser.add_argument("--stores", nargs="+", default=[*MIXED], help="default: those that the weights are fitted on")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["default", "graph"])
    parser.add_argument("--sample", type=int, default=150, help="the most questions to ask about one subject")
    parser.add_argument("--held-out", action="store_true", help="fit again without each repository, and ask about it")
    options = parser.parse_args()
    print(f"{'store':<25}{'alone / beside':<22}{'asked':>5}", *(f"{way:>14}" for way in options.ways))
    with remember_logits(), ExitStack() as opened:
        fit, shipped = Fit(options.data, 100, opened), deepcopy(MODELS)
        for repository in REPOSITORIES if options.held_out else [None]:
            fit.without = repository
            for name, model in shipped.items():
                MODELS[name].weights.update(model.weights)
            list(fit.apply(REFITTED if fit.without else ()))
            compare(fit, options)

"""How well entities are found and told apart.

python benchmarks/entities.py DATA [--errors] [--spacy-model NAME]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from stores import lines

import clew


def spelling(name: str) -> str:
    return name.strip("`@").casefold()


def found_names(memory: clew.Memory, data: Path, errors: bool) -> None:
    """A label is found when the memory has an entity written or named so, in any case."""
    counts = Counter()
    for labelled in lines(data / "entities.jsonl"):
        stored = memory.details(labelled["ref"])
        wanted = {spelling(name) for name in labelled["entities"]}
        found = {entity.mention: {spelling(entity.mention), spelling(entity.name)} for entity in stored.entities}
        extra = [mention for mention, spellings in found.items() if spellings.isdisjoint(wanted)]
        missed = sorted(wanted.difference(*found.values()))
        counts.update(memories=1, found=len(found), extra=len(extra), wanted=len(wanted), missed=len(missed))
        if errors and (extra or missed):
            print(f"{labelled['ref']}: extra {extra}, missed {missed}")
    print(f"{counts['wanted']} labelled names in {counts['memories']} memories")
    print(f"precision {1 - counts['extra'] / counts['found']:.3f}")
    print(f"recall    {1 - counts['missed'] / counts['wanted']:.3f}")


def told_apart(memory: clew.Memory, data: Path, errors: bool) -> None:
    """Each pair gets a namespace of its own, with a memory for each name. One entity in both memories is a merge."""
    counts = Counter()
    for number, pair in enumerate(lines(data / "names.jsonl")):
        texts = (f"The alert came from {pair['a']} last night.", f"{pair['b']} is the first thing to check.")
        saved = [memory.remember(text, namespace=f"pair-{number}") for text in texts]
        one, other = ({entity.id for entity in memory.details(each.id).entities} for each in saved)
        outcome = "unlinked" if not (one and other) else "merged" if one & other else "apart"
        counts[pair["same"], outcome] += 1
        if errors and outcome != ("merged" if pair["same"] else "apart"):
            print(f"{pair['a']} / {pair['b']}: {outcome}")
    for same, label in ((True, "pairs that are one thing"), (False, "look-alikes")):
        merged, apart, unlinked = (counts[same, outcome] for outcome in ("merged", "apart", "unlinked"))
        print(f"{merged + apart + unlinked} {label}: {merged} merged, {apart} apart, {unlinked} with a name not found")
    print(f"false merges {counts[False, 'merged']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl, entities.jsonl and names.jsonl")
    parser.add_argument("--errors", action="store_true", help="also print each mistake")
    parser.add_argument("--spacy-model", help="spacy.model; default: the rules alone")
    options = parser.parse_args()
    settings = {"embedding": {"model": "none"}, "spacy": {"model": options.spacy_model}}

    with tempfile.TemporaryDirectory() as home, clew.open(home, embedded=True, settings=settings) as memory:
        report = memory.import_file(options.data / "corpus.jsonl")
        for problem in (*report.problems, *report.notices):
            print(problem)
        found_names(memory, options.data, options.errors)
        told_apart(memory, options.data, options.errors)


if __name__ == "__main__":
    main()

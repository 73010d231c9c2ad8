"""How well the names in real documents are found and typed, and a sample of their relations to judge.

python benchmarks/document_entities.py DATA... [--errors odd|even] [--relations 100] [--spacy-model NAME]
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from stores import lines

import clew


def spelling(name: str) -> str:
    """Case and separators do not count."""
    return re.sub(r"[\W_]+", "", name.casefold())


def ingested_chunks(memory: clew.Memory, data: Path) -> list:
    memory.ingest(data / "files")
    page = memory.list(chunks=True, limit=200)
    chunks = list(page.items)
    while page.next:
        page = memory.list(chunks=True, limit=200, cursor=page.next)
        chunks += page.items
    return chunks


def found_in(data: Path, chunks: list, labelled: dict) -> list:
    """The entities of the chunks that overlap the range, if the range itself writes them."""
    first, last = labelled["lines"]
    text = (data / "files" / labelled["file"]).read_text(encoding="utf-8")
    written = " ".join(" ".join(text.split("\n")[first - 1 : last]).split()).casefold()
    found = {
        entity.id: entity
        for chunk in chunks
        if chunk.document.endswith(labelled["file"]) and chunk.lines[0] <= last and chunk.lines[1] >= first
        for entity in chunk.entities
        if re.search(rf"(?<![^\W_]){re.escape(' '.join(entity.mention.split()).casefold())}(?![^\W_])", written)
    }
    return list(found.values())


def score(memory: clew.Memory, data: Path, chunks: list, errors: str | None) -> None:
    """A label is found when an entity is written or named so, or has it as an alias."""
    counts = {"odd": Counter(), "even": Counter()}
    for number, labelled in enumerate(lines(data / "entities.jsonl"), 1):
        found, matched, missed, mistyped = found_in(data, chunks, labelled), set(), [], []
        for label in labelled["entities"]:
            exact = {entity.id for entity in memory.entities(label["name"], limit=1).items if entity.exact}
            same = [
                it for it in found if it.id in exact or spelling(label["name"]) in map(spelling, (it.name, it.mention))
            ]
            matched.update(entity.id for entity in same)
            if not same:
                missed.append(label["name"])
            elif same[0].type != label["type"]:
                mistyped.append(f"{label['name']}: {same[0].type} for {label['type']}")
        extra = [entity.mention for entity in found if entity.id not in matched]
        half = "odd" if number % 2 else "even"
        counts[half].update(found=len(found), extra=len(extra), wanted=len(labelled["entities"]))
        counts[half].update(missed=len(missed), mistyped=len(mistyped))
        if errors == half and (extra or missed or mistyped):
            print(f"{number}: extra {extra}, missed {missed}, mistyped {mistyped}")
    for half, count in {**counts, "all": counts["odd"] + counts["even"]}.items():
        hits = count["wanted"] - count["missed"]
        print(
            f"{data.name} {half:4} {count['wanted']:3} names: precision {1 - count['extra'] / count['found']:.2f}, "
            f"recall {hits / count['wanted']:.2f}, rightly typed {1 - count['mistyped'] / hits:.2f}"
        )


def print_relations(memory: clew.Memory, chunks: list, count: int) -> None:
    graph = memory.export_graph()
    names, by_id = {node.id: node.name for node in graph.nodes}, {chunk.id: chunk for chunk in chunks}
    typed = sorted((edge for edge in graph.edges if edge.typed), key=lambda it: (names[it.source], it.label, it.target))
    print(f"{len(typed)} typed relations: {dict(Counter(edge.label for edge in typed).most_common())}")
    for edge in random.Random(0).sample(typed, min(count, len(typed))):
        chunk = min((by_id[id] for id in edge.memories), key=lambda it: (it.document, it.lines))
        ends = [entity.mention for entity in chunk.entities if entity.id in (edge.source, edge.target)]
        line = max(re.split(r"\n|(?<=[a-z]\.) ", chunk.text), key=lambda it: sum(end in it for end in ends))
        print(f"{names[edge.source]} | {edge.label} | {names[edge.target]}\n    {' '.join(line.split())[:300]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", help="folders with files/ and entities.jsonl")
    parser.add_argument("--errors", choices=("odd", "even"), help="also print each mistake in those ranges")
    parser.add_argument("--relations", type=int, default=0, help="also print this many relations, drawn at random")
    parser.add_argument("--spacy-model", help="spacy.model; default: the rules alone")
    options = parser.parse_args()
    settings = {"embedding": {"model": "none"}, "spacy": {"model": options.spacy_model}}

    for data in options.data:
        with tempfile.TemporaryDirectory() as home, clew.open(home, embedded=True, settings=settings) as memory:
            chunks = ingested_chunks(memory, data)
            if (data / "entities.jsonl").exists():
                score(memory, data, chunks, options.errors)
            types = Counter(node.type for node in memory.export_graph().nodes)
            print(f"{types.total()} entities in {len(chunks)} chunks: {dict(types.most_common())}")
            if options.relations:
                print_relations(memory, chunks, options.relations)


if __name__ == "__main__":
    main()

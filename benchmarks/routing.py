"""How often the router finds the intent, and what routing does for recall.

python benchmarks routing DATA [--llm-model NAME]
python benchmarks routing DATA --listings
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from stores import NOW, questions

import clew
from clew.encoders.embedder import LocalEmbedder
from clew.model.settings import EmbeddingSettings
from clew.router.question import Question
from clew.router.reading import Reader

K = 5


def measure(memory: clew.Memory, question: dict, now: str) -> dict:
    asked = {"now": now, "timezone": "UTC", "namespaces": [question.get("namespace", "default")]}
    plain = memory.search(question["text"], route=False, graph=False, **asked)
    routed = memory.search(question["text"], route=True, **asked)

    def recall(found) -> float:
        return len({hit.ref for hit in found.results[:K]} & set(question["gold"])) / len(question["gold"])

    return {
        **question,
        "found": routed.route.intent,
        "by": routed.route.by,
        "plain": recall(plain),
        "routed": recall(routed),
        "slowdown": routed.took_ms / plain.took_ms,
    }


def report(name: str, rows: list[dict]) -> None:
    labelled = [row["found"] == row["intent"] for row in rows if "intent" in row]
    intents = f"{100 * mean(labelled):.1f}" if labelled else "-"
    plain, routed = (100 * mean(row[way] for row in rows) for way in ("plain", "routed"))
    slowdown = median(row["slowdown"] for row in rows)
    print(f"{name:<20}{len(rows):>6}{intents:>9}{plain:>11.1f}{routed:>12.1f}{routed - plain:>+7.1f}{slowdown:>7.1f}x")


def report_listings(texts: list[str]) -> None:
    for way, embedder in (("words", None), ("words and meaning", LocalEmbedder(EmbeddingSettings().model))):
        listed = [it for it in (Question(text, reader=Reader(embedder)) for text in texts) if it.asks]
        print(f"By {way}, {len(listed)} of {len(texts)} questions ask for a listing")
        for question in listed:
            print(f"  {question.asks:<14}{question.asks_chance:.2f}  {question.text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl and queries.jsonl")
    parser.add_argument("--llm-model", help="llm.model; default: CLEW_LLM__MODEL, or else the examples")
    parser.add_argument("--llm-api-base", help="llm.api_base")
    parser.add_argument("--now", default=NOW)
    parser.add_argument("--halves", action="store_true", help="also report odd and even questions apart")
    parser.add_argument("--listings", action="store_true", help="only show the questions that would get a listing")
    options = parser.parse_args()
    if options.listings:
        report_listings([question["text"] for question in questions(options.data)])
        return
    llm = {name: value for name in ("model", "api_base") if (value := getattr(options, f"llm_{name}"))}

    with tempfile.TemporaryDirectory() as home, clew.open(home, embedded=True, settings={"llm": llm}) as memory:
        memory.import_file(options.data / "corpus.jsonl")
        rows = [measure(memory, question, options.now) for question in questions(options.data)]

    print(f"{sum(row['by'] == 'llm' for row in rows)} of {len(rows)} questions were routed by a language model")
    print(f"{'':<20}{'n':>6}{'intent %':>9}{'plain R@5':>11}{'routed R@5':>12}{'gain':>7}{'time':>8}")
    parts = {"": rows} | ({"odd ": rows[::2], "even ": rows[1::2]} if options.halves else {})
    for part, members in parts.items():
        report(f"{part}all", members)
        by_intent = defaultdict(list)
        for row in members:
            by_intent[row.get("intent", row["found"])].append(row)
        for intent, group in sorted(by_intent.items()):
            report(f"  {intent}", group)

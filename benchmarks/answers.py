"""How often an answer is right, how often Clew says that it has none, and what an answer costs beside a search.

python benchmarks answers DATA... [--half even] [--unanswered develop] [--llm-model PROVIDER/NAME] [--show]

An answer is quoted if its first 600 characters hold one of the question's `answers`. A set's unanswerable questions are
its own, and those for it in data/answers. With --llm-model every question costs one call to that model. Its key
comes from the provider's own variable.
"""

import os
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from stores import NOW, arguments, lines, open_store

from clew.model.search import Answer

CHARACTERS = 600
OWN = Path(__file__).parent / "data" / "answers"
ROWS = {
    "quoted": "One passage answers: it is quoted",
    "found": "One passage answers: `found`",
    "right": "Of those `found`: it is quoted",
    "short": "Of those `found`: has a `short`",
    "short right": "`short` holds an answer, or is part of one",
    "refused": "Unanswerable: not `found`",
    "strong": "Unanswerable: a result is `strong`",
    "rightly strong": "Answerable: a result is `strong`",
    "by model": "Written by the model",
}


def asked(data: Path, half: str = "all", unanswered: str = "measure") -> list[dict]:
    file = data / "passages.jsonl" if (data / "passages.jsonl").exists() else data / "queries.jsonl"
    kept = {"all": (0, 1), "odd": (1,), "even": (0,)}[half]
    own = [question for number, question in enumerate(lines(file), 1) if number % 2 in kept]
    return own + [question for question in lines(OWN / f"{unanswered}.jsonl") if question["set"] == data.name]


def needed(question: dict) -> int:
    """How many passages or notes it takes to answer."""
    return len(question.get("passages") or question.get("gold") or ())


def plain(text: str) -> str:
    return " ".join(re.sub(r"[*`]", "", text).casefold().split())


def holds(text: str, question: dict) -> bool:
    return any(plain(answer) in plain(text) for answer in question.get("answers", ()))


def outcomes(question: dict, answer: Answer, strong: bool) -> dict[str, bool]:
    if not needed(question):
        return {"refused": not answer.found, "strong": strong}
    found = {"rightly strong": strong}
    if needed(question) == 1 and question.get("answers"):
        found |= {"quoted": holds(answer.text[:CHARACTERS], question), "found": answer.found}
        if answer.found:
            found |= {"right": found["quoted"], "short": bool(answer.short)}
        if answer.short:
            part = any(plain(answer.short) in plain(each) for each in question["answers"])
            found["short right"] = part or holds(answer.short, question)
    return found


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--half", choices=("all", "odd", "even"), default="all", help="the odd half was fitted on")
    parser.add_argument(
        "--unanswered", choices=("develop", "measure"), default="measure", help="the first was fitted on"
    )
    parser.add_argument("--llm-model", help="let this model write the answers, such as agent:claude-code")
    parser.add_argument("--show", action="store_true", help="print each answer")
    parser.add_argument("--keep-logits", action="store_true", help="keep the cross-encoder's outputs; no cost is shown")
    options = parser.parse_args()
    if options.llm_model:
        os.environ["CLEW_LLM__MODEL"] = options.llm_model
    table: dict[tuple[str, str], list[bool]] = defaultdict(list)
    seconds: dict[tuple[str, bool], float] = defaultdict(float)
    with ExitStack() as stack:
        if options.keep_logits:
            from inside import remember_logits

            stack.enter_context(remember_logits())
        for data in options.data:
            with open_store(data) as memory:
                questions = asked(data, options.half, options.unanswered)
                memory.search(questions[0]["text"], synthesize=True)
                for question in questions:
                    for synthesize in (False, True)[options.keep_logits :]:
                        # The models run on several threads, so processor time is the fair measure.
                        started = time.process_time()
                        found = memory.search(question["text"], now=NOW, synthesize=synthesize)
                        for name in (data.name, "all"):
                            seconds[name, synthesize] += time.process_time() - started
                    seen = outcomes(question, found.answer, any(hit.strength == "strong" for hit in found.results))
                    if options.llm_model:
                        seen["by model"] = found.answer.by == "llm"
                    for row, value in seen.items():
                        table[row, data.name].append(value)
                        table[row, "all"].append(value)
                    if options.show:
                        print(f"=== {question['text']} {question.get('answers')} {seen}\n{found.answer.text}\n")
    names = [*(data.name for data in options.data), "all"]
    print("| % (of) |", " | ".join(names), "|\n|" + "---|" * (len(names) + 1))
    for row, title in ROWS.items():
        if table[row, "all"]:
            cells = (f"{100 * sum(it) / len(it):.0f} ({len(it)})" if (it := table[row, name]) else "" for name in names)
            print(f"| {title} |", " | ".join(cells), "|")
    if not options.keep_logits and not options.llm_model:
        ratios = (f"{seconds[name, True] / seconds[name, False]:.1f}" for name in names)
        print("| Processor time of a search with its answer, in default searches |", " | ".join(ratios), "|")

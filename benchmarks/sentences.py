"""Large stores made of the corpora's real sentences, so that words and entities have true distributions."""

import json
import random
import re
import shutil
import sys
from functools import partial
from pathlib import Path

from splicing import grow
from stores import CACHE, lines, questions

import clew

SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{2}[.!?])\s+(?=[A-Z])")
KINDS = ("fact", "decision", "convention", "gotcha", "reference")
PROJECTS = 10
SPARE = 1_000
REAL = 100_000


def sentences(folders: list[Path]) -> list[str]:
    """Distinct, and always in the same shuffled order."""
    corpora = sorted(corpus for folder in folders if (corpus := folder / "corpus.jsonl").exists())
    texts = (record["text"] for corpus in corpora for record in lines(corpus))
    found = list({part: None for text in texts for part in SENTENCE_END.split(text) if 25 <= len(part) <= 600})
    random.Random(0).shuffle(found)
    return found


def queries(folders: list[Path]) -> list[str]:
    found = sorted({question["text"] for folder in folders for question in questions(folder)})
    random.Random(0).shuffle(found)
    return found


def place(choose: random.Random) -> dict[str, str]:
    """A tenth go to the namespace `side`, and all are spread over ten projects and five kinds."""
    kind, project = choose.choice(KINDS), f"project-{choose.randrange(PROJECTS)}"
    return {"kind": kind, "project": project, "namespace": "side" if choose.random() < 0.1 else "default"}


def write_records(texts: list[str], target: Path) -> Path:
    choose = random.Random(0)
    with target.open("w", encoding="utf-8") as file:
        for number, text in enumerate(texts):
            print(json.dumps({"ref": f"s{number}", "text": text, **place(choose)}), file=file)
    return target


def large_store(folders: list[Path], size: int) -> Path:
    """Kept between runs. The last `SPARE` sentences are never in it. Past `REAL`, memories are spliced."""
    home = CACHE / f"sentences-{size}"
    if (home / "loaded").exists():
        return home
    if size > REAL:
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(large_store(folders, REAL), home, ignore=shutil.ignore_patterns("loaded", "graph", "vectors"))
        grow(home, size, partial(place, random.Random(1)))
    else:
        texts = sentences(folders)[:-SPARE]
        if len(texts) < size:
            raise SystemExit(f"These corpora hold {len(texts)} sentences. Name more of them, or a smaller size.")
        print(f"Loading {size} sentences", file=sys.stderr)
        with clew.open(home, embedded=True) as memory:
            memory.import_file(write_records(texts[:size], home / "records.jsonl"))
        (home / "records.jsonl").unlink()
    (home / "loaded").touch()
    return home

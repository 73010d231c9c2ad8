"""How often the hook is rightly silent, and how often it helps: on prompts, on files and on commands.

python benchmarks hooks DATA/{team,caddy,scrapy,httpx-team} [--prompts FILE] [--show]
python benchmarks hooks DATA/{team,caddy,scrapy} --fit

In a set's prompts.jsonl, `gold` notes help and `fine` ones do no harm; without `gold`, nothing should be injected.
benchmarks/data/SET/actions.jsonl gives the notes that name a path or a command. Each prompt is the first of its
session, within the set's repository or else in no project. A file is opened twice, as for a read and an edit.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import tomlkit
from softmax import fit_chances
from stores import OWN_LABELS, arguments, lines, open_store

import clew
from clew.encoders.linear import FILE, MODELS
from clew.engine.operations.hooks import search_for
from clew.engine.planning import planned
from clew.engine.prompts import query_of
from clew.engine.usefulness import notes_for, signals_of
from clew.model.access import owner
from clew.model.agents import HookRequest

TUNING = Path(__file__).with_name("tuning-prompts.jsonl")


class Session:
    def __init__(self, memory: clew.Memory, data: Path, show: bool) -> None:
        self.memory, self.show = memory, show
        self.workspace = memory.client.transport.engine.workspace
        self.workspace.graph.link()  # a store from an earlier version is linked again in the background
        self.project = memory.call("repositories")["items"][0]["project"] if (data / "repository").exists() else None

    def refs(self, gold: list[str], calls: int = 1, **cue) -> list[str]:
        """What was injected. A chunk or a commit has no ref of the set's, and so is of no use."""
        items = []
        for _ in range(calls):
            found = self.memory.call("hook", project=self.project, injected=[it["id"] for it in items], **cue)
            items += found["items"]
            if self.show and (found["items"] or (gold and not items)):
                print(f"\n{cue} gold {gold}", *found["text"].splitlines()[2:-1], sep="\n")
        return [it["ref"] or it["id"] for it in items]


def report(label: str, right: list[bool]) -> None:
    if right:
        print(f"  {label:<44}{sum(right) / len(right):>5.0%}  {sum(right)} of {len(right)}")


def on_cues(session: Session, cases: list[dict], field: str, cue: str) -> None:
    found = [(it, session.refs(it["gold"], **{cue: it[field]})) for it in cases]
    report(f"On a {cue}: silent without gold", [not refs for it, refs in found if not it["gold"]])
    report(f"On a {cue}: brings a gold note", [bool({*refs} & {*it["gold"]}) for it, refs in found if it["gold"]])
    report(f"On a {cue}: lines of use", [ref in it["gold"] + it.get("fine", []) for it, refs in found for ref in refs])


def on_files(session: Session, labels: list[dict], repository: Path) -> None:
    """Every file of the repository is opened. A folder's note is due for each file directly in it."""
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=repository, capture_output=True, text=True, check=True)
    gold = {it["path"]: it["gold"] for it in labels}
    found = {
        path: session.refs(gold.get(path, []), 2, files=[path]) for path in filter(None, tracked.stdout.split("\0"))
    }
    within = {name: [it for it in found if it.rpartition("/")[0] == name] for name in gold if name not in found}
    own = [ref in found[path] for path in gold.keys() & found for ref in gold[path]]
    folders = [all(ref in found[it] for it in paths) for name, paths in within.items() for ref in gold[name]]
    others = [refs for path, refs in found.items() if not any(f"{path}/".startswith(f"{it}/") for it in gold)]
    report("On a file: brings a note on it or its symbol", own)
    report("On a file: brings a note on its folder", folders)
    report("On a file: silent for the others", [not refs for refs in others])


def examples(session: Session, data: Path) -> Iterator[tuple[dict, bool, float]]:
    """Each candidate's signals, whether it helps, and its share. A team beside a repository counts twice."""
    for prompt in lines(data / "prompts.jsonl") + (lines(TUNING) if data.name == "team" else []):
        if query := query_of(prompt["text"]):
            search = search_for(query, ["default"], HookRequest(project=session.project))
            plan = planned(session.workspace, owner(), search)
            notes = notes_for(session.workspace, plan, search)
            signals = signals_of(session.workspace, plan, notes)
            for place, hit in enumerate(notes.hits):
                own = {name: values[place] for name, values in signals.items()}
                yield own, hit.ref in prompt["gold"], 2.0 if session.project else 1.0


def fit(seen: list[tuple[dict, bool, float]]) -> None:
    ridge = dict.fromkeys(MODELS["hook"].weights, 1.0) | {"always": 0.01}
    weights = fit_chances(*map(list, zip(*seen, strict=True)), MODELS["hook"], ridge)
    file = tomlkit.parse(FILE.read_text(encoding="utf-8"))
    file["hook"].update({name: round(weight, 2) for name, weight in weights.items()})
    FILE.write_text(tomlkit.dumps(file), encoding="utf-8")
    print(tomlkit.dumps(file["hook"]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--prompts", type=Path, metavar="FILE", help="other prompts about the same corpus")
    parser.add_argument("--show", action="store_true", help="print every injection, and every miss")
    parser.add_argument("--fit", action="store_true", help="write [hook] in weights.toml, and measure nothing")
    options, seen = parser.parse_args(), []
    for data in options.data:
        with open_store(data) as memory:
            session = Session(memory, data, options.show)
            if options.fit:
                seen += examples(session, data)
                continue
            print(data.name)
            on_cues(session, lines(options.prompts or data / "prompts.jsonl"), "text", "prompt")
            if (file := OWN_LABELS / data.name / "actions.jsonl").exists():
                on_files(session, [it for it in lines(file) if "path" in it], data / "repository")
                on_cues(session, [it for it in lines(file) if "command" in it], "command", "command")
    if options.fit:
        fit(seen)

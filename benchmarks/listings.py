"""How often a routed search gives the right listing, and how often other questions get one.

python benchmarks listings DATA/{caddy,scrapy,vue} [DATA/OTHER...]

docs/benchmarks.md says what counts as right. With CLEW_EMBEDDING__MODEL=none, questions are read by their words alone.
Of a folder without listing questions, only its own questions are asked.
"""

import shlex
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from stores import OWN_LABELS, arguments, lines, open_store, questions

# A few days after the three repositories' last commits.
NOW = "2025-06-04T12:00:00Z"
AGREEMENT = 0.9
LISTED = 100


def listing_questions(data: Path) -> list[tuple[str, dict]]:
    """Each with the name of its set."""
    files = sorted((OWN_LABELS / "listings").glob("*.jsonl"))
    return [(file.stem, it) for file in files for it in lines(file) if it["repository"] == data.name]


def git_log(repository: Path, specification: str) -> list[list[list[str]]]:
    """The hash, name and address of each commit, newest first. A file's history may or may not go on past a rename."""
    given = [f"{it}T00:00Z" if it.startswith(("--since", "--until")) else it for it in shlex.split(specification)]
    command = ["git", "-C", repository, "log", "--no-merges", "--full-history", "--format=%H\t%aN\t%aE"]
    ways = [[], ["--follow"]] if (repository / given[-1]).is_file() else [[]]
    logs = (subprocess.check_output([*command, *way, *given], errors="replace") for way in ways)
    return [[line.split("\t") for line in log.splitlines() if "[bot]" not in line] for log in logs]


def agree(found: set, gold: set) -> bool:
    return len(found & gold) >= AGREEMENT * len(found | gold)


def right_changes(listing, log: list[list[str]], newest: int | None) -> bool:
    found, gold = [it.commit for it in listing.items], [commit for commit, _, _ in log]
    if newest:
        return set(found[:newest]) == set(gold[:newest])
    counted = abs(listing.total - len(gold)) <= (1 - AGREEMENT) * len(gold)
    return counted and agree(set(found), set(gold[:LISTED]))


def right_experts(listing, log: list[list[str]]) -> bool:
    address = {name: email for _, name, email in log}
    commits = Counter(address[name] for _, name, _ in log)
    most = sorted(commits.values(), reverse=True)[:5]
    first = [commits[address.get(it.name)] for it in listing.items[:3]]
    return bool(first) and most[0] in first and first[0] >= most[-1] and all(first)


def is_right(listing, question: dict, data: Path) -> bool:
    if not listing or listing.asks != question["asks"]:
        return False
    paths = [it.path for it in listing.items]
    logs = (log for it in question.get("log", ()) for log in git_log(data / "repository", it))
    match listing.asks:
        case "callers" | "implementers":
            labels = lines(data / "references.jsonl")
            label = next(it for it in labels if (it["asks"], it["symbol"]) == (listing.asks, question["symbol"]))
            gold, unknown = ({(it["path"], it["line"]) for it in label.get(key, ())} for key in ("gold", "unknown"))
            found = {(it.path, it.line) for it in listing.items} - unknown
            return agree(found, gold) if listing.asks == "callers" else agree(set(dict(found)), set(dict(gold)))
        case "tests":
            return set(question["files"]) <= set(list(dict.fromkeys(paths))[:3])
        case "experts":
            return any(right_experts(listing, log) for log in logs)
        case "changes":
            return any(right_changes(listing, log, question.get("newest")) for log in logs)
        case "files":
            task = next(it for it in lines(data / "tasks.jsonl") if it["id"] == question["task"])
            return not set(task["gold"]).isdisjoint(paths[:5])
    return all(any(f"{path}/".startswith(f"{part}/") for path in paths) for part in question["parts"])


def main() -> None:
    options = arguments(__doc__).parse_args()
    marks = defaultdict(list)
    for data in options.data:
        asked = listing_questions(data)
        if (data / "queries.jsonl").exists():
            asked += [("the sets' own", it | {"asks": None}) for it in questions(data)]
        with open_store(data) as memory:
            for name, question in asked:
                namespaces = [question.get("namespace", "default")]
                listing = memory.search(
                    question["text"], route=True, rerank=False, namespaces=namespaces, now=NOW, timezone="UTC"
                ).listing
                asks = question["asks"]
                right = is_right(listing, question, data) if asks else listing is None
                for row in (asks, "all") if asks else ("no listing",):
                    marks[name, row].append(right)
                if not right:
                    got = listing and f"{listing.asks} of {listing.of}: {listing.total}"
                    print(f"{data.name:<8}{asks or '-':<13}{question['text']}  →  {got}", flush=True)
    for (name, row), rights in sorted(marks.items()):
        print(f"{name:<15}{row:<14}{sum(rights):>4} of {len(rights)}")

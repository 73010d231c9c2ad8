"""Sends the agents' past transcripts to the `capture_many` operation, as if the hook had seen each exchange."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from clew.client.naming import ProjectNames
from clew.client.report import Progress, Report
from clew.client.transport import Call
from clew.ingest.sessions.transcripts import agent_of, entries, shortened, turns
from clew.model.errors import InvalidInput, LimitExceeded

BATCH_EXCHANGES = 50
OPENING_LINES = 200
"""Claude Code writes its hooks' output and other bookkeeping before the first message."""


def find_transcripts(path: Path) -> dict[Path, str]:
    """The transcripts at or under `path`, the oldest first, each with the agent that wrote it."""
    found = {}
    for file in path.rglob("*.jsonl") if path.is_dir() else [path]:
        try:
            # A pipe can be read only once, so it is left to the other readers.
            if file.is_file() and (agent := _agent(file)):
                found[file] = (file.stat().st_mtime, agent)
        except OSError:
            continue
    return {file: found[file][1] for file in sorted(found, key=lambda file: (found[file], file))}


def import_transcripts(
    call: Call,
    transcripts: dict[Path, str],
    options: dict[str, Any],
    project: str | None,
    source: str | None,
    on_progress: Progress | None,
) -> dict[str, Any]:
    report, done, distilling = Report("created", "updated", "unchanged", "learned"), 0, False
    names = ProjectNames(call)
    project_of = cache(lambda folder: project or (names.of(Path(folder)) if folder else None))
    for file, agent in transcripts.items():
        try:
            exchanges = _exchanges(file, project_of, source or agent, report)
            while batch := list(islice(exchanges, BATCH_EXCHANGES)):
                answer = call("capture_many", {"items": batch, **options})
                report.counts.update(created=answer["created"], unchanged=answer["unchanged"])
                report.counts["learned"] += len(answer["learned"])
                report.notify(*answer["notices"])
                distilling |= answer["distilling"] and answer["created"] > 0
                done += len(batch)
                if on_progress:
                    on_progress(done, None)
        except OSError as error:
            report.problem(file, None, f"Cannot read it: {error.strerror}.")
        except (InvalidInput, LimitExceeded) as refusal:
            call("capture_many", {"items": [], **options})  # raises if an option is at fault
            report.problem(file, None, str(refusal))
    if distilling:
        report.notify("The language model is now reading these sessions in the background, a call or more for each.")
    if report.counts["learned"] or distilling:
        report.notify("`clew list --where learned=true` shows what was learned.")
    return report.as_json()


def _agent(file: Path) -> str | None:
    with file.open("rb") as lines:
        opening = iter(lambda: lines.readline(1 << 22), b"")
        return agent_of(entries(islice(opening, OPENING_LINES)))


def _exchanges(
    file: Path, project_of: Callable[[str | None], str | None], source: str, report: Report
) -> Iterator[dict[str, Any]]:
    def damaged(line: int) -> None:
        report.problem(file, line, "The line is not JSON, so it was left out.")

    with file.open("rb") as lines:
        for turn in turns(entries(lines, damaged)):
            yield {
                "prompt": shortened(turn.prompt),
                "reply": shortened(turn.own_reply()),
                "project": project_of(turn.folder),
                "session": turn.session or file.stem,
                "source": source,
                "created_at": turn.at,
                "id": turn.id,
                "continues": turn.continues,
            }

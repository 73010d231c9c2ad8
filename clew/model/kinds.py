"""The kinds of memory. Free of pydantic, so that the CLI can list them."""

from collections.abc import Mapping
from typing import Literal, get_args

Kind = Literal[
    "fact",
    "preference",
    "decision",
    "convention",
    "gotcha",
    "reference",
    "episode",
    "task",
    "open-question",
    "bug",
    "pattern",
    "learning",
    "context",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
TRACKERS = ("jira", "github", "bugzilla")
"""The sources of tickets."""


def commit_of(source: str | None, metadata: Mapping[str, object]) -> str:
    """The hash, if the memory is a commit. A note that only cites one in its metadata is none."""
    return str(metadata.get("commit", "")) if source == "git" else ""

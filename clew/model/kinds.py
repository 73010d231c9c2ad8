"""The kinds of memory. Free of pydantic, so that the CLI can list them."""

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

"""The sizes past which a request is refused, and other numbers that a client needs without pydantic."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

QUERY_CHARACTERS = 8_000
REPHRASINGS = 3
PROMPT_CHARACTERS = 64_000
TASK_CHARACTERS = 256_000
RESULTS = 50
STRONG, MEDIUM = 0.85, 0.2
"""The relevance at which each strength starts."""
LABEL_CHARACTERS = 1_024
METADATA_KEYS = 200
MEMORY_BYTES = 256 * 1024
DOCUMENT_BYTES = 20 * 1024 * 1024
BODY_BYTES = 32 * 1024 * 1024
NOTE_TRAILS = 100
"""How many of one note's names can have drift."""
BATCH_ITEMS = 1_000
JSON_DEPTH = 32
TRAVERSAL_DEPTH = 4
TRAVERSAL_NODES = 500
IMPACT_NAMES, IMPACT_DEPTH, IMPACT_ITEMS = 200, 10, 20_000
LEAST_TOKENS = 50
PAGE_ITEMS = 1_000
ID_PREFIX = 8
CHARACTERS_PER_TOKEN = 4
"""How a budget of tokens is counted."""
HOOK_SECONDS = 4.0
LONGEST_HOOK_SECONDS = 120.0
HOOK_FILES = 50
EARLIER_NAMES = 20
COMMIT_CHARACTERS = 8_000
COMMIT_FILES = 1_000
COMMIT_PATH_BYTES = 180_000
LAST_SECOND = 2**37 - 1
"""The latest time of a commit, in Unix seconds. Git allows some that no date can hold."""
OTHER_NAMES = 20
FIRST_TAGS = 100
TAG_CLONES = 50
NAME_CHARACTERS = 300
"""How much of an imported row's title or text tells it from another with its ref."""


def batches(items: Sequence[T], size: int = BATCH_ITEMS) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def is_sendable(path: str) -> bool:
    """Whether a request takes it as a file's path."""
    return path.isprintable() and bool(path.strip()) and len(path) <= LABEL_CHARACTERS

"""Applying the present rules of redaction to what is stored."""

from pydantic import Field

from clew.model.base import Request, Response


class Redact(Request):
    dry_run: bool = False
    """Only say what would change."""


class RedactedMemory(Response):
    id: str
    namespace: str
    fields: list[str]
    """Those that held a secret."""
    excerpt: str
    """The words around the first secret, without it."""


class Redacted(Response):
    memories: int
    """How many memories and chunks held a secret."""
    others: int
    """How many earlier versions, documents' own fields, corrections and other records did."""
    items: list[RedactedMemory] = Field(default_factory=list)
    """The first 100 of those memories and chunks."""
    kinds: list[str] = Field(default_factory=list)
    dry_run: bool = False
    purged: bool = False
    """Whether the old text was wiped from the store's files. If that could not be finished, a notice says why."""
    notices: list[str] = Field(default_factory=list)

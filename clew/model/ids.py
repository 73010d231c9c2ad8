"""Ids as they are shown."""

from clew.model import limits


def short(id: str) -> str:
    """The start of an id, which every operation takes in place of the whole."""
    return id[: limits.ID_PREFIX]

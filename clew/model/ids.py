"""Ids as they are shown."""

import re

from clew.model import limits


def short(id: str) -> str:
    """The start of an id, which every operation takes in place of the whole."""
    return id[: limits.ID_PREFIX]


def is_pair(id: str) -> bool:
    """Two memories' ids joined by a dash, as opposed to one id or a ref."""
    return bool(re.fullmatch(r"[0-9a-f]+-[0-9a-f]+", id))

"""What the name of a repository's tag says, and what may be a commit's hash."""

import re

NO_BOUND = "is neither a tag nor an ISO 8601 time, such as 2026-03-14 or 2026-03-14T09:30:00Z."
HASH = re.compile(r"[0-9a-f]{40,64}")
SHORT_HASH = re.compile(r"\b[0-9a-f]{7,64}\b", re.IGNORECASE)
_PRE_RELEASE = re.compile(r"\d[-._]?(?:(?:alpha|beta|rc|pre|preview|dev|canary|next|nightly)(?![a-z])|[ab]\d)", re.I)


def is_tag(bound: str) -> bool:
    """Whether a `since` or an `until` names one. A tag that reads as a date is written `refs/tags/2026-03-14`."""
    return bool(re.fullmatch(r"(?!\d{4}-?(?:\d\d-?\d\d|W\d\d(?:-?\d)?)(?:$|T))[^\s~^:?*\[\\]{1,200}", bound))


def is_version(tag: str) -> bool:
    """As `latest` and `stable` are not."""
    return any(map(str.isdigit, tag))


def is_pre_release(tag: str) -> bool:
    return bool(_PRE_RELEASE.search(tag))


def preference(tag: str) -> tuple[object, ...]:
    """Of several tags on one commit, the least names it: `v1.2.0` before `v1`, `v1.2.0-rc2` and `latest`."""
    return not is_version(tag), is_pre_release(tag), -tag.count("."), len(tag), tag

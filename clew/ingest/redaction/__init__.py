"""Takes secrets out of text before it is stored, logged or sent to a provider."""

import re
from collections.abc import Iterable

from clew.ingest.redaction.judgement import called, is_secret
from clew.ingest.redaction.rules import MARK, RULES

__all__ = ["MARK", "Redactor"]

_HINTS = tuple((hint, rule) for rule in RULES for hint in rule.hints)
_MARKS = re.compile(re.escape(MARK))
_NOT_A_LINE_END = re.compile(r"[^\r\n]+")
_PASSES = 4


class Redactor:
    """Applies the built-in rules and the user's own patterns. Safe to share between threads."""

    def __init__(self, patterns: Iterable[re.Pattern[str] | str] = ()) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]

    def redact(self, text: str) -> tuple[str, list[str]]:
        """The text with each secret replaced by `[REDACTED]`, and the kinds removed. Lines keep their numbers."""
        kinds: dict[str, None] = {}
        # Removing one secret can uncover another that was glued to it.
        for _ in range(_PASSES):
            found = self._find(text)
            if not found:
                break
            text = _without(text, found, kinds)
        return text, list(kinds)

    def redact_field(self, name: str, value: str) -> tuple[str, list[str]]:
        """For a value that is stored apart from its name, as in `{"password": "hunter2"}`."""
        if value.strip() and "\n" not in value and is_secret(value.strip(), *called(name[:200])):
            return MARK, ["password or key"]
        return self.redact(value)

    def _find(self, text: str) -> list[tuple[int, int, str]]:
        lowered = text.lower()
        rules = dict.fromkeys([rule for hint, rule in _HINTS if hint in lowered])
        found = [(start, end, rule.kind) for rule in rules for start, end in rule.find(text)]
        for pattern in self._patterns:
            found += [(*match.span(), "redact.patterns") for match in pattern.finditer(text) if _is_new(match)]
        return found


def _is_new(match: re.Match[str]) -> bool:
    """False for a blank match, and for one inside the mark that an earlier redaction left."""
    reach = len(MARK)
    return bool(match[0].strip()) and not _MARKS.search(
        match.string, max(match.end() - reach, 0), match.start() + reach
    )


def _without(text: str, found: list[tuple[int, int, str]], kinds: dict[str, None]) -> str:
    parts = []
    done = 0
    for start, end, kind in sorted(found, key=lambda secret: (secret[0], -secret[1])):
        if end <= done:
            continue
        if start >= done:
            parts += [text[done:start], MARK]
            kinds[kind] = None
        parts.append(_NOT_A_LINE_END.sub("", text[max(start, done) : end]))
        done = end
    return "".join([*parts, text[done:]])

"""Reads a CODEOWNERS file, in GitHub's or GitLab's form. Free of pydantic, for thin clients."""

import re
from itertools import accumulate, takewhile
from typing import NamedTuple

from pathspec import GitIgnoreSpec

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
"""Where the file may be. The first that exists counts."""
_WORD = re.compile(r"(?:\\.|\S)+")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?=\s|$)")


class OwnerRule(NamedTuple):
    line: int
    pattern: str
    owners: list[str]
    section: str
    comment: str
    """The comment directly above it, which often names the area."""

    def sentence(self) -> str:
        """What the rule says, in words that a question about it would use."""
        *others, last = self.owners or ["Nobody"]
        who = f"{', '.join(others)} and {last} own" if others else f"{last} owns"
        what = "every file that no later rule covers" if self.pattern == "*" else f"`{self.pattern.lstrip('/') or '/'}`"
        return f"{who} {what}." + (f"\n{self.comment}" if self.comment else "")


def read_rules(text: str) -> list[OwnerRule]:
    rules: list[OwnerRule] = []
    section, defaults, comment = "", list[str](), list[str]()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("#"):
            comment.append(line.lstrip("# "))
            continue
        line, *remark = re.split(r"\s#", line, maxsplit=1)
        if heading := _SECTION.match(line):
            section, defaults = heading[1], _owners(line[heading.end() :].split())
        elif words := _WORD.findall(line):
            said = " ".join(filter(None, map(str.strip, comment[-2:] + remark)))
            rules.append(OwnerRule(number, words[0], _owners(words[1:]) or defaults, section, said))
        comment = []
    return rules


class Ownership:
    """In each section, the last rule that matches a path gives its owners."""

    def __init__(self, text: str) -> None:
        # A large repository has thousands of rules, so each is filed under the path that it plainly starts with.
        self._under: dict[str, list[tuple[OwnerRule, GitIgnoreSpec]]] = {}
        for rule in read_rules(text):
            anchored = "/" in rule.pattern.rstrip("/")
            plain = takewhile(lambda part: not set(part) & set("*?[\\"), rule.pattern.strip("/").split("/"))
            if spec := _compiled(rule.pattern):
                self._under.setdefault("/".join(plain) if anchored else "", []).append((rule, spec))

    def of(self, path: str) -> list[str]:
        found: dict[str, list[str]] = {}
        starts = ("", *accumulate(path.split("/"), "{}/{}".format))
        rules = (each for start in starts for each in self._under.get(start, ()))
        for rule, spec in sorted(rules, key=lambda each: -each[0].line):
            # Unlike in .gitignore, `docs/*` does not reach into the folders under `docs`.
            too_deep = rule.pattern.endswith("/*") and "**" not in rule.pattern
            too_deep = too_deep and path.count("/") != rule.pattern.lstrip("/").count("/")
            if rule.section not in found and not too_deep and spec.match_file(path):
                found[rule.section] = rule.owners
        return list(dict.fromkeys(owner for owners in reversed(found.values()) for owner in owners))


def _owners(words: list[str]) -> list[str]:
    return [word for word in words if "@" in word]


def _compiled(pattern: str) -> GitIgnoreSpec | None:
    """A malformed rule is passed over, as GitHub does."""
    try:
        return GitIgnoreSpec.from_lines([pattern], backend="simple")
    except (ValueError, re.error):
        return None

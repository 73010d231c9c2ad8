"""Reads a CODEOWNERS file, in GitHub's or GitLab's form. Free of pydantic, for thin clients."""

import re
from itertools import takewhile
from typing import NamedTuple

from clew.text.paths import folders_above

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
"""Where the file may be. The first that exists counts."""
_WORD = re.compile(r"(?:\\.|\S)+")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[[^\]]*\])?\S*")
_ONLY_GITLAB = re.compile(r"^[ \t]*(?:!|\^?\[[^\]\n]+\](?:\[[^\]\n]*\])?(?!\S))", re.MULTILINE)
_REMARK = re.compile(r"(?<!\\)\s#")
_GLOB_PART = re.compile(r"(?:\*\*+/)+|\*\*+|\\.|\[[^\]/\\]+\]|.")
_WILDCARDS = {"*": "[^/]*", "?": "[^/]"}


class OwnerRule(NamedTuple):
    line: int
    pattern: str
    owners: list[str]
    section: str
    comment: str
    """The comment directly above it, which often names the area."""
    excludes: bool = False
    """GitLab's `!path`: no rule of its section covers the path, not even a later one."""

    def sentence(self) -> str:
        """What the rule says, in words that a question about it would use."""
        *others, last = self.owners or ["Nobody"]
        who = f"{', '.join(others)} and {last} own" if others else f"{last} owns"
        what = "every file that no later rule covers" if self.pattern == "*" else f"`{self.pattern.lstrip('/') or '/'}`"
        within = f" in {self.section}" if self.excludes and self.section else ""
        return f"{who} {what}{within}." + (f"\n{self.comment}" if self.comment else "")


def read_rules(text: str, path: str = "") -> list[OwnerRule]:
    """`path` is where the file is. A line that its host would pass over gives no rule."""
    rules: list[OwnerRule] = []
    names: dict[str, str] = {}
    on_gitlab = _is_for_gitlab(text, path)
    section, defaults, comment = "", list[str](), list[str]()
    for number, whole in enumerate(map(str.strip, text.split("\n")), 1):
        if whole.startswith("#"):
            comment.append(whole.lstrip("# "))
            continue
        line, *remark = _REMARK.split(whole, maxsplit=1)
        said = " ".join(filter(None, map(str.strip, comment[-2:] + remark)))
        comment = []
        if not line:
            continue
        pattern, *words = _WORD.findall(line)
        if not on_gitlab:
            if not pattern.startswith(("!", "\\#")) and _owners(words) == words:
                rules.append(OwnerRule(number, pattern, words, section, said))
        elif heading := _SECTION.match(line):
            section = names.setdefault(heading[1].casefold(), heading[1])
            defaults = _owners(line[heading.end() :].split())
        elif pattern.startswith("!"):
            rules.append(OwnerRule(number, pattern[1:], [], section, said, excludes=True))
        elif not pattern.startswith(("[", "^[")):
            # GitLab knows no comment after a rule, so whoever is named there is an owner.
            named = _owners(words + [word.strip("(),.;:") for word in "".join(remark).split()])
            rules.append(OwnerRule(number, pattern, named or defaults, section, said))
    return rules


class Ownership:
    """In each section, the last rule that matches a path gives its owners."""

    def __init__(self, text: str, path: str = "") -> None:
        rules, on_gitlab = read_rules(text, path), _is_for_gitlab(text, path)
        # A large repository has thousands of rules, so each is filed under the path that it plainly starts with.
        self._under: dict[str, list[tuple[OwnerRule, re.Pattern[str]]]] = {}
        for rule in rules:
            # GitLab looks for `docs/api.md` in every folder, and GitHub at the top.
            anchored = rule.pattern.startswith("/") or ("/" in rule.pattern.rstrip("/") and not on_gitlab)
            plain = takewhile(lambda part: not set(part) & set("*?[\\"), rule.pattern.strip("/").split("/"))
            compiled = _compiled(rule.pattern, anchored, on_gitlab)
            self._under.setdefault("/".join(plain) if anchored else "", []).append((rule, compiled))

    def of(self, path: str) -> list[str]:
        found: dict[str, list[str]] = {}
        starts = ("", path, *folders_above(path))
        rules = (each for start in starts for each in self._under.get(start, ()))
        for rule, pattern in sorted(rules, key=lambda each: -each[0].line):
            if (rule.excludes or rule.section not in found) and pattern.fullmatch(path):
                found[rule.section] = rule.owners
        return list(dict.fromkeys(owner for owners in reversed(found.values()) for owner in owners))


def _is_for_gitlab(text: str, path: str) -> bool:
    """Both hosts look at the top and in docs, so there only the file's form can tell."""
    return path.startswith(".gitlab/") or (not path.startswith(".github/") and bool(_ONLY_GITLAB.search(text)))


def _owners(words: list[str]) -> list[str]:
    return [word for word in words if "@" in word[:-1]]


def _compiled(pattern: str, anchored: bool, on_gitlab: bool) -> re.Pattern[str]:
    """Unlike in .gitignore, `[id]` is a name on GitHub, and `docs/*` does not reach into the folders under `docs`."""

    def translated(found: re.Match[str]) -> str:
        part = found[0]
        if part.startswith("[") and len(part) > 1:
            return _one_of(part[1:-1]) if on_gitlab else re.escape(part)
        if part.startswith("**"):
            return "(?:.*/)?" if part.endswith("/") else "[^/]*" if on_gitlab else ".*"
        return _WILDCARDS.get(part) or re.escape(part[-1])

    body = _GLOB_PART.sub(translated, pattern.strip("/")) or ".*"
    if pattern.endswith("/"):
        below = "/.*" if pattern.strip("/") else ""
    else:  # GitLab takes a name for a folder only with a final slash.
        below = "" if on_gitlab or pattern.endswith("/*") else "(?:/.*)?"
    return re.compile(("" if anchored else "(?:.*/)?") + body + below, re.DOTALL)


def _one_of(letters: str) -> str:
    """A shell's brackets, as in `[ch]`, `[a-f]` and `[!_]`."""
    negated = letters[0] in "!^"
    ranges = ((first, last or first) for first, last in re.findall(r"(.)(?:-(.))?", letters[negated:]))
    among = "|".join(f"[{re.escape(first)}-{re.escape(last)}]" for first, last in ranges if first <= last) or "(?!)"
    return f"(?{'!' if negated else '='}{among})[^/]"

"""Which programs a shell command runs, and on which files. The hook imports this, so its word lists stand here."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

READ_CHARACTERS, MOST_WORDS, MOST_CALLS = 4_000, 40, 30
_NOT_READING = re.compile(r"cd|pushd|popd|pwd|ls|dir|tree|find|fd|du|stat|wc|echo|printf|test|which|mkdir|export|sleep")
_EVERYDAY = re.compile(r"cat|bat|nl|head|tail|less|more|sed|awk|grep|rg|sort|uniq|cut|tr|tee|diff|cp|mv|touch|true|set")
_WRAPPER = re.compile(
    r"(?:sudo|env|time|timeout|nice|nohup|exec|command|xargs|watch|if|then|elif|else|while|until|do|[!{]"
    r"|npx|bunx|uvx|(?:ba|z)?sh|(?:python[\d.]*|py) -m|(?:uv|poetry|pipenv|pdm|hatch|pipx) run"
    r"|(?:bundle|npm|pnpm|yarn) (?:exec|dlx))(?= )"
)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n.*?(?:^[ \t]*\1[ \t]*$|\Z)""", re.S | re.M)
_COMMENT = re.compile(r"^[ \t]*#.*", re.M)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_PLAIN = re.compile(r"[\w.:/+-]{1,60}")
_BETWEEN_CALLS = ";&|()\n"


class Call(NamedTuple):
    folder: str
    """Where the `cd`s before it lead, from where the command starts."""
    path: str
    """The program, as it was written."""
    arguments: tuple[str, ...]

    @property
    def program(self) -> str:
        return posixpath.basename(self.path).removesuffix(".exe")

    @property
    def is_telling(self) -> bool:
        """False for `ls` and `cat`, which any session runs, and which notes name only in passing."""
        everyday = _NOT_READING.fullmatch(self.program) or _EVERYDAY.fullmatch(self.program)
        return bool(_PLAIN.fullmatch(self.program)) and not everyday

    def paths(self) -> list[str]:
        """Whatever may be a file that it reads or runs. pytest's `::name` and an editor's `:12` are cut off."""
        operands = () if _NOT_READING.fullmatch(self.program) else self.arguments
        words = [self.path] * ("/" in self.path) + [it.rpartition("=")[2] for it in operands]
        names = (re.sub(r"::.*|:[\d:]+$", "", it) for it in words if it and not it.startswith("-"))
        return [posixpath.normpath(posixpath.join(self.folder, it)) for it in names]

    def in_brief(self) -> str:
        """Without what tends to hold a secret: quoted text, addresses, and the values after `=`."""
        names = (it.partition("=")[0] for it in self.arguments)
        return " ".join([self.program, *(it if _PLAIN.fullmatch(it) and "//" not in it else "_" for it in names)])


def calls(command: str) -> list[Call]:
    """In order. `uv run pytest` is a call of uv and one of pytest. Nothing is expanded, and no text is refused."""
    found, folder = [], ""
    for words in _simple_commands(command):
        for path, *arguments in _unwrapped(words):
            if path in ("cd", "pushd") and arguments:
                folder = posixpath.join(folder, arguments[-1])
            found.append(Call(folder, path, tuple(arguments)))
            if len(found) == MOST_CALLS:
                return list(dict.fromkeys(found))
    return list(dict.fromkeys(found))


def _simple_commands(command: str) -> list[list[str]]:
    text = _COMMENT.sub("", _HERE_DOCUMENT.sub(r"\2", command.replace("\r\n", "\n"))).replace("\\\n", " ")
    lexer = shlex.shlex(text[:READ_CHARACTERS], posix=True, punctuation_chars=f"{_BETWEEN_CALLS}<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    found: list[list[str]] = [[]]
    with suppress(ValueError):  # a quote that never ends leaves the words before it
        for word in lexer:
            if word and not word.strip(_BETWEEN_CALLS):
                found.append([])
            elif word.strip(f"{_BETWEEN_CALLS}<>"):
                found[-1].append(word)
    return [words[:MOST_WORDS] for words in found]


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    while words and _ASSIGNMENT.match(words[0]):
        words = words[1:]
    if not words:
        return
    yield words
    if not (wrapper := _WRAPPER.match(" ".join([posixpath.basename(words[0]), *words[1:3]]))):
        return
    for at in range(len(wrapper[0].split()), len(words)):
        if wrapper[0].endswith("sh") and re.fullmatch(r"-\w*c", words[at - 1]):
            yield from (it for inner in _simple_commands(words[at]) for it in _unwrapped(inner))
            return
        if not re.match(r"[-\d]", words[at]):
            yield from _unwrapped(words[at:])
            # After an option, this may only have been its value, as in `sudo -u deploy make`.
            if words[at - 1] in wrapper[0].split() or not re.fullmatch(r"--?[\w-]+", words[at - 1]):
                return

"""What a definition's own lines and the comment above them say about it."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from clew.ingest.code.trees import last_row
from clew.text.sentences import sentences

LONGEST = 200
"""Of a signature or a sentence, in characters."""

_ABOVE = re.compile(rb"\s*(?://(?!!)|/\*|\*(?:\s|/|$)|#(?!!|\s*(?:include|define|if|el|endif|pragma|undef|region))\s*)")
_MARKS = re.compile(r"^\s*(?:/\*+!?|//+!?|\*+(?!/)|#+)|\*+/\s*$|</?(?:summary|p|b|i|c|em|code)>")
_LINK = re.compile(r'\{@\w+ #?([^{}]*)\}|<\w+ (?:cref|name|langword)="([^"]*)" ?/>')
_NO_PROSE = re.compile(r"@|go:|\+build|eslint|noqa|type:|-\*-|!|frozen_string|:param|<\w|[-=~*]{3}")
_LICENCE = re.compile(r"copyright|licen[cs]e", re.IGNORECASE)
_TEST = re.compile(
    r"#\[(?:(?:\w+::)?(?:test|rstest|bench)\b|cfg\((?:all\()?test\b)|@(?:\w*Test|TestFactory)\b"
    r"|\[(?:Fact|Theory|Test|TestCase|TestMethod)[](,]"
)


def first_row(lines: list[bytes], node: Node, highest: int) -> int:
    """Where the comments and attributes directly above it start, which is no higher than row `highest`."""
    first, column = node.start_point[0], node.start_point[1]
    if column > LONGEST or lines[first][:column].strip():
        return first
    in_block = False
    for row in range(first - 1, highest - 1, -1):
        line = lines[row].strip()
        if in_block and b"*/" in line:
            break
        # Between `/*` and `*/`, a line needs no mark of its own.
        in_block = (in_block or (line.endswith(b"*/") and not line.startswith((b"//", b"#")))) and b"/*" not in line
        if not in_block:
            if not _ABOVE.match(line, 0, LONGEST):
                break
            first = row
    return first


def is_marked_test(head: str) -> bool:
    return any(_TEST.match(line.lstrip()) for line in head.split("\n"))


def signature(source: bytes, whole: Node, name: Node, body: Node | None) -> str:
    start = max(whole.start_byte, name.start_byte - min(name.start_point[1], LONGEST))
    end = min(body.start_byte if body else whole.end_byte, start + 3 * LONGEST)
    said = bytearray(source[start:end])
    for node in _comments(whole, start, end) if b"#" in said or b"/" in said else ():
        said[node.start_byte - start : node.end_byte - start] = b" " * (min(node.end_byte, end) - node.start_byte)
    head = said if body else re.split(rb"\{\s*\n", said)[0]
    return " ".join(head.decode(errors="ignore").split()).removesuffix("=>").rstrip(" :{;=")[:LONGEST]


def _comments(whole: Node, start: int, end: int) -> Iterator[Node]:
    due = [whole]
    while due:
        node = due.pop()
        if not node.type.endswith("comment"):
            due += takewhile(lambda it: it.start_byte < end, node.named_children)
        elif node.start_byte >= start:
            yield node


def docstring(body: Node | None) -> str:
    for statement in body.named_children if body else ():
        if statement.type != "comment":
            string = statement.named_child(0) if statement.named_child_count == 1 else None
            if not string or (statement.type, string.type) != ("expression_statement", "string"):
                break
            said = b"".join(it.text or b"" for it in string.children if it.type == "string_content")
            return _first_sentence(said[: 10 * LONGEST].decode(errors="ignore").split("\n"))
    return ""


def comment(lines: list[bytes]) -> str:
    prose = (it[: 2 * LONGEST].decode(errors="ignore") for it in lines if not it.lstrip().startswith(b"#["))
    return _first_sentence([_MARKS.sub("", it) for it in prose])


def opening_comment(root: Node) -> str:
    """The first at the top of a file that is no licence, and is not about the definition below it."""
    blocks: list[list[Node]] = []
    for node in root.named_children:
        adjoins = bool(blocks) and node.start_point[0] <= last_row(blocks[-1][-1]) + 1
        if "comment" in node.type:
            blocks += [] if adjoins else [[]]
            blocks[-1].append(node)
        elif node.type != "php_tag":
            inward = adjoins and (blocks[-1][0].text or b"").startswith((b"//!", b"/*!"))
            if adjoins and not inward and not re.search("package|import|use_|include", node.type):
                blocks.pop()
            break
    texts = (b"\n".join((it.text or b"").rstrip() for it in block) for block in blocks)
    said = (comment(it.split(b"\n")) for it in texts if not _LICENCE.search(it.decode(errors="ignore")))
    return next(filter(None, said), "")


def _first_sentence(lines: list[str]) -> str:
    kept: list[str] = []
    for line in map(str.strip, lines):
        if line and not _NO_PROSE.match(line):
            kept.append(line)
        elif kept or line.startswith("@"):
            break
    prose = _LINK.sub(r"\1\2", " ".join(" ".join(kept).split()))
    return next(iter(sentences(prose[: 2 * LONGEST], typed=True)), "")[:LONGEST]

"""Reads the visible text of an HTML page into blocks, with the source line of each."""

import re
from collections.abc import Callable, Iterator
from html import unescape

from clew.ingest.blocks import Block, Parsed

# html.parser is quadratic on unclosed tags in Python versions that we support. Here, as in a browser,
# whatever is left open runs to the end of the page, so nothing is read twice.
_TOKEN = re.compile(
    r"""<!--.*?(?:-->|\Z) | <[!?][^>]*+>?
    | <(?P<raw>script|style|title|textarea)(?=[\s>])[^>]*+>?(?P<content>.*?)(?:</(?P=raw)\s*+>|\Z)
    | <(?P<closing>/?)(?P<tag>[a-z][^\s/>]*+)(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?
    | (?P<text>[^<]++|<)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_HREF = re.compile(r"""\shref\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S+))""", re.IGNORECASE)
_LONG_ENTITY = re.compile(r"&#\d{9,}")
_HIDDEN = {"nav", "noscript", "svg", "template", "select"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    *_LEVELS,
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt", "figcaption"),
    *("figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table", "ul"),
}


def parse_html(source: str, clean: Callable[[str], str]) -> Parsed:
    page = _Page()
    line = 1
    for token in _TOKEN.finditer(source):
        page.read(token, line)
        line += token[0].count("\n")
    page.end_block()
    return Parsed(clean(page.title) or None, _cleaned(page.blocks, clean))


def _cleaned(blocks: list[Block], clean: Callable[[str], str]) -> Iterator[Block]:
    """Markup can split a secret, and a secret can span blocks, so it is the whole visible text that is cleaned."""
    lines = iter(clean("\n".join(block.text for block in blocks)).split("\n"))
    for block in blocks:
        text = "\n".join(next(lines) for _ in block.lines).rstrip()
        if text:
            links = [(min(offset, len(text) - 1), clean(target)) for offset, target in block.links]
            yield block._replace(text=" ".join(text.split()) if block.level else text, links=links)


def _unescape(text: str) -> str:
    # Python refuses to read a number of several thousand digits.
    return unescape(_LONG_ENTITY.sub("\ufffd", text)).replace("\r", " ")


class _Page:
    def __init__(self) -> None:
        self.title = ""
        self.blocks: list[Block] = []
        self._hidden: list[str] = []
        self._level = 0
        self._preformatted = False
        self._start_block()

    def _start_block(self) -> None:
        self._parts: list[str] = []
        self._lines: list[int] = []
        self._links: list[tuple[int, str]] = []
        self._length = 0
        self._gap = ""

    def end_block(self) -> None:
        if self._parts:
            self.blocks.append(Block("".join(self._parts), self._lines, self._level, self._links, self._preformatted))
            self._start_block()

    def read(self, token: re.Match[str], line: int) -> None:
        tag = (token["tag"] or "").lower()
        if tag in _HIDDEN:
            if token["closing"]:
                del self._hidden[-1:]
            elif not token["attributes"].endswith("/"):
                self._hidden.append(tag)
        elif tag in ("main", "h1") and not token["closing"] and self._hidden == ["nav"]:
            self._hidden.clear()
            self._tag(tag, token, line)
        elif self._hidden:
            return
        elif tag:
            self._tag(tag, token, line)
        elif token["text"]:
            for offset, text in enumerate(token["text"].split("\n")):
                if offset:
                    self._gap = "\n"
                self._write(_unescape(text).replace("\n", " "), line + offset)
        elif (token["raw"] or "").lower() == "title" and not self.title:
            self.title = " ".join(_unescape(token["content"]).split())

    def _tag(self, tag: str, token: re.Match[str], line: int) -> None:
        opens = not token["closing"]
        if tag in _BREAKS:
            self.end_block()
            self._level = _LEVELS.get(tag, 0) if opens else 0
            if tag == "pre":
                self._preformatted = opens
        elif tag in ("br", "tr"):
            self._gap = "\n"
        elif tag in ("td", "th") and opens:
            self._gap = self._gap if self._gap == "\n" else " | "
        elif tag == "a" and opens and (href := _HREF.search(token["attributes"])):
            self._links.append((self._length, _unescape(href[href.lastindex or 0])))
        elif tag == "redacted":
            self._write(f"<{token['closing']}redacted>", line)

    def _write(self, text: str, line: int) -> None:
        words = text if self._preformatted else " ".join(text.split())
        if not self._preformatted and text[:1].isspace():
            self._gap = self._gap or " "
        if not words or (self._level and words in ("¶", "#")):
            return
        if not self._parts or self._gap == "\n":
            self._lines.append(line)
        self._parts.append(self._gap + words if self._parts else words)
        self._length += len(self._parts[-1])
        self._gap = " " if not self._preformatted and text[-1].isspace() else ""

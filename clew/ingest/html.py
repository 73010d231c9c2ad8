"""Reads the visible text of an HTML page into blocks, with the source line of each."""

import re
from collections.abc import Callable, Iterator
from html import unescape

from clew.ingest.blocks import Block, Parsed
from clew.ingest.chunking import HEADER_BYTES
from clew.ingest.tables import MOST_HEADER_ROWS, cells, continues_header

# html.parser is quadratic on unclosed tags in Python versions that we support. Here, as in a browser,
# whatever is left open runs to the end of the page, so nothing is read twice.
_TOKEN = re.compile(
    r"""<!--.*?(?:-->|\Z) | <[!?][^>]*+>?
    | <(?P<raw>script|style|title|textarea)(?=[\s>])[^>]*+>?(?P<content>.*?)(?:</(?P=raw)\s*+>|\Z)
    | <(?P<closing>/?)(?P<tag>[a-z][^\s/>]*+)(?P<attributes>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?
    | (?P<text>[^<]++|<)""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_LONG_ENTITY = re.compile(r"&#\d{9,}")
_HIDDEN = {"nav", "noscript", "svg", "template", "select"}
_DESCRIBING = {"author", "date", "description", "keywords"}
_WITHIN_CELLS = {"br", "div", "li", "ol", "p", "ul"}
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BREAKS = {
    *_LEVELS,
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt", "figcaption"),
    *("figure", "footer", "form", "header", "hr", "li", "main", "ol", "p", "pre", "section", "summary", "table", "ul"),
}


def parse_html(source: str, clean: Callable[[str], str], line: int = 1) -> Parsed:
    page = _Page()
    for token in _TOKEN.finditer(source):
        page.read(token, line)
        line += token[0].count("\n")
    page.end_block()
    fields = {name: clean(value) for name, value in page.fields.items()}
    return Parsed(clean(page.title) or None, _cleaned(page.blocks, clean), fields)


def _cleaned(blocks: list[Block], clean: Callable[[str], str]) -> Iterator[Block]:
    """Markup can split a secret, and a secret can span blocks, so it is the whole visible text that is cleaned."""
    lines = iter(clean("\n".join(block.text for block in blocks)).split("\n"))
    for block in blocks:
        text = "\n".join(next(lines) for _ in block.lines).rstrip()
        if text:
            links = [(min(offset, len(text) - 1), clean(target)) for offset, target in block.links]
            header = "\n".join(text.split("\n", block.header_end)[: block.header_end]) or clean(block.header)
            yield block._replace(text=" ".join(text.split()) if block.level else text, links=links, header=header)


def _attribute(name: str, attributes: str) -> str:
    found = re.search(rf"""\s{name}\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S+))""", attributes, re.IGNORECASE)
    return _unescape(found[found.lastindex or 0]) if found else ""


def _unescape(text: str) -> str:
    # Python refuses to read a number of several thousand digits.
    return unescape(_LONG_ENTITY.sub("\ufffd", text)).replace("\r", " ")


class _Table:
    """Tells which of a table's first rows are its header."""

    def __init__(self) -> None:
        self.rows = 0
        self._in_head = False
        self._first_data = 0
        """The number of the first row that has text in an ordinary cell."""
        self._in_data = False
        self._header: str | None = None

    def read(self, tag: str, opens: bool) -> None:
        if tag in ("thead", "tbody"):
            self._in_head = tag == "thead" and opens
        elif tag == "tr" and opens:
            self.rows += 1
        elif tag in ("td", "th") and opens:
            self._in_data = tag == "td" and not self._in_head

    def saw_text(self) -> None:
        if self._in_data and not self._first_data:
            self._first_data = self.rows

    def marked(self, block: Block) -> Block:
        if self._header is not None:
            return block._replace(by_line=True, header=self._header)
        lines = block.text.split("\n", MOST_HEADER_ROWS + 2)[: MOST_HEADER_ROWS + 2]
        end = min(self._first_data - 1, MOST_HEADER_ROWS)
        if end < 1:
            # No row is marked as the header. A table that only lays out a page has long rows.
            end = int(len(lines[0]) <= HEADER_BYTES and " | " in lines[0])
            end += end and len(lines) > 2 and continues_header(*map(cells, lines[:3]))
        self._header = "\n".join(lines[:end])
        return block._replace(by_line=True, header_end=end)


class _Page:
    def __init__(self) -> None:
        self.title = ""
        self.blocks: list[Block] = []
        self._hidden: list[str] = []
        self._level = 0
        self._preformatted = False
        self.fields: dict[str, str] = {}
        self._tables: list[_Table] = []
        self._start_block()

    def _start_block(self) -> None:
        self._parts: list[str] = []
        self._lines: list[int] = []
        self._links: list[tuple[int, str]] = []
        self._length = 0
        self._gap = ""

    def end_block(self) -> None:
        if self._parts:
            block = Block("".join(self._parts), self._lines, self._level, self._links, self._preformatted)
            self.blocks.append(self._tables[-1].marked(block) if self._in_rows() else block)
            self._start_block()

    def _in_rows(self) -> bool:
        return bool(self._tables and self._tables[-1].rows) and not self._preformatted and not self._level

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
                    self._gap = (self._gap or " ") if self._in_rows() else "\n"
                self._write(_unescape(text).replace("\n", " "), line + offset)
        elif (token["raw"] or "").lower() == "title" and not self.title:
            self.title = " ".join(_unescape(token["content"]).split())

    def _tag(self, tag: str, token: re.Match[str], line: int) -> None:
        opens = not token["closing"]
        if self._tables:
            self._tables[-1].read(tag, opens)
        if tag in _WITHIN_CELLS and self._in_rows():
            self._gap = self._gap or " "
        elif tag in _BREAKS:
            self.end_block()
            self._level = _LEVELS.get(tag, 0) if opens else 0
            if tag == "pre":
                self._preformatted = opens
            elif tag == "table" and opens:
                self._tables.append(_Table())
            elif tag == "table":
                del self._tables[-1:]
        elif tag in ("br", "tr"):
            self._gap = "\n"
        elif tag in ("td", "th") and opens:
            self._gap = self._gap if self._gap == "\n" else " | "
        elif tag == "a" and opens and (href := _attribute("href", token["attributes"])):
            self._links.append((self._length, href))
        elif tag == "meta" and (name := _attribute("name", token["attributes"]).lower()) in _DESCRIBING:
            if value := " ".join(_attribute("content", token["attributes"]).split())[:1000]:
                self.fields[name] = value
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
        if self._tables:
            self._tables[-1].saw_text()
        self._parts.append(self._gap + words if self._parts else words)
        self._length += len(self._parts[-1])
        self._gap = " " if not self._preformatted and text[-1].isspace() else ""

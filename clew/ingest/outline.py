"""Turns a document into its title and chunks."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from clew.ingest.blocks import Block, Parsed, parse_text
from clew.ingest.chunking import HEADING_CHARACTERS, pack
from clew.ingest.formats import format_of
from clew.ingest.html import parse_html
from clew.ingest.markdown import parse_markdown
from clew.ingest.pdf import parse_pdf
from clew.model import limits
from clew.model.documents import Chunk, NewDocument, Outline
from clew.model.errors import LimitExceeded

_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|//|[{<$]")
_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|ico|mp4|mov|zip|gz|css)$", re.IGNORECASE)
# A saved terminal session has colour codes, which would run into the word that follows them.
_NOT_TEXT = re.compile(r"\0|\x1b\[[0-9;]*[mK]")
_LONGEST_PATH = 1024


def outline(document: NewDocument, clean: Callable[[str], str]) -> Outline:
    """`clean` removes secrets and keeps the line count. It sees the whole text, so that no cut can hide one."""
    parsed = _parse(document, clean)
    titles = [parsed.title] if parsed.title else []

    def noting_title(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if block.level == 1 and not titles:
                titles.append(block.text)
            yield block

    chunks = [
        Chunk(
            text=passage.text,
            headings=passage.headings,
            lines=(passage.first, passage.last),
            links=_resolved(passage.links, document.path),
        )
        for passage in pack(noting_title(parsed.blocks))
    ]
    title = titles[0] if titles else clean(posixpath.splitext(posixpath.basename(document.path))[0] or document.path)
    return Outline(title=title[:HEADING_CHARACTERS], chunks=chunks)


def _parse(document: NewDocument, clean: Callable[[str], str]) -> Parsed:
    written_in = document.format or format_of(document.path)
    if written_in == "pdf":
        return parse_pdf(document.content, clean)
    if len(document.content.encode()) > limits.DOCUMENT_BYTES:
        raise LimitExceeded("A document holds 20 MB at most. Split it into smaller files.")
    text = document.content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = _NOT_TEXT.sub("", text)
    if written_in == "html":
        return parse_html(text, clean)
    return parse_markdown(clean(text)) if written_in == "markdown" else parse_text(clean(text))


def _resolved(targets: list[str], path: str) -> list[str]:
    """The targets that may be other documents, as paths like `path`. Endings stay as they were written."""
    found = {}
    for target in dict.fromkeys(targets):
        target = unquote(re.split(r"[#?]", target, maxsplit=1)[0]).strip()
        if not target or len(target) > _LONGEST_PATH or _ELSEWHERE.match(target) or _MEDIA.search(target):
            continue
        joined = target.lstrip("/") if target[0] == "/" else posixpath.join(posixpath.dirname(path), target)
        resolved = posixpath.normpath(joined)
        if resolved not in (path, ".", "..") and not resolved.startswith("../") and resolved.isprintable():
            found[resolved] = True
    return list(found)

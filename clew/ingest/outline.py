"""Turns a document into its title and chunks."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

from clew.ingest.chunking import HEADING_CHARACTERS, Block, Fields, Parsed, pack
from clew.ingest.formats import reader_of
from clew.ingest.front_matter import MOST_ITEMS, listed
from clew.ingest.html import parse_html, unwrapped
from clew.ingest.markdown import links_in, parse_markdown, parse_notebook
from clew.ingest.owners import read_rules
from clew.ingest.pdf import parse_pdf
from clew.ingest.plain_text import parse_text
from clew.ingest.redaction.structures import secret_file_label
from clew.model import limits
from clew.model.documents import Chunk, NewDocument, Outline
from clew.model.errors import LimitExceeded
from clew.text import lexicon
from clew.text.blocks import COLOUR_CODE

_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|//|[{<$]")
_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|ico|mp4|mov|zip|gz|css)$", re.IGNORECASE)
# A saved terminal session has colour codes, which would run into the word that follows them.
# A soft hyphen is not seen, but splits its word.
_NOT_TEXT = re.compile(rf"[\0\xad]|{COLOUR_CODE.pattern}")
_DATA_ADDRESS = re.compile(
    r"""data:[\w.+-]{1,40}+/[\w.+-]{1,80}+(?:;(?!base64)[\w=-]{1,40}+)*+
    (?: ;base64,(?:\n?[\w+/=%-]{40,}+)++(?:\n[\w+/%]*+(?:=++|(?=[)>"'])))? | (?:;base64)?,[^\s)>"]{200,}+ )""",
    re.VERBOSE | re.ASCII,
)
_DATA_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]{1,200}\]:[ \t]*+<?data:(?:\n*+>)?[ \t]*+$", re.MULTILINE)
_ENCODED = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{60,}+(?:\s{1,12}+[A-Za-z0-9+/]{60,}+)*+(?:\s{0,12}[\w+/]*+=+)?")
_SHORTEST_ENCODED = 400
_NAMES_OF_ANY_FILE = lexicon.words("ingest.any_file")
_FIGURES = re.compile(r"[\d\WTZ]*")
_DETAILS_CHARACTERS = 4000
_LONGEST_PATH = 1024


def outline(document: NewDocument, clean: Callable[[str], str]) -> Outline:
    """`clean` removes secrets and keeps the line count. It sees the whole text, so that no cut can hide one."""
    written_in = document.format or reader_of(document.path)
    if written_in == "code":
        from clew.ingest.code.cutting import cut_code  # tree-sitter is loaded only where it is used

        chunks = cut_code(document.path, _without_encoded(clean(_text(document))))
        return Outline(title=document.path[-HEADING_CHARACTERS:], chunks=chunks)
    if written_in == "owners":
        return Outline(title="Code owners", chunks=_ownership(clean(_text(document)), document.path))
    parsed = _parse(document, written_in, clean)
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
    name = clean(_name(document.path))
    title = titles[0] if titles else name
    # In a vault of notes, `Tomas Berg.md` is about him even when it opens with `# Meetings`.
    if not parsed.title and " " in name and _words(name).isdisjoint(_words(title)):
        title = name
    fields = dict(parsed.fields)
    details = _details(name, title, fields, chunks[0].text if chunks else "")
    if not chunks and document.content.strip():
        chunks, details = [Chunk(text=details or title[:HEADING_CHARACTERS], lines=(1, 1))], ""
    if chunks:
        related = _resolved([target for _, target in links_in(details, {})], document.path)
        chunks[0] = chunks[0].model_copy(update={"details": details or None, "links": [*chunks[0].links, *related]})
    return Outline(title=title[:HEADING_CHARACTERS], chunks=chunks, fields=fields, tags=tags_of(fields))


def _name(path: str) -> str:
    """The file's name without its endings."""
    return re.sub(r"(?<=.)(?:(?:\.html)?\.md\.erb|\.\w+)$", "", posixpath.basename(path)) or path


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _details(name: str, title: str, fields: Fields, opening: str) -> str:
    """What the file must be found by, though its text does not say it: its name and the words of its fields."""
    lines = [] if _words(name) <= _words(title) or name.lower() in _NAMES_OF_ANY_FILE else [name]
    for field, value in fields.items():
        items = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        text = ", ".join(item for item in items if not _FIGURES.fullmatch(item))
        if text and field != "title" and not (" " in text and text[:200] in opening):
            lines.append(f"{field}: {text}")
    return "\n".join(lines)[:_DETAILS_CHARACTERS]


def tags_of(fields: Fields) -> list[str]:
    """`tags: #ops #mail` and `tags: ops mail` are two tags each."""
    tags = listed(fields, "tags", "tag")
    if len(tags) == 1 and not isinstance(fields.get("tags"), list):
        tags = tags[0].split()
    return [tag.lstrip("#")[:100] for tag in tags[:MOST_ITEMS] if tag.strip("#")]


def _ownership(text: str, path: str) -> list[Chunk]:
    return [
        Chunk(
            text=rule.sentence(),
            headings=[rule.section] if rule.section else [],
            lines=(rule.line, rule.line),
            files=[rule.pattern.lstrip("/")] if rule.pattern.strip("/*") else [],
            metadata={"owners": list(rule.owners), "owned": rule.pattern},
        )
        for rule in read_rules(text, path)
    ]


def _text(document: NewDocument) -> str:
    if len(document.content.encode()) > limits.DOCUMENT_BYTES:
        raise LimitExceeded("A document holds 20 MB at most. Split it into smaller files.")
    text = document.content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _visible(text)


def _visible(text: str) -> str:
    return _without_data_addresses(_NOT_TEXT.sub("", text))


def _parse(document: NewDocument, written_in: str | None, clean: Callable[[str], str]) -> Parsed:
    label = secret_file_label(posixpath.basename(document.path), document.content.removeprefix("\ufeff"))

    def named(text: str) -> str:
        """Only its name may tell what a file holds, so the rules see that as the line above the first."""
        return clean(f"{label}\n{text}").partition("\n")[2] if label else clean(text)

    def body(text: str) -> str:
        """A title or a link is cleaned apart from the text, and would pass for a file that is all secret."""
        return named(text) if "\n" in text else clean(text)

    if written_in == "pdf":
        return parse_pdf(document.content, body)
    if written_in == "notebook":
        return parse_notebook(document.content, lambda cell: _without_encoded(clean(_visible(cell))))
    text = _text(document)
    page = unwrapped(text)
    if page or written_in == "html":
        parsed = parse_html(_visible(page.html) if page else text, lambda visible: _without_encoded(body(visible)))
        return parsed._replace(blocks=_placed(parsed.blocks, page.lines)) if page else parsed
    text = _without_encoded(named(text))
    return parse_markdown(text) if written_in == "markdown" else parse_text(text, document.path)


def _placed(blocks: Iterable[Block], lines: list[int]) -> Iterator[Block]:
    return (block._replace(lines=[lines[min(line, len(lines)) - 1] for line in block.lines]) for block in blocks)


def _without_data_addresses(text: str) -> str:
    """An image or a font that is written into the file as a `data:` address. Lines keep their numbers."""
    if "data:" not in text:
        return text
    text = _DATA_ADDRESS.sub(lambda found: "data:" + "\n" * found[0].count("\n"), text)
    return _DATA_DEFINITION.sub(lambda found: "\n" * found[0].count("\n"), text)


def _without_encoded(text: str) -> str:
    """Long runs of base64, such as attachments and certificates. A list of hashes has only one case, and stays."""

    def shortened(found: re.Match[str]) -> str:
        is_data = len(found[0]) >= _SHORTEST_ENCODED and found[0] not in (found[0].lower(), found[0].upper())
        return "[data]" + "\n" * found[0].count("\n") if is_data else found[0]

    return _ENCODED.sub(shortened, text)


def _resolved(targets: list[str], path: str) -> list[str]:
    """The targets that may be other documents, as paths like `path`. Endings stay as they were written.

    A wiki link names a note in any folder, so it stays `[[name]]` until it is followed.
    """
    found = {}
    for target in dict.fromkeys(targets):
        if target.startswith("[["):
            note = re.split(r"[#^]", target[2:].removesuffix("]]"), maxsplit=1)[0].strip()
            if 0 < len(note) <= _LONGEST_PATH and note.isprintable() and not _MEDIA.search(note):
                found[f"[[{note}]]"] = True
            continue
        target = unquote(re.split(r"[#?]", target, maxsplit=1)[0]).strip()
        if not target or len(target) > _LONGEST_PATH or _ELSEWHERE.match(target) or _MEDIA.search(target):
            continue
        joined = target.lstrip("/") if target[0] == "/" else posixpath.join(posixpath.dirname(path), target)
        resolved = posixpath.normpath(joined)
        if resolved not in (path, ".", "..") and not resolved.startswith("../") and resolved.isprintable():
            found[resolved] = True
    return list(found)

"""Reads a PDF's text, page by page. Line numbers count the lines of that text."""

import base64
import io
import re
from collections.abc import Callable, Iterator

from clew.ingest.blocks import Block, Parsed, paragraphs
from clew.model import limits
from clew.model.errors import ClewError, InvalidInput, LimitExceeded


def parse_pdf(encoded: str, clean: Callable[[str], str]) -> Parsed:
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise InvalidInput("A PDF's content must be the file in base64. Encode it and send it again.") from None
    if len(data) > limits.DOCUMENT_BYTES:
        raise LimitExceeded("A document holds 20 MB at most. Split the PDF into smaller files.")
    title, pages = _extract(data)
    if not any(page.strip() for page in pages):
        raise InvalidInput("This PDF has no text, so it is probably a scan. Run OCR on it (ocrmypdf does), then retry.")
    return Parsed(clean(title) or None, _blocks(pages, clean))


def _extract(data: bytes) -> tuple[str, list[str]]:
    try:
        from pypdf import PdfReader
    except ImportError:
        raise InvalidInput(
            "Reading PDFs needs pypdf. Install Clew with its `pdf` extra, run `clew stop`, and try again."
        ) from None
    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InvalidInput("This PDF is encrypted. Save a copy without the password, and ingest that.")
        pages = []
        size = 0
        for page in reader.pages:
            pages.append(_storable(page.extract_text()))
            size += len(pages[-1])
            if size > limits.DOCUMENT_BYTES:
                raise LimitExceeded("This PDF holds more than 20 MB of text. Split it into smaller files.")
        return _storable(str((reader.metadata and reader.metadata.title) or "")).strip(), pages
    except ClewError:
        raise
    except Exception as error:  # On a damaged file pypdf raises nearly any built-in error, beside its own.
        raise InvalidInput(f"This PDF cannot be read ({type(error).__name__}). Export it again, then retry.") from None


def _storable(text: str) -> str:
    return re.sub(r"\r\n?", "\n", re.sub("[\0\ud800-\udfff]", "", text))


def _blocks(pages: list[str], clean: Callable[[str], str]) -> Iterator[Block]:
    lines = clean("\n".join(pages)).split("\n")
    start = 0
    for number, page in enumerate(pages, 1):
        end = start + page.count("\n") + 1
        if found := list(paragraphs("\n".join(lines[start:end]), start + 1)):
            # Level 2, so that a page is never taken for the document's title.
            yield Block(f"Page {number}", [start + 1], level=2)
            yield from found
        start = end

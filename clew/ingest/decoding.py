"""Bytes to text, for files as editors and spreadsheets really save them."""

import codecs
import io
import re
from collections.abc import Callable, Iterator

from clew.model.errors import InvalidInput

Notify = Callable[[str], None]
HEAD_BYTES = 4096
_BLOCK_CHARACTERS = 256 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_DECLARED = re.compile(rb"<(?:meta[^<>]{0,200}charset|\?xml[^<>]{0,200}encoding)=[\"']?([\w-]{1,30})", re.IGNORECASE)
# Read as Windows-1252, other alphabets give runs of accented letters, or signs in the middle of words.
_NOT_WESTERN = re.compile("[À-ÿ]{4}|[\x80-\xff€‚ƒ„†‡ˆ‰Š‹Œ]{6}|[A-Za-zÀ-ÿ][¡-©¯±³¹¼-¿ƒ\ufffd][a-zà-ÿ]|\ufffd")
_LEGACY = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "cp932", "euc_jp"]
_LEGACY += ["gb18030", "big5", "cp949", "cp874", "cp1252", "mac_roman"]


def is_binary(head: bytes) -> bool:
    head = head[:HEAD_BYTES].rstrip(b"\0") or head[:HEAD_BYTES]
    # Fixed-width exports leave a few NULs in text.
    allowed = len(head) / (50 if b"\0" in head else 10)
    return not _wide_encoding(head) and len(_CONTROL.findall(head)) > allowed


def decode(data: bytes, notify: Notify) -> str:
    """A whole document. An HTML page that is not UTF-8 is read in the encoding that it declares."""
    encoding = None
    if (declared := _DECLARED.search(data[:HEAD_BYTES])) and _UNDECODED.search(data.decode(errors="surrogateescape")):
        name = declared[1].decode().lower()
        encoding = "cp1252" if name in ("iso-8859-1", "latin1") else name
        encoding = encoding if not name.startswith("utf") and _is_encoding(name) else None
    return "".join(read_lines(data[:HEAD_BYTES], io.BufferedReader(io.BytesIO(data)), notify, encoding))


def read_lines(head: bytes, stream: io.BufferedReader, notify: Notify, encoding: str | None = None) -> Iterator[str]:
    """The stream's lines, each ending in LF whatever it ended in. `head` is a copy of its first bytes."""
    if encoding and not _is_encoding(encoding):
        raise InvalidInput(f"{encoding!r} is not an encoding. Use a name such as utf-8, cp1252 or shift_jis.")
    known = _wide_encoding(head) or encoding
    text = io.TextIOWrapper(stream, known or "utf-8", "replace" if known else "surrogateescape")
    legacy = None
    while lines := _next_lines(text):
        block = "".join(lines)
        if known and "\ufffd" in block:
            notify(f"Some bytes are not valid {known}, and were replaced with \ufffd.")
        if not known and (bad := len(_UNDECODED.findall(block))):
            if not legacy and len(block) - len(block.encode("ascii", "ignore")) >= 2 * bad:
                notify("Some bytes are not UTF-8 like the rest, and were read as cp1252.")
                lines = [_UNDECODED.sub(lambda byte: _recoded(byte[0], "cp1252"), line) for line in lines]
            else:
                legacy = legacy or _guess([line for line in lines if not line.isascii()])
                notify(f"The text is not UTF-8, and was read as {legacy}. If letters look wrong, save it as UTF-8.")
                lines = [_recoded(line, legacy) for line in lines]
        # Files that were joined with `cat` have a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
        yield from (line.lstrip("\ufeff").rstrip("\x1a").replace("\0", "") for line in lines)


def _next_lines(text: io.TextIOWrapper) -> list[str]:
    try:
        return text.readlines(_BLOCK_CHARACTERS)
    except UnicodeError:
        raise InvalidInput(f"The text is not {text.encoding}. Name another encoding, or save it as UTF-8.") from None


def _is_encoding(name: str) -> bool:
    try:
        b"a\xff".decode(name, "replace")
    except (LookupError, ValueError):
        return False
    return True


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for zeros, letters, encoding in ((head[1::2], head[::2], "utf-16-le"), (head[::2], head[1::2], "utf-16-be")):
        if len(head) >= 4 and zeros.count(0) > len(zeros) / 2 and len(_CONTROL.findall(letters)) <= len(letters) / 50:
            return encoding
    return None


def _recoded(text: str, encoding: str) -> str:
    return text.encode(errors="surrogateescape").decode(encoding, "replace")


def _guess(lines: list[str]) -> str:
    """Detectors mistake short Western text for other alphabets, so they are asked only when it does not look so."""
    sample = "".join(lines)[:65536].encode(errors="surrogateescape")
    if not _NOT_WESTERN.search(sample.decode("cp1252", "replace")):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_LEGACY).best()
    return best.encoding if best else "cp1252"

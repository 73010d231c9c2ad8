"""Printing the graph's export as it arrives, since the whole may be hundreds of megabytes."""

import json
import sys
from collections.abc import Iterable, Iterator

from clew.cli.terminal import notice

NOTICES, GRAPHML = b'"notices":', b'"graphml":"'
TAIL_BYTES = 1 << 14


def print_json(blocks: Iterable[bytes]) -> None:
    tail = b""
    for block in blocks:
        sys.stdout.buffer.write(block)
        tail = (tail + block)[-TAIL_BYTES:]
    sys.stdout.buffer.write(b"\n")
    _tell(b"{" + tail[tail.rindex(NOTICES) :])


def print_graphml(blocks: Iterable[bytes]) -> None:
    for text in _document(blocks):
        # A character reference means the same in XML, whatever the terminal's encoding.
        sys.stdout.buffer.write(text.encode("ascii", "xmlcharrefreplace"))


def _document(blocks: Iterable[bytes]) -> Iterator[str]:
    """The response's last field. It is decoded up to each `>`, which is never inside an escape or a character."""
    rest, begun = b"", False
    for block in blocks:
        rest += block
        if not begun and GRAPHML in rest:
            head, _, rest = rest.partition(GRAPHML)
            _tell(head + GRAPHML + b'"}')
            begun = True
        if begun:
            whole, end, rest = rest.rpartition(b">")
            yield json.loads(b'"%s%s"' % (whole, end))
    yield "\n"


def _tell(body: bytes) -> None:
    for text in json.loads(body)["notices"]:
        notice(text)

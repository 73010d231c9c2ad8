import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.ingest.outline import outline
from clew.ingest.redaction import Redactor
from clew.model.documents import NewDocument
from clew.model.errors import InvalidInput, LimitExceeded
from tests.support.pdfs import pdf


def cut(content, path="docs/mail.md"):
    return outline(NewDocument(path=path, content=content), lambda text: Redactor().redact(text)[0])


def summary(found):
    return [(chunk.headings, chunk.lines, chunk.text) for chunk in found.chunks]


MARKDOWN = """---
title: "Sending mail"
weight: 3
---
# {{ page.title }}

herald sends the receipts.
<!-- a note
to the editor -->

## Failures
### Retries
```sh
# not a heading

herald retry
```

Limits
------
- ten a second
- password=hunter2
"""


@pytest.mark.parametrize("saved", [MARKDOWN, "\ufeff" + MARKDOWN.replace("\n", "\r\n")])
def test_markdown_is_cut_at_headings(saved):
    found = cut(saved)
    assert found.title == "Sending mail"
    assert summary(found) == [
        (["Sending mail"], (7, 7), "herald sends the receipts."),
        (["Sending mail", "Failures", "Retries"], (13, 17), "```sh\n# not a heading\n\nherald retry\n```"),
        (["Sending mail", "Limits"], (21, 22), "- ten a second\n- password=[REDACTED]"),
    ]


def test_a_heading_with_nothing_under_it_joins_a_neighbour():
    assert summary(cut("# Mail\n## Planned\n## Done\nherald\n## Later\n")) == [
        (["Mail", "Done"], (2, 5), "Planned\n\nherald\nLater")
    ]
    assert summary(cut("# Mail")) == [([], (1, 1), "Mail")]


def test_the_title_falls_back_to_the_first_heading_then_the_name():
    assert cut("Intro\n\n# The `herald` [service](x.md)\nText").title == "The herald service"
    assert (cut("").title, cut("").chunks) == ("mail", [])


def test_links_become_project_paths():
    text = (
        "[a](../README.md#top) [b](retry.html) [c](ops/on%20call) [d](/setup.md) [e][ref] [[Glossary|terms]]\n"
        "[web](https://example.com/a.md) [here](#top) ![i](a.png) `[code](no.md)` [out](../../x.md)\n\n"
        "[ref]: ./queue.md"
    )
    assert cut(text).chunks[0].links == [
        "README.md",
        "docs/retry.html",
        "docs/ops/on call",
        "setup.md",
        "docs/queue.md",
        "[[Glossary]]",
    ]


def test_a_long_paragraph_is_cut_between_sentences():
    chunks = cut(" ".join(f"Step {n} of the plan is to wait." for n in range(100))).chunks
    assert all(chunk.text.startswith("Step") and chunk.text.endswith("wait.") for chunk in chunks)
    assert all(100 <= len(chunk.text.split()) <= 200 for chunk in chunks[:-1])


def test_each_part_of_a_long_table_has_the_header():
    chunks = cut("| Host | Owner |\n|---|---|\n" + "".join(f"| web-{n} | Ines |\n" for n in range(200))).chunks
    assert len(chunks) > 3
    assert all(chunk.text.startswith("| Host | Owner |\n|---|---|\n| web-") for chunk in chunks)


def test_a_fence_of_thousands_of_lines_stays_code():
    chunks = cut("# Mail\n```\n" + "# comment\n" * 2500 + "```\n## After\nText").chunks
    assert {tuple(chunk.headings) for chunk in chunks[:-1]} == {("Mail",)}
    assert (chunks[-1].headings, chunks[-1].lines) == (["Mail", "After"], (2505, 2505))


@pytest.mark.parametrize("path", ["a.md", "a.txt", "a.html"])
@pytest.mark.parametrize("unit", ["x", "数据库很慢。", "[a](", "`", "> x"])
def test_no_chunk_is_huge_and_nothing_is_lost(unit, path):
    text = "Start " + unit * 30_000
    chunks = cut(text, path).chunks
    assert max(len(chunk.text.encode()) for chunk in chunks) < 2200
    assert "".join("".join(chunk.text for chunk in chunks).split()) == "".join(text.split())


def test_a_document_over_the_limit_is_refused():
    with pytest.raises(LimitExceeded, match="20 MB"):
        cut("é" * (10 * 1024 * 1024 + 1))


def test_text_has_underlined_headings():
    found = cut("Mail\n====\nherald sends.\n\nRetries\n-------\n\nThree.\n", "mail.rst")
    assert summary(found) == [(["Mail"], (3, 3), "herald sends."), (["Mail", "Retries"], (8, 8), "Three.")]


def test_a_saved_terminal_session_loses_its_colour_codes():
    document = NewDocument(path="build.txt", content="\x1b[1;32mherald\x1b[0m\x1b[K started\0")
    assert [chunk.text for chunk in outline(document, str).chunks] == ["herald started"]


def test_html_keeps_what_a_reader_sees():
    page = """<html><head><title>Mail &amp; more</title><style>p { color: red }</style></head>
<body><nav><a href="home.html">Home</a></nav><h1>Mail</h1>
<p title="a > b">herald <b>sends</b> the
<a href="receipts.html">receipts</a>.<script>if (a<b) alert("<p>")</script></p>
<h2>Hosts</h2><table><tr><th>Host<th>Login
<tr><td>web-1<td>password=<i>hunter2</i></table><p><redacted>private</redacted>"""
    found = cut(page, "docs/mail.html")
    assert found.title == "Mail & more"
    assert summary(found) == [
        (["Mail"], (3, 4), "herald sends the\nreceipts."),
        (["Mail", "Hosts"], (5, 6), "Host | Login\nweb-1 | password=[REDACTED]\n\n[REDACTED]"),
    ]
    assert found.chunks[0].links == ["docs/receipts.html"]


def test_a_pdf_is_cut_by_page():
    found = cut(pdf("herald sends.", "password=hunter2"), "mail.pdf")
    assert found.title == "mail"
    assert summary(found) == [(["Page 1"], (1, 1), "herald sends."), (["Page 2"], (2, 2), "password=[REDACTED]")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(pdf(""), "scan"), (pdf("a", password="b"), "encrypted"), (pdf("a")[:200], "cannot be read"), ("%PDF", "base64")],
    ids=["scan", "encrypted", "cut off", "not base64"],
)
def test_an_unreadable_pdf_names_the_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        cut(content, "mail.pdf")


def test_a_pdf_without_the_extra_says_how_to_get_it(monkeypatch):
    content = pdf("a")
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(InvalidInput, match="`pdf` extra"):
        cut(content, "mail.pdf")


SYNTAX = ["\n", "\n\n", "# ", "### ", "```", "- ", "> ", "    ", "\n===\n", "|", "\n|-|-|\n", "§", " § ", "§. " * 90]
MARKUP = [
    "<p>",
    "<h2>",
    "</h2>",
    "<pre>",
    "<br>",
    "<td>",
    "<!--",
    "-->",
    "<a href='",
    "&#10;",
    "---\n",
    "a: ",
    "\r",
    "](",
]
fuzz = settings(derandomize=True, max_examples=100, deadline=None, database=None)


@fuzz
@given(st.lists(st.sampled_from(SYNTAX), max_size=40).map("".join), st.sampled_from(["a.md", "a.txt"]))
def test_every_word_is_kept_within_its_chunks_lines(shape, path):
    numbers = iter(range(10**6))
    text = re.sub("§", lambda _: f"w{next(numbers)}w", shape)
    line_of = {word: n for n, line in enumerate(text.split("\n"), 1) for word in re.findall(r"w\d+w", line)}
    kept = set()
    for chunk in cut(text, path).chunks:
        words = set(re.findall(r"w\d+w", chunk.text))
        repeated_header = kept if "|-|" in chunk.text else set()
        assert all(chunk.lines[0] <= line_of[word] <= chunk.lines[1] for word in words - repeated_header)
        kept |= words | set(re.findall(r"w\d+w", " ".join(chunk.headings)))
    assert kept == set(line_of)


@fuzz
@given(
    st.lists(st.sampled_from(SYNTAX + MARKUP) | st.text(max_size=5), max_size=40).map("".join),
    st.sampled_from(["a.md", "a.txt", "a.html"]),
)
def test_any_text_gives_sound_chunks(text, path):
    for chunk in cut(text, path).chunks:
        assert chunk.text.strip()
        assert len(chunk.text.encode()) < 2800
        assert 1 <= chunk.lines[0] <= chunk.lines[1] <= len(re.split(r"\r\n?|\n", text))

import re
import subprocess
import sys
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.text import blocks

STEPS = """# Deploy

1. Build it:

   ```sh
   make `arch`
   ```
2. Ship it.

| Host | Port |
|---|---|
| mail | 25 |
"""


def test_blocks_know_their_lines_steps_and_cells():
    heading, build, code, ship, table = blocks.blocks(STEPS)
    assert (heading.kind, heading.text, heading.level) == ("heading", "Deploy", 1)
    assert [(it.text, it.list, it.step) for it in (build, ship)] == [("Build it:", 2, 1), ("Ship it.", 2, 2)]
    assert (code.text, code.language, code.lines, code.step) == ("make `arch`", "sh", (4, 6), 1)
    assert table.rows == [(9, ["Host", "Port"]), (11, ["mail", "25"])]
    [cells] = blocks.tables(STEPS)
    assert [STEPS[start:end] for start, end in cells.header + cells.rows[0]] == ["Host", "Port", "mail", "25"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Run `a` or ``b`c``.", ["`a`", "``b`c``"]),
        ("```ls -l``` lists it\nthen", ["```ls -l```"]),
        ("````md\n```\n`a`\n```\n````\n`b`", ["````md\n```\n`a`\n```\n````", "`b`"]),
        ("> ~~~\n> a\n> ~~~\nb", ["> ~~~\n> a\n> ~~~"]),
        ("      ```\n      a\n      ```\nb", ["      ```\n      a\n      ```"]),
        ("- ```\r\n  a\r\n  ```\r\nb", ["- ```\r\n  a\r\n  ```\r"]),
        ("a\n```\n> ```\nb", ["```\n> ```\nb"]),
    ],
)
def test_where_code_is(text, code):
    parts = re.split(f"({'|'.join(map(re.escape, code))})", text) if code else [text]
    expected = "".join(part if part in code else part.upper() for part in parts)
    assert blocks.replace_in_prose(text, re.compile("[a-z]"), lambda found: found[0].upper()) == expected


def test_a_comment_goes_unless_it_is_code_or_never_closed():
    kept = "```html\n<!-- a -->\n```\n`<!-- b -->` and  <!-- d"
    assert (
        blocks.without_comments("<!-- Paste in\n```\n-->\n" + kept.replace("and ", "and <!-- `c` -->")) == f"\n{kept}"
    )


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(["```", "````", "```sh", "~~~", "``` `a`", "word", "", "```  "]), max_size=9))
def test_every_way_of_reading_finds_the_same_fences(lines):
    text = "\n".join([*lines, "end"])
    found = blocks.fences(text)
    parsed = [it.start for it in blocks.outer_blocks(text.split("\n")) if it.kind == "code"]
    assert [text.count("\n", 0, fence.span[0]) for fence in found] == parsed
    assert blocks.open_fence(text) == ((reduce(blocks.fence_after, lines, None) or "").strip() or None)
    assert ("end" in blocks.without_fences(text)) == all(fence.closed for fence in found)


def test_finding_code_does_not_load_the_parser():
    script = "import sys, clew.text.blocks as it; it.fences('```\\na'); sys.exit('markdown_it' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("depth", [3, 9, 30])
def test_what_follows_a_deeply_nested_list_keeps_its_structure(depth):
    lines = [*(f"{'  ' * level}- item" for level in range(depth)), "- last", "", "## Next", "", "text"]
    assert [it[:2] for it in blocks.outer_blocks(lines)] == [
        ("other", 0),
        ("other", depth),
        ("heading", depth + 2),
        ("paragraph", depth + 4),
    ]
    assert [it.text for it in blocks.blocks("\n".join(lines))[-3:]] == ["last", "Next", "text"]

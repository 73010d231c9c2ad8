"""How a memory and an answer look as text."""

import re
import textwrap
from collections.abc import Iterator

from clew.cli.terminal import Flow, clean, ending, line, paint, short, when, wrapped
from clew.client.transport import Json
from clew.model.kinds import commit_of
from clew.model.outrun import told, told_briefly
from clew.text.blocks import fence_after

INDENT = "    "
CODE_LINES = 8
BY_LATER = {"replaces": "Probably outdated by", "may-replace": "See also the later", "repeats": "Repeated by"}
LATER_CHARACTERS = 300
CODE_OR_BOLD = re.compile(r"(`+).+?\1|(?<![\w*])\*\*(?P<bold>[^\s*](?:.*?[^\s*])?)\*\*(?![\w*])")


def marks(memory: Json) -> list[str]:
    """What a reader must know before trusting it."""
    found = [paint(name, "yellow") for name in ("disputed", "archived") if memory[name]]
    if memory["superseded_by"]:
        found.insert(0, paint(f"superseded by {short(memory['superseded_by'])}", "red"))
    if outdated := memory["outdated"]:
        found.insert(0, paint(f"superseded by {line(memory['successor'])}" if memory["successor"] else outdated, "red"))
    return found + [paint(name, "cyan") for name in ("pinned", "shared") if memory[name]]


def source(memory: Json) -> str:
    """Where in its document a chunk stands."""
    lines = "{}-{}".format(*memory["lines"]) if memory["lines"] else ""
    return line(f"{memory['document']}:{lines}".rstrip(":"))


def heading(memory: Json, *, with_namespace: bool = False) -> str:
    commit = commit_of(memory["source"], memory["metadata"])
    if memory["type"] == "chunk":
        about = [source(memory), *([] if memory["undated"] else [when(memory["created_at"])])]
    elif commit:
        about = [f"commit {line(commit)[:8]}", when(memory["created_at"]), line(memory["author"])]
    else:
        about = [memory["kind"], when(memory["created_at"])]
    about += [f"in {line(memory['namespace'])}"] if with_namespace else []
    about += ["has details"] if memory["has_details"] and not memory["details"] and memory["type"] != "chunk" else []
    return "  ".join([paint(short(memory["id"]), "blue"), paint("  ".join(about), dim=True), *marks(memory)])


def body(memory: Json, text: str) -> Iterator[str]:
    title = " > ".join(memory["headings"]) or memory["title"]
    if title and not text.startswith(f"{title}: "):
        yield paint(wrapped(line(title), INDENT), bold=True)
    if not memory["code"]:
        yield wrapped(text, INDENT)
        return
    # Code is never wrapped. In a list of results, its opening stands for it.
    rows = textwrap.dedent(memory["text"]).split("\n")
    shown = rows if text == memory["text"] or len(rows) <= CODE_LINES else [*rows[: CODE_LINES - 1], "…"]
    yield from (INDENT + clean(row.expandtabs(4)) for row in shown)


def drift(changes: list[Json], indent: str = INDENT) -> Iterator[str]:
    for it in changes:
        said = f"Outrun by the code: {told(it)} on {when(it['date'])}" + (
            f" ({it['subject']})" if it["subject"] else ""
        )
        yield paint(wrapped(line(said, LATER_CHARACTERS), indent), "yellow")


def confirmation(memory: Json) -> Iterator[str]:
    if it := memory.get("confirmed"):
        said = f"Confirmed by {it['by']} on {when(it['at'])}, after {'; '.join(map(told, it['drift']))}"
        yield wrapped(line(f"{said}: {it['why']}" if it["why"] else said), INDENT)


def later_notes(memory: Json, labels: dict[str, str] | None = None) -> Iterator[str]:
    """`labels` names the memories that are among the results."""
    for later in memory.get("later", ()):
        name = " ".join(filter(None, [(labels or {}).get(later["id"]), short(later["id"])]))
        colour = "yellow" if later["verdict"] == "replaces" else None
        yield INDENT + paint(f"{BY_LATER[later['verdict']]} {name} of {when(later['created_at'])}:", colour)
        yield wrapped(line(later["text"], LATER_CHARACTERS), INDENT + "  ")
        yield from drift(later.get("drift", []), INDENT + "  ")


def summary(memory: Json, *, with_namespace: bool = False, start: str = "") -> str:
    """One line, for lists."""
    title, text = memory["title"], memory["text"]
    text = f"{title}: {text}" if title and not text.startswith(title) else text
    outrun = paint(f"{line(', '.join(told_briefly(memory)))}  ", "yellow") if memory.get("drift") else ""
    return ending(f"{start}{heading(memory, with_namespace=with_namespace)}  {outrun}", text, 120)


def full(memory: Json) -> Iterator[str]:
    yield heading(memory, with_namespace=True)
    yield from body(memory, memory["text"])
    for name in ("why", "impact", "details", "dispute_reason"):
        if memory[name]:
            yield paint(name.replace("_", " "), dim=True)
            yield wrapped(memory[name], INDENT)
    yield from drift(memory.get("drift", []))
    yield from confirmation(memory)
    yield from later_notes(memory)
    yield ""
    plain = ("id", "ref", "project", "session", "source", "author", "thread", "document")
    fields = {name: memory[name] for name in plain} | {
        "tags": ", ".join(memory["tags"]),
        "files": ", ".join(memory["files"]),
        "entities": ", ".join(f"{entity['name']} ({entity['type']})" for entity in memory["entities"]),
        "supersedes": ", ".join(map(short, memory["supersedes"])),
        "shared with": ", ".join(memory.get("shared_with", ())),
        "copy of": memory.get("original") and short(memory["original"]),
        "disputed in": "; ".join(
            ": ".join(filter(None, (it["namespace"], it["reason"]))) for it in memory.get("copy_disputes", ())
        ),
        "metadata": "; ".join(
            f"{key}={', '.join(map(str, held)) if isinstance(held, list) else held}"
            for key, held in memory["metadata"].items()
        ),
        "saved by": memory["saved_by"] != "owner" and memory["saved_by"],
        "created": when(memory["created_at"], "%Y-%m-%d %H:%M %Z"),
        "updated": when(memory["updated_at"], "%Y-%m-%d %H:%M %Z"),
    }
    yield from (f"{paint(name.ljust(12), dim=True)}{line(value)}" for name, value in fields.items() if value)


class AnswerFlow:
    """Prose is wrapped. Code loses its fences and nothing else, so that it can be copied from the screen."""

    def __init__(self) -> None:
        self._flow, self._held = Flow(), ""
        self._fence: str | None = None
        self._in_line = False

    def add(self, piece: str) -> str:
        """What can be printed now. A newline brings out all that was held."""
        *lines, self._held = (self._held + piece).split("\n")
        printed = "".join(map(self._line, lines))
        # A fence, or a mark that needs its other half, may still be on its way.
        if not self._fence and (ready := re.match(r"[^`*]*[^`* ]", self._held)):
            printed += self._flow.add(ready[0])
            self._held, self._in_line = self._held[ready.end() :], True
        return printed

    def _line(self, line: str) -> str:
        whole, self._in_line = not self._in_line, False
        if whole and line.lstrip().startswith("`") and (after := fence_after(self._fence, line)) != self._fence:
            self._fence = after
            return ""
        if self._fence:
            return paint(clean(line), "cyan") + "\n"
        plain = self._flow.add(CODE_OR_BOLD.sub(lambda found: found["bold"] or found[0], line) + "\n")
        heading = whole and (found := CODE_OR_BOLD.fullmatch(line)) and found["bold"]
        return paint(plain[:-1], bold=True) + "\n" if heading else plain


def rendered(text: str) -> str:
    return AnswerFlow().add(text + "\n").removesuffix("\n")

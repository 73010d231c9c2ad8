"""Which notes the code can outrun, by which of their names, and what such a note then shows."""

import re
from collections.abc import Collection, Iterable, Sequence

from clew.changes.pairing import is_note
from clew.graph.linking.code_names import written_as_code
from clew.model.drift import Confirmed, Drift
from clew.model.moments import from_micros, to_micros
from clew.store.record.memories import WORDING, MemoryRecord, Trail
from clew.store.tables import Tables
from clew.text.lexicon import any_of, words

MICROS = 1_000_000
_GONE = any_of(words("drift.gone"))
_BE = any_of(words("drift.be"))
_BETWEEN = rf"(?:\s+(?!{any_of(words('drift.apart'))}\b)[\w`./()-]*[\w`/),]){{0,3}}?"
_SAYS_DONE = re.compile(
    rf"(?:^|[.!;]\s+|\b(?:was|has been|is now)\s+){any_of(words('drift.done'))}\b(?!-)", re.IGNORECASE | re.M
)
_CLOSED = words("drift.done", "drift.closed")


def prose_of(note: MemoryRecord) -> str:
    return "\n".join(filter(None, (note.title, note.text, note.why, note.impact, note.details)))


def is_open(note: MemoryRecord) -> bool:
    """A task or bug that does not itself say that it is done."""
    if note.kind not in ("task", "bug") or note.archived or note.superseded_by:
        return False
    states = {str(it).casefold() for it in (note.metadata.get("status"), *note.tags)}
    return not (states & _CLOSED or note.metadata.get("closed_at") or _SAYS_DONE.search(prose_of(note)))


def can_drift(memory: MemoryRecord) -> bool:
    """A record of its time stays true of that time, but an open ticket speaks of the present."""
    return is_note(memory) or (memory.type == "fact" and not memory.captured and is_open(memory))


def is_about(note: MemoryRecord, project: str, name: str, synced: Collection[str]) -> bool:
    """In another repository's note, the same name may well be its own.

    A project that is not synced is often just the folder in which the note was saved.
    """
    return note.project == project or note.project not in synced or name.startswith(f"{project}/")


def code_names(note: MemoryRecord) -> set[str]:
    """Those that it surely means as code. `Checkout` is a word, unless it is called a class."""
    prose = prose_of(note)
    types = re.findall(r"\b[A-Z]\w+(?= (?:class|struct|interface|trait|type)\b)", prose)
    return {*note.files, *types, *(it.text for it in written_as_code(prose))}


def written_at(db: Tables, note: MemoryRecord) -> int:
    """Or last edited, in Unix seconds. A mark or a tag is no edit."""
    versions = db.memories.versions(note.row)
    now = note.columns(WORDING)
    edits = (to_micros(it.replaced_at) for it in versions if any(it.fields.get(k, v) != v for k, v in now.items()))
    return max([note.created_at, *edits]) // MICROS


def records(note: MemoryRecord, trail: Trail) -> bool:
    """Whether the note itself tells of the change, as one does that is saved just before the commit."""
    prose = prose_of(note)
    if trail["commit"][:7] in prose:
        return True
    if trail["change"] == "changed":
        return False
    if trail["change"] == "renamed" and (new := _new_name(trail)):
        own = new.rpartition(".")[2] if trail.get("symbol") else new
        if own not in trail["name"] and any(it.endswith(own) for it in code_names(note) - {trail["name"]}):
            return True
    name = rf"`?(?<!\w){re.escape(trail['name'])}(?!\w)(?:\(\))?`?"
    active = rf"(?<!\bbe )\b{_GONE}{_BETWEEN}\s+{name}"
    passive = rf"{name}{_BETWEEN}\s+(?:{_BE}\s+(?:\w+\s+)?{_GONE}|no\s+longer\s+exists?)\b"
    return bool(re.search(f"{active}|{passive}", prose, re.IGNORECASE))


def standing(note: MemoryRecord, done: bool = False) -> list[Trail]:
    """The latest for each name, confirmed or not."""
    trails = sorted((it for it in note.trails if it.get("change")), key=lambda it: it.get("landed_at", 0))
    edits_count = any(it["change"] == "changed" for it in trails) and not done and is_open(note)
    return list({it["name"]: it for it in trails if it["change"] != "changed" or edits_count}.values())


def shown(db: Tables, note: MemoryRecord, done: bool) -> list[Drift]:
    return _described(db, note, (it for it in standing(note, done) if not it.get("confirmed")))


def confirmed(db: Tables, note: MemoryRecord) -> Confirmed | None:
    """The latest confirmation, which is the one that `undo` takes back."""
    if not (last := last_confirmation(note.trails)):
        return None
    drift = _described(db, note, (it for it in note.trails if it.get("confirmed") == last))
    return Confirmed(by=last["by"], at=from_micros(last["at"] * MICROS), why=last.get("why"), drift=drift)


def last_confirmation(trails: Sequence[Trail]) -> Trail | None:
    return max((it["confirmed"] for it in trails if it.get("confirmed")), key=lambda it: it["at"], default=None)


def _described(db: Tables, note: MemoryRecord, trails: Iterable[Trail]) -> list[Drift]:
    """The subject is looked up each time, so that it goes when its commit is forgotten."""
    found = []
    for it in trails:
        rows = db.repositories.rows_with_hash(note.namespace, it["project"], it["commit"], it["authored_at"] * MICROS)
        subject = next((text.partition("\n")[0] for text in db.memories.texts(rows).values()), None)
        to = _new_name(it) if it["change"] == "renamed" else None
        date = from_micros(it["landed_at"] * MICROS)
        found.append(
            Drift(name=it["name"], commit=it["commit"], change=it["change"], to=to, date=date, subject=subject)
        )
    return found


def _new_name(trail: Trail) -> str | None:
    return trail.get("now_symbol" if trail.get("symbol") else "now_path")

"""All that a look-up says of one entity or commit."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from clew.engine.code import commit_item, gaps, notes_on, to_defined
from clew.engine.scope import visible
from clew.engine.workspace import Workspace
from clew.graph import exploring, walks
from clew.graph.code.lookup import Subject
from clew.graph.code.reach import TYPES, Listed, Reach
from clew.graph.commits import Change
from clew.graph.finding import Meanings
from clew.graph.index import to_refs
from clew.graph.linking.code_names import file_at, folder_at
from clew.index.catalog import Scope
from clew.model import limits
from clew.model.access import Caller
from clew.model.code import ListingItem
from clew.model.entities import CO_MENTION, EntityContext, Place, Relation
from clew.model.ids import short
from clew.model.injection import excerpt
from clew.model.memories import Note, StoredMemory
from clew.model.moments import from_micros
from clew.model.search import EntityRef, Filters
from clew.store.derived.code import Symbol
from clew.store.derived.links import AUTHOR, RELEASE, EntityRecord, Thing
from clew.store.record.memories import MemoryRecord
from clew.store.tables import Tables
from clew.text.paths import folders_above

BRIEF = {"contents": 10, "callers": 5, "implementers": 5, "namesakes": 5, "areas": 5, "relations": 7, "memories": 20}
"""How long each list is without a `limit`. Any other has FEW entries."""
FEW = 3
REPLY_BYTES = 7_000
"""Without a `limit`, memories are added while the reply stays within this."""
NOTE_CHARACTERS = 300
LONG_MEMORY_CHARACTERS = 1_500
"""What is shown of one that would fill a reply by itself."""


def of_entity(workspace: Workspace, caller: Caller, meant: Meanings, limit: int | None) -> EntityContext:
    entity, *namesakes = meant.best + meant.others
    graph, lists = workspace.graph, _Lists(limit)
    if entity.thing or entity.type == "person":
        scope = visible(workspace, caller, Filters(namespaces=[entity.namespace]))
        _InRepository(workspace, scope, entity, lists).describe()
    with workspace.database.reading() as db:
        typed = exploring.typed_neighbours(graph, db, entity)
        beside = db.mentions.beside(entity.number, declared=True)
        tail = db.mentions.neighbours(entity.number, range(limit or (FEW if typed[FEW:] else lists.most("relations"))))
        shown = typed[: lists.most("relations")] + tail
        if len(shown) < len(typed) + len(beside):
            lists.totals["relations"] = len(typed) + len(db.mentions.beside(entity.number, declared=False))
        others = to_refs(db, namesakes[: lists.most("namesakes")])
        lists.put("namesakes", list(others.values()), len(namesakes))
        degree = len({*beside, *(it.entity for it in typed)})
        context = EntityContext(
            **dict(exploring.to_entities(db, [entity])[entity.number]),
            **lists.fields,
            totals=lists.totals,
            ambiguous=len(meant.best) > 1,
            aliases=sorted({*exploring.aliases(graph, db, entity), *lists.aliases} - {entity.name}),
            relations=lists.relations + exploring.to_relations(db, shown, exploring.CITED if limit else FEW),
            memories=[],
            place=walks.place(graph, db, entity, degree, limit or (FEW if lists.fields.keys() - {"namesakes"} else 10)),
            notices=[*ambiguity(meant), *lists.notices, *graph.all_notices],
        )
        memories = workspace.read(exploring.rows_of(db, entity, lists.most("memories")))
    context.memories = memories if limit else _fitting(memories, REPLY_BYTES - len(context.model_dump_json()))
    if not limit and context.memories and len((first := context.memories[0]).text) > REPLY_BYTES:
        context.memories[0] = first.model_copy(update={"text": excerpt(first.text, LONG_MEMORY_CHARACTERS)})
        context.notices.append(f"The first memory is cut short. `clew details {short(first.id)}` has all of it.")
    return context


def of_commit(workspace: Workspace, db: Tables, commit: MemoryRecord, limit: int | None) -> EntityContext:
    """A commit is a memory and no entity, but it is shown as one."""
    lists, hash = _Lists(limit), str(commit.metadata["commit"])
    lists.put("contents", [ListingItem(name=path, path=path) for path in commit.files])
    subject, date = commit.text.partition("\n")[0], from_micros(commit.created_at)
    lists.put("changes", [ListingItem(name=subject, commit=hash, author=commit.author, date=date)])
    mentions = db.mentions.in_rows([commit.row])
    refs = to_refs(db, [it.entity for it in mentions])
    relations = []
    for _, role, _, entity in sorted(mentions, key=lambda it: -it.role):
        changed = entity.type == "file" and entity.thing
        verb = {RELEASE: "holds", AUTHOR: "made"}.get(role, "changed" if changed else CO_MENTION)
        way = "in" if role >= AUTHOR else "out" if changed else "both"
        fields = {"verb": verb, "direction": way, "entity": refs[entity.number], "memories": [commit.id], "count": 1}
        relations.append(Relation.model_validate(fields))
    lists.put("relations", sorted(relations, key=lambda it: it.direction == "both"))
    return EntityContext(
        **dict(_commit_ref(hash, subject, commit.namespace, commit.project)),
        **lists.fields,
        totals=lists.totals,
        mentions=1,
        aliases=[],
        memories=workspace.read([commit.row]),
        place=Place(degree=len(mentions), centrality=0, community=[]),
    )


def ambiguity(meant: Meanings) -> list[str]:
    if len(meant.best) < 2:
        return []
    first, second, *_ = map(address, meant.best)
    taken = f"The name fits {len(meant.best):,} things, and this is {first}."
    return [f"{taken} Give another by its id or its place, such as {second}."]


def address(entity: EntityRecord) -> str:
    if not (thing := entity.thing):
        return entity.name
    place = f"{thing.path}:{thing.name}" if thing.type == "identifier" else thing.name
    return f"{place} (in {thing.project})" if thing.project else place


def _commit_ref(hash: str, subject: str, namespace: str, project: str | None) -> EntityRef:
    return EntityRef(id=hash, name=subject, type="commit", namespace=namespace, project=project)


def _fitting(memories: list[StoredMemory], room: int) -> list[StoredMemory]:
    """The first is kept whatever its size, unless it is a commit, which may list a thousand files."""
    kept: list[StoredMemory] = []
    for memory in memories:
        size = len(memory.model_dump_json())
        if size <= room or not (kept or memory.source == "git"):
            kept.append(memory)
            room -= size
    return kept


class _Lists:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self.fields: dict[str, Any] = {}
        self.totals: dict[str, int] = {}
        self.aliases: list[str] = []
        self.relations: list[Relation] = []
        self.notices: list[str] = []

    def most(self, name: str) -> int:
        return self._limit or BRIEF.get(name, FEW)

    def put(self, name: str, items: Sequence[object], total: int = 0) -> None:
        self.fields[name] = list(items[: self.most(name)])
        if (total := max(total, len(items))) > len(self.fields[name]):
            self.totals[name] = total

    def put_references(self, name: str, found: Listed) -> None:
        items = [
            ListingItem(name=it.name, path=it.path, line=it.line, certain=it.certain, about=_how_far(it.depth))
            for it in found.items[: self.most(name)]
        ]
        self.put(name, items, found.total)


class _InRepository:
    """Fills the lists with what the code and its history say."""

    def __init__(self, workspace: Workspace, scope: Scope, entity: EntityRecord, lists: _Lists) -> None:
        self._workspace, self._scope, self._entity, self._lists = workspace, scope, entity, lists
        self._namespace = entity.namespace

    def describe(self) -> None:
        if not (thing := self._entity.thing):
            return self._person()
        if thing.type == "release":
            return self._release(thing)
        with self._workspace.code.asked() as (db, _):
            symbols = db.symbols.at(self._namespace, [thing[1:]]) if thing.type != "directory" else []
            whole = Subject(self._namespace, thing.project, thing.path, folder=thing.type == "directory")
            subjects = [*map(Subject.of, symbols)] or [whole]
            reach = self._reach(db, subjects)
            if subjects[0].definition:
                self._definition(db, symbols, reach)
            elif thing.type != "identifier":
                self._file_or_folder(db, thing, symbols, reach)
            self._lists.notices += gaps(db, subjects)
            self._lists.fields |= {"about": next((it.about for it in symbols if it.about), "")}
            if owners := owners_of(self._workspace, db, self._entity, thing):
                self._lists.put("owners", owners)
            self._history(db, thing, symbols if subjects[0].definition else [])
        notes = notes_on(self._workspace, self._scope, subjects[:1], limits.PAGE_ITEMS)
        return self._lists.put("notes", [_brief(note) for note in notes])

    def _reach(self, db: Tables, subjects: list[Subject]) -> Reach:
        return Reach(self._workspace.code.edges, db, subjects, limits.PAGE_ITEMS)

    def _definition(self, db: Tables, overloads: list[Symbol], reach: Reach) -> None:
        lists, symbol, calls = self._lists, overloads[0], reach.calls(1)
        lists.fields["definition"] = to_defined(Subject.of(symbol))
        lists.put_references("callers", calls.callers)
        lists.put_references("tests", calls.tests.each_once())
        whole = db.symbols.at(self._namespace, [(symbol.project, symbol.path, symbol.name)], with_locals=True)
        lists.put_references("callees", self._reach(db, [*map(Subject.of, whole)]).callees())
        lists.put_references("implementers", reach.implementers())
        lists.put_references("implements", reach.implemented())
        if symbol.kind in TYPES:
            lists.put("contents", _definitions(reach.members(symbol)))
        elif through := reach.through().total:
            lists.notices.append(f"{through:,} call(s) of what it implements may reach it. `clew impact` lists them.")

    def _file_or_folder(self, db: Tables, thing: Thing, whole: list[Symbol], reach: Reach) -> None:
        lists = self._lists
        if thing.type == "file":
            inside = db.symbols.in_files((it.file for it in whole), whole=False)
            lists.put("contents", _definitions(sorted(inside, key=lambda it: (it.kind not in TYPES, "." in it.name))))
            lists.put_references("imports", reach.imported())
            lists.put_references("importers", reach.importers())
            if not (whole or db.documents.find(self._namespace, thing.project, thing.path)):
                lists.notices += ["This file has been deleted."] * self._is_deleted(thing)
        else:
            children = (it for it in _inside(db, self._namespace, thing) if posixpath.dirname(it.name) == thing.path)
            ranked = sorted(children, key=lambda it: (it.type == "file", -it.live, it.name))
            names = (it.name + "/" * (it.type != "file") for it in ranked)
            lists.put("contents", [ListingItem(name=name, path=name.rstrip("/")) for name in names])
            lists.put("imports", _by_folder(reach.imported()))
            lists.put("importers", _by_folder(reach.importers()))
        tests = sorted(reach.calls(1).tests.items, key=lambda it: -it.depth)
        counts, depths = Counter(it.path for it in tests), {it.path: it.depth for it in tests}
        paths = sorted(counts, key=lambda it: (not it.startswith(f"{thing.path}/"), depths[it], -counts[it], it))
        lists.put("tests", [ListingItem(name=path, path=path, about=_how_far(depths[path])) for path in paths])

    def _is_deleted(self, file: Thing) -> bool:
        history = self._workspace.histories.of(self._namespace, file.project)
        changed = history.changes(self._scope, [file.path], limit=0).total
        return bool(changed) and not history.present_path(self._scope, file.path)

    def _history(self, db: Tables, thing: Thing, overloads: list[Symbol]) -> None:
        history, lists = self._workspace.histories.of(self._namespace, thing.project), self._lists
        changes = history.changes(self._scope, [thing.path], limit=None if overloads else lists.most("changes"))
        if overloads:
            lists.put("changes", [commit_item(*it) for it in changes_to(db, self._entity, overloads, changes.items)])
        else:
            lists.put("changes", [commit_item(it) for it in changes.items], changes.total)
        people = history.experts(self._scope, [thing.path], lists.most("experts"))
        lists.put(
            "experts", [ListingItem(name=it.name, commits=it.commits, date=from_micros(it.last_at)) for it in people]
        )

    def _release(self, tag: Thing) -> None:
        history = self._workspace.histories.of(self._namespace, tag.project)
        # A commit has its tag a moment before the tags are stored, and keeps it when they are not imported.
        if not any(it.tag == tag.name for it in history.releases(self._scope)):
            return
        brought = history.brought(self._scope, tag.name, limit=None)
        self._lists.put(
            "changes", [commit_item(it) for it in brought.items[: self._lists.most("changes")]], brought.total
        )
        authors = Counter(history.names_of(it.author)[0] for it in brought.items).most_common()
        self._lists.put("experts", [ListingItem(name=name, commits=count) for name, count in authors])
        folders = Counter(folder for it in brought.items for folder in {posixpath.dirname(path) for path in it.files})
        self._lists.put("areas", [_area(path or ".", count) for path, count in folders.most_common()])
        self._lists.relations = [
            Relation(verb="holds", direction="out", entity=ref, memories=[], count=1)
            for it in self._lists.fields["changes"]
            for ref in [_commit_ref(it.commit, it.name, self._namespace, tag.project)]
        ]
        if not brought.complete:
            self._lists.notices.append("A part of this release is on a branch of its own, which is not stored.")

    def _person(self) -> None:
        with self._workspace.database.reading() as db:
            projects = db.repositories.projects(self._namespace)
            names = [self._entity.name, *exploring.aliases(self._workspace.graph, db, self._entity)]
        areas, changes, total = list[ListingItem](), list[Change](), 0
        for project in projects:
            history = self._workspace.histories.of(self._namespace, project)
            # By a whole name only: the Marta of a note need not be the Marta Nowak who commits.
            for name in dict.fromkeys(known[0] for it in names if (known := history.names_of(it))):
                found = history.changes(self._scope, author=name, limit=self._lists.most("changes"))
                changes, total = changes + found.items, total + found.total
                self._lists.aliases += history.names_of(name) if found.total else []
                for it in history.areas(self._scope, name, self._lists.most("areas")):
                    where = {"about": f"in {project}" if projects[1:] else None, "date": from_micros(it.last_at)}
                    areas.append(_area(it.path, it.commits).model_copy(update=where))
        if changes:
            self._lists.put("areas", sorted(areas, key=lambda it: -(it.commits or 0)) if projects[1:] else areas)
            self._lists.put(
                "changes", [commit_item(it) for it in sorted(changes, key=lambda it: -it.created_at)], total
            )


def owners_of(workspace: Workspace, db: Tables, entity: EntityRecord, thing: Thing) -> list[ListingItem]:
    """Those of the nearest thing that has any: itself, its file or a folder above; else those of what is in it."""
    above = [folder_at(thing.project, path) for path in folders_above(thing.path)]
    around = workspace.graph.entities_for(db, entity.namespace, [file_at(*thing[1:3]), *above])
    nearest = [[entity], *([it] for it in around.values())]
    for level in nearest + ([_inside(db, entity.namespace, thing)] if thing.type == "directory" else []):
        if counts := Counter(owner for _, owner in db.relations.owners(it.number for it in level)):
            owners = db.entities.by_numbers(counts).values()
            of = level[0].name if len(level) == 1 and level[0] != entity else None
            ranked = sorted(owners, key=lambda it: (-counts[it.number], it.name))
            return [ListingItem(name=it.name, about=of) for it in ranked]
    return []


def changes_to(
    db: Tables, entity: EntityRecord | None, overloads: list[Symbol], of_file: list[Change]
) -> list[tuple[Change, str]]:
    """A chunk is dated by the last change to its own lines. So no later commit changed it, and that one did."""
    symbol = overloads[0]
    first, last = min(it.first for it in overloads), max(it.last for it in overloads)
    stored = db.memories.chunks_of(symbol.file)
    chunks = [it for it in stored if (it.first_line or 0) <= last and (it.last_line or 0) >= first]
    document = db.documents.by_number(symbol.file)
    dated = bool(document and (document.origin or {}).get("by_line")) and not any(it.undated for it in chunks)
    others = [
        it
        for it in db.symbols.in_files([symbol.file], whole=False)
        if not f"{it.name}.".startswith(f"{symbol.name}.") and not symbol.name.startswith(f"{it.name}.")
    ]
    own = {
        chunk.created_at
        for chunk in chunks
        if dated and not any(it.first <= (chunk.last_line or 0) and it.last >= (chunk.first_line or 0) for it in others)
    }
    times = Counter(it.created_at for it in of_file)
    latest = max((it.created_at for it in chunks), default=0)
    naming = {row for row, _, _ in db.mentions.naming([entity.number] if entity else [])}
    found = []
    for it in of_file:
        if it.created_at in own and times[it.created_at] == 1:
            found.append((it, "its lines"))
        elif it.row in naming:
            found.append((it, "names it"))
        elif not dated or it.created_at <= latest:
            found.append((it, "its file"))
    return sorted(found, key=lambda it: it[1] == "its file")


def _inside(db: Tables, namespace: str, folder: Thing) -> list[EntityRecord]:
    """Its stored files and its folders, at any depth."""
    found = db.entities.within(namespace, folder.project, folder.path, definitions=False)
    contained = db.relations.contained(it.number for it in found)
    return [it for it in found if it.number in contained]


def _definitions(symbols: Iterable[Symbol]) -> list[ListingItem]:
    first = {it.name: it for it in reversed([it for it in symbols if not it.local])}
    return [ListingItem(name=it.name, path=it.path, line=it.line) for it in reversed(first.values())]


def _how_far(depth: int) -> str | None:
    return f"depth {depth}" if depth > 1 else None


def _by_folder(files: Listed) -> list[ListingItem]:
    counts = Counter(posixpath.dirname(it.path) or "." for it in files.items)
    return [ListingItem(name=path, path=path, about=f"{count:,} file(s)") for path, count in counts.most_common()]


def _area(path: str, commits: int) -> ListingItem:
    return ListingItem(name=path, path=path, commits=commits)


def _brief(note: StoredMemory) -> Note:
    return Note(
        **note.model_dump(include=Note.model_fields.keys() - {"text"}), text=excerpt(note.text, NOTE_CHARACTERS)
    )

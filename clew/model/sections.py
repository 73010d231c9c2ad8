"""An answer about code as titled lists, which the command line and MCP both print. Free of pydantic."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

Body = Mapping[str, Any]
TESTS_OF_A_FILE = 4
LISTINGS = {
    "callers": "Callers of {}",
    "implementers": "Implementers of {}",
    "tests": "Tests of {}",
    "experts": "Who knows {}",
    "changes": "Changes to {}",
    "files": "Files to change",
    "overview": "Parts of {}",
}
OF_ENTITY = {
    "contents": "Contents",
    "callers": "Callers",
    "callees": "Calls",
    "implementers": "Implementers",
    "implements": "Implements",
    "imports": "Depends on",
    "importers": "Used by",
    "tests": "Tests",
    "areas": "Areas",
    "changes": "Changes",
    "owners": "Owners",
    "experts": "People",
    "notes": "Notes",
    "namesakes": "Others of this name",
}
SAID_BY_LISTS = ("calls", "tests", "implements", "imports", "holds", "changed")
"""The verbs whose relations to code an entity's lists already show, as do its `contents` for what it holds."""


class Section(NamedTuple):
    title: str
    rows: Sequence[tuple[str, str]]
    """A place or a name, and what there is to say of it. Both may be stored text."""


def of_impact(body: Body) -> Iterator[Section]:
    several = len({it["project"] for it in body["of"]}) > 1
    subjects = [(place(it), _described(it) + f"  in {it['project']}" * several) for it in body["of"]]
    yield Section("Which one?" if body["ambiguous"] else "", subjects)
    if body["ambiguous"]:
        return
    one = body["of"][0]["name"] if len(body["of"]) == 1 else None

    def titled(title: str, name: str) -> str:
        return f"{title} ({body['totals'][name]:,})"

    if body["callers"] or not (body["through"] or body["importers"] or body["implementers"]):
        title = titled("Callers", "callers") if body["callers"] else "No caller was found outside tests."
        yield Section(title, references(body["callers"], one))
    for name, title in (
        ("through", "Called through"),
        ("mentions", "Mentioned in"),
        ("implementers", "Implementers"),
        ("importers", "Importers"),
    ):
        if body[name]:
            yield Section(titled(title, name), references(body[name], one))
    yield Section(titled("Tests", "tests") if body["tests"] else "No test was found.", tests(body["tests"]))
    if body["changes_with"]:
        yield Section(
            "Usually changes with", [(it["path"], f"{it['commits']:,} commits") for it in body["changes_with"]]
        )
    if body["people"]:
        yield Section("Who knows it", [_row({**it, "date": it["last"]}) for it in body["people"]])


def of_locate(body: Body) -> Iterator[Section]:
    several = len({it["project"] for it in body["files"]}) > 1
    for number, it in enumerate(body["files"], 1):
        symbols = ["{} ({}-{})".format(symbol["name"], *symbol["lines"]) for symbol in it["symbols"]]
        rows = [
            ("symbols", ", ".join(symbols)),
            *zip_longest(["because"], it["because"], fillvalue=""),
            ("tests", ", ".join(it["tests"])),
        ]
        yield Section(f"{number}. {it['path']}" + f"  in {it['project']}" * several, [row for row in rows if row[1]])
    if not body["files"]:
        yield Section("No source file matches. Add the names, messages or paths that you know.", [])


def of_listing(listing: Body, most: int) -> Section:
    items, total = listing["items"][:most], listing["total"]
    count = "none found" if not total else f"{len(items):,} of {total:,}" if len(items) < total else f"{total:,}"
    title = f"{LISTINGS[listing['asks']].format(listing['of'])} ({count})"
    if listing["asks"] in ("changes", "experts"):
        rows = [*map(_row, items)]
    elif listing["asks"] in ("files", "overview"):
        rows = [(place(it), it.get("about", "")) for it in items]
    else:
        rows = references([{"certain": True, "depth": 1, "to": None, **it} for it in items])
    return Section(f"{title}: {listing['about']}" if "about" in listing else title, rows)


def of_entity(body: Body) -> Iterator[Section]:
    if it := body["definition"]:
        yield Section("", [("{}:{}-{}".format(it["path"], *it["lines"]), it["signature"] or it["kind"])])
    if body["about"]:
        yield Section("", [("", body["about"])])
    for name, title in OF_ENTITY.items():
        if items := body[name]:
            count = f" ({len(items):,} of {body['totals'][name]:,})" if name in body["totals"] else ""
            yield Section(title + count, [_entity_row(name, it, body) for it in items])


def unlisted_relations(body: Body) -> list[Body]:
    """An entity's relations, without those that its lists say better and the co-mentions that a typed one repeats."""
    typed = {it["entity"]["id"] for it in body["relations"] if it["direction"] != "both"}

    def is_listed(it: Body) -> bool:
        if it["direction"] == "both":
            return it["entity"]["id"] in typed
        if it["declared"] or not body.get("project"):
            return False
        if body["type"] == "commit":
            return bool(it["verb"] != "holds")
        if it["verb"] in ("defines", "contains"):
            return bool(it["direction"] == "out" or it["verb"] == "defines")
        return it["verb"] in SAID_BY_LISTS and bool(it["entity"].get("project") or it["verb"] == "changed")

    return [it for it in body["relations"] if not is_listed(it)]


def entity_place(entity: Body) -> str:
    """A definition's, which tells it from its namesakes. Empty for anything else."""
    return f"{entity['path']}:{entity['lines'][0]}" if entity.get("lines") else ""


def _entity_row(list_name: str, it: Body, body: Body) -> tuple[str, str]:
    if list_name == "notes":
        return f"{it['id'][:8]} {it['created_at'][:10]}", it["text"]
    if list_name == "namesakes":
        elsewhere = f" in {it['project']}" if it.get("project") not in (None, body.get("project")) else ""
        return entity_place(it) or it["id"], f"{it['name']} ({it['type']}){elsewhere}"
    return _row(it)


def _row(it: Body) -> tuple[str, str]:
    """Of a ListingItem."""
    remarks = [it[field] for field in ("author", "about") if field in it] + ["likely"] * ("certain" in it)
    if "commit" in it:
        return f"{it['commit'][:8]} {it['date'][:10]}", f"{it['name']} ({'; '.join(remarks)})"
    if "commits" in it:
        last = f", last {it['date'][:10]}" if "date" in it else ""
        remarks.insert(0, counted(it["commits"], "commit") + last)
    if "line" in it and it["name"] != it["path"]:
        return place(it), it["name"] + f" ({', '.join(remarks)})" * bool(remarks)
    return it["name"], ", ".join(remarks)


def place(item: Body) -> str:
    return f"{item['path']}:{item['line']}" if item.get("line") else str(item["path"] or ".")


def references(items: Sequence[Body], subject: str | None = None) -> list[tuple[str, str]]:
    """What each refers to is said unless it is `subject`."""
    rows = []
    for it in items:
        said = [it["name"]] * (it["name"] != it["path"]) + [f"→ {it['to']}"] * (it["to"] not in (None, subject))
        remarks = [f"depth {it['depth']}"] * (it["depth"] > 1) + ["likely"] * (not it["certain"])
        rows.append((place(it), " ".join(said + [f"({', '.join(remarks)})"] * bool(remarks))))
    return rows


def tests(items: Sequence[Body]) -> list[tuple[str, str]]:
    """By file, since that is what one runs."""
    order = {path: number for number, path in enumerate(dict.fromkeys(it["path"] for it in items))}
    rows = []
    for path, same in groupby(sorted(items, key=lambda it: order[it["path"]]), lambda it: it["path"]):
        own = list(same)
        names = list(dict.fromkeys(it["name"] for it in own if it["name"] != path))
        doubt = " (likely)" * (not any(it["certain"] for it in own))
        rows.append((place(own[0]), some(names, TESTS_OF_A_FILE) + doubt))
    return rows


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _described(item: Body) -> str:
    if item["name"] == item["path"] or not item["line"]:
        return str(item["kind"])
    return f"{item['name']}  {('(' in item['signature'] and item['signature']) or item['kind']}"

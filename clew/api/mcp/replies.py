"""Each MCP tool's response as compact text."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from clew.client.transport import Json
from clew.model import sections
from clew.model.ids import short
from clew.model.injection import entry, entry_lines, excerpt, flat, indented, later_entries
from clew.model.outrun import told, told_briefly

LISTED_ITEMS = 40


def results(body: Json) -> Iterator[str]:
    if body["answer"]:
        # On one line, two commands would read as one.
        yield from ("Answer:", *indented(body["answer"]["text"]))
    elif body["listing"]:
        yield from _listed([sections.of_listing(body["listing"], LISTED_ITEMS)])
    for relation in body["relations"]:
        said = flat(f"{relation['source']['name']} {relation['verb']} {relation['target']['name']}")
        yield f"Relation: {said}{' (declared by a user)' * relation['declared']}{_stated(relation)}"
    if not (body["results"] or body["relations"] or body["listing"]):
        yield "Nothing found. Other words or fewer filters may find more."
    for number, hit in enumerate(body["results"], 1):
        paths = "".join(map(_step, hit["via"]))
        opening, *code = entry_lines(hit)
        yield from (f"{number}. {opening.removeprefix('- ')} ({hit['strength']}{paths})", *code)
        above = body["results"][number - 2]["id"] if number > 1 else ""
        yield from (f"   {line}" for line in later_entries(hit, [above]))


def saved(body: Json) -> Iterator[str]:
    replaced = f" It supersedes {', '.join(map(short, body['supersedes']))}." if body["supersedes"] else ""
    yield f"Memory {short(body['id'])}: {body['outcome']}.{replaced}"
    plain = [other for other in body["similar"] if other["verdict"] != "may-replace"]
    if plain:
        yield "The same, or the same but for one value. To keep only the later of the two, call `supersede`."
        yield from (entry(other, 240, project=body["project"]) + _noticed(body, other) for other in plain)
    if others := [other for other in body["similar"] if other not in plain] + body["nearby"]:
        yield "The nearest other notes, which probably still hold. Call `supersede` only if one has become untrue."
        for it in others:
            label = ", ".join([it["created_at"][:10], short(it["id"]), *told_briefly(it)])
            yield flat(f"- [{label}] {excerpt(it['text'], 240)}")


def _noticed(saved: Json, other: Json) -> str:
    if datetime.fromisoformat(other["created_at"]) > datetime.fromisoformat(saved["created_at"]):
        return " (this one is the later of the two)"
    return f" (the new one: {other['reason']})"


def superseded(body: Json) -> Iterator[str]:
    yield f"{short(body['later']['id'])} supersedes {short(body['earlier']['id'])}, which stays in history."


def reviews(body: Json) -> Iterator[str]:
    if body["items"] or not body["outrun"]:
        yield f"Pairs: {body['total']}." if body["items"] else "Nothing to review."
    for pair in body["items"]:
        decided = pair["decided"]
        about = f"decided {decided['decision']} by {decided['by']}" if decided else f"the later one: {pair['reason']}"
        about += f"; a model was unsure: {pair['model_why']}" if pair.get("model_why") else ""
        yield flat(f"{short(pair['earlier']['id'])}-{short(pair['later']['id'])} ({about})")
        yield from (entry(pair[side], 360) for side in ("earlier", "later"))
    yield from [f"Notes that the code has outrun: {body['outrun_total']}."] if body["outrun"] else []
    for note in body["outrun"]:
        yield entry(note | {"drift": []})
        yield from (f"  {line}" for line in _drift(note))


def _drift(memory: Json) -> Iterator[str]:
    for it in memory["drift"]:
        yield flat(f"drift: {told(it)}, {it['date'][:10]}" + (f" ({it['subject']})" if it["subject"] else ""), 400)
    if it := memory["confirmed"]:
        yield flat(f"confirmed by {it['by']} after {'; '.join(map(told, it['drift']))}. {it['why'] or ''}", 400)


def details(body: Json) -> Iterator[str]:
    names = ("id", "ref", "kind", "created_at", "namespace", "project", "source", "author", "document", "tags", "files")
    for name in (*names, "supersedes", "superseded_by", "pinned", "archived", "disputed", "dispute_reason"):
        if value := body[name]:
            yield f"{name}: {flat(', '.join(value) if isinstance(value, list) else str(value))}"
    # Whole, with their line breaks: this is where an agent comes for the exact command or code.
    yield from (f"{name}: {body[name]}" for name in ("title", "text", "why", "impact", "details") if body[name])
    yield from _drift(body)
    yield from later_entries(body)


def forgotten(body: Json) -> Iterator[str]:
    yield f"Forgotten: {body['forgotten']}{', and wiped from the files' if body['purged'] else ''}."


def snapshot(body: Json) -> Iterator[str]:
    yield body["text"] or "Nothing is pinned, and this project has no conventions, gotchas, decisions or tasks stored."
    if body["omitted"]:
        yield f"{body['omitted']} more did not fit the budget."


def entities(body: Json) -> Iterator[str]:
    yield from (f"- {_entity(item)}{', exact match' if item['exact'] else ''}" for item in body["items"])
    if not body["items"]:
        yield "No entity matches."
    if body["suggestions"]:
        yield f"Spelt nearly the same: {flat(', '.join(body['suggestions']))}"
    if body["next"]:
        yield f"There are more; the next page has cursor {body['next']}."


def graph(body: Json) -> Iterator[str]:
    names = {node["id"]: flat(node["name"]) for node in body["nodes"]}
    yield "Entities:"
    yield from (f"- {_entity(node)}, depth {node['depth']}" for node in body["nodes"])
    yield "Links, with the ids of the memories that state them:" if body["edges"] else "It has no links."
    depths = {node["id"]: node["depth"] for node in body["nodes"]}
    for edge in body["edges"]:
        # A memory that names five things makes ten co-mentions, and only those that lead outwards say anything.
        if edge["typed"] or depths[edge["source"]] != depths[edge["target"]]:
            yield f"- {names[edge['source']]} {flat(edge['label'])} {names[edge['target']]}{_stated(edge)}"


def entity_context(body: Json) -> Iterator[str]:
    yield _entity(body)
    if body["aliases"]:
        yield f"Also called: {flat(', '.join(body['aliases']))}"
    yield from _listed(sections.of_entity(body))
    if relations := sections.unlisted_relations(body):
        yield "Relations, with the ids of the memories that state them:"
    for relation in relations:
        ends = [body["name"], relation["verb"], relation["entity"]["name"]]
        yield f"- {flat(' '.join(ends[::-1] if relation['direction'] == 'in' else ends))}{_stated(dict(relation))}"
    if body["memories"]:
        yield "Memories:"
    yield from (line for item in body["memories"] for line in entry_lines(item, 360))


def impact(body: Json) -> Iterator[str]:
    yield from _listed(sections.of_impact(body))
    yield from _notes(body)


def located(body: Json) -> Iterator[str]:
    yield from _listed(sections.of_locate(body))
    yield from _notes(body)


def _listed(parts: Iterable[sections.Section]) -> Iterator[str]:
    for title, rows in parts:
        yield from [flat(title)] if title else []
        yield from (f"- {flat(' '.join(row))}" for row in rows)


def _notes(body: Json) -> Iterator[str]:
    yield from ["Notes"] if body["notes"] else []
    yield from map(entry, body["notes"])


def _step(via: Json) -> str:
    link = flat(via.get("relation") or via["entity"] or via["link"])
    return f", via {link} from {short(via['seed'])}" if via["seed"] else f", via {link}"


def _entity(entity: Json) -> str:
    sort = flat(f"{entity['type']} {sections.entity_place(entity)}")
    return f"{flat(entity['name'])} ({sort}), in {sections.counted(entity['mentions'], 'memory', 'memories')}"


def _stated(link: Json) -> str:
    cited = f" [{', '.join(map(short, link['memories'][:3]))}]" if link["memories"] else ""
    return " (likely)" * ("certain" in link) + cited

import pytest

from clew.model.access import owner
from clew.model.errors import Unavailable
from tests.support.llm_server import embeds, fails, says
from tests.support.serving import NO_MODELS, serving

MAIL = "# Mail\n\nherald sends the receipts through Postmark. " + "It has done so for a long time now. " * 10
BACKUPS = "\n\n# Backups\n\nThey are kept for 35 days. " + "Nobody has had to restore one so far. " * 10
USES = {"text": "herald uses Postmark.", "subject": "herald", "verb": "Sends through", "object": "Postmark"}
MADE_UP = {"text": "herald sends receipts.", "kind": "gossip", "subject": "herald", "verb": "uses", "object": "Skynet"}
KEPT = {"text": "Backups are kept for 35 days.", "kind": "convention"}


@pytest.fixture
def run(make_engine, server):
    engine = make_engine(llm=server.llm())
    return lambda name, **request: engine.call(name, request, owner())


def ingest(run, content=MAIL + BACKUPS):
    return run("save_document", path="ops.md", content=content, project="shop", extract=True)


def facts(run):
    return {fact.text: fact for fact in run("list").items}


def test_facts_and_relations_point_to_their_source_and_go_with_it(run, server):
    server.play(fails(429), says({"facts": [USES, USES, MADE_UP, 7]}), says({"facts": [KEPT]}))
    saved = ingest(run)
    assert (saved.chunks, saved.extracted, saved.notices) == (2, 3, [])
    kept = facts(run)[KEPT["text"]]
    assert (kept.document, kept.headings, kept.project, kept.kind) == ("ops.md", ["Backups"], "shop", "convention")
    assert kept.lines[1] == 7
    assert run("search", query="how long are backups kept", chunks=False).results[0].id == kept.id
    relations = [(each.name, each.verb, each.other) for each in run("corrections").items]
    assert relations == [("herald", "sends through", "Postmark")]

    run("forget_document", path="ops.md", project="shop")
    assert facts(run) == {} and run("corrections").items == []


def test_a_rerun_asks_only_about_chunks_not_yet_done(run, server):
    server.play(says({"facts": [USES]}), fails(500))
    assert "1 of 2 chunks" in ingest(run).notices[0]
    server.play(says('{"facts": [{"te'))
    assert "1 of 1 chunks" in ingest(run).notices[0]
    server.play(says({"facts": [KEPT]}))
    assert (ingest(run).extracted, ingest(run).extracted, len(server.requests)) == (1, 0, 1)
    assert set(facts(run)) == {USES["text"], KEPT["text"]}

    server.play(says({"facts": []}))
    assert ingest(run, MAIL + BACKUPS.replace("35", "7")).notices == []
    assert set(facts(run)) == {USES["text"]} and len(server.requests) == 1


def test_a_fact_that_a_person_touched_outlives_its_chunk_and_its_file(run, server):
    outdated = run("remember", text="Backups are kept for a year.")
    server.play(says({"facts": [USES]}), says({"facts": [KEPT]}))
    ingest(run)
    id = facts(run)[KEPT["text"]].id
    run("edit", id=id, text="Backups are kept for five weeks.", pinned=True, supersedes=[outdated.id])

    server.play(says({"facts": [KEPT]}))
    assert "Kept 1 extracted fact" in ingest(run, MAIL + BACKUPS.replace("They are", "They're")).notices[0]
    assert set(facts(run)) == {USES["text"], "Backups are kept for five weeks."}
    assert "They're" in next(it.text for it in run("document", id=id).passages if it.id == run("document", id=id).cited)
    run("save_documents", drop=[{"path": "ops.md", "project": "shop"}])
    assert [(it.id, it.pinned, it.document) for it in facts(run).values()] == [(id, True, None)]


def test_without_a_model_the_document_is_saved_with_a_notice(call):
    saved = call("save_document", path="ops.md", content=MAIL, extract=True)
    assert (saved.outcome, saved.extracted) == ("created", 0) and "llm.model" in saved.notices[0]


def test_a_remote_embedder_serves_search_sees_no_secret_and_may_fail(make_engine, server):
    server.play(embeds)
    engine = make_engine(embedding=server.embedding(), redact={"patterns": [r"vault-\d+"]})
    for text in ("herald sends the receipts with vault-11", "staging sleeps at weekends"):
        engine.call("remember", {"text": text}, owner())
    found = engine.call("search", {"query": "staging sleeps vault-22", "mode": "semantic"}, owner())
    assert found.results[0].text == "staging sleeps at weekends" and found.results[0].similarity > 0.4
    assert "vault-" not in str(server.requests)

    server.play(fails(500))
    found = engine.call("search", {"query": "receipts"}, owner())
    assert found.results[0].text.startswith("herald") and found.notices


def test_the_command_says_how_many_facts_it_extracted(server, tmp_path):
    server.play(says({"facts": [USES, KEPT]}))
    (tmp_path / "ops.md").write_text(MAIL)
    with serving(tmp_path / "home", **NO_MODELS, llm=server.llm()) as served:
        assert served.cli("ingest", tmp_path / "ops.md", "--extract").stdout.endswith(" Extracted 2 facts.\n")


def test_a_reindex_at_a_provider_resumes_and_search_works_meanwhile(make_engine, server, tmp_path):
    before = make_engine(tmp_path / "home", **NO_MODELS)
    notes = [{"text": f"note number{number} about receipts"} for number in range(600)]
    before.call("remember_many", {"items": notes}, owner())
    before.close()
    engine, meanwhile = make_engine(tmp_path / "home", embedding=server.embedding(), rerank={"model": "none"}), []

    def texts_sent():
        return sum(len(request["input"]) for request in server.requests)

    def searches_then_embeds(handler):
        meanwhile.append(engine.call("search", {"query": "number7", "mode": "keyword"}, owner()).results[0].text)
        meanwhile.append(engine.call("status", {}, owner()).installation.reindexing.total)
        embeds(handler)

    def fails_near_the_end(handler):
        (fails(500) if texts_sent() > len(notes) - 50 else embeds)(handler)

    # The first request is a query, whose short deadline a search inside it could miss on a busy machine.
    server.play(embeds, searches_then_embeds, fails_near_the_end)
    with pytest.raises(Unavailable):
        engine.call("reindex", {}, owner())
    assert meanwhile == ["note number7 about receipts", len(notes)]

    server.play(embeds)
    engine.call("reindex", {}, owner())
    assert 0 < texts_sent() < len(notes) / 2
    found = engine.call("search", {"query": "note number7 about receipts", "mode": "semantic"}, owner())
    assert found.results[0].similarity > 0.99

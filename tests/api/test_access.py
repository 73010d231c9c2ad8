"""A second token learns nothing of another namespace, through any route."""

import json
import re

import pytest

from clew.engine.registry import HANDLERS
from clew.model.operations import OPERATIONS
from tests.support.serving import serving

SERVED = [name for name in OPERATIONS if name in HANDLERS or name == "stop"]
GUARDED = [row.route for row in OPERATIONS.values() if row.name != "sign_in"]
OWNERS = {
    "stop",
    "purge",
    "redact",
    "reindex",
    "backup",
    "config",
    "set_config",
    "create_token",
    "tokens",
    "revoke_token",
}
OF_A_PROJECT = (
    "commits",
    "save_commits",
    "releases",
    "embed",
    "watched",
    "save_drift",
    "save_releases",
    "save_history",
    "save_repository",
    "forget_repository",
    "forgotten_documents",
)
SECRETS = ("zanzibar", "quillon", "takeover", "boardroom")

ITEMS = {
    "save_documents": [{"path": "plan.md", "content": "herald"}],
    "save_commits": [{"commit": "a" * 40, "message": "Tune herald", "author": "Ana", "created_at": "2026-03-14"}],
    "save_releases": [{"tag": "v1", "commit": "a" * 40}],
    "save_drift": [
        {"id": "plan", "written_at": 0, "trail": {"name": "a", "project": "shop", "kind": "file", "path": "a"}}
    ],
    "capture_many": [{"prompt": "who owns herald?", "reply": "Nobody does."}],
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    settings = {"rerank": {"model": "none"}, "server": {"token_requests_per_minute": 0}}
    with serving(tmp_path_factory.mktemp("access") / "home", **settings) as served:
        owner = served.memory
        served.hidden = owner.remember(
            "herald depends on zanzibar-svc for the takeover", namespace="vault", ref="plan", project="boardroom"
        )
        owner.remember("Quillon owns herald, which sends the receipts", namespace="vault", pinned=True)
        owner.save_document("plan.md", "# Takeover\n\nherald moves to zanzibar-svc.", namespace="vault")
        owner.save_document(
            "mail.py", "def herald():\n    zanzibar()\n\ndef zanzibar():\n    herald()", namespace="vault"
        )
        served.correction = owner.correct("alias", "herald", "zanzibar-mail", namespace="vault")
        served.entity = owner.entity("zanzibar-svc", namespace="vault")
        owner.remember("herald sends the receipts through Postmark", namespace="team", ref="mailer")
        owner.search("zanzibar takeover", namespaces=["vault"])
        owner.search("zanzibar takeover", namespaces=["team", "vault"])
        owner.search("zanzibar takeover", all_namespaces=True, kinds=["bug"])
        owner.search("zanzibar takeover", namespaces=["team"], boost_namespace="vault", kinds=["bug"])
        served.guest = owner.create_token("ana", read=["team"], write=["ana"]).token
        yield served


def attempts(served, name, hidden_namespace, hidden_ids):
    """Requests for an operation, made from its own fields, that aim at the hidden namespace in every way it has."""
    known = OPERATIONS[name].request.model_fields
    plain = {"query": "herald receipts", "text": "herald sends the receipts", "path": "plan.md", "content": "herald"}
    plain |= {"name": "herald", "start": "herald", "end": "Postmark", "to": "ana", "action": "ignore"}
    plain |= {"items": [{"text": "herald sends receipts"}], "graph": True, "explain": True, "route": True}
    plain |= {"prompt": "which service sends the receipts, and who owns herald?", "reply": "herald sends them."}
    plain |= {"questions": [{"text": "herald receipts", "gold": ["plan", "mailer"]}]}
    plain |= {"decision": "replace", "host": "laptop", "root": "/shop", "paths": ["plan.md"], "clone": "address:ab12"}
    plain |= {"project": "shop"} if name in OF_A_PROJECT else {}
    plain |= {"items": ITEMS[name]} if name in ITEMS else {}
    places = [{"namespace": it, "namespaces": [it]} for it in (hidden_namespace, "team", "ana")]
    places += [{"all_namespaces": True, "history": True}, {"namespaces": ["team"], "boost_namespace": hidden_namespace}]
    for place in places:
        for id in (*hidden_ids, "plan", "herald") if known.keys() & {"id", "old"} else [None]:
            named = {"id": f"{id}-{id}" if "/reviews" in OPERATIONS[name].path else id, "old": id, "new": id}
            named |= {"new": True} if name == "save_history" else {}
            named |= {"id": None} if name == "capture" else {}  # the sender's own name for an exchange
            named |= {"path": None, "start": None} if name == "document" else {}
            fields = {key: value for key, value in (plain | place | named).items() if key in known}
            if name == "decide_and_list":
                text = fields.pop("text")
                yield fields | {"id": id, "decision": None, "text": text}
                yield from (fields | {"id": id, "decision": it} for it in ("confirm", "archive", "undo"))
            if "search" in known:
                fields["search"] = {key: value for key, value in place.items() if key != "namespace"}
            yield {"namespace": hidden_namespace} | fields if "{namespace}" in OPERATIONS[name].path else fields


@pytest.mark.parametrize("name", SERVED)
def test_a_second_token_sees_and_changes_nothing(served, name):
    before = list(served.memory.export(["vault"]))
    ids = (served.hidden.id, served.hidden.id[:8], served.entity.id, served.correction.id)
    for fields in attempts(served, name, "vault", ids):
        reply = served.operation(name, fields, token=served.guest)
        text, sent = reply.body.decode(errors="replace").lower(), json.dumps(fields)
        # A request that is refused as malformed would prove nothing.
        has_no_model = name == "auto_review" and "llm.model" in text
        assert reply.status == 403 if name in OWNERS else has_no_model or reply.status in (200, 403, 404), (
            fields,
            text,
        )
        assert [word for word in (*SECRETS, "vault", *ids) if word in text and word[:8] not in sent] == [], fields
    assert list(served.memory.export(["vault"])) == before


@pytest.mark.parametrize("name", SERVED)
def test_a_hidden_thing_is_refused_exactly_as_a_missing_one(served, name):
    real, fake = (served.hidden.id, served.entity.id, served.correction.id), ("a" * 32, "b" * 32, "c" * 32)

    def refusals(namespace, ids):
        replies = (served.operation(name, it, token=served.guest) for it in attempts(served, name, namespace, ids))
        return [re.sub("|".join((namespace, *ids)), "X", it.body.decode()) for it in replies if it.status != 200]

    refusals("nowhere", fake)  # whatever the token may delete of its own goes now, and not between the two
    assert refusals("vault", real) == refusals("nowhere", fake)


@pytest.mark.parametrize("route", [*GUARDED, "GET /metrics", "POST /mcp"])
def test_every_route_needs_a_token(served, route):
    for token in (None, "clew_wrong", served.token[:-1]):
        reply = served.request(*route.split(), token=token)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_counts_cover_only_what_the_token_may_read(served):
    token = served.memory.create_token("counter", read=["team"]).token
    status = served.operation("status", token=token).json()

    assert (status["user"], status["memories"], status["documents"], status["installation"]) == ("counter", 1, 0, None)
    assert served.operation("entity", {"id": "herald", "namespace": "team"}, token=token).json()["mentions"] == 1


@pytest.mark.parametrize(("grant", "status"), [("team", 403), ("*", 200)])
def test_metrics_need_a_token_for_every_namespace(served, grant, status):
    reply = served.request("GET", "/metrics", token=served.memory.create_token(f"watch-{status}", read=[grant]).token)
    assert (reply.status, b"clew_requests_total" in reply.body) == (status, status == 200)


def test_a_query_is_shown_only_to_its_user_and_the_owner(served):
    asker, other = (served.memory.create_token(name, read=["*"]).token for name in ("asker", "onlooker"))
    served.operation("search", {"query": "resignation", "namespaces": ["team"], "mode": "keyword"}, token=asker)

    for token, shown in ((asker, True), (served.token, True), (other, False)):
        [entry] = served.operation("activity", {"user": "asker"}, token=token).json()["items"]
        insights = served.operation("insights", token=token)
        assert (entry["query"] == "resignation", b"resignation" in insights.body) == (shown, shown)
    assert insights.json()["wiped_misses"] == 0


def test_a_token_is_stored_hashed_grants_by_namespace_and_can_be_revoked(served):
    token = served.cli("token", "create", "bo", "--read", "team", "--write", "bo").stdout.removesuffix("\n")
    remote = {"CLEW_URL": served.url, "CLEW_TOKEN": token, "CLEW_HOME": str(served.home.parent / "laptop")}

    assert served.cli_json("remember", "bo likes tea", "--namespace", "bo", **remote)["namespace"] == "bo"
    assert "Postmark" in served.cli("search", "receipts", "--namespace", "team", **remote).stdout
    assert "may not write" in served.cli("archive", "mailer", "--namespace", "team", exits=1, **remote).stderr
    for owners in (["stop"], ["config"], ["config", "set", "llm.model", "x"], ["reindex"], ["token", "list"]):
        assert "owner" in served.cli(*owners, exits=1, **remote).stderr
    assert served.cli_json("status", CLEW_TOKEN=token)["user"] == "owner"  # a token without a url is ignored
    assert not any(token.encode() in path.read_bytes() for path in served.home.glob("*.db*"))
    assert "already" in served.cli("token", "create", "bo", "--read", "team", exits=1).stderr

    served.cli("token", "revoke", "bo")
    assert "revoked" in served.cli("status", exits=1, **remote).stderr

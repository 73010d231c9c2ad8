"""The official MCP client drives every tool over both transports."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import SUPPORTED_PROTOCOL_VERSIONS

from clew.agents.mcp_stdio import listed_tools
from clew.api.mcp.handshake import STATELESS_VERSION, Handshake
from clew.api.mcp.tools import TOOLS, described_tools
from tests.support import shop_code
from tests.support.hooks import Agent
from tests.support.parity import FILTERS, QUERY, SEARCH_ONLY, comparable, serving_shop
from tests.support.processes import NO_MODELS_TOML, new_store

pytestmark = pytest.mark.anyio
READERS = {
    "overview",
    "impact",
    "locate",
    "search",
    "details",
    "prime",
    "search_entity",
    "traverse_graph",
    "get_entity_context",
}
TRANSPORTS = pytest.mark.parametrize("transport", ["stdio", "http"])


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving_shop(tmp_path_factory.mktemp("mcp") / "home") as served:
        yield served


def over_stdio(home, folder, *arguments, mode="legacy", name="an-editor", **variables):
    variables = {**os.environ, "CLEW_HOME": str(home), **variables}
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "clew", "mcp", *arguments], env=variables, cwd=folder
    )
    return Client(command, mode=mode, client_info=types.Implementation(name=name, version="1"))


@asynccontextmanager
async def over_http(served, token=None, mode="legacy", name="an-editor", **origin):
    headers = {f"X-Clew-{key}": value for key, value in origin.items()} | {"User-Agent": f"{name}/1"}
    info = types.Implementation(name=name, version="1")
    headers["Authorization"] = f"Bearer {token or served.token}"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(f"{served.url}/mcp", http_client=http), mode=mode, client_info=info) as client,
    ):
        yield client


@pytest.fixture(scope="module")
async def clients(served):
    async with (
        over_stdio(served.home, served.home.parent / "shop", CLEW_SESSION="s1") as stdio,
        over_http(served, source="an-editor", project="shop", session="s1") as http,
    ):
        yield {"stdio": stdio, "http": http}


async def use(client, tool, **arguments):
    """The structured result, which the client checks against the tool's schema, and the text."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content, result.content[0].text


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_both_transports_describe_the_same_tools(clients):
    tools = (await clients["stdio"].list_tools()).tools

    assert tools == (await clients["http"].list_tools()).tools
    assert {tool.name for tool in tools} == READERS | {"remember", "forget", "supersede", "review"}
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == READERS
    assert [tool.name for tool in tools if tool.annotations.destructive_hint] == ["forget"]
    assert all(tool.output_schema and len(tool.description.encode()) <= 2048 for tool in tools)
    assert not any(word in json.dumps(tool.input_schema) for tool in tools for word in ("$ref", "anyOf"))


@TRANSPORTS
async def test_every_tool(served, clients, transport):
    client, there = clients[transport], {"namespace": transport}
    old, _ = await use(client, "remember", text="courier uses Redis for its queue", kind="decision", **there)
    new, text = await use(
        client, "remember", text="courier uses Kafka for its queue", kind="decision", details="a\nb", **there
    )
    assert (new["source"], new["project"], new["session"]) == ("an-editor", "shop", "s1")
    assert old["id"][:8] in text and "`supersede`" in text

    _, text = await use(client, "search", query="courier Redis", namespaces=[transport])
    assert f"probably outdated by {new['id'][:8]}" in text and "[later note, " in text
    [pair] = (await use(client, "review", namespaces=[transport]))[0]["items"]
    assert (await use(client, "review", id=pair["id"], decision="both", namespaces=[transport]))[0]["total"] == 0
    assert (await use(client, "review", id=pair["id"], decision="undo", namespaces=[transport]))[0]["total"] == 1
    settled, _ = await use(client, "supersede", old=old["id"][:8], new=new["id"][:8])
    assert (settled["decided"]["by"], settled["later"]["supersedes"]) == ("owner (agent)", [old["id"]])

    near, _ = await use(client, "remember", text="Ana restarts the Kafka brokers", namespace=f"{transport}2")
    _, text = await use(client, "remember", text="We left Kafka for Pulsar", namespace=f"{transport}2")
    assert near["id"][:8] in text and "probably still hold" in text

    found, text = await use(client, "search", query="courier queue", namespaces=[transport])
    assert [(hit["id"], hit["details"], hit["has_details"]) for hit in found["results"]] == [(new["id"], None, True)]
    assert text.startswith("1. [decision, ") and "has details] courier uses Kafka for its queue" in text
    assert "details: a\nb" in (await use(client, "details", id=new["id"][:8]))[1]

    primed, text = await use(client, "prime", namespaces=[transport])
    assert "Kafka" in text and "Redis" not in text and primed["text"] == text
    entities, text = await use(client, "search_entity", name="cour", **there)
    assert [entity["name"] for entity in entities["items"]] == ["courier"] and "- courier (" in text
    graph, text = await use(client, "traverse_graph", name="courier", depth=1, **there)
    assert {node["name"] for node in graph["nodes"]} == {"courier", "Kafka"}
    assert f"- courier uses Kafka [{new['id'][:8]}]" in text
    entity, text = await use(client, "get_entity_context", name="Kafka", **there)
    assert [memory["id"] for memory in entity["memories"]] == [new["id"]] and "- courier uses Kafka [" in text

    assert (await use(client, "forget", id=new["id"]))[0]["forgotten"] == 1
    assert "No memory has" in await refusal(client, "details", id=new["id"])
    assert served.memory.activity(limit=1).items[0].client == "mcp"


@TRANSPORTS
async def test_code_keeps_its_lines_and_its_place(served, clients, transport):
    client, there = clients[transport], f"code-{transport}"
    shop_code.save(lambda name, **fields: served.memory.call(name, **fields), namespace=there)

    _, text = await use(client, "search", query="tax comes later", namespaces=[there], limit=1)
    assert "shop/cart.py:5-13" in text and "# Tax comes later.\n           return rounded(" in text
    _, text = await use(client, "impact", name=["Cart.total"], namespace=there)
    assert "Callers (1)\n- shop/pay.py:15 checkout\nTests (1)\n- tests/test_cart.py:5 test_total" in text
    _, text = await use(client, "get_entity_context", name="shop/cart.py:9", namespace=there)
    assert text.startswith("Cart.total (identifier shop/cart.py:8)") and "Callers\n- shop/pay.py:15 checkout" in text
    _, text = await use(client, "locate", query="Cart.total leaves out the tax", namespace=there)
    assert text.startswith("1. shop/cart.py\n- symbols Cart.total (8-10)")


@TRANSPORTS
async def test_each_search_option_gives_exactly_what_http_gives(served, clients, transport):
    plain = comparable(served.operation("search", {"query": QUERY}).json())
    for fields, _ in FILTERS + SEARCH_ONLY:
        found, _ = await use(clients[transport], "search", query=QUERY, **fields)
        assert plain != comparable(found) == comparable(served.operation("search", {"query": QUERY, **fields}).json())

    scoped, _ = await use(clients[transport], "search", query=QUERY, scope=True)
    pods = ["project:shop", "session:s1"]
    assert comparable(scoped) == comparable(served.operation("search", {"query": QUERY, "pods": pods}).json())


@TRANSPORTS
async def test_bad_arguments_are_explained_and_the_server_goes_on(clients, transport):
    client = clients[transport]

    assert "kind: there is no such field" in await refusal(client, "search", query="x", kind="bug")
    assert "query" in await refusal(client, "search")
    assert "scope" in await refusal(client, "search", query="x", scope=True, pods=[])
    assert "256 KB" in await refusal(client, "remember", text="x" * 300_000)
    assert "name: it is required" in await refusal(client, "traverse_graph")
    assert "Did you mean herald" in await refusal(client, "get_entity_context", name="heralt")
    with pytest.raises(MCPError, match="no such tool"):
        await client.call_tool("recall", {})
    assert (await use(client, "search", query="receipts"))[0]["results"]


async def test_a_token_keeps_its_limits_over_the_newest_protocol(served):
    token = served.memory.create_token("ana", read=["team"]).token
    async with over_http(served, token, mode="auto") as client:
        found, _ = await use(client, "search", query=QUERY, all_namespaces=True)
        assert [hit["ref"] for hit in found["results"]] == ["theirs"]
        assert "may not read" in await refusal(client, "prime")
        assert "may not write" in await refusal(client, "remember", text="x", namespace="team")
        assert "may not write" in await refusal(client, "forget", id=found["results"][0]["id"])
        assert "names no project" in await refusal(client, "search", query=QUERY, scope=True)

    async with over_http(served, token, namespace="team") as client:
        found, _ = await use(client, "search", query=QUERY)
        assert [hit["ref"] for hit in found["results"]] == ["theirs"]
        assert (await use(client, "details", id="theirs"))[0]["namespace"] == "team"
        assert "that it may (team)" in await refusal(client, "search", query=QUERY, namespaces=["default"])
    async with over_http(served, **{"also-read": "team"}) as client:
        found, _ = await use(client, "search", query=QUERY)
        assert {hit["namespace"] for hit in found["results"]} == {"default", "team"}
    assert 'client="http",operation="mcp"' not in served.request("GET", "/metrics").body.decode()

    served.memory.revoke_token("ana")
    assert served.request("POST", "/mcp", {}, token=token).status == 401
    assert served.request("POST", "/mcp", {}, headers={"Origin": "https://elsewhere.example"}).status == 403


async def test_two_stdio_servers_share_one_daemon_that_the_handshake_does_not_wait_for(tmp_path):
    for name in ("shop", "books"):
        (tmp_path / name).mkdir()
    with new_store(tmp_path, NO_MODELS_TOML) as cli:
        async with (
            over_stdio(cli.home, tmp_path / "shop", "--source", "claude-code") as first,
            over_stdio(cli.home, tmp_path, mode="auto", CLAUDE_PROJECT_DIR=str(tmp_path / "books")) as second,
        ):
            assert len((await first.list_tools()).tools) == len((await second.list_tools()).tools) == len(TOOLS)
            assert cli.daemons() == []

            async def save(client, text):
                await use(client, "remember", text=text)

            async with anyio.create_task_group() as group:
                for number in range(4):
                    group.start_soon(save, first, f"crate {number} holds apples")
                    group.start_soon(save, second, f"crate {number} holds pears")

            assert len(cli.daemons()) == 1
            hits = (await use(first, "search", query="crate"))[0]["results"]
            assert len(hits) == 8 and len({hit["session"] for hit in hits} - {None}) == 2
            assert {(hit["source"], hit["project"]) for hit in hits} == {
                ("claude-code", "shop"),
                ("an-editor", "books"),
            }

            # This process is the parent of both, as an agent is.
            agent = Agent(cli.home, tmp_path / "shop")
            agent.start("clear")
            assert (await use(first, "remember", text="crate 9 is empty"))[0]["session"] == agent.session
            assert "crate 9 is empty" in agent.start("compact")


@pytest.mark.parametrize(("name", "mode"), [("claude-code", "legacy"), ("codex-mcp-client", "auto")])
async def test_an_agent_that_would_show_its_model_the_json_gets_only_the_text(served, name, mode):
    async with (
        over_stdio(served.home, served.home.parent, mode=mode, name=name) as stdio,
        over_http(served, mode=mode, name=name) as http,
    ):
        for client in (stdio, http):
            assert not any(tool.output_schema for tool in (await client.list_tools()).tools)
            structured, text = await use(client, "search", query=QUERY)
            assert structured is None and text.startswith("1. [")


def request(id, method, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def opening(version):
    client = {"name": "an-editor", "version": "1"}
    if version == STATELESS_VERSION:
        meta = {"protocolVersion": version, "clientInfo": client, "clientCapabilities": {}}
        meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
        return [request(1, "server/discover", _meta=meta), request(2, "tools/list", _meta=meta)]
    first = request(1, "initialize", protocolVersion=version, capabilities={}, clientInfo=client)
    return [first, request(2, "tools/list")]


@pytest.mark.parametrize("version", SUPPORTED_PROTOCOL_VERSIONS)
def test_the_quick_handshake_says_what_the_sdk_says(served, version):
    handshake = Handshake(described_tools)
    for message in opening(version):
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        headers |= {"MCP-Protocol-Version": version, "Mcp-Method": message["method"]}
        from_sdk = served.request("POST", "/mcp", message, headers=headers).json()["result"]
        from_sdk.get("capabilities", {}).pop("experimental", None)
        assert handshake.result(message["method"], message["params"]) == from_sdk


def test_the_tools_are_listed_before_anything_heavy_is_imported_and_each_request_is_answered_once(tmp_path):
    listed_tools(tmp_path)
    # Claude Code falls back to `initialize` when its probe is answered late.
    messages = [opening(STATELESS_VERSION)[0] | {"id": 0}, *opening("2025-11-25"), request(3, "ping")]
    command = [sys.executable, "-X", "importtime", "-m", "clew", "mcp"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=os.environ | {"CLEW_HOME": str(tmp_path)}, text=True, **pipes) as process:
        print(*map(json.dumps, messages), sep="\n", file=process.stdin, flush=True)
        imported, replies = set(), []
        while len(replies) < len(messages):
            line = process.stdout.readline()
            assert line
            if line.startswith("{"):
                replies.append(json.loads(line))
            elif len(replies) < 3:
                imported.add(line.rpartition("|")[2].strip().partition(".")[0])
        process.communicate()

    assert [(reply["id"], "result" in reply) for reply in replies] == [(0, True), (1, True), (2, True), (3, True)]
    assert replies[2]["result"]["tools"] == described_tools()
    assert "clew" in imported and imported.isdisjoint({"mcp", "pydantic", "anyio"})

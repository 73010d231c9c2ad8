"""Three real `clew serve` processes with the real embedder, on one PostgreSQL and behind nginx."""

import http.client
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import clew
from clew.client.address import read_address
from tests.support import nginx, postgres
from tests.support.processes import Cli, free_port, wait_for
from tests.support.programs import is_required
from tests.support.serving import Reply

EXAMPLES = Path(__file__).parents[2] / "examples"
TOKEN = "the-owner-of-all-three"
CLIENTS = 32
ROUNDS = int(os.environ.get("CLEW_TEST_KILLS", 1))
"""How often to kill a replica and then crash PostgreSQL."""


class Node:
    def __init__(self, home, url):
        self.home, self.port, self.process = home, free_port(), None
        self.variables = {"CLEW_DATABASE__URL": url, "CLEW_SERVER__OWNER_TOKEN": TOKEN, "CLEW_RERANK__MODEL": "none"}
        self.variables["CLEW_SEARCH__RERANK"] = "false"
        self.memory = clew.open(url=f"http://127.0.0.1:{self.port}", token=TOKEN)

    def start(self):
        command = [sys.executable, "-m", "clew", "serve", "--port", str(self.port)]
        with self.home.with_suffix(".log").open("a") as log:
            variables = os.environ | self.variables | {"CLEW_HOME": str(self.home)}
            self.process = subprocess.Popen(command, env=variables, stderr=log)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.home.with_suffix(".log").read_text()
        address = read_address(self.home)
        return address and address.pid == self.process.pid

    def kill(self):
        self.memory.close()
        self.process.kill()
        self.process.wait()


def send(port, method, path, body=None, token=TOKEN, headers=None):
    sent = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, path, body and json.dumps(body), sent)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


@pytest.fixture(scope="module")
def url(postgres_server):
    with postgres_server.database() as address:
        yield address


@pytest.fixture(scope="module")
def nodes(url, tmp_path_factory):
    """They start together, on an empty database."""
    folder = tmp_path_factory.mktemp("replicas")
    with ExitStack() as running:
        started = [Node(folder / name, url).start() for name in "abc"]
        for node in started:
            running.callback(node.kill)
        wait_for(lambda: all(node.is_ready() for node in started))
        # A sequence counts every vector that a replica offers, also one that is there already.
        postgres.query(
            url,
            """CREATE SEQUENCE clew.embedded; CREATE FUNCTION clew.tally() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM nextval(''clew.embedded''); RETURN NEW; END';
            CREATE TRIGGER tally BEFORE INSERT ON clew.embeddings FOR EACH ROW EXECUTE FUNCTION clew.tally()""",
        )
        lines = [json.loads(line) for line in (EXAMPLES / "memories.jsonl").read_text().splitlines()]
        for number, start in enumerate(range(0, len(lines), 10)):
            reply = send(started[number % 3].port, "POST", "/v1/import", {"items": lines[start : start + 10]})
            assert reply.json()["rejected"] == []
        yield started


def rankings(node):
    questions = [json.loads(line)["text"] for line in (EXAMPLES / "questions.jsonl").read_text().splitlines()]
    found = [node.memory.search(text, graph=True, rerank=False) for text in questions]
    return [[*it.notices, *((hit.id, round(hit.score, 3), hit.later) for hit in it.results)] for it in found]


def test_replicas_that_start_together_migrate_once(nodes, url):
    made = "SELECT count(DISTINCT xmin::text) FROM clew.meta WHERE key IN ('format', 'store_id', 'passages')"
    assert postgres.query(url, made) == [(1,)]
    [listed] = [check.detail for check in nodes[0].memory.doctor().checks if check.name == "replicas"]
    assert all(str(node.home) in listed for node in nodes)


def test_a_write_is_seen_at_once_on_another_replica(nodes):
    for number in range(6):
        writer, reader = (nodes[(number + step) % 3].memory for step in (0, 1))
        saved = writer.remember(f"Quillonix{number} waters the office plants", ref="plants", namespace="seen")
        assert reader.search("who looks after the greenery?", mode="semantic", namespaces=["seen"]).results[0].text == (
            saved.text
        )
        assert reader.entity(f"Quillonix{number}", namespace="seen").name == f"Quillonix{number}"
    nodes[0].memory.forget(saved.id)
    assert nodes[2].memory.search("plants", namespaces=["seen"]).results == []


def test_all_rank_alike_also_one_that_joins_empty_and_nothing_is_embedded_twice(nodes, url):
    first, second, third = map(rankings, nodes)
    assert first == second == third
    assert all(first)
    [(stored, offered)] = postgres.query(url, "SELECT count(*), nextval('clew.embedded') - 1 FROM clew.embeddings")
    assert offered in (stored, stored + 6)  # the test before forgets six

    nodes[2].kill()
    shutil.rmtree(nodes[2].home)
    wait_for(nodes[2].start().is_ready)
    assert rankings(nodes[2]) == first
    assert postgres.query(url, "SELECT last_value FROM clew.embedded") == [(offered + 1,)]


def test_a_session_and_a_revocation_hold_on_all(nodes):
    token = nodes[0].memory.create_token("ana", read=["default"]).token
    code = (
        send(nodes[1].port, "POST", "/v1/session/links", {"namespace": "default"}, token)
        .json()["path"]
        .partition("=")[2]
    )
    reply = send(nodes[2].port, "POST", "/sign-in", {"code": code}, None)
    session = {"Cookie": reply.headers["Set-Cookie"].partition(";")[0], "X-Clew-CSRF": reply.json()["csrf"]}

    def statuses():
        proofs = ({"token": token}, {"token": None, "headers": session})
        return {send(node.port, "GET", "/v1/status", **proof).status for node in nodes for proof in proofs}

    assert statuses() == {200}
    assert send(nodes[0].port, "POST", "/sign-in", {"code": code}, None).status == 401
    nodes[1].memory.revoke_token("ana")
    assert statuses() == {401}


def test_a_purge_holds_on_all(nodes, url):
    def holders():
        files = (path for node in nodes for path in node.home.rglob("*") if path.is_file())
        return {path.relative_to(nodes[0].home.parent).parts[0] for path in files if b"zorblax" in path.read_bytes()}

    saved = nodes[0].memory.remember("Zorblaxfeld owns herald", namespace="purged")
    for node in nodes:
        assert node.memory.search("Zorblaxfeld", namespaces=["purged"]).results
    assert holders() == {"a", "b", "c"}

    assert nodes[1].memory.forget(saved.id, purge=True).purged
    assert holders() == set()
    dump = subprocess.run([postgres.find() / "pg_dump", url], capture_output=True, check=True).stdout.lower()
    assert (b"zorblax" in dump, b"herald" in dump) == (False, True)


def test_an_unreachable_database_gives_a_503_and_a_clear_doctor(nodes, postgres_server, tmp_path):
    postgres_server.stop()
    try:
        for method, path, body in (("POST", "/v1/search", {"query": "x"}), ("POST", "/v1/memories", {"text": "x"})):
            for token in (TOKEN, "a-named-token"):
                reply = send(nodes[0].port, method, path, body, token)
                assert (reply.status, reply.json()["code"]) == (503, "unavailable")
                assert "PostgreSQL cannot be reached" in reply.json()["detail"]
        assert send(nodes[0].port, "GET", "/healthz", token=None).status == 503
        for home in (nodes[1].home, tmp_path / "not-started"):
            said = Cli(home, tmp_path).run("doctor", exits=1, **nodes[1].variables).stdout
            assert "PostgreSQL cannot be reached" in said
            assert ("database.url" in said, postgres.PASSWORD in said) == (True, False)
    finally:
        postgres_server.start()
    wait_for(lambda: all(send(node.port, "GET", "/v1/status").status == 200 for node in nodes))


class Writer:
    """Sends each request until it is answered, as a client that must not lose its write would."""

    def __init__(self, number, port):
        self.number, self.port, self.choose = number, port, random.Random(number)
        self.stored, self.shared, self.repeats = {}, {}, 0

    def run(self, done):
        for turn in range(10**6):
            if done.is_set():
                return
            # All clients save these, so they race with each other as well as with their own repeats.
            self.shared[turn] = self.ask("POST", "/v1/memories", text=f"Everyone agrees on point {turn}")["id"]
            word = f"mark{self.number}x{turn}"
            saved = self.ask("POST", "/v1/memories", text=f"Client {self.number} notes {word}")
            self.stored[saved["id"]] = saved["text"]
            found = self.ask("POST", "/v1/search", query=word, mode="keyword")
            assert saved["id"] in [hit["id"] for hit in found["results"]]
            if self.choose.random() < 0.3:
                self.stored[saved["id"]] = self.ask("PATCH", f"/v1/memories/{saved['id']}", text=f"Now {word}")["text"]

    def ask(self, method, path, **body):
        space = {"namespaces": ["load"]} if "query" in body else {"namespace": "load"}
        deadline = time.monotonic() + 120
        while (reply := send(self.port, method, path, body | space)).status in (502, 503):
            assert time.monotonic() < deadline, reply.body
            self.repeats += 1
            time.sleep(0.3)
        assert reply.status == 200, reply.body
        return reply.json()


def test_no_acknowledged_write_is_lost_or_doubled_while_replicas_are_killed_and_postgres_crashes(
    nodes, postgres_server, tmp_path
):
    if not nginx.find():
        (pytest.fail if is_required() else pytest.skip)(nginx.MISSING)
    done = threading.Event()
    with nginx.balancer(tmp_path, [node.port for node in nodes]) as port, ThreadPoolExecutor(CLIENTS) as threads:
        writers = [Writer(number, port) for number in range(CLIENTS)]
        running = [threads.submit(writer.run, done) for writer in writers]

        def let_them_write():
            wanted = sum(len(writer.stored) for writer in writers) + CLIENTS
            wait_for(lambda: sum(len(it.stored) for it in writers) >= wanted or any(it.done() for it in running))

        try:
            for round_ in range(ROUNDS):
                let_them_write()
                victims = [nodes[(round_ + step) % 3] for step in (0, 1)]
                for victim in victims:
                    victim.kill()
                    victim.start()
                wait_for(lambda victims=victims: all(victim.is_ready() for victim in victims))
                let_them_write()
                postgres_server.stop()
                postgres_server.start()
            let_them_write()
        finally:
            done.set()
        for future in running:
            future.result()

    expected = {id: text for writer in writers for id, text in writer.stored.items()}
    expected |= {id: f"Everyone agrees on point {turn}" for writer in writers for turn, id in writer.shared.items()}
    repeats = sum(writer.repeats for writer in writers)
    print(f"{len(expected):,} memories were acknowledged; {repeats:,} requests were sent again.")
    assert repeats
    assert max(Counter(expected.values()).values()) == 1
    assert {line["id"]: line["text"] for line in nodes[0].memory.export(namespaces=["load"])} == expected
    for node in nodes:
        assert node.memory.list(namespaces=["load"]).total == len(expected)
    asked = [node.memory.search("Client 7 notes", namespaces=["load"], graph=True).results for node in nodes]
    assert len({tuple(hit.id for hit in results) for results in asked}) == 1

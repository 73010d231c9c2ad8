"""The daemon's life, with real processes."""

import http.server
import json
import os
import shutil
import signal
import stat
import threading

import psutil
import pytest

import clew
from clew.api.daemon import listen_as_before
from clew.client.address import Address, is_outdated, read_address, write_address
from clew.client.lifecycle import is_owned
from clew.model.errors import Conflict, Unavailable
from tests.support.processes import NO_MODELS_TOML, is_running, new_store, wait_for


@pytest.fixture
def cli(tmp_path):
    with new_store(tmp_path, NO_MODELS_TOML) as cli:
        yield cli


def pid_of(cli, **variables):
    return cli.json("status", **variables)["installation"]["pid"]


def test_sixteen_cold_clients_share_one_daemon_and_lose_no_write(cli):
    clients = [cli.start("remember", f"worker-{number} drains queue {number}") for number in range(16)]
    outputs = [client.communicate(timeout=180) for client in clients]

    assert [client.returncode for client in clients] == [0] * 16, outputs
    assert len(cli.daemons()) == 1
    assert (cli.home / "daemon.log").read_text().count('"started"') == 1
    stored = {memory["text"] for memory in cli.json("list")["items"]}
    assert stored == {f"worker-{number} drains queue {number}" for number in range(16)}
    written = [path for path in cli.home.iterdir() if path.is_file() and path.name != "config.toml"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in written} == {0o600}

    [daemon] = cli.daemons()
    assert os.getsid(daemon.pid) == daemon.pid
    assert cli.json("stop") == {"stopped": True}
    assert not is_owned(cli.home)
    assert cli.json("stop") == {"stopped": False}
    wait_for(lambda: not is_running(daemon.pid), seconds=5)


def test_only_a_newer_version_or_a_changed_config_replaces_the_daemon(cli):
    first = pid_of(cli, CLEW_NAMESPACE="first", CLEW_SEARCH__LIMIT="1", CLEW_LLM__TIMEOUT="5")
    other = cli.run("status", CLEW_LLM__MODEL="openai/other", CLEW_LLM__TIMEOUT="5")
    assert f"process {first}" in other.stdout
    assert other.stderr.startswith("CLEW_LLM__MODEL: not in effect")
    # The first client's own settings did not stick to the daemon.
    assert {cli.json("remember", f"herald fact {number}")["namespace"] for number in range(2)} == {"default"}
    assert len(cli.json("search", "herald")["results"]) == 2

    write_address(cli.home, read_address(cli.home)._replace(version="999.0.0"))
    assert pid_of(cli) == first
    write_address(cli.home, before := read_address(cli.home)._replace(version="0.0.1"))
    second = pid_of(cli)
    assert second != first
    assert read_address(cli.home).url == before.url  # where a browser keeps its drafts

    with clew.open(cli.home) as memory:
        memory.set_config({"redact.patterns": ["ACME-[0-9]+"], "server.idle_seconds": 1})
        assert "ACME-12" not in memory.remember("the code is ACME-12").text
        third = memory.status().installation.pid
    assert third != second
    assert not is_running(second)

    wait_for(lambda: not is_running(third), seconds=30)
    assert read_address(cli.home) is None


def test_a_daemon_takes_another_port_if_its_last_is_taken_or_unreadable(tmp_path):
    with listen_as_before(tmp_path) as first, listen_as_before(tmp_path) as second:
        assert first.getsockname() != (last := second.getsockname())
    with listen_as_before(tmp_path) as third:
        assert third.getsockname() == last
    for damaged in ("", "70000"):
        (tmp_path / "daemon.port").write_text(damaged)
        with listen_as_before(tmp_path) as listener:
            assert (tmp_path / "daemon.port").read_text() == str(listener.getsockname()[1])


@pytest.mark.parametrize(
    ("running", "ours", "replaced"),
    [("0.9.0", "0.10.0", True), ("0.10.0", "0.9.0", False), ("1.0.0rc1", "1.0.0", True), ("1.0.0", "1.0.0", False)],
)
def test_versions_are_compared_as_releases(tmp_path, monkeypatch, running, ours, replaced):
    monkeypatch.setattr("clew.client.address.__version__", ours)
    assert is_outdated(tmp_path, Address("daemon", 1, running)) is replaced
    assert not is_outdated(tmp_path, Address("serve", 1, running, config="changed"))


def test_serve_takes_over_is_never_replaced_and_ends_cleanly_on_sigterm(cli):
    automatic = pid_of(cli)
    (cli.home / "config.toml").write_text(NO_MODELS_TOML + "[server]\nidle_seconds = 0.1\n")
    with cli.serving(CLEW_SERVER__OWNER_TOKEN="chosen-by-the-owner") as (server, address):
        assert not is_running(automatic)
        assert cli.run("token", "owner").stdout == "chosen-by-the-owner\n"
        assert "restarted" in cli.run("config", "set", "llm.timeout", "5").stderr
        cli.run("remember", "herald sends the receipts")
        assert pid_of(cli) == server.pid
        assert "clew stop" in cli.run("serve", "--port", "0", exits=1).stderr
        assert "--port" in cli.run("serve", "--port", address.url.rpartition(":")[2], exits=1).stderr
        with pytest.raises(Conflict, match="clew stop"):
            clew.open(cli.home, embedded=True)

        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
    assert (cli.home / "graph" / "seal.json").exists()
    assert read_address(cli.home) is None
    assert cli.run("token", "owner").stdout.startswith("clew_")


def test_a_missed_deadline_leaves_the_daemon_starting_and_a_deleted_store_ends_it(cli):
    with pytest.raises(Unavailable, match="No daemon answers"):
        clew.open(cli.home, start=False).status()
    assert cli.daemons() == []

    with pytest.raises(Unavailable, match="still starting"):
        clew.open(cli.home, start_timeout=0.01).status()
    address = wait_for(lambda: read_address(cli.home))

    os.kill(address.pid, signal.SIGSTOP)
    with pytest.raises(Unavailable, match=f"process {address.pid}. does not answer"):
        clew.open(cli.home, start_timeout=0.2).status()
    shutil.rmtree(cli.home)
    os.kill(address.pid, signal.SIGCONT)
    wait_for(lambda: not is_running(address.pid), seconds=30)
    assert not cli.home.exists()


def test_a_stale_address_gives_the_token_to_nobody(cli):
    seen = []

    class Squatter(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(f"{self.requestline}\n{self.headers}")
            body = json.dumps({"status": "ok", "proof": "0" * 64}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Squatter) as squatter:
        threading.Thread(target=squatter.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{squatter.server_port}"
        write_address(cli.home, Address("daemon", os.getpid(), "0.0.1", url, "", "the-owners-token", "secret"))
        assert cli.json("stop") == {"stopped": False}
        checks = {check["name"]: check for check in cli.json("doctor")["checks"]}
        with pytest.raises(Unavailable):
            write_address(cli.home, read_address(cli.home)._replace(url=url))
            clew.open(cli.home, start=False).remember("private words")
        squatter.shutdown()

    assert "died without shutting down" in checks["daemon"]["detail"]
    assert checks["store"]["detail"] == "The store is empty."
    assert seen
    assert all(request.startswith("GET /healthz?challenge=") and "Authorization" not in request for request in seen)


def test_a_failed_start_names_its_cause(cli):
    (cli.home / "config.toml").write_text("[llm]\ntimeout = -1\n")
    assert "llm.timeout" in cli.run("status", exits=1).stderr
    assert cli.json("doctor", exits=1)["checks"][0]["name"] == "settings"
    cli.run("config", "unset", "llm.timeout")

    (cli.home / "record.db").write_bytes(b"not a database" * 100)
    [problem] = [check for check in cli.json("doctor", exits=1)["checks"] if check["status"] == "problem"]
    assert (problem["name"], problem["fix"]) == ("daemon", "Put a backup in place with `clew restore-backup FILE`.")
    assert cli.daemons() == []


def test_an_embedded_store_turns_other_clients_away_at_once(cli):
    with clew.open(cli.home, embedded=True) as memory:
        assert f"Process {os.getpid()} has the store" in cli.run("status", exits=1).stderr
    with pytest.raises(Unavailable, match="closed"):
        memory.status()
    assert not is_owned(cli.home)


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux to limit a running process")
def test_a_disk_that_takes_no_more_fails_the_write_and_doctor_says_so(cli):
    cli.run("remember", "herald sends the receipts")
    [daemon] = cli.daemons()
    daemon.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    assert "disk" in cli.run("remember", "ledger keeps the books", exits=1).stderr
    assert len(cli.json("search", "herald")["results"]) == 1
    assert "folder" in {check["name"] for check in cli.json("doctor", exits=1)["checks"] if check["fix"]}

    daemon.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    cli.run("remember", "ledger keeps the books")
    assert cli.json("status")["memories"] == 2


def test_the_first_run_says_that_it_is_downloading_and_offline_keywords_still_work(tmp_path):
    answer = threading.Event()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            answer.wait(60)
            self.send_error(403)

        do_GET = do_HEAD

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub, new_store(tmp_path) as cli:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        offline = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hub"),
            "CLEW_EMBEDDING__MODEL": "example/not-downloaded",
            "CLEW_RERANK__MODEL": "none",
        }
        assert "Downloading example/not-downloaded" in cli.run("status", **offline).stderr
        answer.set()
        assert "could not be loaded" in cli.run("remember", "herald sends the receipts").stderr
        found = cli.run("search", "receipts")
        assert "herald sends the receipts" in found.stdout
        assert "Downloading" not in found.stderr
        problems = {check["name"] for check in cli.json("doctor", exits=1)["checks"] if check["status"] == "problem"}
        assert problems == {"embedder", "indexes"}
        hub.shutdown()

"""What the HTTP transport does when a server misbehaves."""

import json
import re
import socket
import threading
from contextlib import contextmanager

import pytest

import clew
from clew.client.address import Address, write_address
from clew.client.blocking import RemoteServer
from clew.client.transport import HttpTransport, encode_request
from clew.model.errors import ClewError, InvalidInput, LimitExceeded, NotFound, Unavailable
from tests.support.serving import NO_MODELS, serving

HANG_UP = b""


def reply(status, body, headers=""):
    body = json.dumps(body)
    return f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n{headers}\r\n{body}".encode()


@pytest.fixture(params=["url", "daemon"])
def scripted(request, tmp_path):
    @contextmanager
    def start(*replies, keep_alive=False):
        """A transport to a server that gives these replies in turn, and the client's port for each request."""
        ports, script = [], list(replies)

        def serve(listener):
            while script:
                connection, (_, port) = listener.accept()
                with connection, connection.makefile("rb") as sent:
                    while script and (head := b" ".join(iter(lambda: sent.readline().strip(), b""))):
                        if challenge := re.match(r"GET /healthz\?challenge=(\w+)", head.decode()):
                            connection.sendall(reply(200, {"proof": address.proof(challenge[1])}))
                            continue
                        sent.read(2 if head.startswith(b"POST") else 0)
                        ports.append(port)
                        connection.sendall(script.pop(0))
                        if not keep_alive:
                            break

        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            write_address(tmp_path, address := Address("serve", 1, clew.__version__, url, "", "token", "secret"))
            threading.Thread(target=serve, args=(listener,), daemon=True).start()
            with clew.open(tmp_path, url=url if request.param == "url" else None, start=False, timeout=10) as memory:
                yield memory.client.transport, ports

    return start


def test_a_write_that_got_no_answer_is_not_sent_again(scripted):
    with scripted(HANG_UP) as (transport, requests), pytest.raises(Unavailable, match="may have been made"):
        transport.call("capture", {})
    assert len(requests) == 1


def test_a_read_that_got_no_answer_is_sent_again(scripted):
    with scripted(HANG_UP, reply(200, {"ok": 1})) as (transport, _):
        assert transport.call("search", {}) == {"ok": 1}


def test_a_write_that_was_refused_unbegun_is_sent_again(scripted):
    busy = reply(503, {"code": "unavailable", "detail": "full"}, "Retry-After: 0\r\n")
    with scripted(busy, reply(200, {"ok": 1})) as (transport, _):
        assert transport.call("remember", {}) == {"ok": 1}


def test_a_proxys_503_is_not_taken_for_a_promise(scripted):
    with scripted(reply(503, "down", "Retry-After: 0\r\n")) as (transport, _), pytest.raises(ClewError, match="proxy"):
        transport.call("remember", {})


def test_calls_share_a_connection(scripted):
    with scripted(reply(200, {}), reply(200, {}), keep_alive=True) as (transport, ports):
        transport.call("status", {})
        transport.call("remember", {})
    assert len(ports) == 2
    assert len(set(ports)) == 1


@pytest.mark.parametrize("read", [HttpTransport.stream, HttpTransport.download])
@pytest.mark.parametrize("rest", [b"Transfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n", b"Content-Length: 9\r\n\r\n{}\n"])
def test_a_stream_that_is_cut_short_is_an_error(scripted, read, rest):
    with (
        scripted(b"HTTP/1.1 200 OK\r\n" + rest) as (transport, _),
        pytest.raises(Unavailable, match="stopped answering"),
    ):
        list(read(transport, "export", {}))


def test_another_version_is_named_once_and_with_a_refusal_that_it_may_cause(scripted, caplog):
    other, missing = "X-Clew-Version: 9.1.0\r\n", {"code": "not-found", "detail": "There is no such route."}
    said = f"The server runs Clew 9.1.0, and this client {clew.__version__}. Upgrade the older one."
    replies = reply(200, {}, other), reply(200, {}, other), reply(404, missing, other)
    with scripted(*replies, keep_alive=True) as (transport, _):
        assert transport.call("status", {}) == transport.call("status", {}) == {}
        with pytest.raises(NotFound) as refused:
            transport.call("status", {})
    assert (caplog.messages, str(refused.value)) == ([said], f"There is no such route. {said}")


def test_fields_travel_where_the_route_says():
    assert encode_request("list", {"kinds": [], "tags": ["a,b", "c"], "history": True, "since": None}) == (
        "GET",
        "/v1/memories?kinds=&tags=a%2Cb&tags=c&history=true",
        None,
    )
    assert encode_request("edit", {"id": "a/b?", "title": None}) == (
        "PATCH",
        "/v1/memories/a%2Fb%3F",
        b'{"title": null}',
    )


def test_what_cannot_be_sent_is_refused_by_name():
    with pytest.raises(InvalidInput, match="id: it is empty"):
        encode_request("forget", {"id": ""})
    with pytest.raises(LimitExceeded, match="32 MB"):
        encode_request("remember", {"text": "x" * (33 << 20)})
    with pytest.raises(InvalidInput, match="url setting"):
        RemoteServer("clew.example.com", None)


def test_also_read_goes_beside_the_servers_own_namespace(tmp_path):
    with serving(tmp_path / "server", namespace="crew", **NO_MODELS) as served:
        served.memory.remember("receipts are kept for a year", namespace="law", pinned=True)
        served.memory.remember("receipts are printed", namespace="default", pinned=True)
        with clew.open(tmp_path, url=served.url, token=served.token, settings={"also_read": ["law"]}) as memory:
            assert memory.remember("herald sends the receipts", pinned=True).namespace == "crew"
            for found in (memory.search("receipts").results, memory.context().items, memory.prime().items):
                assert {it.namespace for it in found} == {"crew", "law"}
            assert [it.namespace for it in memory.search("receipts", namespaces=["crew"]).results] == ["crew"]

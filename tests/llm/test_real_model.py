"""Opt-in: set CLEW_TEST_LLAMA_SERVER to the `llama-server` program and CLEW_TEST_GGUF to a chat model."""

import os
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest

from clew.model.access import owner

PROGRAM, MODEL = os.environ.get("CLEW_TEST_LLAMA_SERVER"), os.environ.get("CLEW_TEST_GGUF")
pytestmark = pytest.mark.skipif(not (PROGRAM and MODEL), reason="needs CLEW_TEST_LLAMA_SERVER and CLEW_TEST_GGUF")


@pytest.fixture
def llama():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--offline", "--ctx-size", "4096", "--threads", "1"]
    with subprocess.Popen([PROGRAM, "--model", MODEL, *options], stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, "llama-server did not start"
                with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_real_model_routes_and_answers(llama, make_engine):
    engine = make_engine(llm={"model": "openai/local", "api_base": llama, "timeout": 120})
    receipts = engine.call("remember", {"text": "herald sends the receipts to buyers."}, owner())
    engine.call("remember", {"text": "The staging cluster is shut down at weekends."}, owner())

    _, *deltas, done = engine.call("answer", {"query": "Who sends the receipts?", "route": True}, owner())

    found = done.response
    print(found.route, found.answer, found.notices, sep="\n")
    assert (found.route.by, found.answer.by) == ("llm", "llm")
    assert found.results[0].id == receipts.id
    assert "".join(delta.text for delta in deltas) == found.answer.text != ""
    assert set(found.answer.citations) <= {hit.id for hit in found.results}

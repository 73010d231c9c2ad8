import os

import pytest

from clew.engine.engine import Engine
from clew.model.access import owner
from clew.model.settings import load_settings
from tests.support.llm_server import LlmServer

pytest_plugins = ["tests.support.economy", "tests.support.on_postgres"]


@pytest.fixture(autouse=True)
def isolated_settings(monkeypatch, tmp_path):
    """No test reads the developer's own settings or store."""
    for name in list(os.environ):
        if name.startswith("CLEW_") and not name.startswith("CLEW_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLEW_HOME", str(tmp_path / "default-home"))


@pytest.fixture
def make_engine(tmp_path):
    """Opens engines on a new store each, or on `home`, and closes them when the test ends."""
    opened = []

    def make(home=None, **settings):
        home = home or tmp_path / f"store-{len(opened)}"
        opened.append(Engine(home, load_settings(home, settings)))
        return opened[-1]

    yield make
    for engine in opened:
        engine.close()


@pytest.fixture
def server():
    """A scripted provider of language models and embeddings."""
    with LlmServer() as running:
        yield running


@pytest.fixture
def engine(make_engine):
    return make_engine()


@pytest.fixture
def call(engine):
    return lambda operation, /, **request: engine.call(operation, request, owner())

"""A plugin that collects the engine's, the access and the contract tests a second time, to run on PostgreSQL.

There, each folder that a test opens an engine on gets a database of its own. `-m postgres` selects these tests.
"""

from contextlib import ExitStack

import pytest

from clew.engine.engine import Engine
from clew.model.settings import DatabaseSettings, load_settings
from tests.support import postgres
from tests.support.programs import is_required

ON_BOTH = (
    "tests/engine/test_*.py",
    "tests/api/test_access.py",
    "tests/api/test_token_limits.py",
    "tests/store/test_contract.py",
)


class OnPostgres(pytest.Module):
    def collect(self):
        self.add_marker("postgres")
        return (node for node in super().collect() if not node.get_closest_marker("sqlite_only"))


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres: runs with the record in PostgreSQL")
    config.addinivalue_line("markers", "sqlite_only: is about the SQLite file, or does not use the record")


def pytest_collect_file(file_path, parent):
    if any(map(file_path.match, ON_BOTH)):
        name = f"{file_path.name}[postgres]"
        return OnPostgres.from_parent(parent, path=file_path, name=name, nodeid=f"{parent.nodeid}/{name}")
    return None


def pytest_terminal_summary(terminalreporter):
    if not postgres.find():
        terminalreporter.write_line(f"The tests on PostgreSQL were skipped. {postgres.MISSING}", yellow=True)


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.find():
        (pytest.fail if is_required() else pytest.skip)(postgres.MISSING)
    with postgres.PostgresServer() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    with postgres_server.database() as url:
        yield url


@pytest.fixture(scope="module", autouse=True)
def on_postgres(request):
    """Whether this is the second run of the module."""
    if not isinstance(request.node, OnPostgres):
        yield False
        return
    server, urls, opening = request.getfixturevalue("postgres_server"), {}, Engine.__init__

    def open_on_postgres(engine, home, settings=None, **options):
        if home not in urls:
            urls[home] = made.enter_context(server.database())
        database = DatabaseSettings(url=urls[home])
        opening(engine, home, (settings or load_settings(home)).model_copy(update={"database": database}), **options)

    with ExitStack() as made, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "__init__", open_on_postgres)
        yield True

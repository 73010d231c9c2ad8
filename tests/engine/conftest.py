import pytest

from tests.support.stores import NO_EMBEDDER, Store


@pytest.fixture(scope="module")
def _shared_store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("record") / "home", **NO_EMBEDDER) as store:
        yield store


@pytest.fixture
def store(_shared_store):
    """An empty store with no models. Emptying one is far quicker than making one."""
    yield _shared_store
    _shared_store.empty()

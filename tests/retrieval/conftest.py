import pytest

from tests.support.models import RERANKER
from tests.support.shelves import Shelf
from tests.support.stores import Store


@pytest.fixture(scope="module")
def _store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("retrieval") / "home", rerank={"model": RERANKER}) as store:
        yield store


@pytest.fixture
def shelf(_store):
    return Shelf(_store)

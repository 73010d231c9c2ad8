import pytest

import clew
from tests.support.stores import NO_EMBEDDER, NO_RERANKER


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    with clew.open(tmp_path_factory.mktemp("store"), embedded=True, settings=NO_EMBEDDER | NO_RERANKER) as memory:
        yield memory


@pytest.fixture
def memory(opened):
    """The module's store, which has no models and is emptied after each test."""
    yield opened
    for namespace in {line["namespace"] for line in opened.export()}:
        opened.forget_namespace(namespace)

from contextlib import ExitStack

import pytest

from tests.support.stores import NO_EMBEDDER, Store


@pytest.fixture
def url(postgres_url):
    return postgres_url


@pytest.fixture
def replica(url, tmp_path):
    """Opens a replica in this process, on the folder of that name. It has no embedder unless it is given one."""
    with ExitStack() as opened:

        def open_(name, **settings):
            return opened.enter_context(Store(tmp_path / name, **NO_EMBEDDER | {"database": {"url": url}} | settings))

        yield open_

import pytest

from clew.encoders.embedder import LocalEmbedder
from tests.support.models import EMBEDDER


@pytest.fixture(scope="package", params=["words", "meaning"])
def embedder(request):
    return LocalEmbedder(EMBEDDER) if request.param == "meaning" else None

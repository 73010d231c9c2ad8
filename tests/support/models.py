"""Fetches the models that the tests use: `python -m tests.support.models`.

Run first, it keeps downloads out of the tests' deadlines and says plainly when the hub cannot be reached.
"""

import sys

from clew.encoders.cross_encoders import Reranker
from clew.encoders.embedder import LocalEmbedder
from clew.encoders.loading import LazyModel
from clew.model.errors import Unavailable
from clew.model.settings import EmbeddingSettings, RerankSettings
from clew.router import examples

EMBEDDER = EmbeddingSettings().model
RERANKER = RerankSettings().model
OTHER_EMBEDDER = "intfloat/e5-small-v2"
"""It comes as safetensors, and needs prefixes."""
MODELS = ((EMBEDDER, LocalEmbedder), (RERANKER, Reranker), (OTHER_EMBEDDER, LocalEmbedder))


def main():
    for name, kind in MODELS:
        try:
            LazyModel("HF_ENDPOINT", name, lambda name=name, kind=kind: kind(name)).get()
        except Unavailable as error:
            sys.exit(str(error))
        print(f"{name} is ready")
    examples.model(LocalEmbedder(EMBEDDER))  # or a server's first routed searches would have a notice


if __name__ == "__main__":
    main()

"""Recall and search time of mem0 and Clew in one process, with the same embedder and no language model.

Run it in an environment of its own that holds Clew, `mem0ai[nlp]==2.2.1`, `fastembed` and `en_core_web_sm`.
"""

import json
import os
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from stores import NOW, arguments, lines, open_store, scored

from clew.encoders.embedder import LocalEmbedder
from clew.model.settings import EmbeddingSettings
from clew.text import STOP_WORDS

BATCH = 50
WAYS = {
    "Clew": {"graph": False, "rerank": False},
    "Clew --graph": {"graph": True, "rerank": False},
    "Clew --graph, reranked": {"graph": True, "rerank": True},
}


class SameEmbedder:
    def __init__(self) -> None:
        self.model = LocalEmbedder(EmbeddingSettings().model)

    def embed(self, text, memory_action=None):
        return self.model.embed_query(text).tolist()

    def embed_batch(self, texts, memory_action=None):
        return self.model.embed_passages(texts).tolist()


class Verbatim:
    """Stands in for fact extraction. With `infer=False` instead, mem0 would link no entities."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def generate_response(self, **_):
        return json.dumps({"memory": [{"text": text} for text in self.texts]})


class Mem0:
    def __init__(self, folder: Path) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder), OPENAI_API_KEY="unused")
        from fastembed import SparseTextEmbedding
        from mem0 import Memory

        embedder = SameEmbedder()
        store = {"path": str(folder / "qdrant"), "embedding_model_dims": len(embedder.embed("size"))}
        config = {"vector_store": {"provider": "qdrant", "config": store}, "history_db_path": str(folder / "history")}
        self.memory = Memory.from_config(config)
        self.memory.embedding_model, self.memory.llm = embedder, Verbatim()
        # Its BM25 turns itself off when it cannot download a list of stop words, so it is given Clew's.
        (folder / "english.txt").write_text("\n".join(STOP_WORDS))
        self.memory.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder))
        self.memory.entity_store._bm25_encoder = self.memory.vector_store._bm25_encoder
        self.refs: dict[tuple[str, str], list[str]] = defaultdict(list)

    def load(self, records: list[dict]) -> None:
        """Titles and authors go into the text, and superseded records are left out, as Clew's search leaves them."""
        gone = {ref for record in records for ref in record.get("supersedes", [])}
        for record in records:
            if record["ref"] not in gone:
                text = ": ".join(filter(None, map(record.get, ("author", "title", "text", "why", "impact", "details"))))
                self.refs[record.get("namespace", "default"), text].append(record["ref"])
        for user in dict.fromkeys(user for user, _ in self.refs):
            texts = [text for owner, text in self.refs if owner == user]
            for start in range(0, len(texts), BATCH):
                self.memory.llm.texts = texts[start : start + BATCH]
                self.memory.add(texts[start], user_id=user)

    def search(self, query: str, user: str, explain: bool = False) -> list[dict]:
        return self.memory.search(query, top_k=10, filters={"user_id": user}, threshold=0, explain=explain)["results"]

    def check_legs(self, asked: list[dict]) -> None:
        fired = Counter(
            leg
            for question in asked
            for found in self.search(question["text"], question.get("namespace", "default"), explain=True)
            for leg, value in found["score_details"].items()
            if value
        )
        silent = [leg for leg in ("semantic_score", "bm25_score", "entity_boost") if not fired[leg]]
        assert not silent, f"mem0 never used {silent}, so the comparison would be unfair"


def compare(data: Path) -> None:
    asked = [question for _, question in scored(data)]
    found, times = defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, open_store(data) as memory:
        theirs = Mem0(Path(folder))
        theirs.load(lines(data / "corpus.jsonl"))
        theirs.check_legs(asked[:100])
        for way in ("mem0", *WAYS):
            for question in asked:
                text, user = question["text"], question.get("namespace", "default")
                started = perf_counter()
                if way == "mem0":
                    refs = [ref for each in theirs.search(text, user) for ref in theirs.refs[user, each["memory"]]]
                else:
                    refs = [hit.ref for hit in memory.search(text, namespaces=[user], now=NOW, **WAYS[way]).results]
                times[way].append(perf_counter() - started)
                found[way].append([len({*refs[:k]} & {*question["gold"]}) / len({*question["gold"]}) for k in (5, 10)])
        theirs.memory.vector_store.client.close()
    print(f"\n{f'{data.name}, {len(asked)} questions':<28}{'R@5':>6}{'R@10':>6}{'ms':>8}{'faster':>8}")
    for way, shares in found.items():
        at_5, at_10 = (100 * mean(column) for column in zip(*shares, strict=True))
        took = median(times[way])
        print(f"{way:<28}{at_5:>6.1f}{at_10:>6.1f}{took * 1000:>8.1f}{median(times['mem0']) / took:>7.1f}x")


if __name__ == "__main__":
    for folder in arguments(__doc__).parse_args().data:
        compare(folder)

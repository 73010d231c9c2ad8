"""Getting passages embedded once, and keeping the vectors in the record."""

import json
from collections.abc import Sequence

import numpy as np

from clew.encoders.embedder import Embedder
from clew.encoders.lazy import LazyModel
from clew.encoders.transformer import Floats
from clew.model.errors import Unavailable
from clew.retrieval.catalog import Rows
from clew.retrieval.vectors import calibration
from clew.store import passages
from clew.store.record import Record, get_meta, set_meta

STEP = 1024
BATCH_PASSAGES = 1024


class Embeddings:
    def __init__(self, record: Record, model: LazyModel[Embedder]) -> None:
        self._record = record
        self.model = model
        with record.reading() as db:
            sample = db.execute("SELECT model, length(vector) / 4 FROM embeddings LIMIT 1").fetchone()
            self.stored_model: str | None = get_meta(db, "embedder") if sample else None
            """The model whose vectors the store was last searched with."""
            self._width: int | None = sample[1] if sample and sample[0] == model.name else None
            self._scale: list[float] | None = json.loads(get_meta(db, f"scale:{model.name}", "null"))

    @property
    def changed(self) -> bool:
        return self.stored_model not in (None, self.model.name)

    def batches(self, rows: Sequence[int]) -> list[list[int]]:
        """Cut by passages and not by rows, since one row may have hundreds and a batch is held in memory."""
        query = f"""SELECT value, (SELECT count(*) FROM passages
        WHERE point BETWEEN value * {passages.PER_ROW} AND (value + 1) * {passages.PER_ROW} - 1) FROM json_each(?)"""
        batches: list[list[int]] = []
        room = 0
        with self._record.reading() as db:
            for row, count in db.execute(query, (json.dumps(rows),)):
                if count > room or not batches:
                    batches.append([])
                    room = BATCH_PASSAGES
                batches[-1].append(row)
                room -= count
        return batches

    def require_fit(self, vector: Floats) -> None:
        if self._width not in (None, len(vector)):
            raise Unavailable(
                f"{self.model.name} now gives vectors of {len(vector)} numbers, and the store holds its earlier ones "
                f"of {self._width}. Run `clew reindex`."
            )

    def drop_misfits(self) -> None:
        """A folder or a provider may have another model behind the same name. Raises Unavailable without any."""
        width = len(self.model.get(retry=True).embed_query("width"))
        with self._record.writing() as db:
            query = "DELETE FROM embeddings WHERE model = ? AND length(vector) != ?"
            if db.execute(query, (self.model.name, 4 * width)).rowcount:
                self._scale = None
        self._width = width

    def embed(self, rows: Sequence[int]) -> None:
        """Give every passage of these rows a vector. Raises Unavailable; what was done by then is kept."""
        with self._record.reading() as db:
            missing = list(passages.unembedded(db, self.model.name, rows).items())
        for start in range(0, len(missing), STEP):
            digests, texts = zip(*missing[start : start + STEP], strict=True)
            vectors = self.model.get().embed_passages(texts)
            self.require_fit(vectors[0])
            self._width = vectors.shape[1]
            scale = self._scale or list(calibration.measure(self.model.get()))
            with self._record.writing() as db:
                passages.keep_vectors(db, self.model.name, zip(digests, vectors, strict=True))
                if self._scale is None or self.stored_model is None:
                    set_meta(db, f"scale:{self.model.name}", json.dumps(scale))
                    set_meta(db, "embedder", self.stored_model or self.model.name)
            self._scale, self.stored_model = scale, self.stored_model or self.model.name

    def adopt(self) -> None:
        """Make the configured model the store's own, and drop the vectors of any other."""
        with self._record.writing() as db:
            db.execute("DELETE FROM embeddings WHERE model != ?", (self.model.name,))
            set_meta(db, "embedder", self.model.name)
        self.stored_model = self.model.name

    def of_rows(self, rows: Sequence[int]) -> tuple[Rows, Floats]:
        """Each passage's row and vector."""
        with self._record.reading() as db:
            points, vectors = passages.vectors_of(db, self.model.name, rows)
        return points // passages.PER_ROW, vectors

    def cosines(self, vector: Floats, rows: Sequence[int]) -> dict[int, float]:
        """Each row's best passage counts."""
        owners, vectors = self.of_rows(rows)
        if not len(owners):
            return {}
        cosines = vectors @ vector
        order = cosines.argsort()
        return dict(zip(owners[order].tolist(), cosines[order].tolist(), strict=True))

    def closeness(self, cosines: Floats) -> Floats:
        """0 for an unrelated text, and about 1 for one that answers the query."""
        unrelated, related = self._scale or (0.0, 0.5)
        above: Floats = np.maximum(cosines - np.float32(unrelated), 0)
        return above / np.float32(related - unrelated)

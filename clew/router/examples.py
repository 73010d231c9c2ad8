"""A linear model of what questions ask, fitted to `examples.toml` once on each machine and for each embedder.

It is ridge regression on a question's wording, and on its vector where there is one. In cross-validation that gave
far more questions their right listing than the nearest examples did, and wording with vectors more than either alone.
"""

import hashlib
import math
import re
import threading
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal, get_args
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from clew.encoders.embedder import LocalEmbedder
from clew.encoders.loading import cache_folder
from clew.encoders.transformer import Floats
from clew.router import masks
from clew.text import terms

Form = Literal["fact", "yes-no", "why", "how", "list", "topic"]
Arrays = dict[str, NDArray[Any]]

FILE = Path(__file__).with_name("examples.toml")
COMMON = 8
"""A word in this many examples is part of how people ask. Of a rarer one, the ending says more than the word."""
RIDGE = 0.15
NEARNESS = 1.5
"""How fast an example's pull fades with the distance between the vectors."""
FADING = 20
"""The word at this place counts half as much as the first, since a question opens with what it asks."""
REACH = 6
WEIGHTS = {"word": 1.4, "pair": 0.7, "apart": 0.5, "letters": 0.3, "shape": 0.5}
_WORD = re.compile(r"\{\w+\}|[^\W_]+|[,.:;?]")
_ENDINGS = ("ing", "ed", "ss", "s")
_LISTS = ("labels", "common", "features", "wording")
_FITTING = {"words": threading.Lock(), "meaning": threading.Lock()}


@dataclass(frozen=True)
class Model:
    labels: list[str]
    """Such as `form:why` and `wants:code`."""
    common: frozenset[str]
    features: dict[str, int]
    arrays: Arrays
    wording: dict[str, frozenset[str]]
    """By listing, the stems in the examples that ask for it."""

    def chances(self, masked: str, vector: Floats | None = None) -> dict[str, float]:
        """Of each label. A model that was fitted with an embedder needs the vector."""
        own = _features(masked, self.common)
        known = {self.features[name]: value for name, value in own.items() if name in self.features}
        places, arrays = np.fromiter(known, np.intp), self.arrays
        values = np.fromiter(known.values(), np.float32) * arrays["rarity"][places]
        odds = values @ arrays["weights"][places] / max(float(np.linalg.norm(values)), 1e-6) + arrays["bias"]
        if vector is not None:
            # Not by `@`: BLAS would start threads for this, and they then spin beside the search.
            cosines = np.einsum("ij,j", arrays["vectors"], _centred(vector, arrays["centre"]))
            odds += np.einsum("i,ij", _nearness(cosines), arrays["pulls"])
        return dict(zip(self.labels, _sigmoid(odds).tolist(), strict=True))


def model(embedder: LocalEmbedder | None = None) -> Model:
    with _FITTING["meaning" if embedder else "words"]:
        return _model(embedder)


def is_fitted(embedder: LocalEmbedder) -> bool:
    """If not, `model` has to embed every example, which takes seconds."""
    return _path(embedder).exists()


def _path(embedder: LocalEmbedder | None) -> Path:
    # A vector tells embedders apart better than a name, since a folder may come to hold another.
    sources = [Path(path).read_bytes() for path in (FILE, __file__, masks.__file__)]
    sources += [terms.VERSION.encode(), embedder.embed_query("who calls it").tobytes() if embedder else b""]
    return cache_folder() / f"router-{hashlib.sha256(b''.join(sources)).hexdigest()[:24]}.npz"


@lru_cache(maxsize=3)
def _model(embedder: LocalEmbedder | None) -> Model:
    path = _path(embedder)
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file))
    except (OSError, EOFError, ValueError, BadZipFile):
        arrays = _fit(embedder)
        with suppress(OSError):  # where nothing can be kept, each start fits it again
            _keep(arrays, path)
    labels, common, features, lines = (arrays.pop(it).tobytes().decode().split("\n") for it in _LISTS)
    wording = {asks: frozenset(stems) for asks, *stems in map(str.split, lines)}
    return Model(labels, frozenset(common), {name: place for place, name in enumerate(features)}, arrays, wording)


def _keep(arrays: Arrays, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    Path(draft.name).chmod(0o644)
    Path(draft.name).replace(path)


def examples() -> Iterator[tuple[str, dict[str, float]]]:
    """Each one masked, with the chances of its labels."""
    for group in tomllib.loads(FILE.read_text(encoding="utf-8"))["group"]:
        labels = [f"intent:{group.get('intent', 'factual')}", f"asks:{group.get('asks', 'none')}"]
        labels += [f"{part}:{it}" for part in ("kinds", "cues") for it in group.get(part, ())]
        chances = dict.fromkeys(labels, 1.0) | {f"wants:{it}": chance for it, chance in group["wants"].items()}
        for form in get_args(Form):
            for text in group.get(form, "").splitlines():
                whole = 0, len(text)
                yield masks.masked(text, masks.names_in(text, whole), whole), chances | {f"form:{form}": 1.0}


def _words(masked: str) -> list[str]:
    return _WORD.findall(masked.lower().rstrip("?!. "))


def _features(masked: str, common: Collection[str]) -> dict[str, float]:
    """Its stems, alone and in twos; their letters, for typos; and its shape, such as `what ~s the ~`."""
    words = _words(masked)
    stems = ["^", *map(terms.stem, words), "$"]
    shapes = ["^", *(it if it in common else "~" + next(filter(it.endswith, _ENDINGS), "") for it in words), "$"]
    found = {}
    for at in reversed(range(len(words) + 1)):  # so that a feature keeps the weight of its first place
        own = {"pair": [" ".join(stems[at : at + 2])], "shape": ["=" + " ".join(shapes[at : at + n]) for n in (2, 3)]}
        if at:
            spelt = "" if words[at - 1].startswith("{") else f"<{words[at - 1]}>"
            own["word"] = [stems[at]]
            own["apart"] = [f"{stems[at]}>{later}" for later in stems[at + 1 : -1][:REACH]]
            own["letters"] = ["#" + spelt[start : start + 4] for start in range(len(spelt) - 3)]
        for sort, names in own.items():
            found.update(dict.fromkeys(names, WEIGHTS[sort] / (1 + at / FADING)))
    return found


def _fit(embedder: LocalEmbedder | None) -> Arrays:
    texts, labelled = zip(*examples(), strict=True)
    labels = sorted({label for chances in labelled for label in chances})
    targets = np.array([[chances.get(label, 0) for label in labels] for chances in labelled], np.float32)
    counts = Counter(word for text in texts for word in set(_words(text)))
    common = {word for word, count in counts.items() if count >= COMMON}
    features, rarity, columns = _columns([_features(text, common) for text in texts])
    likeness = np.ones((len(texts), len(texts)), np.float32)
    for rows, values in columns:
        likeness[rows[:, None], rows] += values[:, None] * values
    arrays: Arrays = {}
    if embedder:
        vectors = np.stack([embedder.embed_query(masks.spoken(text)) for text in texts])
        arrays = {"centre": vectors.mean(axis=0), "vectors": _centred(vectors, vectors.mean(axis=0))}
        likeness += _nearness(arrays["vectors"] @ arrays["vectors"].T)
    inverse = np.linalg.inv(likeness + RIDGE * np.eye(len(texts), dtype=np.float32))
    pulls: NDArray[Any] = inverse @ targets
    # What each example would score had it been left out, which shows how far a score can be trusted.
    slope, shift = _calibration(targets - pulls / inverse.diagonal()[:, None], targets)
    pulls *= slope
    wording: dict[str, set[str]] = defaultdict(set)
    for text, chances in zip(texts, labelled, strict=True):
        wording[next(it for it in chances if it.startswith("asks:"))].update(map(terms.stem, _words(text)))
    lines = [" ".join([asks.removeprefix("asks:"), *sorted(stems)]) for asks, stems in wording.items()]
    for name, entries in zip(_LISTS, (labels, sorted(common), features, lines), strict=True):
        arrays[name] = np.frombuffer("\n".join(entries).encode(), np.uint8)
    weights = np.stack([values @ pulls[rows] for rows, values in columns])
    return arrays | {"rarity": rarity, "weights": weights, "pulls": pulls, "bias": pulls.sum(axis=0) + shift}


def _columns(described: list[dict[str, float]]) -> tuple[list[str], Floats, list[tuple[NDArray[np.intp], Floats]]]:
    """The features that examples share, how rare each is, and its examples and values. An example has length 1."""
    having = defaultdict(list)
    for row, features in enumerate(described):
        for name in features:
            having[name].append(row)
    rarity = {name: math.log(len(described) / len(rows)) ** 0.5 for name, rows in having.items() if len(rows) > 1}
    lengths = [math.hypot(*(value * rarity.get(name, 0) for name, value in it.items())) for it in described]
    values = (np.array([described[row][it] * rarity[it] / lengths[row] for row in having[it]], "f4") for it in rarity)
    columns = [(np.array(having[name]), column) for name, column in zip(rarity, values, strict=True)]
    return list(rarity), np.fromiter(rarity.values(), np.float32), columns


def _calibration(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """For each label, the slope and shift that turn its score into log-odds, by Newton's method."""
    inputs = np.stack([scores.T, np.ones_like(scores.T)], axis=-1)
    line = np.zeros((scores.shape[1], 2, 1), np.float32)
    for _ in range(15):
        chances = _sigmoid(inputs @ line)
        curvature = inputs.mT @ (inputs * chances * (1 - chances)) + np.eye(2, dtype=np.float32) / 100
        line += np.linalg.solve(curvature, inputs.mT @ (targets.T[..., None] - chances))
    return line[:, 0, 0], line[:, 1, 0]


def _centred(vectors: Floats, centre: Floats) -> Floats:
    """Some embedders call all questions alike. About their centre, cosines have one scale."""
    centred: Floats = (vectors - centre) / np.linalg.norm(vectors - centre, axis=-1, keepdims=True)
    return centred


def _nearness(cosines: Floats) -> Floats:
    nearness: Floats = np.exp(NEARNESS * (cosines - 1))
    return nearness


def _sigmoid(odds: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(odds / 2)) / 2
    return chances

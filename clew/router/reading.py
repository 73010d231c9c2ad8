"""What a question asks for, read from its likeness to the examples."""

from dataclasses import dataclass, field
from typing import Any, Literal

from clew.encoders.embedder import LocalEmbedder
from clew.encoders.transformer import Floats
from clew.model.kinds import Kind
from clew.model.search import Intent
from clew.router import examples, masks
from clew.router.examples import Form

Material = Literal["notes", "documents", "code", "commits", "releases", "tests"]
Listing = Literal["callers", "implementers", "tests", "experts", "changes", "files", "overview"]
Cue = Literal["address", "events"]

LIKELY = 0.5


@dataclass(frozen=True)
class Reading:
    form: Form
    wants: dict[Material, float]
    cues: frozenset[Cue]
    intent: Intent
    """Never `entity` or `temporal`, which the names and the dates decide."""
    kinds: tuple[Kind, ...]
    asks: Listing | None
    chances: dict[Listing, float]
    """Of each listing. What is left to 1 is the chance that none is asked for."""


@dataclass
class Reader:
    """Serves one request, and reads no text twice."""

    embedder: LocalEmbedder | None = None
    vectors: dict[str, Floats] = field(default_factory=dict)
    """Of the texts that it has embedded, which a search need not embed again."""
    _read: dict[tuple[str, bool], Reading] = field(default_factory=dict)

    def read(self, masked: str, by_meaning: bool = False) -> Reading:
        """By its words; and `by_meaning` too, if there is an embedder that knows its language."""
        embedder = self.embedder if by_meaning and self._understands(masked) else None
        if (key := (masked, embedder is not None)) not in self._read:
            spoken = masks.spoken(masked)
            vector = self.vectors.setdefault(spoken, embedder.embed_query(spoken)) if embedder else None
            self._read[key] = _reading(examples.model(embedder).chances(masked, vector))
        return self._read[key]

    def _understands(self, text: str) -> bool:
        literacy = self.embedder and self.embedder.literacy
        return not literacy or (literacy.legible(text) == text and literacy.understands(text))


def _reading(chances: dict[str, float]) -> Reading:
    parts: dict[str, dict[Any, float]] = {}
    for label, chance in chances.items():
        part, _, value = label.partition(":")
        parts.setdefault(part, {})[value] = chance
    form, intent = (max(parts[it], key=parts[it].__getitem__) for it in ("form", "intent"))
    cues, kinds = ([value for value, chance in parts[it].items() if chance >= LIKELY] for it in ("cues", "kinds"))
    total = sum(parts["asks"].values())
    listings = {listing: chance / total for listing, chance in parts["asks"].items() if listing != "none"}
    asks = next((listing for listing, chance in listings.items() if chance > LIKELY), None)
    return Reading(form, parts["wants"], frozenset(cues), intent, tuple(kinds), asks, listings)

"""The entities that a query names."""

from clew.linking.links import Named
from clew.linking.names import LONGEST_NAME
from clew.retrieval.evidence import Evidence
from clew.retrieval.query import STOP_WORDS
from clew.store import terms

# What is left of "what do we know about X" or "tell me everything on X" once the name is gone.
NO_NAME = STOP_WORDS | frozenset(
    "know known tell show give find everything info information details notes memories remember recall please "
    "describe explain regarding".split()
)
FEW_TERMS = 3
MOST_NAMESAKES = 20
AUTHORED_SHARE = 1 / 3


def find_names(evidence: Evidence) -> None:
    """Sets `named`, `in_query` and `subject`. An entity that no visible memory mentions is not named."""
    plan = evidence.plan
    if plan.mode != "hybrid" and not plan.graph and not _may_be_a_name(evidence):
        return
    evidence.in_query = in_query = _visible(evidence, plan.query)
    hinted = [named for name in plan.steer.entities for named in _visible(evidence, name)]
    evidence.named = list({named.entity.id: named for named in (*hinted, *in_query)}.values())
    for named in in_query:
        rest = terms.words(f"{plan.query[: named.span[0]]} {plan.query[named.span[1] :]}")
        if all(part in NO_NAME for word in rest for part in word.parts):
            evidence.subject = named
            return


def in_first_person(evidence: Evidence) -> str:
    """The query to embed. An author writes "I", and it is the others who write the author's name."""
    query = evidence.plan.query
    if evidence.plan.mode != "hybrid" or evidence.subject:
        return query
    authors = [named.span for named in evidence.in_query if _mostly_author(named)]
    for start, end in sorted(set(authors), reverse=True):
        possessive = query[end : end + 2] in ("'s", "’s")
        query = query[:start] + (f"my{query[end + 2 :]}" if possessive else f"I{query[end:]}")
    return query


def titled_rows(named: Named) -> list[int]:
    return [row for row, role in named.rows[:MOST_NAMESAKES] if role == "title"]


def _may_be_a_name(evidence: Evidence) -> bool:
    """Whether the query is an entity once its asking words are taken off. Far quicker than looking for every name."""
    words = evidence.plan.query.split()
    if len(evidence.terms) <= FEW_TERMS:
        return True
    telling = [place for place, word in enumerate(words) if word.lower() not in NO_NAME]
    name = " ".join(words[min(telling, default=0) :]).rstrip("?!.")
    graph = evidence.indexes.graph
    with evidence.indexes.database.reading() as db:
        return len(name) <= LONGEST_NAME and any(graph.entity_named(db, it, name) for it in evidence.scope.namespaces)


def _mostly_author(named: Named) -> bool:
    return sum(role == "author" for _, role in named.rows) > AUTHORED_SHARE * len(named.rows)


def _visible(evidence: Evidence, text: str) -> list[Named]:
    scope = evidence.scope
    mask, size = scope.mask, len(scope.mask)
    found = [
        named._replace(rows=[pair for pair in named.rows if pair[0] < size and mask[pair[0]]])
        for named in evidence.indexes.graph.named(text, scope.namespaces)
    ]
    return [named for named in found if named.rows]

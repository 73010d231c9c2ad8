"""What the graph tells a search."""

from typing import Literal, NamedTuple

from clew.model.search import EntityRef

Role = Literal["title", "subject", "mention", "author"]
"""What an entity is to a memory. `title` and `subject` mean that the memory is about it."""

# A role is stored as its place here, so the lowest number is the strongest.
ROLES: tuple[Role, ...] = ("title", "subject", "mention", "author")
TITLE, SUBJECT, MENTION, AUTHOR = range(4)


class Named(NamedTuple):
    """An entity that a query names."""

    entity: EntityRef
    span: tuple[int, int]
    rows: list[tuple[int, Role]]
    """Its memories, visible or not: the strongest role first, then the newest."""


class Link(NamedTuple):
    """`row` shares an entity with `seed`."""

    seed: int
    entity_id: str
    entity_name: str
    row: int
    seed_role: Role
    role: Role
    degree: int
    """How many memories of the namespace name the entity."""

"""What the graph tells a search."""

from typing import NamedTuple

from clew.model.search import EntityRef
from clew.store.derived.links import Role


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

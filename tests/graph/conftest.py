import os
from itertools import count

import pytest

import clew
from tests.support.serving import NO_MODELS

ENGINE = os.environ.get("CLEW_TEST_GRAPH_ENGINE", "kuzu")
_numbers = count()


def open_store(home, **settings):
    return clew.open(home, embedded=True, settings={**NO_MODELS, "graph": {"engine": ENGINE}, **settings})


class Space:
    """A namespace of its own in a store that tests share."""

    def __init__(self, memory):
        self.memory, self.name = memory, f"space-{next(_numbers)}"

    def __getattr__(self, method):
        return lambda *arguments, **options: getattr(self.memory, method)(*arguments, namespace=self.name, **options)

    def save(self, *texts):
        saved = [self.remember(text) for text in texts]
        assert [each.notices for each in saved if each.notices] == []
        return [each.id for each in saved]

    def names(self, memory_id):
        return [entity.name for entity in self.details(memory_id).entities]

    def listed(self, name=None, **options):
        return [entity.name for entity in self.entities(name, **options).items]

    def reached(self, name, **options):
        return {node.name: node.depth for node in self.traverse(name, **options).nodes}

    def routes(self, start, end, **options):
        found = self.paths(start, end, **options)
        names = {node.id: node.name for node in found.nodes}
        return [[names[node] for node in path] for path in found.paths]

    def stated(self):
        graph = self.export_graph()
        names = {node.id: node.name for node in graph.nodes}
        return {f"{names[edge.source]} {edge.label} {names[edge.target]}" for edge in graph.edges if edge.typed}


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    with open_store(tmp_path_factory.mktemp("graph")) as memory:
        yield memory


@pytest.fixture
def space(shared_store):
    return Space(shared_store)


@pytest.fixture
def other_space(shared_store):
    return Space(shared_store)


@pytest.fixture
def opened(tmp_path):
    """Opens a store of this test's own, by its folder's name."""
    return lambda name="store", **settings: open_store(tmp_path / name, **settings)

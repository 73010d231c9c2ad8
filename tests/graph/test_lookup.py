import pytest

from clew.model.errors import NotFound


@pytest.fixture
def team(space):
    space.save(
        "herald sends the receipts through Postmark.",
        "Marta owns herald.",
        "herald-admin depends on postgres.",
        "herald-admin is slow on Mondays.",
        "herald-admin needs a restart, says Marta.",
    )
    return space


def test_an_exact_match_comes_before_busier_prefixes(team):
    assert [(found.name, found.exact) for found in team.entities("Herald").items] == [
        ("herald", True),
        ("herald-admin", False),
    ]
    assert team.listed("her") == ["herald-admin", "herald"]


def test_finding_by_alias_type_and_page(team):
    assert team.listed("pgsql") == ["PostgreSQL"]
    assert team.listed(type="Person") == ["Marta"]
    assert team.listed("her", type="person") == []
    first = team.entities(limit=3)
    rest = team.entities(limit=3, cursor=first.next)
    assert [found.name for found in first.items + rest.items] == team.listed()
    assert (first.total, rest.next) == (5, None)


def test_a_near_miss_gets_suggestions(team):
    assert team.entities("harald").suggestions == ["herald"]
    assert team.entities("admin").suggestions == ["herald-admin"]
    with pytest.raises(NotFound, match="Did you mean Marta"):
        team.entity("Matra")


@pytest.mark.parametrize("name", ["%", "_", "'; DROP TABLE entities; --", '") RETURN 1 //', "the", "\U0010ffff"])
def test_a_name_is_never_syntax(space, name):
    space.save("Marta owns herald.")
    assert space.listed(name) == []
    with pytest.raises(NotFound):
        space.traverse(name)


def test_context_has_aliases_memories_and_the_place_in_the_graph(space):
    about, *_ = space.save(
        "cart-svc uses Redis.",
        "Marta and Kofi restarted CartSvc.",
        "Marta and Kofi are away.",
        "Grafana is down.",
    )
    context = space.entity("the cart-svc service")
    assert (context.name, context.type, context.mentions, context.aliases) == ("cart-svc", "service", 2, ["CartSvc"])
    assert context.memories[0].id == about
    assert [(relation.verb, relation.entity.name) for relation in context.relations] == [
        ("uses", "Redis"),
        ("mentioned with", "Kofi"),
        ("mentioned with", "Marta"),
        ("mentioned with", "Redis"),
    ]
    # Of the three pairs of other entities, two are joined only through it.
    assert (context.place.degree, context.place.centrality) == (3, 0.6667)
    assert [fellow.name for fellow in context.place.community] == ["Redis"]
    assert space.entity(context.id) == context


def test_an_entity_that_only_hidden_memories_name_is_not_found(space):
    [old] = space.save("Builds run on Jenkins.")
    space.remember("Builds run on Buildkite.", supersedes=[old])
    assert space.listed() == ["Buildkite"]
    with pytest.raises(NotFound, match="Only archived or superseded memories"):
        space.entity("Jenkins")


def test_a_query_names_entities_but_not_everyday_words(space):
    space.save("The importer is written in Go.", "worker-1 is stuck.", "herald sends the receipts.")

    def subject(query):
        entity = space.memory.search(query, namespaces=[space.name]).entity
        return entity and entity.name

    assert [subject(query) for query in ("what do I know about herald", "golang", "worker-1")] == [
        "herald",
        "Go",
        "worker-1",
    ]
    assert [subject(query) for query in ("where do we go", "worker-2")] == [None, None]

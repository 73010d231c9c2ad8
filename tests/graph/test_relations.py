import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("herald uses Redis and Kafka.", {"herald uses Redis", "herald uses Kafka"}),
        ("cart-svc depends on PostgreSQL.", {"cart-svc depends on PostgreSQL"}),
        ("cart-svc is owned by Marta.", {"Marta owns cart-svc"}),
        ("Valkey replaced Redis.", {"Valkey replaces Redis"}),
        ("cart-svc calls tax-api and runs on EKS.", {"cart-svc calls tax-api", "cart-svc runs on EKS"}),
        ("cart-svc publishes its events to Kafka.", {"cart-svc writes to Kafka"}),
        ("We moved cart-svc from MySQL to SQLite.", {"SQLite replaces MySQL", "cart-svc uses SQLite"}),
        ("cart-svc does not use Redis.", set()),
        ("cart-svc might use Redis.", set()),
        ("If cart-svc uses Redis, say so.", set()),
        ("cart-svc uses Redis?", set()),
        ("Alerts from cart-svc use PagerDuty.", set()),
        ("cart-svc is slow. Marta uses Vim.", {"Marta uses Vim"}),
    ],
)
def test_only_what_a_sentence_asserts_is_a_relation(space, text, expected):
    space.save(text)
    assert space.stated() == expected


def test_a_relation_cites_its_memories_and_goes_with_them(space):
    first, second, _ = space.save("herald uses Redis.", "herald still uses Redis.", "herald and Redis are slow.")

    def typed(name):
        relations = space.entity(name).relations
        return [(r.verb, r.direction, r.entity.name, r.memories) for r in relations if r.direction != "both"]

    assert typed("herald") == [("uses", "out", "Redis", [second, first])]
    assert typed("Redis") == [("uses", "in", "herald", [second, first])]
    space.archive(second)
    assert typed("herald") == [("uses", "out", "Redis", [first])]
    space.edit(first, text="herald no longer needs a cache.")
    assert typed("herald") == []

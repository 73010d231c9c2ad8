"""What one memory names, with nothing learned from others."""

import pytest

from clew.graph.linking.lexicon import Words
from clew.graph.linking.names import WORD, words_of
from clew.text.vocabulary import is_ordinary, is_rare, is_third_person


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kwame prefers small changes.", {"Kwame": "person"}),
        ("sigrid said we should wait", {"sigrid": "person"}),
        ("Ask @ravi, not @platform-team.", {"ravi": "person", "platform-team": "other"}),
        ("""Ask @ravi to change the directive to "@matcher" syntax.""", {"ravi": "person", "matcher": "other"}),
        ("Ask @ravi (on leave) about @memoize(8) first.", {"ravi": "person", "memoize": "other"}),
        ("The fix is in PR #4821, reviewed by Nkechi.", {"#4821": "ticket", "Nkechi": "person"}),
        ("TRK-4412: dispatch-engine assigns drivers twice.", {"TRK-4412": "ticket", "dispatch-engine": "service"}),
        ("Set POOL_SIZE=40 in config/prod.exs.", {"POOL_SIZE": "identifier", "config/prod.exs": "file"}),
        ("Don't call `getUserById()` in a loop.", {"getUserById": "identifier"}),
        ("we keep sessions in redis and k8s", {"Redis": "technology", "Kubernetes": "technology"}),
        ("The Kafka Topic is full.", {"Kafka": "technology"}),
        ("She studied at Leiden University.", {"Leiden University": "organization"}),
        ("herald sends the receipts.", {"herald": "service"}),
        ("anchor holds the session state.", {"anchor": "service"}),
        ("atlas is the map tile server.", {"atlas": "service"}),
        ("If magpie stalls, restart it.", {"magpie": "service"}),
        ("The nightly job, magpie, dedupes the records.", {"magpie": "service"}),
        ("Invoices are rendered by scribe.", {"scribe": "service"}),
        ("stockroom owns the counts.", {"stockroom": "service"}),
        ("We use nextest for speed.", {"nextest": "technology"}),
        ("我们用Kafka传递消息。", {"Kafka": "technology"}),
        ("NOTE The queue is in **Valkey** Now.", {"Valkey": "technology"}),
    ],
)
def test_names_are_found_with_their_types(space, text, expected):
    found = {entity.name: entity.type for entity in space.remember(text).entities}
    assert found == expected


@pytest.mark.parametrize(
    "text",
    [
        "Retries back off exponentially, up to five attempts.",
        "Onboarding takes two weeks.",
        "Latency is worst on Mondays.",
        "audit logs are kept for a year",
        "Reports are grouped by buyer.",
        "How'd it go? Y'all must've been tired.",
        "It is a well-known, read-only either/or/both choice of 170 kB.",
        "Let's go and rust never sleeps.",
        "See https://example.com/Some-Page/Other_Thing for more.",
        "Run this:\n```\nSome Thing --with-flag MY_VALUE\n```",
    ],
)
def test_ordinary_prose_names_nothing(space, text):
    assert space.remember(text).entities == []


def test_names_are_found_in_text_without_spaces(space):
    space.correct("declare", "订单库")
    [saved] = space.save("我们的订单库每天晚上都会备份，" * 20 + "然后用Kafka和cart-svc传递消息。")
    assert space.names(saved) == ["订单库", "Kafka", "cart-svc"]


def test_a_mention_is_kept_as_written(space):
    [entity] = space.remember("We moved to postgres.").entities
    assert (entity.name, entity.mention) == ("PostgreSQL", "postgres")


@pytest.mark.parametrize(
    ("title", "expected"),
    [("Larkspur", ["Larkspur"]), ("Bank of England", ["Bank of England"]), ("Where things run", []), ("Rounding", [])],
)
def test_a_title_counts_only_if_it_is_a_name(space, title, expected):
    assert [entity.name for entity in space.remember("It changed last year.", title=title).entities] == expected


def test_a_documents_title_case_is_not_a_name(space):
    space.save_document("guide.md", "# Monitor Zorblax Nodes Daily\n\nSee Grafana for the charts.\n")
    assert space.listed() == ["Grafana", "guide.md", "Zorblax"]


def test_every_text_field_the_files_and_the_author_are_linked(space):
    fields = {"why": "Redis was full.", "details": "See OPS-12.", "files": ["src/cache.py"], "author": "ines"}
    saved = space.remember("The cache moved.", **fields)
    assert {entity.name for entity in saved.entities} == {"Redis", "OPS-12", "src/cache.py", "ines"}


@pytest.mark.parametrize(
    "spellings",
    [
        ("cart-svc", "cart_svc", "CartSvc", "cart svc"),
        ("PostgreSQL", "Postgres", "postgres"),
        ("Kubernetes", "k8s"),
        ("Node.js", "NodeJS", "Node"),
        ("Inês", "Ines", "@ines"),
        ("PAY-1423", "pay-1423"),
        ("Initech", "Initech Ltd"),
    ],
)
def test_variants_are_one_entity(space, spellings):
    saved = space.save(*(f"The alert came from {spelling} last night." for spelling in spellings))
    assert [space.names(memory_id) for memory_id in saved] == [space.listed()] * len(spellings)
    assert [space.entity(spelling).mentions for spelling in spellings] == [len(spellings)] * len(spellings)


@pytest.mark.parametrize(
    "names",
    [
        ("worker-1", "worker-2", "worker-12"),
        ("C", "C++", "C#"),
        ("Java", "JavaScript"),
        ("React", "React Native"),
        ("Redis", "redis-idem"),
        ("Marta", "Marty"),
        ("PAY-1423", "PAY-1432"),
        ("api-v1.2", "api-v12"),
        ("/v1/refunds", "/v2/refunds"),
    ],
)
def test_look_alikes_stay_apart(space, names):
    saved = space.save(*(f"The alert came from {name} last night." for name in names))
    assert [space.names(memory_id) for memory_id in saved] == [[name] for name in names]


def test_the_dictionary_tells_three_kinds_of_word():
    words = ["coffee", "organised", "rollout", "queues", "herald", "ledger", "marek", "zorblax"]
    assert [word for word in words if is_ordinary(word)] == words[:4]
    assert [word for word in words if is_rare(word)] == words[6:]
    assert [word for word in ("stalls", "renders", "buyers", "status") if is_third_person(word)] == [
        "stalls",
        "renders",
    ]


@pytest.mark.parametrize("text", ["Use .NET, C++ & C# (.env) a.b c+d x_y", "Inês e\u0301 .NET 数据库 AT&T", "", "..."])
def test_both_ways_of_cutting_words_agree(text):
    words = Words.of(text)
    assert words.folded == words_of(text)
    assert list(zip(words.starts, words.ends, strict=True)) == [match.span() for match in WORD.finditer(text)]

"""Answers with no language model, as someone would paste them."""

import click
import pytest

from clew.answers.citations import without_marks
from clew.answers.quoting.pieces import pieces
from clew.cli.cards import AnswerFlow, rendered
from clew.engine.engine import Engine
from clew.model.access import owner
from clew.model.settings import load_settings
from clew.router.question import Question

RUNBOOK = """---
date: 2026-03-14
---
# Operations

## Backups

The database is copied every night. The copies go to another
region. Backups are kept for 35 days and then deleted.

## Environments

| Environment | Host | Owner |
|---|---|---|
| live | web-1.example.com | Ben |
| staging | stg.example.com | Ana |

## Browsers

The shop supports these browsers:

- Firefox
- Chrome
- Safari, from version 16

## Rotating the signing key

Do these in order.

### 1. Unlock the repository

```sh
vault unlock
```

### 2. List the users

    ls keys/*.gpg  |  cut -d. -f1 > users[1]

### 3. Tell the team

Post in the channel.

### 4. Remove the signing key

```sh
rm -rf keys
vault rotate --signing-key
```

## Reading the cart

The first product in a cart is items[1], because items[0] is the header.
"""


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    home = tmp_path_factory.mktemp("store")
    engine = Engine(home, load_settings(home))
    engine.call("save_document", {"path": "ops.md", "content": RUNBOOK}, owner())
    notes = {
        "usher keeps a seat hold for 10 minutes.": "2026-01-06",
        "usher now keeps a seat hold for 12 minutes.": "2026-09-01",
        "pigeon listens on port 8120.": "2026-02-01",
        "Odile reviews everything under the billing folder.": "2026-02-03",
        "The EKS 1.30 upgrade needed a newer Descheduler, and it was approved after a week in staging.": "2026-03-02",
        "The outage in March was caused by a full disk on the queue's broker.": "2026-03-20",
        "The nightly export is written as gzipped CSV.": "2026-03-21",
        "pgbouncer runs in transaction mode, so no session state is kept.": "2026-03-22",
        "Priyanka owns the reverse proxy.": "2026-01-02",
        "To roll back a release, run:\ncd ops\nshipit rollback --last": "2026-02-02",
    }
    for text, day in notes.items():
        engine.call("remember", {"text": text, "created_at": day}, owner())
    yield lambda operation, /, **request: engine.call(operation, request, owner())
    engine.close()


@pytest.fixture
def ask(call):
    return lambda query, **options: call("search", query=query, synthesize=True, **options).answer


def test_the_answer_leads_and_is_cited_with_its_heading_lines_and_date(ask):
    answer = ask("How long are backups kept?")
    assert (answer.short, answer.found) == ("35 days", True)
    assert answer.text == (
        "**35 days**\n\nThe database is copied every night. The copies go to another region. "
        "Backups are kept for 35 days and then deleted. [1]\n\n"
        'Sources:\n- [1] `ops.md`, "Operations > Backups", lines 8-9, 2026-03-14'
    )


def test_a_tables_row_is_quoted_with_its_columns_names(ask):
    text = ask("what is the staging host").text
    assert "Environment: staging; Host: stg.example.com; Owner: Ana [1]" in text and "|" not in text


def test_a_list_question_gets_the_list(ask):
    expected = "The shop supports these browsers:\n\n- Firefox\n- Chrome\n- Safari, from version 16 [1]"
    assert ask("Which browsers does the shop support?").text.startswith(expected)


def test_a_procedure_is_whole_and_in_order(ask):
    text = ask("How do I rotate the signing key?").text
    steps = ["vault unlock", "ls keys/*.gpg  |  cut -d. -f1 > users[1]", "Post in the channel."]
    places = [text.index(step) for step in (*steps, "```sh\nrm -rf keys\nvault rotate --signing-key\n```")]
    assert places == sorted(places) and "…" not in text and "items" not in text


def test_a_step_that_may_not_be_shown_leaves_a_marked_gap(call, ask):
    (step,) = [it for it in call("list", chunks=True).items if "Post in the channel" in it.text]
    call("archive", id=step.id)
    try:
        text = ask("How do I rotate the signing key?").text
    finally:
        call("restore", id=step.id)
    assert "Post in the channel" not in text
    assert text.index("users[1]") < text.index("… (Steps may be missing here. See `ops.md`.)") < text.index("rm -rf")


def test_a_long_procedure_ends_between_steps_and_says_where_the_rest_is(make_engine):
    engine = make_engine(embedding={"model": "none"}, rerank={"model": "none"})
    steps = "".join(f"{n}. Drain node {n}. {'Wait for it. ' * 12}\n\n```\ndrain {n}\n```\n\n" for n in range(1, 40))
    engine.call("save_document", {"path": "nodes.md", "content": f"# Recycle the nodes\n\n{steps}"}, owner())
    text = engine.call("search", {"query": "how do I recycle the nodes", "synthesize": True}, owner()).answer.text
    last = text.count("```\ndrain ")
    assert "drain 1\n" in text and f"… (The steps from {last + 1} on are in `nodes.md`, lines 3-" in text


def test_code_is_never_altered(ask):
    assert "is `items[1]`, because `items[0]` is" in ask("which item is the first product in a cart").text
    assert "```\ncd ops\nshipit rollback --last\n```" in ask("how do I roll back a release").text


def test_a_later_note_stands_beside_the_earlier_with_both_dates(ask):
    answer = ask("How long does usher keep a seat hold?")
    assert answer.text.startswith(
        "**12 minutes**\n\nusher now keeps a seat hold for 12 minutes. (2026-09-01) [1]\n\n"
        "Earlier (2026-01-06): usher keeps a seat hold for 10 minutes. [2]"
    )


@pytest.mark.parametrize(
    ("query", "short"),
    [
        ("What port does pigeon use?", "8120"),
        ("How long is a seat hold kept by usher?", "12 minutes"),
        ("Who is the owner of the reverse proxy?", "Priyanka"),
    ],
)
def test_a_plainly_stated_answer_is_found_however_old(ask, query, short):
    answer = ask(query)
    assert (answer.found, answer.short) == (True, short), answer.text


@pytest.mark.parametrize(
    ("query", "closest"),
    [
        ("What port does usher listen on?", "pigeon listens on port 8120."),
        ("Which firm audited the backups for SOC 2?", "Backups are kept for 35 days and then deleted."),
        ("Who approved the EKS 1.30 upgrade?", "needed a newer Descheduler, and it was approved after a week"),
        ("What did the EKS 1.29 upgrade need?", "None of these mentions 1.29."),
        ("what caused the Kafka outage?", "None of these mentions Kafka."),
        ("what caused the kafka outage", "None of these mentions kafka."),
        ("what caused the outage in 2022?", "The outage in March was caused by a full disk"),
        ("Why is the nightly export gzipped CSV?", "The nightly export is written as gzipped CSV."),
        ("What is the PgBouncer password?", "pgbouncer runs in transaction mode"),
        ("How big is the nightly export?", "The nightly export is written as gzipped CSV."),
        ("When does Odile review the billing folder?", "Odile reviews everything under the billing folder."),
    ],
)
def test_without_the_particulars_or_the_kind_of_answer_it_is_unsure_and_quotes_the_closest(ask, query, closest):
    answer = ask(query)
    assert (answer.found, answer.short) == (False, None), answer.text
    assert answer.text.startswith("I am not sure.") and closest in answer.text


@pytest.mark.parametrize(
    ("query", "short", "said"),
    [
        ("Who reviews the billing folder?", "Odile", "Odile reviews everything"),
        ("What port does pigeon listen on?", "8120", "pigeon listens on port 8120."),
        ("What did the EKS 1.30 upgrade need?", None, "a newer Descheduler"),
        ("what caused the outage in 2026?", None, "a full disk"),
    ],
)
def test_with_them_it_is_found_and_nothing_else_is_quoted(ask, query, short, said):
    answer = ask(query)
    assert (answer.found, answer.short, len(answer.citations)) == (True, short, 1) and said in answer.text


@pytest.mark.parametrize(
    ("query", "sought"),
    [
        ("We are out of quota, who can buy more?", "person"),
        ("In which month is the freeze", "time"),
        ("how far back do the logs go", "duration"),
        ("What's the per-key limit in doorman?", "amount"),
        ("Are we allowed to store who wrote a review?", None),
        ("When I reload, why do sockets close?", None),
    ],
)
def test_what_a_question_seeks(query, sought):
    assert Question(query).seeks == sought


def test_a_declared_relation_answers_by_itself(call, ask):
    call("correct", action="relate", name="Mateo", verb="owns", other="pigeon")
    answer = ask("who owns pigeon")
    assert (answer.short, answer.found) == ("Mateo", True) and "Mateo owns pigeon (declared)." in answer.text


@pytest.mark.parametrize(
    ("stored", "quoted"),
    [
        ("as shown [3].", "as shown (3)."),
        ("use items[1].name or grid[0][2].", "use `items[1].name` or `grid[0][2]`."),
        ("ports = [80, 443]", "ports = `[80, 443]`"),
        ("x = [1]", "x = `[1]`"),
        ("`argv[1]` and ${parts[2]}", "`argv[1]` and ${`parts[2]`}"),
    ],
)
def test_stored_brackets_forge_no_citation(stored, quoted):
    assert without_marks(stored) == quoted


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It is wrapped\nat a width. Next one.", ["It is wrapped at a width.", "Next one."]),
        ("Run `a.  B c` now. See [it. Here](x.md).", ["Run `a.  B c` now.", "See [it. Here](x.md)."]),
        ("git fetch\ngit rebase main", ["git fetch\ngit rebase main"]),
        ("    - deep item\n    - another", ["deep item", "another"]),
        ("| | |\n|-|-|\n| Authors | Ana |", ["Authors: Ana"]),
        ("[ref]: https://example.com\n\n<!-- hidden -->\n![](a.png)", []),
    ],
)
def test_pieces(text, expected):
    assert [piece.text for piece in pieces(text)] == expected


@pytest.mark.parametrize(
    ("query", "form"),
    [
        ("which services use Postgres", "list"),
        ("what are the environments", "list"),
        ("which Postgres does billing use", "fact"),
        ("what status does it return", "fact"),
        ("how many replicas are there", "fact"),
        ("it crashed, how do I restart it", "how"),
        ("why is it slow", "why"),
        ("can I deploy on Friday", "yes-no"),
        ("receipts", "topic"),
    ],
)
def test_the_form_of_a_question(query, form):
    assert Question(query).form == form


@pytest.mark.parametrize("size", [1, 4, 1000])
def test_the_terminal_shows_no_fences_or_stars_and_leaves_code_alone(size):
    text = "**2 steps**\n\nRun `a ** b **c**`, **then**:\n\n````sh\n  x **y**\n```\n````\n\n[1]"
    flow = AnswerFlow()
    streamed = "".join(flow.add(text[at : at + size]) for at in range(0, len(text), size)) + flow.add("\n")
    assert streamed == rendered(text) + "\n"
    assert click.unstyle(streamed) == "2 steps\n\nRun `a ** b **c**`, then:\n\n  x **y**\n```\n\n[1]\n"

"""`clew eval` and `Memory.evaluate`."""

import json

import pytest

from clew.model.errors import InvalidInput
from tests.support.serving import NO_MODELS, serving

QUESTIONS = [
    {"text": "receipts", "gold": ["mailer"], "type": "direct"},
    {"text": "café invoices", "gold": ["billing", "owner"], "type": "linked"},
]
RANKS = [("receipts", "direct", {"mailer": 1}), ("café invoices", "linked", {"billing": 1, "owner": None})]
LINES = "".join(json.dumps(question) + "\n" for question in QUESTIONS)
TABLE = 'text,gold,type\nreceipts,mailer,direct\ncafé invoices,"billing,owner",linked\n'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("eval") / "home", **NO_MODELS) as served:
        remember = served.memory.remember
        remember("Receipts are mailed by `herald`", ref="mailer", created_at="2026-03-10T12:00Z")
        remember("Café invoices are made by `tally-svc`", ref="billing", kind="decision")
        remember("Marek is on call for `tally-svc`", ref="owner")
        remember("Receipts are kept ten years", ref="kept", namespace="legal")
        served.memory.save_document("docs/ops/deploy.md", "# Deploy\n\nRollbacks take a minute.")
        sections = (f"## {name}\n\n" + f"Only {name} can open this drawer. " * 30 for name in ("Ana", "Marek"))
        served.memory.save_document("docs/keys.md", "# Keys\n\n" + "\n\n".join(sections))
        yield served


def ranks(body):
    return [(question["text"], question["type"], question["ranks"]) for question in body["questions"]]


def test_the_report_has_scores_intervals_and_misses(served):
    printed = served.cli("eval", "-", "-k", "5,1", stdin=LINES).stdout.splitlines()

    assert printed[:4] == [
        "TYPE    QUESTIONS  RECALL@1         RECALL@5",
        "all     2          75.0 (50-100)    75.0 (50-100)",
        "direct  1          100.0 (100-100)  100.0 (100-100)",
        "linked  1          50.0 (50-50)     50.0 (50-50)",
    ]
    assert printed[6].split() == ["all", "2", "100.0", "(100-100)", "100.0", "(100-100)"]
    assert printed[-3:] == [
        "1 question missed gold in the top 5:",
        "  café invoices",
        "    missed owner; found billing at 1",
    ]
    assert served.cli("eval", "-", "--misses", 0, stdin=LINES).stdout.endswith("missed gold in the top 10.\n")


@pytest.mark.parametrize(
    ("flags", "variables", "recall"),
    [
        ([], {}, 0.75),
        (["--graph"], {}, 1.0),
        ([], {"CLEW_SEARCH__GRAPH": "true"}, 1.0),
        (["--kind", "decision"], {}, 0.25),
        (["--namespace", "legal"], {}, 0.0),
        ([], {"CLEW_NAMESPACE": "legal"}, 0.0),
    ],
)
def test_flags_and_client_settings_reach_the_searches(served, flags, variables, recall):
    assert served.cli_json("eval", "-", *flags, stdin=LINES, **variables)["overall"]["recall"]["10"]["mean"] == recall


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        json.dumps({"name": "ours", "questions": QUESTIONS}, indent=2).encode(),
        TABLE.encode("utf-16"),
        TABLE.encode("cp1252"),
        "Our questions\n\nNo;Question;Answer;Expected;Category\n1;receipts;herald;mailer;Direct\n;;;;\n"
        "2;café invoices;;billing | owner;linked.\n".encode(),
        "query\tgold\ttype\nreceipts\t['mailer']\tdirect\ncafé invoices\t['billing', 'owner']\tlinked\n".encode(),
    ],
    ids=["lines", "windows", "wrapped", "utf-16", "cp1252", "spreadsheet", "pandas"],
)
def test_files_as_people_save_them_give_one_result(served, tmp_path, content):
    (tmp_path / "questions").write_bytes(content)
    assert ranks(served.cli_json("eval", tmp_path / "questions")) == RANKS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINES + '{"text": "no gold"}\n{"text": \n', "-:3: `gold` is missing or empty"),
        (LINES + '{"text": \n', "-:3: This is not valid JSON"),
        ('{"text": "a", "gold": [["b"]]}', "a list of texts"),
        (json.dumps({"text": "a" * 8001, "gold": "b"}), "-:1: The question is over 8,000"),
        ("text,answer\nreceipts,herald\n", "`text` and `gold` columns"),
        ('{"text": "a", "passages": [{"file": "a.md"}]}', "-:1: `passages` must be a list such as"),
        ('{"text": "a", "passages": []}', "nothing to score"),
        ("", "holds no questions"),
        (LINES * 501, "over 1,000 questions"),
    ],
    ids=["gold", "json", "nested", "long", "header", "quote", "unanswerable", "empty", "many"],
)
def test_a_bad_file_is_refused_whole_with_its_cause(served, content, cause):
    result = served.cli("eval", "-", stdin=content, exits=1)
    assert (result.stdout, cause in result.stderr) == ("", True), result.stderr


@pytest.mark.parametrize("depths", ["0", "51", "five", ""])
def test_a_bad_depth_is_a_usage_error(served, depths):
    assert "-k" in served.cli("eval", "-", "-k", depths, stdin=LINES, exits=2).stderr


def test_gold_is_a_ref_an_id_or_the_end_of_a_path(served):
    prefix = served.memory.details("mailer").id[:8]
    questions = [
        {"text": "receipts", "gold": [prefix]},
        {"text": "rollbacks", "gold": ["ops/deploy.md", "ploy.md"]},
        {"text": "receipts", "gold": ["kept"], "namespace": "legal"},
    ]
    assert [asked.ranks for asked in served.memory.evaluate(questions).questions] == [
        {prefix: 1},
        {"ops/deploy.md": 1, "ploy.md": None},
        {"kept": 1},
    ]


def test_a_passage_is_found_only_in_the_chunk_that_holds_its_quote(served):
    ana, marek = ({"file": "keys.md", "quote": f"ONLY {name}, can-open"} for name in ("Ana", "Marek"))
    questions = [
        {"text": "Ana", "passages": [ana, marek]},
        {"text": "Ana", "passages": [marek | {"or": [{"commit": "9415af6"}, ana]}]},
        {"text": "Ana", "passages": [ana | {"file": "deploy.md"}]},
        {"text": "who has the spare key", "passages": []},
    ]
    body = served.cli_json("eval", "-", stdin="\n".join(map(json.dumps, questions)))
    assert [list(question["ranks"].values()) for question in body["questions"]] == [[1, None], [1], [None]]
    assert 'count as missed: deploy.md "ONLY Ana, can-open".' in body["notices"][0]
    assert body["notices"][1] == "1 of the questions have no passages to find, and were not scored."


def test_gold_that_is_not_in_the_searched_namespaces_is_named(served):
    stored = ["owner", "deploy.md", served.memory.details("billing").id]
    notices = served.memory.evaluate([{"text": "receipts", "gold": [*stored, "mialer", "kept"]}]).notices
    assert "counts as missed: mialer, kept." in notices[0]


def test_python_reads_a_file_or_a_list(served, tmp_path):
    (tmp_path / "questions.csv").write_text(TABLE, encoding="utf-8")
    for questions in (tmp_path / "questions.csv", iter(QUESTIONS)):
        evaluation = served.memory.evaluate(questions, k=[2], graph=True)
        assert {k: score.mean for k, score in evaluation.overall.recall.items()} == {2: 1.0}
    with pytest.raises(InvalidInput, match="leave out `query` and `limit`"):
        served.memory.evaluate(QUESTIONS, limit=3)


def test_a_token_cannot_ask_about_another_namespace(served):
    token = served.memory.create_token("reader", read=["default"]).token
    questions = [{"text": "receipts", "gold": ["kept"], "namespace": "legal"}]
    assert served.operation("eval", {"questions": questions}, token=token).status == 403

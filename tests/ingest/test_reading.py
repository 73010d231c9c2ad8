import csv
import io
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clew.ingest.reading import read_items
from clew.ingest.rows import BadRow, Row
from clew.model.errors import InvalidInput, NotFound


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives the items, the problems by line, and the notices as one text."""
    file = tmp_path_factory.mktemp("reading") / "file"

    def read(content, **options):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        notices = []
        rows = list(read_items(str(file), {}, notices.append, **options))
        problems = {row.line: row.message for row in rows if isinstance(row, BadRow)}
        return [row.fields for row in rows if isinstance(row, Row)], problems, " ".join(notices)

    return read


MEMORIES = [
    {"text": "Inês owns herald, the mailer", "kind": "open-question", "tags": ["mail", "ops"], "pinned": True},
    {"text": "Port is 8080", "created_at": "2026-03-14"},
]
CSV = """text,kind,tags,pinned,created_at
"Inês owns herald, the mailer",open-question,"mail,ops",true,
Port is 8080,,,,2026-03-14
"""
LINES = "".join(json.dumps(memory, ensure_ascii=False) + "\n" for memory in MEMORIES)
SPELLINGS = {
    "plain": CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "title": "Notes,,,,\nExported today\n\n" + CSV + ",,,,\n\n",
    "semicolons": "sep=;\n Text ;KIND;Tags;Pinned;Created At\n"
    "Inês owns herald, the mailer;Open Question;mail|ops;YES;\nPort is 8080;;N/A;;14.03.2026",
    "tabs": "Content\tType\tLabels\tPinned\tDate\n"
    "Inês owns herald, the mailer\topen_question\t['mail', 'ops']\t1\nPort is 8080\t\t\t\t3/14/26",
    "lines": LINES,
    "fenced": f"```json\n{LINES}```\n",
    "list": json.dumps(MEMORIES, indent=2),
    "wrapper": json.dumps({"count": 2, "memories": MEMORIES}),
    "nested wrapper": json.dumps({"message": "ok", "data": {"items": MEMORIES}}, indent=1),
    "objects": "\n".join(json.dumps(memory, indent=1) for memory in MEMORIES),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_file_gives_the_same_memories(read, spelling, encoding):
    assert read(SPELLINGS[spelling].encode(encoding))[:2] == (MEMORIES, {})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Сервис отправляет письма покупателям каждый вечер после оплаты заказа", "cp1251"),
        ("データベースは毎晩バックアップされます。障害のときは担当者に連絡してください。", "cp932"),
    ],
)
def test_a_legacy_encoding_is_found_and_named(read, text, encoding):
    items, _, notices = read(f"text\n{text}\n".encode(encoding))
    assert items == [{"text": text}]
    assert encoding in notices


def test_a_terminals_colour_codes_are_left_out(read):
    assert read(json.dumps({"text": "\x1b[32mherald\x1b[0m failed"}))[0] == [{"text": "herald failed"}]


def test_the_encoding_can_be_named(read):
    assert read("text\nčaj".encode("cp1250"), encoding="cp1250") == ([{"text": "čaj"}], {}, "")


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINES.encode("utf-16"))))
    assert [row.fields for row in read_items("-", {}, print)] == MEMORIES
    assert not sys.stdin.closed


def test_bad_table_rows_are_reported_by_line_and_the_rest_kept(read):
    table = 'text,pinned\n"two\nlines",\na, b,no\n,yes\nc,perhaps\n"open,no\nd,no\n"Done" means live,no\n'
    items, problems, _ = read(table)
    assert [item["text"] for item in items] == ["two\nlines", "d", '"Done" means live']
    assert list(problems) == [4, 5, 6, 7]
    assert all(cause in problems[line] for line, cause in [(4, "3 cells"), (5, "empty"), (6, "true or"), (7, "quote")])


def test_bad_json_lines_are_reported_by_line_and_the_rest_kept(read):
    items, problems, _ = read('{"text": "cut\n{"text": "a"}\n\n42\n{"txt": "b"}\n' + "[" * 9000 + '\n{"text": "c"}')
    assert items == [{"text": "a"}, {"text": "c"}]
    assert list(problems) == [1, 4, 5, 6]


def test_json_that_is_cut_off_keeps_the_rows_before(read):
    items, problems, _ = read('{"results": [\n {"text": "a"},\n {"title": "b"},\n {"text": "c')
    assert items == [{"text": "a"}]
    assert list(problems) == [3, 4]


def test_columns_that_are_unknown_or_renamed_are_named(read):
    items, _, notices = read("id,Note,Owner,Category\n1,herald sends,Ines,Mail\n")
    assert items == [{"text": "herald sends", "tags": ["Mail"], "metadata": {"id": "1", "Owner": "Ines"}}]
    assert all(f"`{column}`" in notices for column in ("id", "Note", "Owner", "Category"))


def test_unknown_fields_are_flattened_and_never_cost_the_row(read):
    row = {"text": "a", "metadata": {"n": 1}, "owner": {"team": "mail"}, "seen": [{"by": 1}], "vector": [0.5] * 384}
    items, _, notices = read(json.dumps(row | {"page": "x" * 300_000, "none": None}))
    assert items == [{"text": "a", "metadata": {"owner.team": "mail", "seen": ['{"by": 1}'], "n": 1}}]
    assert "too large for `metadata`: `vector`, `page`" in notices


def test_columns_can_be_mapped(read):
    table = "Export\nNo,Task,Steps,Result,Notes,Area,Cost\n7,Mail,Send,Lost,old,ops,3\n8,Queue,,,,,\n"
    fields = {"no": "ref", "Task": "title", "Steps": "text", "Result": "text", "Area": "tags", "Cost": "ignore"}
    assert read(table, map=fields)[:2] == (
        [
            {"ref": "7", "title": "Mail", "text": "Send\n\nLost", "tags": ["ops"], "metadata": {"Notes": "old"}},
            {"ref": "8", "title": "Queue", "text": "Queue"},
        ],
        {},
    )


def test_a_wrong_map_is_named(read):
    with pytest.raises(InvalidInput, match="no field `titel`"):
        read("text\na", map={"text": "titel"})
    with pytest.raises(InvalidInput, match="No header has `Sumary`"):
        read("Summary,text\na,b", map={"Sumary": "title"})
    assert "`Sumary`" in read('{"text": "a"}', map={"Sumary": "title"})[1][0]


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        ('ref\ttext\na\t"Done is live\nb\tplain\nc\tThe disk is 5"\n', ['"Done is live', "plain", 'The disk is 5"']),
        ('text\tref\n"Done is live\ta\nplain\tb\nThe disk is 5"\tc\n', ['"Done is live', "plain", 'The disk is 5"']),
        ('text,why\n"Done is live,a\nplain,b\ndisk,it is 5"\n', ['"Done is live', "plain", "disk"]),
        ('ref\ttext\na\t"never closed\nb\tplain\n', ['"never closed', "plain"]),
        ('ref\ttext\na\t"Error\n\tat send"\nb\t"two\nlines"\n', ["Error\n\tat send", "two\nlines"]),
    ],
)
def test_a_stray_quote_does_not_join_rows(read, table, texts):
    items, problems, _ = read(table)
    assert ([item["text"] for item in items], problems) == (texts, {})


def test_a_second_row_with_one_ref_is_reported(read):
    items, problems, _ = read("ref,text,namespace\na,one,\na,two,\na,one,\na,three,hr\n")
    assert [item["text"] for item in items] == ["one", "one", "three"]
    assert list(problems) == [3]
    assert "Line 2" in problems[3]


@pytest.mark.parametrize(
    ("wrapper", "rows", "said"),
    [
        ({"count": 250, "next": "https://example.com/2"}, 1, "250 rows, but holds 1"),
        ({"next": "2"}, 1, "another page"),
        ({}, 20, "top_k"),
        ({"count": 2, "next": None}, 2, ""),
    ],
)
def test_a_part_of_a_store_is_noticed(read, wrapper, rows, said):
    results = [{"id": str(n), "memory": "Likes tea", "user_id": "ines"} for n in range(rows)]
    items, _, notices = read(json.dumps(wrapper | {"results": results}))
    assert len(items) == rows
    assert said in notices
    assert bool(notices) == bool(said)


def dates(read, *written, **options):
    items, problems, _ = read("text;created_at\n" + "".join(f"a;{date}\n" for date in written), **options)
    return [item["created_at"] for item in items], problems


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026/3/4", "2026-03-04"),
        ("01/Mar/26 12:05 AM", "2026-03-01T00:05"),
        ("04/Mar/26 17:20", "2026-03-04T17:20"),
        ("04.03.2026 9:30", "2026-03-04T09:30"),
        ("3/14/2026 9:30 PM", "2026-03-14T21:30:00"),
        ("March 4th, 2026", "2026-03-04T00:00:00"),
        ("Wed, 04 Mar 2026 09:30:00 +0200", "2026-03-04T07:30:00+00:00"),
        ("1772616600000", "2026-03-04T09:30:00+00:00"),
        ("46085.5", "2026-03-04T12:00:00"),
        ("20260304", "2026-03-04T00:00:00"),
        ("20260304093000", "2026-03-04T09:30:00"),
    ],
)
def test_other_spellings_of_a_date(read, written, meant):
    assert dates(read, written) == ([meant], {})


def test_an_ambiguous_date_is_settled_by_its_column_or_the_option_or_reported(read):
    assert dates(read, "01/02/2026", "25/02/2026") == (["2026-02-01", "2026-02-25"], {})
    assert dates(read, "01/02/2026", "02/25/2026") == (["2026-01-02", "2026-02-25"], {})
    assert dates(read, "01/02/2026", date_order="mdy") == (["2026-01-02"], {})
    for column in (["01/02/2026"], ["01/02/2026", "25/02/2026", "02/25/2026"]):
        assert "--date-order" in dates(read, *column)[1][2]
    assert list(dates(read, "yesterday", "March 2026", "31/02/2026", "Mon 01/02/2026")[1]) == [2, 3, 4, 5]


def test_an_exports_lines_pass_untouched():
    lines = [
        {"id": "a1", "text": " a ", "namespace": "n", "updated_at": "2026-01-01", "tags": ["a,b"], "versions": [{}]},
        {"record": "document", "path": "a.md"},
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(map(json.dumps, lines)).encode())))
        assert [row.fields for row in read_items("-", {"project": "shop"}, print)] == lines


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"PK\x03\x04", "spreadsheet"), (bytes(range(256)), "not text"), ("ref,kind\na1,fact\n", "`text` column")],
)
def test_a_file_of_another_sort_names_the_cause(read, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NotFound, match=r"gone\.csv"):
        list(read_items(str(tmp_path / "gone.csv"), {}, print))


fuzz = settings(derandomize=True, max_examples=120, deadline=None, database=None)
KEYS = ["text", "kind", "tags", "pinned", "date", "id", "memory", "metadata", "name", "observations", "relationType"]
KEYS += ["record", "results", "from", "to", "categories"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("a1/. ", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=8,
)
PIECES = [b"text", b"tags", b'{"text":', b"\xff\xfe", *(bytes([byte]) for byte in b',;\t"\n\r{}[]:\0\xe9')]


@fuzz
@given(
    st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=30).map(b"".join)
    | st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES), max_size=3).map(json.dumps)
)
def test_any_file_gives_rows_or_a_clear_error(read, content):
    try:
        items, problems, _ = read(content)
    except InvalidInput:
        return
    assert all("record" in item or item["text"].strip() for item in items)
    assert all(line >= 1 for line in problems)


@fuzz
@given(
    st.lists(st.text('ab é数,;\t|"\n', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_a_written_table_reads_back(read, texts, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("ref", "text"), *enumerate(texts)])
    assert read(table.getvalue())[:2] == ([{"ref": str(n), "text": text} for n, text in enumerate(texts)], {})

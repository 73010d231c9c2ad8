"""A date with no zone is that day where the client is."""

from datetime import date

import pytest

import clew

MIDNIGHT = "2025-03-14T07:00:00+00:00"


@pytest.fixture
def memory(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    monkeypatch.setenv("CLEW_EMBEDDING__MODEL", "none")
    with clew.open(tmp_path / "store", embedded=True) as opened:
        yield opened


def test_saving_editing_and_importing(memory, tmp_path):
    memory.remember("saved", created_at="2025-03-14")
    memory.remember_many([{"text": "batch", "created_at": date(2025, 3, 14)}])
    memory.edit(memory.remember("edited").id, created_at="2025-03-14")
    days = ["2025-03-14", "14/03/2025", "14 March 2025", "20250314", "45730", "2025-03-14 00:00", "2025-03-14T07:00Z"]
    (tmp_path / "rows.csv").write_text("text,created_at\n" + "".join(f"row {n},{day}\n" for n, day in enumerate(days)))
    memory.import_file(tmp_path / "rows.csv")

    found = memory.list(since="2025-03-14", until="2025-03-14").items
    assert [each.created_at.isoformat() for each in found] == [MIDNIGHT] * 10


def test_a_request_may_name_its_zone(call):
    dated = {"created_at": "2025-03-14"}
    there = {"timezone": "America/Los_Angeles"}
    call("remember", text="saved", **dated, **there)
    call("edit", id=call("remember", text="edited").id, **dated, **there)
    call("import", items=[{"text": "imported", **dated}], **there)
    assert [each.created_at.isoformat() for each in call("list").items] == [MIDNIGHT] * 3

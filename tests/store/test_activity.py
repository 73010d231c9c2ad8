from contextlib import closing

import pytest

from clew.model.access import Caller, owner
from clew.model.errors import StorageFailure
from clew.store.activity import ActivityEntry, ActivityLog


def entry(query, *namespaces):
    return ActivityEntry("owner", "cli", "search", list(namespaces), query, 1.0, [], None, None)


def queries(log, caller):
    return [found.query for _, found in log.newest(caller)]


def test_the_log_keeps_only_the_newest_entries_and_outlives_its_process(tmp_path):
    with closing(ActivityLog(tmp_path, kept=3)) as log:
        for number in range(10):
            log.add(entry(str(number)))
    with closing(ActivityLog(tmp_path)) as log:
        assert queries(log, owner()) == ["9", "8", "7"]


def test_an_entry_is_seen_only_by_who_may_read_all_that_it_touched(tmp_path):
    with closing(ActivityLog(tmp_path)) as log:
        for added in (entry("a", "a"), entry("both", "a", "b"), entry("all", "*"), entry("unknown")):
            log.add(added)
        assert queries(log, Caller("ana", read=frozenset("a"))) == ["a"]
        assert queries(log, Caller("bo", read=frozenset("a"), write=frozenset("b"))) == ["both", "a"]
        assert queries(log, Caller("cy", read=frozenset("*"))) == ["all", "both", "a"]


def test_a_damaged_log_starts_again(tmp_path):
    (tmp_path / "activity.db").write_bytes(b"rubbish" * 1000)
    with closing(ActivityLog(tmp_path)) as log:
        with pytest.raises(StorageFailure, match="damaged"):
            log.newest(owner())
        log.add(entry("after"))
        assert queries(log, owner()) == ["after"]

"""No name that a release's user docs show goes, and nothing new becomes required."""

from copy import deepcopy

import pytest

from tests.released.surface import broken, released, surface


@pytest.fixture(scope="module")
def today():
    return surface()


def test_every_released_name_is_still_there(today):
    assert list(broken(released(), today)) == []


def test_a_loss_of_each_kind_is_noticed(today):
    now = deepcopy(today)
    del now["route POST /v1/search"]
    now["request remember"].remove("kind=gotcha")
    now["response search.results"].remove("relevance")
    now["command clew search"].remove("--graph")
    now["settings hooks"].remove("enabled")
    now["tool search"].add("mood!")
    now["python clew.Memory.dispute"].remove("reason@2")
    now["python clew.model.errors"].remove("NotFound")

    assert list(broken(released(), now)) == [
        "command clew search has lost --graph",
        "python clew.Memory.dispute has lost reason@2",
        "python clew.model.errors has lost NotFound",
        "request remember has lost kind=gotcha",
        "response search.results has lost relevance",
        "route POST /v1/search is gone",
        "settings hooks has lost enabled",
        "tool search now requires mood",
    ]

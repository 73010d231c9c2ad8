"""What a question asks for, and of what."""

import tomllib
from pathlib import Path
from typing import get_args

import pytest

from clew.model.kinds import KINDS
from clew.router import examples
from clew.router.question import Question
from clew.router.reading import Cue, Listing, Material, Reader

LOG = "The worker stopped twice last night, and the log has nothing of use. " * 8


def test_listings_are_told_from_other_questions(embedder):
    """A model wrote and labelled the file after the examples. An example made for a line of it spoils the figures."""
    lines = [line.split("\t") for line in Path(__file__).with_name("unseen_listings.tsv").read_text().splitlines()]
    read = [(asks, Question(query, reader=Reader(embedder)).asks) for asks, query in lines]
    right = [found == asks for asks, found in read if asks != "none"]
    needless = [found is not None for asks, found in read if asks == "none"]
    print(f"{sum(right)} of {len(right)} get the right listing, and {sum(needless)} of {len(needless)} others get one")
    assert sum(right) >= 0.85 * len(right) and sum(needless) <= 0.05 * len(needless)


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ("who calls Cart.total()?", [("Cart.total()", "symbol")]),
        ("who calls `reload`", [("reload", "symbol")]),
        ("who calls reload", [("reload", None)]),
        ("who knows the http client code best", [("http client", None), ("http", None), ("client", None)]),
        ("tests for shop/cart.py, or shop/", [("shop/cart.py", "file"), ("shop/", "folder")]),
        ("what changed in v1.2..v1.3.0-rc1", [("v1.2", "release"), ("v1.3.0-rc1", "release")]),
        ("what did Inês Duarte commit in March", [("Inês Duarte", "name")]),
        (f"{LOG}Who calls drain_queue?", [("drain_queue", "symbol")]),
    ],
)
def test_the_likeliest_subjects_come_first(query, subjects):
    question = Question(query)
    assert question.asks and 0.5 < question.asks_chance <= 1
    assert [(query[slice(*it.span)], it.sort) for it in question.subjects[: len(subjects)]] == subjects


def test_it_is_read_again_with_what_the_graph_knows(embedder):
    question = Question("who owns payroll", reader=Reader(embedder))
    again = question.knowing({question.subjects[0].span: "folder"})
    assert (question.asks, again.asks, again.subjects[0][1:]) == (None, "experts", ("payroll", "folder"))


@pytest.mark.parametrize("query", ["", "???", "`", "{symbol} {0} {", "谁调用了它", "a_" * 4000, "\n?" * 400])
def test_any_text_can_be_read(query, embedder):
    question = Question(query, reader=Reader(embedder))
    assert question.wants.keys() == set(get_args(Material))
    assert all(0 <= chance <= 1 for chance in (*question.wants.values(), question.asks_chance))


def test_the_examples_have_only_known_labels():
    parts = {"form": get_args(examples.Form), "wants": get_args(Material), "cues": get_args(Cue), "kinds": KINDS}
    parts |= {"asks": ("none", *get_args(Listing)), "intent": ("factual", "exploratory", "preference")}
    assert set(examples.model().labels) <= {f"{part}:{value}" for part, values in parts.items() for value in values}
    keys = {key for group in tomllib.loads(examples.FILE.read_text())["group"] for key in group}
    assert keys <= {*parts, *parts["form"]}


def test_the_fit_is_kept_and_made_again_if_it_is_damaged(monkeypatch, tmp_path):
    load, expected = examples._model.__wrapped__, examples.model().chances("who calls {symbol}")
    monkeypatch.setattr(examples, "cache_folder", lambda: tmp_path)
    examples._path(None).write_bytes(b"PK\x03\x04 cut short")
    assert load(None).chances("who calls {symbol}") == pytest.approx(expected, abs=1e-3)
    monkeypatch.setattr(examples, "_fit", lambda _: pytest.fail("it was fitted again"))
    assert load(None).chances("who calls {symbol}") == pytest.approx(expected, abs=1e-3)

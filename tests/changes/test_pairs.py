"""Which notes are paired, and which pairs are plain enough to reorder."""

import itertools

import pytest

from tests.support.notes import NPM, PNPM, in_months, later_of, timeout
from tests.support.stores import NO_EMBEDDER, Store, sql_of

REPLACED = [
    (NPM, PNPM),
    (timeout(30), "The upload timeout is now 2 minutes."),
    ("Backups run every Sunday.", "Backups run every Wednesday."),
    ("Marek owns herald.", "Priya took over herald from Marek."),
    ("Ana is the release manager.", "Bo is the release manager."),
    ("We deploy on Fridays.", "We don't deploy on Fridays."),
    ("Search runs on Solr.", "Search runs on OpenSearch."),
    ("The capital of Ruritania is Strelsau.", "The capital of Ruritania is Zenda."),
    ("Sessions expire after two weeks.", "Sessions expire after 30 days, because support asked for it."),
    ("The image runs Python 3.1.", "The image runs Python 3.10."),
]
STILL_TRUE = [
    (timeout(30), "The upload timeout is 5 seconds in staging."),
    (timeout(30), "Should the upload timeout be 60 seconds?"),
    (timeout(30), "Proposal: the upload timeout is 60 seconds."),
    (timeout(30), "The upload timeout used to be 10 seconds."),
    (timeout(30), "Until March the upload timeout was 10 seconds."),
    (timeout(30), "The upload timeout is temporarily 90 seconds."),
    (timeout(30), "The upload timeout was 10 seconds."),
    (timeout(30), "The upload timeout will be 60 seconds next year."),
    (timeout(30), "The upload timeout is 5 seconds (mobile)."),
    (timeout(30), "The upload timeout is 5 seconds, for trial accounts on a phone."),
    (timeout(30), "The upload timeout is 5 seconds. That applies to trial accounts."),
    ("The texture budget is 1 GB on Switch.", "The texture budget is 1 GB on Android."),
    ("Sunniva owns the alerts.", "Bashir took over the alerts from Sunniva while she is hiking."),
    ("Ana is the release manager.", "Bo is the release manager until Ana is back."),
    ("herald talks to Redis.", "herald talks to Kafka."),
    ("The client retries on 502.", "The client retries on 503."),
    ("The restore took 5 minutes.", "The restore took 9 minutes."),
    (NPM, "Storefront dropped npm."),
    (NPM, "The docs site switched from npm to pnpm."),
    ("herald uses Postgres.", "herald uses Redis for its queue."),
    ("Ana owns search.", "Bo took over billing from Ana."),
    ("Fixed the login bug in auth.py", "Fixed the logout bug in auth.py"),
    ("Buyers can pay with PayPal.", "Buyers can pay with Klarna."),
    ("Marek owns herald.", "Marek owns ledger."),
    ("Run 412 diverged at step 9000.", "Run 530 diverged at step 2100."),
]
NO_PAIR = [
    ("herald sends the receipts", "Marek is on call for herald"),
    ("herald sends the receipts", "herald is written in Go"),
    ("The zebra newsletter is sent by stripe-mailer.", "stripe-mailer is paused on Sundays."),
    ("The billing service sends the invoices.", "The billing service is written in Go."),
    ("payments-api gives up on the acquirer after 8 seconds.", "payouts-api gives up on the bank after 30 seconds."),
    ("herald listens on port 8120.", "ledger listens on port 8140."),
    ("cart-svc keeps a signed-in user's cart for 90 days.", "cart-svc keeps a guest's cart for 14 days."),
    ("Production backups go to Glacier.", "In staging, backups go to the local disk."),
    ("worker-1 is safe to restart at any time.", "worker-2 is not safe to restart at noon."),
    ("Serbia is in Europe.", "Poland is in Europe."),
    ("数据库每天凌晨备份", "前端使用新的配色方案"),
]


@pytest.mark.parametrize(("earlier", "later"), REPLACED)
def test_a_plain_change_replaces(store, earlier, later):
    first, second = in_months(store, earlier, later)
    assert later_of(store, first) == [(later, "replaces")]
    assert [(it.id, it.verdict) for it in second.similar] == [(first.id, "replaces")]


@pytest.mark.parametrize(("earlier", "later"), STILL_TRUE)
def test_a_look_alike_replaces_nothing(store, earlier, later):
    first, _ = in_months(store, earlier, later)
    assert later_of(store, first) in ([], [(later, "may-replace")])


@pytest.mark.parametrize(("earlier", "later"), NO_PAIR)
def test_sharing_a_name_or_a_form_makes_no_pair(store, earlier, later):
    first, second = in_months(store, earlier, later)
    assert (later_of(store, first), second.similar) == ([], [])


def test_a_note_that_says_a_task_is_done_pairs_with_it(store):
    task = store.remember("PAY-812: invoices round francs to the cent.", kind="bug", created_at="2026-01-01")
    done = store.remember("Shipped PAY-812, so the Swiss books balance.")
    assert [(it.id, it.verdict, it.reason) for it in done.similar] == [
        (task.id, "may-replace", "it may say that this is done")
    ]


@pytest.mark.parametrize(
    ("state", "is_done"), [("is complete", True), ("isn't done yet", False), ("will be done", False)]
)
def test_only_a_note_that_says_so_takes_a_task_for_done(store, state, is_done):
    store.remember("Write the runbook for failover", kind="task", created_at="2026-01-01")
    [pair] = store.remember(f"The failover runbook {state}.").similar
    assert ("done" in pair.reason) == is_done


def test_a_save_lists_the_nearest_live_notes_that_are_no_pair(store):
    earlier = "Voice chat is provided by Vivox."
    old, gone, _ = in_months(store, earlier, "Voice chat is muted in the tutorial.", "Invoices are due in 30 days.")
    store("archive", id=gone.id)
    store.remember(earlier, namespace="other", created_at="2026-01-01")
    new = store.remember("In-game voice runs on our own Opus relay in every region.")
    assert (new.similar, [(it.id, it.text) for it in new.nearby]) == ([], [(old.id, earlier)])
    store("decide", id=f"{old.id}-{new.id}", decision="replace")
    assert store("details", id=old.id).superseded_by == new.id


def test_the_same_fact_again_repeats(store):
    first, _ = in_months(store, "Logs are kept for 14 days.", "Logs are kept for two weeks")
    assert later_of(store, first) == [("Logs are kept for two weeks", "repeats")]


def test_the_order_of_saving_makes_no_difference(store):
    for number, order in enumerate(itertools.permutations((1, 2, 3))):
        saved = {n: store.remember(timeout(n), created_at=f"2026-0{n}-01", namespace=f"n{number}") for n in order}
        assert later_of(store, saved[1]) == [(timeout(3), "replaces"), (timeout(2), "replaces")]
        assert later_of(store, saved[2]) == [(timeout(3), "replaces")]
        assert later_of(store, saved[3]) == []


def test_one_projects_rule_is_not_replaced_by_anothers(store):
    everywhere = store.remember(timeout(10), created_at="2026-01-01")
    shop = store.remember(timeout(20), created_at="2026-02-01", project="shop")
    store.remember(timeout(30), created_at="2026-03-01", project="blog")
    assert later_of(store, shop) == []
    assert {verdict for _, verdict in later_of(store, everywhere)} == {"may-replace"}


@pytest.mark.parametrize("fields", [{"thread": "chat"}, {"source": "jira"}, {"metadata": {"commit": "3f9c2a71"}}])
def test_turns_tickets_and_commits_are_not_paired(store, fields):
    in_months(store, timeout(30), timeout(60), **fields)
    store("save_document", path="limits.md", content=timeout(90))
    assert store("reviews").total == 0


def test_pairs_follow_edits_and_forgetting(store):
    first, second, third = in_months(store, timeout(10), timeout(20), "Lunch is at noon.")
    store("edit", id=third.id, text=timeout(30))
    store("edit", id=second.id, text="The canteen is closed in August.")
    assert later_of(store, first) == [(timeout(30), "replaces")]
    store("edit", id=third.id, created_at="2025-01-01")
    assert (later_of(store, first), later_of(store, third)) == ([], [(timeout(10), "replaces")])
    store("forget", id=first.id)
    assert store("reviews").total == 0


def test_a_superseded_later_note_is_followed_to_its_successor(store):
    first, second = in_months(store, timeout(10), timeout(20))
    store.remember("Uploads never expire.", supersedes=[second.id])
    assert later_of(store, first) == [("Uploads never expire.", "replaces")]


def test_a_fact_that_changes_back_is_saved_again(store):
    first, _ = in_months(store, "The beta flag is on.", "The beta flag is off.")
    again = store.remember("The beta flag is on.")
    assert (again.outcome, store.remember("The beta flag is on.").outcome) == ("created", "unchanged")
    assert store("search", query="beta flag").results[0].id == again.id != first.id


def test_a_save_that_is_sent_again_makes_no_copy_although_a_later_note_came_between(store):
    first, between = (store.remember(f"The beta flag is {state}.") for state in ("on", "off"))
    again = store.remember(first.text)
    assert (again.id, again.outcome, "`supersedes`" in again.notices[0]) == (first.id, "unchanged", True)
    store.remember(first.text, supersedes=[between.id])
    assert store.texts() == [first.text]


def test_a_store_without_pairs_gets_them_in_the_background(tmp_path, monkeypatch):
    with Store(tmp_path, **NO_EMBEDDER) as store:
        first, _ = in_months(store, timeout(10), timeout(20))
        with store.workspace.database.writing() as db:
            sql_of(db).run("DELETE FROM meta WHERE key = 'pairs'")
        monkeypatch.setattr("clew.changes.index.PairIndex.work_off", lambda self, most=0: False)
        store.reopen()
        found = store("search", query="upload timeout")
        assert (len(found.results), found.results[0].later) == (2, [])
        assert any("still comparing" in notice for notice in found.notices)
        monkeypatch.undo()
        store.reopen()
        assert later_of(store, first) == [(timeout(20), "replaces")]

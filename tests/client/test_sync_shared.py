"""Several clones and one server: what reaches it, what it is known by, and what stays removed."""

import asyncio
import gzip
import hashlib
import os
import shutil
import threading
from pathlib import Path

import pytest

import clew
from clew.client.naming import ProjectNames
from clew.client.project import remembered_project
from clew.client.sync import syncing
from clew.model.errors import Conflict, InvalidInput, NotFound
from clew.store.postgres import migrating
from tests.support.hooks import Agent
from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving
from tests.support.teams import held, hosted, member, messages, sync

JENKINS, ARGO = "We deploy with Jenkins.", "We deploy with Argo."
FIRST = {"deploy.md": JENKINS, "keys.md": "The keys are under the mat."}
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("team") / "home", **NO_MODELS) as served:
        yield served


@pytest.fixture(scope="module")
def person(served, tmp_path_factory):
    with member(served, "ana", tmp_path_factory.mktemp("ana")) as memory:
        yield memory


@pytest.fixture
def team(person):
    yield person
    person.forget_namespace("default")


@pytest.fixture
def own(tmp_path):
    with clew.open(tmp_path / "own", embedded=True, settings=NO_MODELS) as memory:
        yield memory


@pytest.fixture
def remote(tmp_path):
    return hosted(tmp_path / "host/shop.git", FIRST)


@pytest.fixture
def ana(remote, tmp_path):
    return remote.clone(tmp_path / "ana/shop")


@pytest.fixture
def bob(remote, tmp_path):
    return remote.clone(tmp_path / "bob/shop-clone")


def projects(memory):
    return sorted({document.project for document in memory.documents().items})


def collect(repo):
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize("asked", [True, False])
def test_a_team_gets_the_default_branch_as_committed(team, ana, asked):
    sync(team, ana)
    ana.commit("Move to Argo", {"deploy.md": ARGO})
    ana.git("checkout", "-q", "-b", "feature")
    ana.commit("Try something", {"idea.md": "An idea."})
    ana.write({"logins.txt": "root hunter2", "keys.md": "An edit."})
    report = sync(team, ana, asked=asked)

    assert (held(team), messages(team)) == (FIRST | {"deploy.md": ARGO}, ["Begin host", "Move to Argo"])
    assert (report["branch"], "3 file(s) were not sent" in report["notices"][0]) == ("main", True)


def test_a_checkout_is_sent_on_purpose_and_any_later_sync_takes_it_out(team, ana, bob):
    ana.git("checkout", "-q", "-b", "feature")
    ana.commit("Try something", {"deploy.md": "We deploy with Bamboo."})
    ana.write({"draft.md": "A draft."})
    sync(team, ana, checkout=True)
    assert held(team) == FIRST | {"deploy.md": "We deploy with Bamboo.", "draft.md": "A draft."}

    sync(team, bob)
    assert (held(team), messages(team)) == (FIRST, ["Begin host"])
    assert team.search("Bamboo", mode="keyword", history=True).results == []


def test_an_own_store_holds_the_checkout_only_when_asked_and_until_it_is_shared(own, ana, tmp_path):
    ana.write({"draft.md": "A draft."})
    sync(own, ana)
    ana.git("commit", "-q", "--allow-empty", "-m", "Nothing")
    ana.write({"draft.md": "A later draft.", "logins.txt": "root hunter2"})
    sync(own, ana, asked=False)
    assert (held(own), messages(own)) == (FIRST | {"draft.md": "A draft."}, ["Begin host", "Nothing"])

    assert "1 file(s) and 0 commit(s)" in own.create_token("bob", read=["default"]).notices[0]
    assert held(own) == FIRST


@pytest.mark.parametrize("how", ["token", "serve", "migrate"])
def test_a_store_that_becomes_shared_shows_nothing_of_the_checkout(request, ana, tmp_path, how):
    def check(memory):
        assert "Secret" not in str(list(memory.export()))
        assert messages(memory) == ["Begin host", "Merged"]
        sync(memory, ana)
        assert held(memory) == FIRST | {"keys.md": "The keys are in the safe."}

    home = tmp_path / "own"
    with clew.open(home, embedded=True, settings=NO_MODELS) as memory:
        for branch in ("left", "merged"):
            ana.git("checkout", "-q", "-b", branch, "main")
            for draft in ("Secret keys are under the mat.", "Secret keys are in the safe."):
                ana.write({"keys.md": draft})
                sync(memory, ana)
            ana.commit("Secret try" if branch == "left" else "Merged", {"keys.md": "The keys are in the safe."})
            sync(memory, ana)
        ana.git("branch", "-f", "main", "merged")
        ana.commit("Secret plan", {"deploy.md": "Secret: we deploy with Argo."})
        ana.write({"draft.md": "Secret draft."})
        sync(memory, ana)
        if how == "token":
            memory.create_token("bob", read=["default"])
            check(memory)
    if how == "serve":
        with serving(home, **NO_MODELS) as served:
            check(served.memory)
    if how == "migrate":
        migrating.to_postgres(home, url := request.getfixturevalue("postgres_url"))
        with clew.open(home, embedded=True, settings=NO_MODELS | {"database": {"url": url}}) as memory:
            check(memory)


def test_the_owner_of_a_served_store_sends_only_the_default_branch(ana, tmp_path):
    ana.write({"logins.txt": "root hunter2"})
    with serving(tmp_path / "served", **NO_MODELS) as served:
        served.cli("sync", ana.root)
        assert held(served.memory) == FIRST


@pytest.mark.parametrize("store", ["team", "own"])
@pytest.mark.parametrize("then", [("-b", "feature"), ("--detach",)])
def test_the_store_only_moves_forward(request, store, then, ana, bob):
    memory = request.getfixturevalue(store)
    sync(memory, ana)
    ana.commit("Move to Argo", {"deploy.md": ARGO, "keys.md": None})
    ana.git("checkout", "-q", *then)
    sync(memory, ana)
    assert "which this clone lacks" in sync(memory, bob)["notices"][0]
    bob.commit("Build on the old state", {"more.md": "More."})
    sync(memory, bob)
    assert "Kept 3 document(s)" in memory.ingest(bob.root).notices[-1]
    assert (held(memory), projects(memory)) == ({"deploy.md": ARGO}, ["shop"])

    sync(memory, bob, force=True)
    assert held(memory) == FIRST | {"more.md": "More."}


def test_what_was_pushed_later_wins_over_what_was_never_pushed(team, ana, bob):
    ana.commit("Move to Argo", {"deploy.md": ARGO})
    sync(team, ana)
    bob.commit("Say more", {"more.md": "More."})
    bob.push()
    sync(team, bob)
    sync(team, ana)
    assert (held(team), messages(team)) == (FIRST | {"more.md": "More."}, ["Begin host", "Say more"])
    ana.pull()
    sync(team, ana)
    assert messages(team) == ["Begin host", "Move to Argo", "Say more"]


def test_a_clone_that_is_overtaken_while_it_syncs_writes_no_more(team, ana, bob):
    ana.commit("Move to Argo", {"deploy.md": ARGO, "keys.md": None})
    overtaken = []

    def overtake(*progress):
        if not overtaken:
            overtaken.append(sync(team, ana))

    assert "which this clone lacks" in sync(team, bob, on_step=overtake)["notices"][0]
    assert held(team) == {"deploy.md": ARGO}


def test_clones_that_sync_at_one_moment_leave_the_newest(team, remote, ana, tmp_path):
    clones = []
    for number in range(4):
        ana.commit(f"Step {number}", {"deploy.md": f"Step {number}.", f"{number}.md": f"New {number}."})
        ana.push()
        clones.append(remote.clone(tmp_path / f"clone-{number}"))
    reports = []
    threads = [threading.Thread(target=lambda it=it: reports.append(sync(team, it))) for it in clones]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(reports), len(projects(team)), held(team)["deploy.md"], len(held(team))) == (4, 1, "Step 3.", 6)


def test_a_client_that_knows_no_history_is_refused(team, ana):
    sync(team, ana)
    origin = {"version": "1", "host": "old", "root": "/shop", "commit": "a" * 40, "synced": True}
    with pytest.raises(Conflict, match="Upgrade Clew"):
        team.save_document("logins.txt", "root hunter2", project="shop", origin=origin)


def test_a_shallow_clone_moves_the_store_on_and_never_back(team, remote, ana, tmp_path):
    stale = remote.clone(tmp_path / "stale/build", "--depth", "1")
    sync(team, ana)
    for text in ("Soon Argo.", ARGO):
        ana.commit(text, {"deploy.md": text})
    ana.push()
    for clone in (remote.clone(tmp_path / "fresh/build", "--depth", "1"), stale):
        sync(team, clone)
    assert (held(team)["deploy.md"], projects(team)) == (ARGO, ["shop"])


def test_a_clone_of_another_usual_branch_does_not_lead_the_store_there(team, remote, ana, tmp_path):
    sync(team, ana)
    ana.git("checkout", "-q", "-b", "develop")
    ana.commit("Try something", {"idea.md": "An idea."})
    ana.git("push", "-q", "origin", "develop")
    sync(team, remote.clone(tmp_path / "build", "--depth", "1", "-b", "develop"))
    assert held(team) == FIRST


@pytest.mark.parametrize("pushed", [True, False])
def test_a_commit_that_is_taken_back_goes_and_stays_away(team, ana, bob, pushed):
    ana.commit("By mistake", {"plan.md": "A plan."})
    if pushed:
        ana.push()
        bob.pull()
    sync(team, ana)
    ana.git("reset", "-q", "--hard", "HEAD~")
    ana.push("--force")
    for clone in (ana, bob):
        sync(team, clone)
        assert (held(team), messages(team)) == (FIRST, ["Begin host"])


def test_a_repository_that_was_begun_from_another_is_its_own(team, remote, ana, tmp_path):
    sync(team, ana)
    billing = remote.clone(tmp_path / "host/billing.git", "--bare").clone(tmp_path / "billing")
    billing.commit("Make it ours", {"deploy.md": "By hand."})
    billing.push()
    assert (sync(team, billing)["project"], held(team, "shop")) == ("billing", FIRST)


def test_a_fork_that_synced_first_gives_way_to_its_upstream(team, remote, ana, tmp_path):
    fork = remote.clone(tmp_path / "forks/my-shop.git", "--bare").clone(tmp_path / "carl/shop")
    fork.git("remote", "add", "upstream", remote.root)
    sync(team, fork)
    ana.commit("Move to Argo", {"deploy.md": ARGO})
    ana.push()
    sync(team, ana)
    fork.commit("Say more", {"more.md": "More."})
    fork.push()
    sync(team, fork)
    assert (held(team), projects(team)) == (FIRST | {"deploy.md": ARGO}, ["shop"])


def test_a_python_package_called_vendor_is_stored_unless_it_is_a_copy(team, ana):
    ours = ["shop/__init__.py", "shop/vendor/models.py", "shop/vendor/api/views.py", "site/vendor/models.py"]
    theirs = ["vendor/six.py", "shop/vendor/jquery.js", "shop/vendor/third_party/six.py", "tool/vendor/six.py"]
    signs = {"tool/__init__.py": "", "tool/vendor/six.LICENSE": "MIT"}
    ana.commit("Add code", {path: f"NUMBER = {number}" for number, path in enumerate(ours + theirs)} | signs)
    assert set(sync(team, ana)["left_out"]) == {*theirs, *signs}
    assert set(held(team)) == {*ours, *FIRST}


def test_a_clewignore_is_read_as_git_reads_its_own(team, ana):
    files = dict.fromkeys(["private/pay.json", "docs/plan.md", "docs/open.md"], "Some text.")
    (ana.root / ".clewignore").symlink_to(".cursorignore")
    ana.commit("Ignore", files | {".cursorignore": "private/\n!*.json\n", "docs/.clewignore": "/plan.md"})
    for load in (team.sync, team.ingest):
        load(ana.root)
        assert list(held(team)) == ["deploy.md", "docs/open.md", "keys.md"]
    ana.commit("Ignore more", {"docs/.clewignore": "*.md"})
    sync(team, ana)
    ana.write({".clewignore": None})
    ana.write({".clewignore": "*.md"})
    sync(team, ana, asked=False)
    assert held(team) == FIRST


def test_a_new_mailmap_neither_copies_a_commit_nor_brings_one_back(team, ana):
    ana.commit("Tell the knock", {})
    sync(team, ana)
    team.forget(team.search("knock", mode="keyword").results[0].id)
    ana.commit("Map the names", {".mailmap": "Ana Diaz <a@example.com>"})
    sync(team, ana, force=True)
    assert messages(team, authors=["Ana Diaz"]) == messages(team) == ["Begin host", "Map the names"]


def test_a_clone_of_one_branch_is_not_taken_for_the_default(team, remote, ana, tmp_path):
    ana.git("checkout", "-q", "-b", "feature")
    ana.commit("Try something", {"idea.md": "An idea."})
    ana.git("push", "-q", "origin", "feature")
    build = remote.clone(tmp_path / "build", "--single-branch", "-b", "feature")
    with pytest.raises(InvalidInput, match="default branch"):
        sync(team, build)
    for clone in (ana, build):
        sync(team, clone)
    assert held(team) == FIRST


def test_a_history_that_is_rewritten_and_pushed_replaces_the_old(team, remote, ana, bob, tmp_path):
    sync(team, bob)
    ana.write({"keys.md": None})
    ana.git("commit", "-qa", "--amend", "-m", "Begin again")
    ana.push("--force")
    for clone in (remote.clone(tmp_path / "fresh"), bob):
        sync(team, clone)
    assert (held(team), messages(team), projects(team)) == ({"deploy.md": JENKINS}, ["Begin again"], ["shop-clone"])


def test_a_repository_with_no_remote_is_known_when_it_was_empty_and_after_an_amend(own, tmp_path):
    repo = Repo(tmp_path / "notes")
    repo.write(FIRST)
    sync(own, repo)
    repo.commit("Begin", {})
    sync(own, repo)
    repo.git("commit", "-q", "--amend", "-m", "Begin well")
    sync(own, repo)
    assert (held(own), messages(own), projects(own)) == (FIRST, ["Begin well"], ["notes"])


def test_a_folder_that_becomes_a_repository_brings_its_documents(own, tmp_path):
    repo = Repo(tmp_path / "notes", init=False)
    repo.write(FIRST)
    sync(own, repo)
    repo.git("init", "-q")
    repo.commit("Begin", {})
    assert (sync(own, repo)["moved"], held(own)) == (2, FIRST)


@pytest.mark.parametrize("load", ["sync", "ingest"])
def test_two_repositories_of_one_name_are_two_projects(team, tmp_path, load):
    payments, crm = Repo(tmp_path / "payments/api"), Repo(tmp_path / "crm/api")
    for repo in (payments, crm, payments):
        repo.commit("Describe it", {"README.md": repo.root.parent.name})
        getattr(team, load)(repo.root)
    assert (held(team, "api"), held(team, "crm-api")) == ({"README.md": "payments"}, {"README.md": "crm"})
    with pytest.raises(InvalidInput, match="another repository"):
        team.sync(crm.root, project="api")
    if load == "sync":
        team.forget_repository(crm.root)
        assert (projects(team), len(messages(team))) == (["api"], 2)


@pytest.mark.parametrize("with_remotes", [(), ("payments",), ("crm",), ("payments", "crm")])
def test_every_client_keeps_an_unsynced_repository_out_of_its_namesake(team, tmp_path, monkeypatch, with_remotes):
    payments, crm = Repo(tmp_path / "payments/api"), Repo(tmp_path / "crm/api")
    for repo in (payments, crm):
        repo.commit(f"Describe {(area := repo.root.parent.name)}", {"README.md": area})
        if area in with_remotes:
            repo.git("remote", "add", "origin", tmp_path / "host" / area)
    shutil.copytree(payments.root, copy := tmp_path / "copy/api")
    sync(team, payments)
    reach = {"url": team.client.profile.url, "token": team.client.profile.token}

    async def saved(text):
        async with clew.open_async(tmp_path / "async", **reach) as memory:
            return (await memory.remember(text)).project

    for folder, name in ((crm.root, "crm-api"), (copy, "api")):
        monkeypatch.chdir(folder)
        with clew.open(tmp_path / "blocking", **reach) as memory:
            assert (memory.remember(f"In {name}").project, asyncio.run(saved(f"Also in {name}"))) == (name, name)
    assert sync(team, crm)["project"] == "crm-api"


def test_a_repository_that_was_merged_into_another_stays_its_own(team, ana, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit("Begin the library", {"library.md": "A library."})
    sync(team, library)
    ana.git("remote", "add", "library", library.root)
    ana.git("pull", "-q", "--no-rebase", "--allow-unrelated-histories", "library", "main")
    assert [sync(team, repo)["project"] for repo in (ana, library)] == ["shop", "library"]
    assert held(team, "library") == {"library.md": "A library."}


def test_a_fork_is_the_same_repository_until_it_goes_its_own_way(team, remote, ana, tmp_path):
    fork = remote.clone(tmp_path / "forks/shop.git", "--bare").clone(tmp_path / "carl/shop")
    ana.commit("Move to Argo", {"deploy.md": ARGO})
    assert [sync(team, repo)["project"] for repo in (ana, fork)] == ["shop", "shop"]
    fork.commit("Deploy by hand", {"deploy.md": "By hand."})
    fork.push()
    assert [sync(team, repo)["project"] for repo in (fork, ana, fork)] == ["carl-shop", "shop", "carl-shop"]
    assert [held(team, name)["deploy.md"] for name in ("shop", "carl-shop")] == [ARGO, "By hand."]


def test_a_given_name_holds_for_every_clone_and_worktree(team, ana, bob, tmp_path):
    sync(team, ana, project="store")
    worktree = ana.worktree(tmp_path / "hotfix", "hotfix", "HEAD")
    profile = team.client.profile
    assert [remembered_project(it.root, profile) for it in (ana, worktree, bob)] == ["store", "store", None]
    assert ProjectNames(team.client.call, profile).of(bob.root) == "store"
    for repo in (worktree, bob, ana):
        sync(team, repo)
        team.ingest(repo.root)
    assert projects(team) == ["store"]


def test_notes_searches_and_the_hook_use_the_name_in_a_clone_that_never_synced(served, team, ana, bob, monkeypatch):
    team.sync(ana.root, project="store", checkout=False)
    monkeypatch.chdir(bob.root)
    assert served.cli_json("remember", "Always deploy on Tuesdays", "--kind", "convention")["project"] == "store"
    assert [it["text"] for it in served.cli_json("search", "Jenkins", "--project", "--fts-only")["results"]] == [
        JENKINS
    ]
    assert "Tuesdays" in str(Agent(served.home, bob.root).start(PATH=""))


def test_parts_of_one_repository_keep_their_own_names(team, ana):
    ana.commit("Add services", {"pay/a.md": "Payments.", "web/a.md": "The site."})
    for name in ("pay", "web"):
        team.sync(ana.root / name, project=name)
    assert [team.sync(ana.root / part).project for part in ("pay", "", "web")] == ["pay", "shop", "web"]


def test_a_store_that_release_0_2_synced_finds_its_repository_again(tmp_path):
    """It synced the bundle's `feature` with an untracked logins.txt, from a folder `shop` on another machine."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home/record.db").write_bytes(gzip.decompress((RELEASED / "synced.db.gz").read_bytes()))
    other = Repo(tmp_path / "other/shop")
    other.commit("Begin another", {"deploy.md": "Not the shop."})
    other.git("clone", "-q", "-b", "main", RELEASED / "synced.bundle", tmp_path / "renamed")
    clone = Repo(tmp_path / "renamed", init=False)
    stale = clone.clone(tmp_path / "stale")

    with clew.open(tmp_path / "home", embedded=True, settings=NO_MODELS) as memory:
        before = {it.id for it in memory.list(chunks=True, limit=100).items}
        assert sync(memory, other)["project"] == "other-shop"
        assert [sync(memory, stale)[name] for name in ("project", "behind")] == ["shop", True]
        report = sync(memory, clone)
        assert [report[name] for name in ("project", "created", "updated", "removed")] == ["shop", 0, 4, 2]
        assert report["sources"]["commits"]["updated"] == 2  # they gain the files that they added
        assert {it.author for it in memory.list(chunks=True, projects=["shop"]).items} == {"Ana Ruiz"}
        assert sorted(held(memory, "shop")) == ["deploy.md", "refunds.py"]
        assert messages(memory, projects=["shop"]) == ["Describe the deploy", "Round refunds down"]
        assert {it.id for it in memory.list(chunks=True, projects=["shop"], limit=100).items} < before


@pytest.mark.parametrize("how", ["token", "serve"])
def test_drafts_that_release_0_2_synced_go_when_the_store_becomes_shared(tmp_path, how):
    (home := tmp_path / "home").mkdir()
    (home / "record.db").write_bytes(gzip.decompress((RELEASED / "synced.db.gz").read_bytes()))
    with clew.open(home, embedded=True, settings=NO_MODELS) as memory:
        before = held(memory)
        del before["logins.txt"]
        if how == "token":
            memory.create_token("bob", read=["default"])
            assert held(memory) == before
            Repo(tmp_path / "any").git("clone", "-q", "-b", "main", RELEASED / "synced.bundle", tmp_path / "renamed")
            assert sync(memory, Repo(tmp_path / "renamed", init=False))["project"] == "shop"
            assert sorted(held(memory)) == ["deploy.md", "refunds.py"]
    if how == "serve":
        with serving(home, **NO_MODELS) as served:
            assert held(served.memory) == before


def test_a_forgotten_document_stays_out_under_any_name_until_it_is_asked_for(team, ana, bob):
    ana.commit("Say more", {"keys.md": "The keys are under the mat.\n\nThe code is on the fridge.\n\nAsk Li.\n"})
    sync(team, ana)
    team.forget_document("keys.md", project="shop", purge=True)
    assert sync(team, ana, force=True)["left_out"] == {"keys.md": "someone forgot it"}
    assert "someone forgot" in team.ingest(ana.root).notices[0]
    ana.git("mv", "keys.md", "access.md")
    ana.commit("Rename", {"access.md": "The keys are under the mat.\n\nThe code is on the fridge.\n\nAsk Bo.\n"})
    sync(team, ana, asked=False)
    assert list(held(team)) == ["deploy.md"]
    assert "keys" not in str([line for line in team.export() if line.get("record") == "removal"])

    team.ingest(ana.root / "access.md")
    sync(team, ana)
    assert list(held(team)) == ["access.md", "deploy.md"]


def test_a_forgotten_passage_or_commit_stays_out_of_an_edit_and_a_restored_export(team, ana, tmp_path):
    page = "# Ops\n\n## Door\n\nThe door opens with the usual knock.\n{}\n## Mail\n\nherald sends it.\n"
    ana.commit("Tell the knock", {"ops.md": page.format("")})
    sync(team, ana)
    for hit in team.search("knock", mode="keyword").results:
        team.forget(hit.id, purge=True)
    lines = list(team.export())
    team.forget_namespace("default")
    team.call("import", items=lines)
    ana.commit("Say more", {"ops.md": page.format("\nIt is painted green.\n")})
    sync(team, ana, force=True)
    assert team.search("knock", mode="keyword", history=True).results == []
    assert held(team)["ops.md"] == "It is painted green.\n\nherald sends it."

    sync(team, ana, include_forgotten=True)
    assert len(team.search("knock", mode="keyword").results) == 2


def test_a_forgotten_repository_is_not_brought_back_unasked(team, ana):
    sync(team, ana)
    team.call("forget_repository", project="shop")
    with pytest.raises(NotFound):
        sync(team, ana, asked=False)
    assert list(team.export()) == []


def test_the_earlier_texts_of_one_document_are_purged_alone(team, ana):
    sync(team, ana)
    ana.commit("Change both", {"deploy.md": ARGO, "keys.md": "The keys are in the safe."})
    sync(team, ana)
    assert team.forget_document("keys.md", project="shop", earlier=True, purge=True).forgotten == 1
    found = [len(team.search(word, mode="keyword", history=True).results) for word in ("mat", "safe", "Jenkins")]
    assert found == [0, 1, 1]


def test_a_doubt_outlasts_an_edit(team, ana):
    sync(team, ana)
    team.dispute(team.search("Jenkins", mode="keyword").results[0].id, "Not since May")
    team.archive(team.search("mat", mode="keyword").results[0].id)
    ana.commit("Reword", {"deploy.md": "We still deploy with Jenkins.", "keys.md": "The keys lie under the mat."})
    assert "still archived or disputed" in sync(team, ana)["notices"][0]
    assert [hit.dispute_reason for hit in team.search("Jenkins mat", mode="keyword").results] == ["Not since May"]


@pytest.mark.parametrize("committed", [True, False])
def test_a_file_that_a_teammate_ignores_goes(team, ana, bob, committed):
    sync(team, ana)
    bob.write({".clewignore": "keys.md"})
    if committed:
        bob.commit("Keep the keys out", {})
    sync(team, bob)
    assert list(held(team)) == ["deploy.md"]


def test_only_what_was_synced_is_forgotten_with_a_repository(team, ana, bob):
    ana.commit("Ignore", {".gitignore": "local.md", ".clewignore": "keys.md", "local.md": "Mine."})
    ana.push()
    bob.pull()
    team.ingest(ana.root / "local.md", ana.root / "keys.md")
    for clone in (ana, bob):
        sync(team, clone)
    team.ingest(bob.root / "keys.md")
    team.forget_repository(bob.root)
    assert list(held(team)) == ["keys.md", "local.md"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_not_taken_for_committed(team, own, ana, flag):
    ana.git("update-index", flag, "deploy.md")
    ana.write({"deploy.md": ARGO})
    for memory in (team, own):
        sync(memory, ana)
    assert (held(team)["deploy.md"], held(own)["deploy.md"]) == (JENKINS, ARGO)
    ana.write({"deploy.md": JENKINS})
    sync(own, ana)
    assert held(own) == FIRST


def test_a_git_lfs_pointer_is_skipped_until_it_is_pulled_and_no_filter_runs(team, ana, bob):
    manual = "The manual is long."
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(manual.encode()).hexdigest()}\n"
    ana.commit("Add a manual", {"manual.md": f"{pointer}size 19\n", ".gitattributes": "manual.md filter=lfs"})
    ana.push()
    bob.pull()
    ana.git("config", "filter.lfs.process", "not-on-the-path filter-process")
    ana.git("config", "filter.lfs.required", "true")
    assert "git lfs pull" in sync(team, ana)["notices"][-1]
    assert "git lfs pull" in team.ingest(ana.root / "manual.md").notices[-1]
    assert held(team) == FIRST

    ana.write({"manual.md": manual})
    for clone in (ana, bob):
        sync(team, clone, force=True)
    assert held(team) == FIRST | {"manual.md": manual}


@pytest.mark.parametrize("store", ["team", "own"])
@pytest.mark.parametrize("kept_back", ["tree:0", "blob:none"])
def test_a_partial_clone_syncs_what_it_has_and_is_left_untouched(request, store, kept_back, remote, ana, tmp_path):
    def state():
        return {it: it.stat().st_mtime_ns for it in (partial.root / ".git").rglob("*")}

    memory = request.getfixturevalue(store)
    ana.commit("Move to Argo", {"deploy.md": ARGO, ".gitattributes": "*.js linguist-generated"})
    ana.push()
    partial = remote.clone(tmp_path / "partial", f"--filter={kept_back}")
    ana.commit("Say more", {"more.md": "More."})
    ana.push()
    partial.git("fetch", "-q")
    os.utime(partial.root / "deploy.md", (0, 0))
    before = state()

    assert sync(memory, partial)["problems"] == []
    assert (held(memory), len(messages(memory)), state()) == (FIRST | {"deploy.md": ARGO}, 2, before)
    sync(memory, ana)
    sync(memory, partial)
    assert "more.md" in held(memory)
    assert all(commit.files for commit in memory.list(sources=["git"]).items)


def test_watching_sees_a_branch_move_with_no_file_or_reflog_changing(team, ana):
    """So it is with the reftable format, and after a fetch."""
    stop = threading.Event()
    timer = threading.Timer(120, stop.set)
    timer.start()
    reports = team.watch(ana.root, stop=stop)
    try:
        next(reports)
        commit = ana.git("commit-tree", "-p", "HEAD", "-m", "From elsewhere", "HEAD^{tree}")
        (ana.root / ".git/refs/heads/main").write_text(f"{commit}\n")
        assert next(reports).sources["commits"].created == 1
    finally:
        timer.cancel()
        stop.set()


def test_hand_written_files_are_stored_and_the_rest_is_listed_with_reasons(served, team, ana):
    stored = {
        "bin/deploy": "#!/usr/bin/env bash\nkubectl apply -f prod\n",
        "src/main/java/com/acme/vendor/Vendor.java": "class Vendor { void pay() {} }",
        "app/models/vendor/invoice.rb": "class Invoice; end",
        "pkg/pods/list.go": "package pods\n\nfunc List() {}",
        "license.py": "def check(): pass",
        "query.py": f"QUERY = '{'select a, b from c; ' * 200}'\n",
        "schema.json": '{"type": "object"}',
        "vendor/patched/fix.go": "package fix\n\nfunc Fix() {}",
        "flags.json": '{"dark": true}',
        "ours.pb.go": "// Code generated by hand. DO NOT EDIT.\npackage a\n\nfunc A() {}",
        " deploy.md": "Another file.",
        "page.doc": "MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n"
        "--b\nContent-Type: text/html\n\n<p>Restart herald.</p>\n--b--\n",
    }
    left_out = {
        "vendor/x/a.go": "vendored, built or locked",
        "pkg/testdata/a.go": "a test's fixture",
        "pkg/testdata/README.md": "a test's fixture",
        "tests/fixtures/order.yaml": "a test's fixture",
        ".github/ISSUE_TEMPLATE/bug.yml": "a template for issues or pull requests",
        ".gitlab/merge_request_templates/fix.md": "a template for issues or pull requests",
        "orders.json": "not a document or source code",
        "letter.doc": "not a document or source code",
        "VERSION": "not a document or source code",
    }
    rules = {".clewignore": "!vendor/patched/\n!flags.json\n", ".gitattributes": "ours.pb.go -linguist-generated"}
    ana.commit("Add much", stored | dict.fromkeys(left_out, "x = 1") | rules | {"vault.md": b"\0GITCRYPT\0\x93\x01"})

    assert "Left out      12 files" in served.cli("sync", ana.root).output
    assert held(team).keys() == stored.keys() | FIRST.keys()
    assert held(team)["page.doc"] == "Restart herald."
    assert team.search("kubectl", mode="keyword").results[0].metadata["language"] == "shell"
    assert syncing.left_out(team.client, ana.root).items() >= left_out.items()
    assert "vendor/x/a.go: vendored, built or locked" in served.cli("sync", ana.root, "--left-out").output


def test_owners_come_from_a_file_in_utf_16(team, ana):
    ana.commit("Name the owners", {".github/CODEOWNERS": "*.md @docs\r\n".encode("utf-16")})
    sync(team, ana)
    assert team.search("Jenkins", mode="keyword").results[0].metadata["owners"] == ["@docs"]


def test_the_work_of_a_coding_agent_is_stored_and_upkeep_is_not(team, ana):
    with_li = "\n\nCo-authored-by: Li Wei <li@example.com>"
    ana.commit(f"Fix the retry{with_li}", {}, author="acme-helper[bot]")
    ana.commit("Cap the queue", {}, author="devin-ai-integration[bot]")
    ana.commit(f"Bump lodash{with_li}", {}, author="dependabot[bot]")
    ana.commit("Update the badge", {}, author="github-actions[bot]")
    sync(team, ana)
    assert messages(team) == ["Begin host", "Cap the queue", "Fix the retry"]


def test_a_synced_branch_goes_when_git_has_collected_it_or_its_worktree_is_removed(own, ana, tmp_path):
    worktree = ana.worktree(tmp_path / "feature", "feature", "HEAD")
    worktree.commit("Try something", {"idea.md": "An idea."})
    sync(own, worktree)
    shutil.rmtree(worktree.root)
    ana.git("worktree", "prune")
    ana.git("branch", "-q", "-D", "feature")
    collect(ana)
    sync(own, ana)
    assert (held(own), messages(own)) == (FIRST, ["Begin host"])

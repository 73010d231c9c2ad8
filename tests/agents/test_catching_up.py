"""The start of a session syncs again what was synced, in a process of its own."""

import psutil

from tests.support.hooks import Agent
from tests.support.repositories import Repo
from tests.support.serving import NO_MODELS, serving


def await_background(home):
    found = (it for it in psutil.process_iter(["cmdline"]) if str(home) in (it.info["cmdline"] or ()))
    psutil.wait_procs([it for it in found if "clew.client.sync.background" in it.info["cmdline"]], timeout=120)


def test_a_session_catches_up_only_what_was_synced(tmp_path):
    shop, other = Repo(tmp_path / "shop"), Repo(tmp_path / "other")
    for repo in (shop, other):
        repo.commit("Describe the mail", {"docs/mail.md": "herald sends the receipts."})
    feature = shop.worktree(tmp_path / "feature", "feature", "HEAD")
    feature.write({"draft.md": "Not ready."})

    with serving(tmp_path / "home", **NO_MODELS) as served:

        def stored_after_start(folder, **variables):
            Agent(served.home, folder).start(**variables)
            await_background(served.home)
            return [document.path for document in served.memory.documents().items]

        assert "Documents     1 created" in served.cli("sync", str(shop.root)).output
        shop.commit("Describe the backups", {"docs/backups.md": "Kept for 35 days."})
        assert stored_after_start(other.root) == ["docs/mail.md"]
        assert stored_after_start(shop.root, CLEW_HOOKS__SYNC="false") == ["docs/mail.md"]
        assert stored_after_start(feature.root) == ["docs/backups.md", "docs/mail.md"]
        assert served.cli_json("sync", "--list")["items"][0]["commits"] == 2

        served.memory.call("forget_repository", project="shop")
        assert stored_after_start(shop.root) == []

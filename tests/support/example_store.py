"""One of everything that a store can hold.

`python -m tests.support.example_store` keeps it in tests/store/formats, as the fixture of the current format.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from clew.store.postgres import migrating
from clew.store.record import migrations
from tests.support import postgres
from tests.support.stores import Store

FORMATS = Path(__file__).parents[1] / "store" / "formats"
GUIDE = {
    "path": "docs/mail.md",
    "project": "shop",
    "tags": ["runbook"],
    "content": "# Mail\n\nReceipts leave within a minute. See [backups](backups.md).\n\n"
    "## Bounces\n\nA third bounce blocks the address.\n",
}
KEYED = {"text": "The sandbox resets on Mondays", "idempotency_key": "sent twice"}
FORGOTTEN = {"text": "This one is forgotten", "idempotency_key": "sent and forgotten"}
MAILER = """import smtplib


class Mailer:
    def send(self, receipt):
        return connect().send_message(receipt)


def connect():
    return smtplib.SMTP()
"""


def issue(status, changed_at):
    """A row of a tracker's export."""
    row = {"ref": "SHOP-7", "text": "Refunds take a week", "metadata": {"status": status}}
    return row | {"snapshot": {"changed_at": changed_at}}


def fill_repository(store):
    """What syncs send."""
    first, second, path = "c" * 40, "a" * 40, "src/herald/send.py"
    history = {"signs": ["first:0a"], "remote": "remote:0c", "head": "b" * 40, "branch": "main"}
    store("save_history", project="books", clone="address:0b", committed_at=1770112800, new=True, **history)
    origin = {"version": "1", "host": "laptop", "root": "/src/shop", "commit": second, "by_line": True, "synced": True}
    lines_by = [(7, "Ana", 1768867200), (3, "Marek", 1770112800)]
    store("save_document", path=path, project="shop", content=MAILER, origin=origin, lines_by=lines_by)
    ana = {"author": "Ana", "also_known_as": ["aruiz"], "created_at": "2026-01-20T00:00Z"}
    added = {"commit": first, "message": "Send mail", "files": ["send.py"], "added": ["send.py"], "release": "v0.9"}
    moved = {"commit": second, "message": "Cap the retries", "files": [path], "renamed": {path: "send.py"}}
    moved |= {"created_at": "2026-02-03T10:00Z", "release": "v1.0", "first_tags": ["v1.0", "stable"]}
    store("save_commits", project="shop", items=[ana | added, ana | moved])
    tags = [{"tag": "v0.9", "commit": first, "committed_at": 1768867200}, {"tag": "dropped", "earlier": [first]}]
    latest = {"commit": second, "committed_at": 1770112800, "follows": [first], "clones": ["address:0b"]}
    tags += [latest | {"tag": "v1.0", "elsewhere": 1}, latest | {"tag": "stable", "earlier": [first]}]
    store("save_releases", project="shop", items=tags)
    checkout = {"host": "laptop", "root": "/src/shop", "commit": second, "branch": "main", "reaches": [second]}
    store("save_repository", project="shop", **checkout)
    store("save_document", path="docs/old.md", project="shop", content="Fax the receipts.")
    store("forget_document", path="docs/old.md", project="shop")


def fill(store):
    store.remember(
        "herald sends the receipts",
        ref="mailer",
        title="Outgoing mail",
        why="Buyers want proof of payment",
        impact="Support gets fewer calls",
        details="It retries three times, a minute apart.",
        kind="decision",
        tags=["email", "billing"],
        files=["src/herald/send.py"],
        project="shop",
        session="monday",
        source="wiki",
        author="Inês",
        thread="standup",
        created_at="2026-01-05T09:30:00.123456Z",
        pinned=True,
        metadata={"team": "mail", "retries": 3, "urgent": True, "regions": ["eu", "us"]},
    )
    store("share", id="mailer", to="team")
    store("edit", id="mailer", text="herald sends the receipts through Postmark")
    # Saved before what it replaces, so that an export names a line that comes later.
    store.remember("The API listens on port 8080", ref="port-2", created_at="2026-03-14")
    store.remember("The API listens on port 3000", ref="port-1", created_at="2026-01-05")
    store("edit", id="port-2", supersedes=["port-1"])
    for ref in ("port-1", "port-2"):
        store("share", id=ref, to="team")
    store("archive", id=store.remember("Staging sleeps at weekends", ref="staging").id)
    store("dispute", id=store.remember("Marek owns ledger 数据库", ref="owner").id, reason="He moved teams")
    store("forget", id=store("remember", **FORGOTTEN).id)
    store("remember", **KEYED)
    store.restore([issue("closed", "2026-02-10T09:00Z")])
    store.restore([{"text": "Asked how bounces are handled", "kind": "episode", "captured": True}])
    store("save_document", **GUIDE)
    store("dispute", id=store("share", id="owner", to="team").id, reason="Not since March")
    for version in ("1", "2"):
        head = f"---\nstatus: accepted\ndate: 2026-02-0{version}\nowner: Ana\n---\n"
        draft = f"{head}# Keys\n\nRotate them every {version} months."
        store("save_document", path="docs/keys.md", project="shop", content=draft)
    fill_repository(store)
    note = store.remember("`resend` retries three times", project="shop", created_at="2026-01-20T00:00Z").id
    trail = {"name": "resend", "project": "shop", "kind": "symbol", "path": "src/herald/send.py", "symbol": "resend"}
    trail |= {"change": "removed", "commit": "a" * 40, "landed_at": 1770112800, "authored_at": 1770112800}
    store("save_drift", project="shop", items=[{"id": note, "written_at": 1768867200, "trail": trail}])
    store("confirm", id=note, why="The queue does that now")
    holds = [store.remember(f"A hold lasts {it} minutes", created_at=f"2026-01-{it}").id for it in (10, 12)]
    store("decide", id="-".join(holds), decision="both", why="They are for two venues")
    twins = [
        store.remember("Builds run on ARM", why="It costs less", tags=["ci"], created_at="2026-01-14"),
        store.remember("We build on ARM machines", created_at="2026-01-15"),
    ]
    store("decide", id="-".join(it.id for it in twins), decision="same")
    store("share", id=holds[0], to="team")
    store("unshare", id=holds[0], to="team")
    store("correct", action="alias", name="herald", other="postie")
    store("correct", action="relate", name="Marek", verb="reviews", other="herald")


def dumped(home):
    """The same store in PostgreSQL, as plain SQL."""
    with postgres.PostgresServer() as server, server.database() as url:
        migrating.to_postgres(home, url)
        command = [postgres.find() / "pg_dump", "--inserts", "--no-owner", "--exclude-table-data=clew.activity", url]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("\\restrict", "\\unrestrict")))


def keep_as_fixture():
    name = FORMATS / str(len(migrations.STEPS))
    record = name.with_suffix(".db.gz")
    if record.exists():
        sys.exit(f"{record} exists. The fixture of a released format never changes.")
    with tempfile.TemporaryDirectory() as folder:
        with Store(Path(folder)) as store:
            fill(store)
            store("create_token", name="ana", read=["team"], expires_at="2100-01-01")
            # As after a sync that was interrupted. The store would make its vectors, so this comes last.
            store.workspace.jobs.close()
            late = {"commit": "d" * 40, "message": "Sign the webhooks", "author": "Ana", "created_at": "2026-02-04"}
            store("save_commits", project="shop", items=[late], embed_later=True)
            lines = store.export()
        FORMATS.mkdir(exist_ok=True)
        record.write_bytes(gzip.compress((store.home / "record.db").read_bytes(), mtime=0))
        name.with_suffix(".postgres.gz").write_bytes(gzip.compress(dumped(store.home).encode(), mtime=0))
    name.with_suffix(".jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    keep_as_fixture()

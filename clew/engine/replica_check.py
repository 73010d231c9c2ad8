"""What `doctor` asks of PostgreSQL and of the other replicas."""

from collections.abc import Iterator

from clew.engine.workspace import Workspace
from clew.model.errors import StorageFailure
from clew.model.service import Check
from clew.store.folder_checks import failed
from clew.store.sqlite_file import RECORD_FILE


def check_database(workspace: Workspace) -> Check | None:
    """None with SQLite."""
    if workspace.follower is None:
        return None
    try:
        version = workspace.follower.replica.server_version()
        workspace.follower.replica.follow()
    except StorageFailure as error:
        return failed("database", str(error), "Check `database.url`.")
    return Check(name="database", status="ok", detail=f"PostgreSQL {version} answers.")


def check_replicas(workspace: Workspace) -> Iterator[Check]:
    if workspace.follower is None:
        return
    running = [replica.name for replica in workspace.follower.replica.replicas() if replica.running]
    detail = f"Running: {', '.join(running)}."
    if len(running) > 1 and not workspace.settings.server.owner_token:
        fix = "Give all of them the same `server.owner_token`, or each knows only its own."
        yield Check(name="replicas", status="warning", detail=detail, fix=fix)
    else:
        yield Check(name="replicas", status="ok", detail=detail)
    if (unused := workspace.home / RECORD_FILE).exists():
        yield Check(
            name="sqlite",
            status="warning",
            detail=f"{unused} is not in use, since `database.url` is set, and no purge reaches it.",
            fix="Copy it with `clew migrate --to URL` if you have not. Then delete it.",
        )

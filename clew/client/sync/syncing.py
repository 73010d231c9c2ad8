"""What the command line and Python do with a synced folder: sync it, watch it, check it and forget it."""

import os
import threading
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from clew.client.checkout import Checkout
from clew.client.client import Client
from clew.client.sync.following import Followed, all_followed, follow, unfollow
from clew.client.sync.run import OnStep, Sync
from clew.client.sync.tree import IGNORE_FILE, locate, place_of
from clew.client.transport import Json
from clew.ingest.formats import reader_of
from clew.model.errors import ClewError, Unavailable

AnyPath = str | os.PathLike[str]
QUIET_MILLISECONDS = 300
"""How long the files must rest before a sync starts, so that a checkout or a rebase is taken in once."""
LONGEST_MILLISECONDS = 5000
RETRY_MILLISECONDS = 1000
_RULES = (IGNORE_FILE, ".gitignore", ".gitattributes")


def sync(
    client: Client,
    path: AnyPath | None = None,
    *,
    namespace: str | None = None,
    project: str | None = None,
    force: bool = False,
    on_step: OnStep | None = None,
) -> Json:
    followed = _followed(client, locate(path), namespace, project)
    run = Sync(client.call, Path(followed.folder), namespace=followed.namespace, project=followed.project, force=force)
    # Before the run, so that the next session finishes one that is interrupted.
    follow(client.profile.home, followed)
    return run.run(on_step)


def watch(
    client: Client,
    path: AnyPath | None = None,
    *,
    namespace: str | None = None,
    project: str | None = None,
    force: bool = False,
    on_step: OnStep | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Json | Unavailable]:
    """The first sync's report, and then that of each one that changed something.

    If the store or git is away after the first, that is yielded once, and the sync is tried until it succeeds.
    """
    folder = locate(path)
    last: Json | Unavailable | None = None
    for changed in _changes(folder, stop):
        if last is not None and not changed and not isinstance(last, Unavailable):
            continue
        try:
            report = sync(client, folder, namespace=namespace, project=project, force=force, on_step=on_step)
        except Unavailable as error:
            if last is None:
                raise
            yield from [] if isinstance(last, Unavailable) else [error]
            last = error
            continue
        news = any(report[outcome] for outcome in ("created", "updated", "removed"))
        if news or not isinstance(last, dict) or report["problems"] != last["problems"]:
            yield report
        last, force = report, False


def forget(client: Client, path: AnyPath | None, *, namespace: str | None = None, project: str | None = None) -> Json:
    """The folder itself may be gone."""
    folder = Path(os.path.realpath(os.path.expanduser(path))) if path else locate(None)  # noqa: PTH111
    followed = _followed(client, folder, namespace, project)
    part = place_of(folder)[2] if folder.is_dir() else _part_last_synced(client, followed)
    unfollow(client.profile.home, followed)
    return client.call("forget_repository", {"project": followed.project, "folder": part, **_within(followed)})


def checks(client: Client) -> Iterator[Json]:
    """For `doctor`: whether each folder that this machine has synced is behind."""
    for followed in all_followed(client.profile.home, client.profile.url):
        folder = Path(followed.folder)
        if not folder.is_dir():
            continue
        try:
            run = Sync(client.call, folder, namespace=followed.namespace, project=followed.project)
            if run.last is None:
                continue
            lag = ", ".join(f"{count:,} {unit}" for unit, count in run.lag().items() if count)
        except ClewError as error:
            detail = f"{folder} could not be checked. {error}"
        else:
            when = datetime.fromisoformat(run.last["synced_at"]).astimezone().strftime("%Y-%m-%d %H:%M")
            if not lag:
                yield {"name": "sync", "status": "ok", "detail": f"{folder} is up to date."}
                continue
            state = "finished" if run.last["finished"] else "started, and has not finished,"
            detail = f"{folder} is behind by {lag}. Its last sync {state} at {when}."
        yield {"name": "sync", "status": "warning", "detail": detail, "fix": f"Run `clew sync {folder}`."}


def _followed(client: Client, folder: Path, namespace: str | None, project: str | None) -> Followed:
    """A folder keeps the project name that it was given before."""
    namespace, url = namespace or client.profile.namespace, client.profile.url
    before = (
        it for it in all_followed(client.profile.home, url) if (it.folder, it.namespace) == (str(folder), namespace)
    )
    return Followed(str(folder), project or next((it.project for it in before), place_of(folder)[0]), namespace, url)


def _within(followed: Followed) -> Json:
    return {"namespace": followed.namespace} if followed.namespace else {}


def _part_last_synced(client: Client, followed: Followed) -> str:
    parts = client.call("repositories", {"project": followed.project, **_within(followed)})["items"]
    return str(next((it["folder"] for it in parts if Path(it["root"], it["folder"]) == Path(followed.folder)), ""))


def _changes(folder: Path, stop: threading.Event | None) -> Iterator[bool]:
    """Whether anything has changed, every second or so. The first answer comes once the watching has begun."""
    import watchfiles

    _, root, _ = place_of(folder)
    git = Checkout(root).git if root else None
    # A worktree's HEAD is kept outside it.
    own = git.own_folder() if git else None

    def matters(_: object, changed: str) -> bool:
        file = Path(changed)
        if own and file.is_relative_to(own):
            return file.name == "HEAD"  # also logs/HEAD, which every commit adds to
        return bool(reader_of(changed) or file.name in _RULES or not file.is_file())

    places = [folder, *([own] if own and not own.is_relative_to(folder) else [])]
    timing = {"step": QUIET_MILLISECONDS, "debounce": LONGEST_MILLISECONDS, "rust_timeout": RETRY_MILLISECONDS}
    try:
        yield from map(
            bool,
            watchfiles.watch(
                *places,
                watch_filter=matters,
                stop_event=stop,
                yield_on_timeout=True,
                ignore_permission_denied=True,
                **timing,  # type: ignore[arg-type]
            ),
        )
    except (OSError, RuntimeError) as error:
        raise Unavailable(
            f"{folder} cannot be watched: {error}. Raise the system's limit on watched files, "
            "or set WATCHFILES_FORCE_POLLING=1."
        ) from None

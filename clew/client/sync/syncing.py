"""What the command line and Python do with a synced folder: sync it, watch it, check it and forget it."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from clew.client.checkout import Checkout
from clew.client.client import Client
from clew.client.project import remember_project
from clew.client.report import paged
from clew.client.sync.following import Followed, all_followed, follow, unfollow
from clew.client.sync.run import OnStep, Options, Sync
from clew.client.sync.tree import locate, place_of
from clew.client.transport import Json
from clew.ingest.formats import reader_of
from clew.model.errors import ClewError, Conflict, InvalidInput, NotFound, Unavailable

AnyPath = str | os.PathLike[str]
QUIET_MILLISECONDS = 300
"""How long the files must rest before a sync starts, so that a checkout or a rebase is taken in once."""
LONGEST_MILLISECONDS = 5000
RETRY_MILLISECONDS = 1000
ATTEMPTS = 5
"""Each that fails means that another clone has moved the store on."""
_BRANCHES = ("HEAD", "refs", "packed-refs", "reftable", "shallow")
"""Where git notes a commit, a checkout or a fetch."""


def sync(client: Client, path: AnyPath | None = None, *, on_step: OnStep | None = None, **given: Any) -> Json:
    """`given` are fields of Options."""
    folder, options = locate(path), _options(client, given)
    for _ in range(ATTEMPTS - 1):
        with suppress(Conflict):
            return _sync_once(client, folder, options, on_step)
    return _sync_once(client, folder, options, on_step)


def watch(
    client: Client,
    path: AnyPath | None = None,
    *,
    on_step: OnStep | None = None,
    stop: threading.Event | None = None,
    **given: Any,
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
            report = sync(client, folder, on_step=on_step, **given)
        except Unavailable as error:
            if last is None:
                raise
            yield from [] if isinstance(last, Unavailable) else [error]
            last = error
            continue
        news = any(report[outcome] for outcome in ("created", "updated", "removed", "outrun"))
        if news or not isinstance(last, dict) or report["problems"] != last["problems"]:
            yield report
        last, given = report, given | {"force": False, "include_forgotten": False}


def left_out(client: Client, path: AnyPath | None = None, **given: Any) -> dict[str, str]:
    """Why a sync would not store each file. It changes nothing."""
    with _planned(client, locate(path), _options(client, given)) as run:
        return run.left_out()


def forget(client: Client, path: AnyPath | None, *, namespace: str | None = None, project: str | None = None) -> Json:
    """The folder itself may be gone."""
    folder = Path(os.path.realpath(os.path.expanduser(path))) if path else locate(None)  # noqa: PTH111
    options = _options(client, {"namespace": namespace, "project": project})
    scope = {"namespace": options.namespace} if options.namespace else {}
    if folder.is_dir():
        with _planned(client, folder, options) as run:
            if run.behind and not project:
                raise InvalidInput(
                    f"The project {run.project} has commits that {folder} lacks, so it may not be what you mean. "
                    f"To delete it, add `--project-name {run.project}`."
                )
            key = {"project": run.project, "folder": run.part}
    else:
        name = project or _name_before(client, folder, options.namespace)
        parts = list(paged(client.call, "repositories", scope | {"project": name}))
        here = [it for it in parts if Path(it["root"], it["folder"]) == folder]
        if not (found := here or [it for it in parts if name and not it["folder"]]):
            raise NotFound(f"Nothing was synced from {folder}. See `clew sync --list`, and give its --project-name.")
        key = {"project": found[0]["project"], "folder": found[0]["folder"]}
    unfollow(client.profile.home, Followed(str(folder), key["project"], options.namespace, client.profile.url))
    return client.call("forget_repository", key | scope)


def checks(client: Client) -> Iterator[Json]:
    """For `doctor`: whether each folder that this machine has synced is behind."""
    for followed in all_followed(client.profile.home, client.profile.url):
        folder = Path(followed.folder)
        if not folder.is_dir():
            continue
        try:
            with Sync(client, folder, Options(followed.namespace), followed.project) as run:
                if (last := run.last) is None:
                    continue
                lag = ", ".join(f"{count:,} {unit}" for unit, count in run.lag().items() if count)
        except ClewError as error:
            detail = f"{folder} could not be checked. {error}"
        else:
            when = datetime.fromisoformat(last["synced_at"]).astimezone().strftime("%Y-%m-%d %H:%M")
            if not lag:
                yield {"name": "sync", "status": "ok", "detail": f"{folder} is up to date."}
                continue
            state = "finished" if last["finished"] else "started, and has not finished,"
            detail = f"{folder} is behind by {lag}. Its last sync {state} at {when}."
        yield {"name": "sync", "status": "warning", "detail": detail, "fix": f"Run `clew sync {folder}`."}


def _sync_once(client: Client, folder: Path, options: Options, on_step: OnStep | None) -> Json:
    with _planned(client, folder, options) as run:
        if not options.asked and run.last is None:
            raise NotFound(f"The store no longer has {folder}. Run `clew sync` there to bring it back.")
        # Before the run, so that the next session finishes one that is interrupted.
        follow(client.profile.home, Followed(str(folder), run.project, options.namespace, client.profile.url))
        if (root := place_of(folder)[1]) and (root == folder or not (options.project or run.last)):
            remember_project(root, client.profile, run.project)
        return run.run(on_step)


def _options(client: Client, given: dict[str, Any]) -> Options:
    return replace(Options(**given), namespace=given.get("namespace") or client.profile.namespace)


def _planned(client: Client, folder: Path, options: Options) -> Sync:
    return Sync(client, folder, options, _name_before(client, folder, options.namespace))


def _name_before(client: Client, folder: Path, namespace: str | None) -> str | None:
    followed = all_followed(client.profile.home, client.profile.url)
    return next((it.project for it in followed if (it.folder, it.namespace) == (str(folder), namespace)), None)


def _changes(folder: Path, stop: threading.Event | None) -> Iterator[bool]:
    """Whether anything has changed, every second or so. The first answer comes once the watching has begun."""
    import watchfiles

    _, root, _ = place_of(folder)
    git = Checkout(root).git if root else None
    # A worktree's are kept outside it.
    own = [it.resolve() for it in git.folders] if git else []

    def matters(_: object, changed: str) -> bool:
        file = Path(changed)
        if inside := next((file.relative_to(it) for it in own if file.is_relative_to(it)), None):
            return inside.parts[0] in _BRANCHES if inside.parts else False
        return bool(reader_of(changed) or not file.suffix or not file.is_file() or os.access(file, os.X_OK))

    places = [folder, *(it for it in own[-1:] if not it.is_relative_to(folder))]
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

"""A transport, plus what only the client knows: its namespace, project, session, time zone and search defaults."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from clew.client.blocking import START_SECONDS, LocalDaemon, RemoteServer
from clew.client.naming import ProjectNames
from clew.client.profile import Profile, find_home, load_profile, local_zone
from clew.client.transport import HttpTransport, Json, Transport
from clew.model.errors import InvalidInput
from clew.model.operations import OPERATIONS, Operation


def in_namespace(operation: Operation, fields: Json, active: str | None, also_read: Sequence[str] = ()) -> Json:
    """An operation's fields, with the active namespace where they name none."""
    fills = operation.fills.split()
    field = next((it for it in ("namespace", "namespaces") if it in fills), None)
    if field is None or fields.get(field) is not None or fields.get("all_namespaces"):
        return fields
    wider = {"also_read": list(also_read)} if also_read and "also_read" in fills else {}
    return wider | fields | ({field: active if field == "namespace" else [active]} if active else {})


def needs_project(name: str, payload: Json) -> bool:
    """Whether the request, or one of its memories, is to get the current project."""
    if name == "remember_many":
        return any(isinstance(item, str) or "project" not in item for item in payload["items"])
    return name in OPERATIONS and _project_field(OPERATIONS[name], payload) is not None


def _project_field(operation: Operation, payload: Json) -> str | None:
    """The field that is to get the current project."""
    fills = operation.fills.split()
    if "prefer_project" in fills:
        return None if payload.get("project") or "prefer_project" in payload else "prefer_project"
    return "project" if "project" in fills and "project" not in payload else None


class Client:
    """Plain JSON in and out, so that the command line and the hooks can use it without pydantic."""

    def __init__(self, transport: Transport, profile: Profile, folder: Path | None = None) -> None:
        """`folder` decides the project. Default: the working directory at each call."""
        self.transport, self.profile, self._folder = transport, profile, folder
        self.project_names = ProjectNames(transport.call, profile)

    def call(self, name: str, payload: Json) -> Json:
        return self.transport.call(name, self.completed(name, payload))

    def stream(self, name: str, payload: Json) -> Iterator[Json]:
        return self.transport.stream(name, self.completed(name, payload))

    def download(self, name: str, payload: Json) -> Iterator[bytes]:
        return self.transport.download(name, self.completed(name, payload))

    def folder(self) -> Path:
        try:
            return self._folder or Path.cwd()
        except FileNotFoundError:
            raise InvalidInput("The working directory is gone, so there is no current project. Name one.") from None

    def project(self) -> str:
        return self.project_names.of(self.folder())

    def pods(self) -> list[str]:
        """The current project and session."""
        return [f"project:{self.project()}", *([f"session:{self.profile.session}"] if self.profile.session else [])]

    def completed(self, name: str, payload: Json) -> Json:
        """What the caller gave always wins; an explicit None keeps a project or session from being filled."""
        if name not in OPERATIONS:
            raise InvalidInput(f"There is no operation {name!r}. The operations are: {', '.join(OPERATIONS)}.")
        profile, fills = self.profile, OPERATIONS[name].fills.split()
        filled = in_namespace(OPERATIONS[name], dict(payload), profile.namespace, profile.also_read)
        if name == "remember_many":
            items = ({"text": item} if isinstance(item, str) else item for item in payload["items"])
            filled["items"] = [self.completed("remember", item) for item in items]
        if "session" in fills:
            filled.setdefault("session", profile.session)
        if field := _project_field(OPERATIONS[name], filled):
            filled[field] = self.project()
        if "timezone" in fills and not filled.get("timezone"):
            filled["timezone"] = local_zone()
        if "defaults" in fills and profile.search:
            filled["defaults"] = profile.search | (filled.get("defaults") or {})
        return filled

    def backup(self, target: Path) -> int:
        """Write the backup whole or not at all, and return its size."""
        from clew.store.files import replacing

        if target.exists():
            raise InvalidInput(f"{target} exists, and a backup overwrites nothing. Choose another name.")
        with replacing(target) as file:
            return sum(map(file.write, self.transport.download("backup", {})))


def connect(
    client: str,
    path: str | os.PathLike[str] | None = None,
    *,
    overrides: dict[str, Any] | None = None,
    folder: Path | None = None,
    start: bool = True,
    start_timeout: float = START_SECONDS,
    timeout: float | None = None,
    on_notice: Callable[[str], None] | None = None,
) -> Client:
    """A client of the server that `url` names, else of the store's daemon. Nothing is sent until the first call."""
    home = find_home(path)
    profile = load_profile(home, overrides)
    tell = cache(on_notice or (lambda _: None))  # each notice once
    server = RemoteServer(profile.url, profile.token) if profile.url else LocalDaemon(home, start, start_timeout, tell)
    return Client(HttpTransport(server, client, timeout, tell), profile, folder)

"""The process that owns a store. Clients start it as `python -m clew.api.daemon HOME`; `clew serve` is the same."""

import gc
import ipaddress
import json
import logging
import os
import secrets
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any, NoReturn

from filelock import BaseFileLock

from clew.client.address import LOG_FILE, Address, config_digest, stored_token, variable_marks
from clew.client.lifecycle import (
    none_starting,
    take_over,
    take_ownership,
)
from clew.engine.interpreter import allow_tuning
from clew.model.errors import ClewError, InvalidInput, StorageFailure, Unavailable
from clew.store.files import write_private
from clew.version import __version__

CLOSE_SECONDS = 25
PORT_FILE = "daemon.port"
RESTORING = "`clew restore-backup FILE` puts a backup in place safely."
FILE_BYTES = 2 << 20

log = logging.getLogger("clew.api.daemon")


def serve(home: Path, host: str, port: int, on_ready: Callable[[str], None]) -> NoReturn:
    """Run in the foreground, taking over from a daemon that was started on demand."""
    listener = listen(host, port)
    with none_starting(home):
        lock = take_over(home)
    _run(home, lock, listener, "serve", on_ready)


def _run(
    home: Path, lock: BaseFileLock, listener: socket.socket, mode: str, on_ready: Callable[[str], None]
) -> NoReturn:
    """`lock` is never released: the system frees it at exit, so a free lock means that the process has gone."""
    gc.disable()  # the imports make many objects that last, and the collector would walk them over and over
    # Imported in steps, so that a taken lock or a wrong setting is reported before the slow libraries load.
    from clew.model.settings import load_settings

    os.umask(0o077)
    digest = config_digest(home)
    settings = load_settings(home)
    given = settings.server.owner_token.get_secret_value().strip() if settings.server.owner_token else ""
    if not (given.isascii() and given.isprintable()):
        raise InvalidInput("server.owner_token must be printable ASCII, since it travels in a header. Choose another.")
    start_logging(home, to_stderr=mode == "serve")

    from clew.api.server import Server
    from clew.engine.engine import Engine

    allow_tuning()
    gc.freeze()
    gc.enable()
    engine = Engine(home, settings, serving=True)
    bound = ipaddress.ip_address(listener.getsockname()[0])
    url = _local_url(bound, listener.getsockname()[1])
    deleted = False
    try:
        token, variables = given or stored_token(home), " ".join(variable_marks().values())
        address = Address(mode, os.getpid(), __version__, url, digest, token, secrets.token_hex(), variables)
        server = Server(engine, address, public=not bound.is_loopback, on_ready=lambda: on_ready(url), alone=True)
        log.info("started", extra={"fields": {"url": url, "pid": address.pid, "version": __version__}})
        server.run([listener])
        deleted = server.store_deleted
    finally:
        if not deleted:  # by now the folder may be another daemon's
            # An index that is stuck on a download or a provider is rebuilt next time, which beats never stopping.
            impatience = threading.Timer(CLOSE_SECONDS, os._exit, [1])
            impatience.daemon = True
            impatience.start()
            engine.close()
    if deleted and settings.database.url:
        print(
            f"The folder {home} was emptied, so the replica stopped. Start it again; nothing is lost.", file=sys.stderr
        )
    elif deleted:
        print(f"The store in {home} was deleted or replaced, so the server stopped. {RESTORING}", file=sys.stderr)
    else:
        log.info("stopped")
    sys.stderr.flush()
    os._exit(int(deleted))  # a model that is still downloading must not keep the store locked


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def listen_as_before(home: Path) -> socket.socket:
    """On the last daemon's port if that is free, since a browser keeps the dashboard's drafts by address."""
    with suppress(OSError, ValueError, OverflowError, Unavailable):
        return listen("127.0.0.1", int((home / PORT_FILE).read_text()))
    listener = listen("127.0.0.1", 0)
    with suppress(StorageFailure):  # a full disk must not keep a store from being read
        write_private(home / PORT_FILE, str(listener.getsockname()[1]))
    return listener


def _local_url(bound: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> str:
    if bound.version == 6:
        return f"http://[{'::1' if bound.is_unspecified else bound}]:{port}"
    return f"http://{'127.0.0.1' if bound.is_unspecified else bound}:{port}"


def _detach(url: str) -> None:
    """The client that started this process listens to its stderr only for the cause of a failed start."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def main(home: Path) -> NoReturn:
    try:
        if not home.is_dir():
            raise StorageFailure(f"The store in {home} was deleted while its daemon started. Try again.")
        _run(home, take_ownership(home), listen_as_before(home), "daemon", _detach)
    except ClewError as error:
        sys.exit(json.dumps({"code": error.code, "detail": str(error)}))
    except Exception:
        log.exception("failed")
        raise


class JsonFormatter(logging.Formatter):
    """Arguments, other libraries' messages and exceptions' messages may all quote input, so they are left out."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.partition(".")[0] == "clew"
        line: dict[str, Any] = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.msg if ours else f"{record.name} at {record.filename}:{record.lineno}",
            **(getattr(record, "fields", {}) if ours else {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line, default=str)


def start_logging(home: Path, *, to_stderr: bool) -> None:
    file = RotatingFileHandler(home / LOG_FILE, maxBytes=FILE_BYTES, backupCount=1, encoding="utf-8", delay=True)
    handlers: list[logging.Handler] = [file, logging.StreamHandler()] if to_stderr else [file]
    for handler in handlers:
        handler.setFormatter(JsonFormatter())
    logging.raiseExceptions = False  # a full disk must not fail a search
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("clew").setLevel(logging.INFO)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

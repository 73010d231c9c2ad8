"""Logs as JSON Lines. They hold names, places and numbers, and never a memory, a query or a key."""

import json
import logging
import traceback
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from clew.client.address import LOG_FILE

FILE_BYTES = 2 << 20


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

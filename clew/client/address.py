"""How a daemon tells local clients where it is, and proves that it is the one that said so."""

import hashlib
import hmac
import json
import os
from pathlib import Path
from typing import NamedTuple

from clew.client.profile import is_daemon_variable
from clew.model.config_toml import CONFIG_FILE

ADDRESS_FILE = "daemon.json"
TOKEN_FILE = "owner.token"
LOG_FILE = "daemon.log"
FOLDER_VARIABLES = ("CLEW_EMBEDDING__MODEL", "CLEW_RERANK__MODEL", "CLEW_SPACY__MODEL")


class Address(NamedTuple):
    mode: str
    """`daemon` was started on demand, `serve` by hand; `embedded` has no listener."""
    pid: int
    version: str
    url: str = ""
    config: str = ""
    """The digest of the config.toml that it started with."""
    token: str = ""
    secret: str = ""
    """New for each start. Only the process that wrote this file can answer a challenge with it."""
    variables: str = ""
    """The `variable_marks` that it started with, separated by spaces."""

    def proof(self, challenge: str) -> str:
        return hmac.new(self.secret.encode(), challenge.encode(errors="replace"), "sha256").hexdigest()


def read_address(home: Path) -> Address | None:
    """None unless the file is whole. Fields that a later version added are skipped."""
    try:
        fields = json.loads((home / ADDRESS_FILE).read_bytes())
        address = Address(**{name: fields[name] for name in Address._fields if name in fields})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return address if isinstance(address.pid, int) and all(isinstance(text, str) for text in address[2:]) else None


def write_address(home: Path, address: Address) -> None:
    from clew.store.private_files import write_private

    write_private(home / ADDRESS_FILE, json.dumps(address._asdict()))


def stored_token(home: Path) -> str:
    """The owner's token when no setting gives one: random, and kept from one start to the next."""
    from clew.store.private_files import write_private
    from clew.store.record.tokens import new_token

    path = home / TOKEN_FILE
    token = path.read_text(encoding="ascii", errors="ignore").strip() if path.exists() else ""
    if not token:
        token = new_token()
        write_private(path, token + "\n")
    return token


def config_digest(home: Path) -> str:
    try:
        return hashlib.sha256((home / CONFIG_FILE).read_bytes()).hexdigest()
    except OSError:
        return ""


def variable_marks() -> dict[str, str]:
    """A digest for each variable in this environment that sets something for the daemon."""
    return {
        name: hashlib.sha256(os.fsencode(f"{name}={daemon_value(name)}")).hexdigest()[:16]
        for name in os.environ
        if is_daemon_variable(name) and os.environ[name]
    }


def daemon_value(name: str) -> str:
    """The daemon has another working directory, so a model's folder is passed to it in full."""
    value = os.environ[name]
    return str(Path(value).absolute()) if value and name in FOLDER_VARIABLES and Path(value).is_dir() else value


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file is rewritten, replaced or removed."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns

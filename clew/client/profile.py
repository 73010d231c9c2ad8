"""The settings that belong to a client, read without pydantic. The server validates what they put in a request."""

import os
import time
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from clew.model.config_toml import CONFIG_FILE, listed, read_config
from clew.model.errors import InvalidInput

CLIENT_SETTINGS = ("url", "token", "namespace", "also_read", "session", "search", "hooks")
SEARCH_PREFIX = "CLEW_SEARCH__"


class Profile(NamedTuple):
    url: str | None
    token: str | None
    namespace: str | None
    session: str | None
    search: dict[str, Any]
    also_read: list[str]
    home: Path


def find_home(path: str | os.PathLike[str] | None = None) -> Path:
    """The store's folder: `path`, else CLEW_HOME, else the platform's folder for user data."""
    chosen = path or os.environ.get("CLEW_HOME")
    if not chosen:
        from platformdirs import user_data_dir

        chosen = user_data_dir("clew", appauthor=False)
    return Path(chosen).expanduser().absolute()


def load_profile(home: Path, overrides: dict[str, Any] | None = None) -> Profile:
    search = {
        name.removeprefix(SEARCH_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(SEARCH_PREFIX) and value
    }
    variables = {key: os.environ.get(f"CLEW_{key.upper()}") for key in CLIENT_SETTINGS} | {"search": search}
    layers: tuple[dict[str, Any], ...] = (read_config(home), variables, overrides or {})

    def text(key: str) -> str | None:
        value = next((layer[key] for layer in reversed(layers) if layer.get(key)), None)
        if value is not None and not isinstance(value, str):
            raise InvalidInput(f"The setting {key} must be text. Put it in quotes in {home / CONFIG_FILE}.")
        return value

    sections = [layer.get("search", {}) for layer in layers]
    if not all(isinstance(section, dict) for section in sections):
        raise InvalidInput(f"The setting search must be a table. Write it as [search] in {home / CONFIG_FILE}.")
    defaults = {key: value for section in sections for key, value in section.items()}
    also_read = listed(next((it["also_read"] for it in reversed(layers) if it.get("also_read") not in (None, "")), []))
    if not isinstance(also_read, list) or not all(isinstance(name, str) for name in also_read):
        raise InvalidInput(f'The setting also_read must be a list, such as ["team"], in {home / CONFIG_FILE}.')
    return Profile(text("url"), text("token"), text("namespace"), text("session"), defaults, also_read, home)


def is_client_variable(name: str) -> bool:
    return name.startswith("CLEW_") and name.removeprefix("CLEW_").split("__")[0].lower() in CLIENT_SETTINGS


def is_daemon_variable(name: str) -> bool:
    return name.startswith("CLEW_") and "__" in name and not is_client_variable(name)


def local_zone() -> str:
    """This machine's time zone by name, which knows about summer time; else its present offset."""
    return _local_zone(os.environ.get("TZ", ""), int(time.time() // 60))


@lru_cache(maxsize=1)
def _local_zone(variable: str, _minute: int) -> str:
    name = variable.removeprefix(":") or os.path.realpath("/etc/localtime")
    name = name.rpartition("zoneinfo/")[2].removeprefix("posix/")
    area = name.partition("/")[0]
    areas = ("Africa", "America", "Asia", "Atlantic", "Australia", "Etc", "Europe", "Indian", "Pacific", "US", "UTC")
    if area in areas and (Path("/usr/share/zoneinfo") / name).is_file():
        return name
    return time.strftime("%z")

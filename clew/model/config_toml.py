"""Reading config.toml. Free of pydantic, so that thin clients can use it."""

from pathlib import Path
from typing import Any

from clew.model.errors import InvalidInput

CONFIG_FILE = "config.toml"


def read_config(home: Path) -> dict[str, Any]:
    path = home / CONFIG_FILE
    try:
        written = path.read_text(encoding="utf-8-sig")
        import tomllib

        return tomllib.loads(written)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Cannot read {path}: {error}. Correct the file; it must be TOML in UTF-8.") from None


def listed(value: object) -> object:
    """A list of names from a setting, which may also be JSON or have commas between them. Anything else stays."""
    if isinstance(value, str):
        value = [value.strip("[] ").replace('"', "")]
    if not isinstance(value, list | tuple) or not all(isinstance(item, str) for item in value):
        return value
    return [name.strip() for item in value for name in item.split(",") if name.strip()]

"""When a running daemon has to make way for a new one."""

import re
from pathlib import Path

from clew.client.address import Address, config_digest
from clew.version import __version__


def is_outdated(home: Path, address: Address) -> bool:
    """An older client leaves a newer daemon alone, or two installations would replace each other's forever."""
    if address.mode != "daemon":
        return False
    older = address.version != __version__ and _release(address.version) < _release(__version__)
    return older or address.config != config_digest(home)


def _release(version: str) -> tuple[list[int], bool, str]:
    """Orders 0.9.0 before 0.10.0rc1 before 0.10.0."""
    numbers, suffix = re.split(r"(?=[^0-9.]|$)", version, maxsplit=1)
    return [int(part) for part in numbers.split(".") if part], not suffix, suffix

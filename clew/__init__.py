"""Clew: long-term memory with knowledge-graph retrieval.

Nothing is imported until it is used, since the command line and the hooks pay for every import on every call.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from clew.version import __version__

if TYPE_CHECKING:
    from clew.client.async_memory import AsyncMemory, open_async
    from clew.client.memory import Memory, open
    from clew.model.errors import ClewError

__all__ = ["AsyncMemory", "ClewError", "Memory", "__version__", "open", "open_async"]

_MODULES = {
    "ClewError": "clew.model.errors",
    "Memory": "clew.client.memory",
    "open": "clew.client.memory",
    "AsyncMemory": "clew.client.async_memory",
    "open_async": "clew.client.async_memory",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'clew' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)

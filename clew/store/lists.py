"""A list of any length as one SQL parameter."""

import json
from collections.abc import Iterable
from typing import Any

IN_LIST = "IN (SELECT value FROM json_each(?))"


def listed(values: Iterable[Any]) -> str:
    """The parameter of IN_LIST."""
    return json.dumps(list(values))

"""The record in PostgreSQL, shared by any number of replicas. Import it only when it is used: it needs an extra."""

from importlib.util import find_spec

from clew.model.errors import InvalidInput

if not (find_spec("psycopg") and find_spec("psycopg_pool")):
    raise InvalidInput(
        'PostgreSQL needs Clew\'s postgres extra. Install it with `pip install ".[postgres]"` in a clone, '
        "or run `clew config unset database.url`."
    )

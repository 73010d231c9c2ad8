"""What to tell users when PostgreSQL fails. Anyone may see these, so they hold no address and no user's name."""

import psycopg

from clew.model.errors import ClewError, DatabaseAway, LimitExceeded, StorageFailure

LOST = "The connection to PostgreSQL was lost. Try again: a save that did arrive is not made twice."
FULL = "PostgreSQL has no connection free. Raise its max_connections, or run fewer replicas."
SILENT = "PostgreSQL does not answer. Check the network, its load and the host in `database.url`."
REFUSALS = {
    "too many c": FULL,
    "connection slots": FULL,
    "authentication failed": "PostgreSQL refused the user or the password. Correct them in `database.url`.",
    "no password": "PostgreSQL wants a password. Put it into `database.url`, or set PGPASSWORD.",
    "pg_hba.conf": "PostgreSQL does not let this user in from this machine. Allow that in its pg_hba.conf.",
    "fatal:  role": "PostgreSQL has no such user, or it may not log in. Correct it in `database.url`.",
    "fatal:  database": "PostgreSQL has no such database. Make it with `createdb`, or correct `database.url`.",
    "read-only": "PostgreSQL is a standby or read-only. Point `database.url` at the primary.",
    "database system is": "PostgreSQL is starting or stopping. Try again in a moment.",
    "resolve host": "PostgreSQL's host was not found. Correct its name in `database.url`.",
    "certificate": "PostgreSQL's certificate was not accepted. Check sslmode and sslrootcert in `database.url`.",
    "support ssl": "PostgreSQL does not offer TLS. Turn it on there, or change sslmode in `database.url`.",
}
"""By what the message says, since a failure to connect has no code."""
BY_CODE: dict[str, tuple[type[ClewError], str]] = {
    "25006": (DatabaseAway, REFUSALS["read-only"]),
    "40": (DatabaseAway, "PostgreSQL undid this write, since it crossed another. Nothing was saved; try again."),
    "42501": (StorageFailure, "PostgreSQL denies Clew's user a right. Make that user the database's owner."),
    "42P01": (StorageFailure, "Clew's tables are gone from PostgreSQL. Restore the database, then restart Clew."),
    "53100": (StorageFailure, "PostgreSQL's disk is full. Free some space there and try again."),
    "53": (DatabaseAway, "PostgreSQL is short of memory or connections. Check its log, and try again."),
    "54000": (LimitExceeded, "PostgreSQL indexes a ref, a path or a name of up to 2,700 bytes. Use a shorter one."),
    "55P03": (DatabaseAway, "PostgreSQL's lock_timeout ended the wait for another write. Try again."),
    "57014": (DatabaseAway, "PostgreSQL cancelled a statement. Raise its statement_timeout for Clew's user."),
    "58": (StorageFailure, "PostgreSQL could not read or write its files. Check its disk and its log."),
    "XX": (StorageFailure, "PostgreSQL reports damage or a fault of its own. Check its log."),
}


def not_connected(error: psycopg.Error) -> str:
    if isinstance(error, psycopg.errors.ConnectionTimeout):
        return SILENT
    said = str(error).lower()
    default = "PostgreSQL cannot be reached. Check that it is running, and the host and port in `database.url`."
    return next((advice for sign, advice in REFUSALS.items() if sign in said), default)


def explained(error: psycopg.Error) -> ClewError | None:
    """None for a fault in Clew."""
    code = error.sqlstate or ""
    return next((kind(advice) for start, (kind, advice) in BY_CODE.items() if code.startswith(start)), None)

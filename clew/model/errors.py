"""Failures that a user can act on. Each message names the cause and the next step."""


class ClewError(Exception):
    """The base of every error that Clew raises. `code` and `status` are how it travels over HTTP."""

    code = "error"
    status = 500


class InvalidInput(ClewError):
    code = "invalid-input"
    status = 422


class LimitExceeded(ClewError):
    code = "limit-exceeded"
    status = 413


class NotFound(ClewError):
    code = "not-found"
    status = 404


class Conflict(ClewError):
    """The request is well formed but does not fit what is stored, such as an ambiguous id."""

    code = "conflict"
    status = 409


class Unauthorized(ClewError):
    code = "unauthorized"
    status = 401


class Forbidden(ClewError):
    code = "forbidden"
    status = 403


class TooManyRequests(ClewError):
    """A token is over its rate. Nothing was done, so the request can be sent again."""

    code = "too-many-requests"
    status = 429

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unavailable(ClewError):
    """A daemon, model or provider cannot be reached. Trying again later may work."""

    code = "unavailable"
    status = 503


class StorageFailure(ClewError):
    """The store cannot be read or written: a full disk, a read-only folder, a newer format."""

    code = "storage-failure"
    status = 507


class DatabaseAway(Unavailable, StorageFailure):
    """PostgreSQL cannot be reached, or could not finish a transaction. It travels as `unavailable`."""


def from_code(code: str, message: str) -> ClewError:
    """The error that a problem-details body stands for."""
    kinds = {kind.code: kind for kind in ClewError.__subclasses__()}
    return kinds.get(code, ClewError)(message)

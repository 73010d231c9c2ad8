"""Signing a browser in to the dashboard."""

from typing import Self

from pydantic import model_validator

from clew.model.base import Label, Namespace, Request, Response


class NewLink(Request):
    namespace: Namespace | None = None
    """Where the dashboard starts. Default: the server's active namespace."""


class Link(Response):
    path: str
    """Follows the server's address. The code is in the fragment, which no proxy logs."""
    expires_in: int
    """Seconds."""


class SignIn(Request):
    token: Label | None = None
    code: Label | None = None

    @model_validator(mode="after")
    def _check_one(self) -> Self:
        if (self.token is None) == (self.code is None):
            raise ValueError("give either a token or a link's code")
        return self


class SignedIn(Response):
    csrf: str
    """Send it as `X-Clew-CSRF`, beside the cookie, with each request of the session."""


class SignedOut(Response):
    signed_out: bool
    """False if there was no session to end."""


class Viewer(Response):
    user: str
    namespace: str
    read: list[str]
    write: list[str]
    search: dict[str, bool | int]
    """The server's `search.*` settings."""

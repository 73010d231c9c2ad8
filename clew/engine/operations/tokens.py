"""Giving others access to namespaces, and taking it back."""

import json
from sqlite3 import Row

from clew.engine.registry import operation
from clew.engine.workspace import Workspace
from clew.model.access import Caller
from clew.model.base import Empty, Page
from clew.model.errors import Conflict, NotFound
from clew.model.moments import from_micros
from clew.model.service import CreatedToken, NewToken, Token, TokenByName
from clew.store import tokens


@operation("create_token", "owner")
def create_token(workspace: Workspace, caller: Caller, request: NewToken) -> CreatedToken:
    """Make a token that may read or write some namespaces. It is shown only this once."""
    with workspace.record.writing() as db:
        secret = tokens.add(db, request.name, request.read, request.write)
        if secret is None:
            raise Conflict(f"There is already a token named {request.name!r}. Revoke it, or choose another name.")
        return CreatedToken(**dict(_described(tokens.grants(db)[request.name])), token=secret)


@operation("tokens", "owner")
def list_tokens(workspace: Workspace, caller: Caller, request: Empty) -> Page[Token]:
    """List the named tokens and what each may do."""
    with workspace.record.reading() as db:
        items = [_described(row) for row in tokens.grants(db).values()]
    return Page[Token](items=items, total=len(items))


@operation("revoke_token", "owner")
def revoke_token(workspace: Workspace, caller: Caller, request: TokenByName) -> Token:
    """Withdraw a token. Its next request is refused."""
    with workspace.record.writing() as db:
        row = tokens.grants(db).get(request.name)
        if row is None:
            raise NotFound(f"There is no token named {request.name!r}. `clew token list` shows them.")
        tokens.remove(db, request.name)
    return _described(row)


def _described(row: Row) -> Token:
    read, write = json.loads(row["read"]), json.loads(row["write"])
    return Token(name=row["name"], read=read, write=write, created_at=from_micros(row["created_at"]))

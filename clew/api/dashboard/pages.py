"""Serving the app's files, which hold no data and so need no token, and signing a browser in and out."""

import mimetypes
from pathlib import Path
from typing import Any, TypeVar

from fastapi import FastAPI
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles

from clew.api.gate import bearer_token, holder_of
from clew.api.routes import body_fields, read_body
from clew.api.service import Service
from clew.model.access import EVERY_NAMESPACE
from clew.model.base import validated
from clew.model.errors import Forbidden, LimitExceeded, Unauthorized
from clew.model.service import Link, NewLink, SignedIn, SignedOut, SignIn, Viewer
from clew.store.record.tokens import token_digest
from clew.store.sessions import SessionRecord

STATIC = Path(__file__).parent / "static"
PAGES = (
    "/",
    "/memories",
    "/memories/{id:path}",
    "/review",
    "/documents",
    "/documents/read",
    "/graph",
    "/activity",
    "/insights",
)
POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "font", "connect")),
    *(f"{name} 'none'" for name in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # or an upgrade would mix old modules with new
}
M = TypeVar("M", bound=BaseModel)
BODY_BYTES = 4096


class Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(HEADERS)
        return response


def add_pages(app: FastAPI) -> None:
    # Windows takes these from its registry, where a wrong one makes the browser refuse every module.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)
    for path in PAGES:
        app.router.add_route(path, _page, ["GET"], include_in_schema=False)
    app.mount("/static", Assets(directory=STATIC))


async def _page(request: Request) -> Response:
    return FileResponse(STATIC / "index.html", headers=HEADERS)


async def _link(request: Request) -> Response:
    service: Service = request.app.state.service
    token = bearer_token(request)
    if not token:
        raise Forbidden("A session cannot make another. Run `clew ui` for a new link.")
    namespace = (await _read(request, NewLink)).namespace
    code, _ = await service.look_up(lambda: service.links.start(token_digest(token), namespace))
    return JSONResponse(Link(path=f"/#code={code}", expires_in=service.links.seconds).model_dump())


async def _sign_in(request: Request) -> Response:
    service: Service = request.app.state.service
    given = await _read(request, SignIn)
    key, session = await service.look_up(lambda: _begin_session(service, request, given))
    response = JSONResponse(SignedIn(csrf=session.csrf).model_dump(), headers={"Cache-Control": "no-store"})
    # Behind a proxy that ends TLS, only the page's own Origin tells.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(
        service.cookie_name, key, service.sessions.seconds, path="/", secure=secure, httponly=True, samesite="strict"
    )
    return response


def _begin_session(service: Service, request: Request, given: SignIn) -> tuple[str, SessionRecord]:
    link = service.links.end(given.code) if given.code else None
    if link is None and given.token is None:
        raise Unauthorized("This link has been used or has expired. Run `clew ui` for a new one.")
    digest = link.token if link else token_digest(given.token or "")
    request.state.caller = holder_of(service, digest, "web")
    service.sessions.end(request.cookies.get(service.cookie_name, ""))
    return service.sessions.start(digest, link.namespace if link else None)


async def _sign_out(request: Request) -> Response:
    service: Service = request.app.state.service
    ended = await service.look_up(lambda: service.sessions.end(request.cookies.get(service.cookie_name, "")))
    response = JSONResponse(SignedOut(signed_out=ended is not None).model_dump())
    response.delete_cookie(service.cookie_name)
    return response


async def _session(request: Request) -> Response:
    service: Service = request.app.state.service
    key = request.cookies.get(service.cookie_name, "")
    caller, settings = request.state.caller, service.engine.workspace.settings
    session = await service.look_up(lambda: service.sessions.find(key))
    wanted = [session.namespace if session else None, settings.namespace, *sorted(caller.write), *sorted(caller.read)]
    viewer = Viewer(
        user=caller.user,
        namespace=next(name for name in wanted if name and name != EVERY_NAMESPACE and caller.can_read(name)),
        read=sorted(caller.read),
        write=[EVERY_NAMESPACE] if caller.owner else sorted(caller.write),
        search=settings.search.model_dump(include={"limit", "graph", "route", "synthesize"}),
    )
    return JSONResponse(viewer.model_dump())


async def _read(request: Request, model: type[M]) -> M:
    """Anyone may try to sign in, so the usual allowance for a body would be too generous."""
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise LimitExceeded(
            f"This body holds {BODY_BYTES:,} bytes at most, and needs a Content-Length. Copy the token again."
        )
    return validated(model, body_fields(await read_body(request)))


SESSION_ENDPOINTS = {"sign_in_link": _link, "sign_in": _sign_in, "session": _session, "sign_out": _sign_out}

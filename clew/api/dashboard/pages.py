"""Serving the app's files. They hold no data, so they need no token."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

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

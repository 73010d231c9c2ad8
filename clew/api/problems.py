"""Every failure as RFC 9457 problem details."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from clew.model.errors import ClewError, TooManyRequests, Unavailable
from clew.model.service import Problem

MEDIA_TYPE = "application/problem+json"
ROUTING_FAILURES = {
    404: ("not-found", "There is no such route. /openapi.json lists them."),
    405: ("method-not-allowed", "This route does not take that method. The Allow header names those it does."),
}

log = logging.getLogger(__name__)


class Busy(Unavailable):
    """Refused before any work began, so that it is safe to send again."""


def describe(error: Exception) -> Problem:
    if isinstance(error, ClewError):
        status, code, detail = error.status, error.code, str(error)
    elif isinstance(error, HTTPException):
        status = error.status_code
        code, detail = ROUTING_FAILURES.get(status, ("error", error.detail))
    else:
        log.error("unexpected failure", exc_info=error)
        status, code = 500, "error"
        detail = f"Clew failed unexpectedly ({type(error).__name__}). The server's daemon.log shows where."
    detail = detail.encode(errors="replace").decode()
    return Problem(type=f"urn:clew:{code}", title=HTTPStatus(status).phrase, status=status, detail=detail, code=code)


def respond(error: Exception) -> Response:
    problem = describe(error)
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        headers = error.headers
    elif isinstance(error, Busy):
        headers = {"Retry-After": "1"}
    elif isinstance(error, TooManyRequests):
        headers = {"Retry-After": str(error.retry_after)}
    elif problem.status == HTTPStatus.UNAUTHORIZED:
        headers = {"WWW-Authenticate": "Bearer"}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


async def handle(request: Request, error: Exception) -> Response:
    return respond(error)

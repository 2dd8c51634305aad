"""The ASGI application: guards first, then the routes, with the same headers and errors for all."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from git_receipt.report import site
from git_receipt.server import errors, guards, openapi, verdicts
from git_receipt.server.errors import HttpError
from git_receipt.server.repository import Repository
from git_receipt.verifier.result import Undecided

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    # A kept verdict would outlive a revocation, and a kept page could be private.
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
# How long a refused body is thrown away as it comes, before the connection is closed on it.
_LINGER_SECONDS = 2


class App:
    """Answers every request, with an error in the `error` schema or as a page if it must."""

    def __init__(
        self,
        repository: Repository,
        routes: Sequence[Route],
        access: guards.Access,
        complain: Callable[[Exception], None],
    ) -> None:
        """`complain` is given each error that is not the request's fault, paths and all."""
        self._routes, self._access, self._complain = routes, access, complain
        self._folders = [*repository.folders, Path.home()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers one HTTP request."""
        request = Request(scope, receive)
        try:
            guards.check(request, self._access)
            response = await self._routed(request)
        except asyncio.CancelledError:
            stopping = HttpError(HTTPStatus.SERVICE_UNAVAILABLE, "the server is stopping", "Try again later.")
            response = self._failure(request, stopping)
        except Exception as error:
            if not isinstance(error, HttpError):
                self._complain(error)
            response = self._failure(request, error)
        response.headers.update(_HEADERS)
        if response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            await _refuse_body(response, receive, send)
        else:
            await response(scope, receive, send)

    async def _routed(self, request: Request) -> Response:
        for route in self._routes:
            match, found = route.matches(request.scope)
            if match == Match.FULL:
                request.scope.update(found)
                response: Response = await route.endpoint(request)
                return response
            if match == Match.PARTIAL:
                allowed = ", ".join(sorted(route.methods or ()))
                error = HttpError(
                    HTTPStatus.METHOD_NOT_ALLOWED, "that method is not allowed", f"Use {allowed}."
                )
                response = self._failure(request, error)
                response.headers["Allow"] = allowed
                return response
        raise HttpError(
            HTTPStatus.NOT_FOUND, "nothing is at this address", "See openapi.json, or the first page."
        )

    def _failure(self, request: Request, error: Exception) -> Response:
        told = errors.for_client(error, self._folders)
        headers = {}
        if told.status == HTTPStatus.UNAUTHORIZED:
            # Basic is the scheme for which a browser asks its user.
            headers["WWW-Authenticate"] = 'Basic realm="git-receipt"'
        if request.scope["path"].startswith(("/v1/", "/openapi.json")):
            body = openapi.as_json(Undecided(False, told.cause, told.remedy))
            return Response(body, told.status, headers, verdicts.JSON)
        return HTMLResponse(site.error(int(told.status), told.cause, told.remedy), told.status, headers)


async def _refuse_body(response: Response, receive: Receive, send: Send) -> None:
    """Answers at once and closes a little later: a close on unread data is a reset, which loses the answer."""
    response.headers["Connection"] = "close"
    await send(
        {"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers}
    )
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})

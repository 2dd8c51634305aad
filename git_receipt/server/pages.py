"""The routes for a browser."""

import re
from collections.abc import Callable, Sequence
from http import HTTPStatus
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from git_receipt.match.clone import Clone
from git_receipt.report import site
from git_receipt.report.private import Private
from git_receipt.server import revisions
from git_receipt.server.errors import HttpError, blamed_on_request
from git_receipt.server.repository import Repository


class Pages:
    """Turns a request into a call of report/site."""

    def __init__(self, repository: Repository, private: bool, identities: Sequence[Path]) -> None:
        """With `private`, every request that gets here must have given the token."""
        self._repository, self._is_private, self._identities = repository, private, identities

    def routes(self) -> list[Route]:
        """The routes that the pages link to."""
        return [
            Route("/", self._history),
            Route("/commits/{rev:whole}", self._receipt),
            Route("/files", self._file),
            Route("/why", self._turn),
            Route("/stats", self._stats),
        ]

    async def _history(self, request: Request) -> Response:
        rev, page = _revision(request), _number(request, "page")
        return await self._page(rev, ("history", page), lambda clone: site.history(clone, rev, page))

    async def _receipt(self, request: Request) -> Response:
        rev = request.path_params["rev"]

        def render(clone: Clone) -> str:
            revisions.check_size(clone, rev)
            return site.receipt(clone, rev, self._private(clone))

        return await self._page(rev, ("receipt",), render)

    async def _file(self, request: Request) -> Response:
        rev, path = _revision(request), _path(request)
        return await self._page(rev, ("file", path), lambda clone: site.file(clone, rev, path))

    async def _turn(self, request: Request) -> Response:
        rev, path, line = _revision(request), _path(request), _number(request, "line")
        return await self._page(
            rev, ("turn", path, line), lambda clone: site.turn(clone, rev, path, line, self._private(clone))
        )

    async def _stats(self, request: Request) -> Response:
        rev = _revision(request)
        return await self._page(rev, ("stats",), lambda clone: site.stats(clone, rev))

    def _private(self, clone: Clone) -> Private | None:
        return Private(clone.store, self._identities) if self._is_private else None

    async def _page(self, rev: str, name: tuple[str | int, ...], render: Callable[[Clone], str]) -> Response:
        def view(clone: Clone, refs: dict[str, str]) -> bytes:
            # A repository with no commit yet has a page that says so.
            if rev != "HEAD":
                revisions.check(clone.repo, refs, rev)
            with blamed_on_request(HTTPStatus.NOT_FOUND):
                return render(clone).encode(errors="replace")

        # Private text is never kept, so it also goes when its key or its file does.
        question = None if self._is_private else (*name, rev)
        return HTMLResponse(await self._repository.answer("page", question, view))


def _revision(request: Request) -> str:
    return request.query_params.get("rev") or "HEAD"


def _number(request: Request, name: str) -> int:
    text = request.query_params.get(name, "1")
    if not re.fullmatch("[1-9][0-9]{0,6}", text):
        raise HttpError(
            HTTPStatus.BAD_REQUEST, f"{name} is not a number from 1 to 9999999", "Correct the address."
        )
    return int(text)


def _path(request: Request) -> str:
    path = request.query_params.get("path", "")
    if "\0" in path or path.startswith("/") or {".", ".."} & set(path.split("/")):
        raise HttpError(
            HTTPStatus.BAD_REQUEST,
            "that is not a path in the repository",
            "Give it from the repository's top.",
        )
    return path

"""The JSON endpoints."""

import codecs
from http import HTTPStatus

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from git_receipt import api
from git_receipt.evidence import canonical
from git_receipt.match.clone import Clone
from git_receipt.report import block
from git_receipt.server import guards, openapi, revisions
from git_receipt.server.errors import HttpError, blamed_on_request
from git_receipt.server.repository import Repository
from git_receipt.workflows import verify

JSON = "application/json"


def routes(repository: Repository) -> list[Route]:
    """The routes under /v1, and their description."""
    description = openapi.text()

    async def verify_receipt(request: Request) -> Response:
        body = await guards.body(request)
        question = ("block", canonical.digest(body))
        answer = await repository.answer("verdict", question, lambda clone, _: _of_blocks(clone, body))
        return Response(answer, media_type=JSON)

    async def verify_commit(request: Request) -> Response:
        rev = request.path_params["rev"]
        answer = await repository.answer(
            "verdict", ("rev", rev), lambda clone, refs: _of_rev(clone, refs, rev)
        )
        return Response(answer, media_type=JSON)

    async def describe(_: Request) -> Response:
        return Response(description, media_type=JSON)

    return [
        Route("/v1/verify-receipt", verify_receipt, methods=["POST"]),
        Route("/v1/commits/{rev:whole}", verify_commit),
        Route("/openapi.json", describe),
    ]


def _of_blocks(clone: Clone, body: bytes) -> bytes:
    try:
        text = msgspec.json.decode(
            body.removeprefix(codecs.BOM_UTF8), type=openapi.BlockRequest
        ).block.encode()
    except (ValueError, RecursionError) as error:
        raise HttpError(
            HTTPStatus.BAD_REQUEST,
            f"the body is malformed: {error}",
            'Send JSON of the form {"block": "..."}.',
        ) from error
    with blamed_on_request(HTTPStatus.BAD_REQUEST):
        commits = [pasted["commit"] for pasted in block.read(text)]
    for commit in commits:
        if clone.repo.resolve(commit) is None:
            raise revisions.absent(clone.repo, commit, HTTPStatus.UNPROCESSABLE_ENTITY)
        revisions.check_size(clone, commit)
    return openapi.as_json(api.verify_blocks(clone, text, None, None))


def _of_rev(clone: Clone, refs: dict[str, str], rev: str) -> bytes:
    revisions.check(clone.repo, refs, rev)
    revisions.check_size(clone, rev)
    return openapi.as_json(verify.revision(clone, rev).report)

"""The OpenAPI description, made from the types that read the requests and write the answers."""

from typing import Annotated, Any

import msgspec

from git_receipt.verifier.result import Report, Undecided


class BlockRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of `POST /v1/verify-receipt`."""

    block: Annotated[str, msgspec.Meta(description="A text that holds one to ten pasted blocks.")]


_ERRORS = {
    "400": "The body, the block or the revision is malformed.",
    "401": "The server has a token, and the request did not give it.",
    "403": "The Host header does not name the server.",
    "404": "No branch or tag has this revision.",
    "413": "The body is too large.",
    "422": "The block's commit is not here, or the range is empty or too long.",
    "431": "The headers are too large.",
    "503": "The server's clone cannot tell, for example because it is shallow. This is no verdict.",
}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def document() -> dict[str, Any]:
    """The description of the JSON endpoints, in OpenAPI 3.1."""
    (request, report, error), schemas = msgspec.json.schema_components(
        [BlockRequest, Report, Undecided], ref_template="#/components/schemas/{name}"
    )
    responses = {"200": {"description": "A verdict, good or bad: read `ok`.", "content": _json(report)}}
    responses |= {status: {"description": text, "content": _json(error)} for status, text in _ERRORS.items()}
    verify_receipt = {
        "operationId": "verifyReceipt",
        "summary": "Check pasted blocks against their signed receipts, as `git receipt verify --block` does.",
        "requestBody": {"required": True, "content": _json(request)},
        "responses": {status: response for status, response in responses.items() if status != "404"},
    }
    revision = {
        "name": "rev",
        "in": "path",
        "required": True,
        "description": "A branch, a tag or a commit id, with `~N` or `^N` if needed, or a range `A..B` of those.",
        "schema": {"type": "string"},
    }
    verify_commit = {
        "operationId": "verifyCommit",
        "summary": "Check a commit or a range, as `git receipt verify` does.",
        "parameters": [revision],
        "responses": responses,
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "git-receipt",
            "version": "1",
            "description": "Verdicts on one repository's commits.",
        },
        "paths": {
            "/v1/verify-receipt": {"post": verify_receipt},
            "/v1/commits/{rev}": {"get": verify_commit},
        },
        "security": [{}, {"bearer": []}, {"basic": []}],
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {"type": "http", "scheme": "basic", "description": "The password is the token."},
            },
        },
    }


def text() -> bytes:
    """That description as a file."""
    return as_json(document())


def as_json(value: object) -> bytes:
    """The value as the commands print it with --json."""
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"

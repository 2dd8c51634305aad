"""What each request must pass before it is routed: its size, its Host header and the token."""

import base64
import hashlib
import hmac
import re
from http import HTTPStatus
from typing import NamedTuple

from starlette.requests import ClientDisconnect, Request

from git_receipt.report import block
from git_receipt.server.errors import HttpError

# The addresses that need no token, and the names that a request to them may have as its Host.
LOOPBACK = ("127.0.0.1", "::1", "localhost")
# The request line and the headers together. More gets status 431.
HEAD_BYTES = 16 << 10
# As much as `verify --block` reads. More gets status 413.
BODY_BYTES = block.MAX_BYTES
_HOST = re.compile(r"(?:\[(?P<address>[^\]]+)\]|(?P<name>[^:]+))(?::[0-9]{1,5})?")


class Access(NamedTuple):
    """Where the server listens, and the token that every request must give, if there is one."""

    host: str
    token: str | None


def check(request: Request, access: Access) -> None:
    """Raises HttpError unless the request may be answered. It reads none of the body."""
    head = [request.scope["raw_path"], request.scope["query_string"], *map(b": ".join, request.headers.raw)]
    if sum(map(len, head)) > HEAD_BYTES:
        raise HttpError(
            HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
            f"the request's address and headers are over {HEAD_BYTES} bytes",
            "Send fewer or shorter headers.",
        )
    # A web page can point its own name at loopback. On other addresses the token keeps it out.
    if access.host in LOOPBACK and _host_name(request) not in LOOPBACK:
        raise HttpError(
            HTTPStatus.FORBIDDEN,
            "the Host header does not name this server",
            "Use the address that `git receipt serve` printed.",
        )
    if access.token is not None and not _is_same(_given_token(request), access.token.encode()):
        raise HttpError(
            HTTPStatus.UNAUTHORIZED,
            "this server needs its token",
            "Send `Authorization: Bearer TOKEN`. In a browser, give the token as the password, with any user name.",
        )
    if int(request.headers.get("content-length", 0)) > BODY_BYTES:
        raise _too_large()


def _host_name(request: Request) -> str | None:
    found = _HOST.fullmatch(request.headers.get("host", "").lower())
    return (found["address"] or found["name"]) if found else None


def _given_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip().encode()
    if scheme.lower() != "basic":
        return b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""


def _is_same(given: bytes, token: bytes) -> bool:
    # Digests are of one length, so the time gives away neither the token's text nor its length.
    return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(token).digest())


async def body(request: Request) -> bytes:
    """The request's body. Raises HttpError as soon as it is too large, whether or not it declared its length."""
    received = bytearray()
    try:
        async for chunk in request.stream():
            received += chunk
            if len(received) > BODY_BYTES:
                raise _too_large()
    except ClientDisconnect as error:
        raise HttpError(HTTPStatus.BAD_REQUEST, "the body ended early", "Send it again.") from error
    return bytes(received)


def _too_large() -> HttpError:
    return HttpError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the body is over {BODY_BYTES} bytes", "Send just the block."
    )

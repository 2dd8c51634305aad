"""Requests to one forge's API. The token goes to no other host, and into no message."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests

from git_receipt import __version__
from git_receipt.errors import ReceiptError

# Past any of these the comment is given up, so that a forge in trouble cannot hold a job.
_SILENT_SECONDS = 20
_WAIT_SECONDS = 75
_TRIES = 4
_REDIRECTS = 5
_PAGES = 100
_ANSWER_BYTES = 64 * 2**20
# What GitHub asks for when a rate limit names no time.
_UNNAMED_WAIT_SECONDS = 60
_QUOTED_CHARACTERS = 200


class Denied(ReceiptError):
    """The forge does not let this token do that."""


class Absent(ReceiptError):
    """The forge has no such thing, or hides it from this token."""


def _normal(url: str) -> str:
    """The address as it would be sent, so that it is not checked in one reading and used in another."""
    return requests.Request("GET", url).prepare().url or ""


def _named_wait(response: requests.Response) -> float | None:
    """The seconds that the headers ask for. Times are by the forge's clock, which the job's may not match."""
    headers, now = response.headers, time.time()
    with suppress(ValueError):
        now = parsedate_to_datetime(headers.get("Date", "")).timestamp()
    after = headers.get("Retry-After", "").strip()
    if after.isdecimal():
        return int(after)
    with suppress(ValueError):
        return parsedate_to_datetime(after).timestamp() - now
    for prefix in ("X-RateLimit", "RateLimit"):
        reset = headers.get(f"{prefix}-Reset", "")
        if headers.get(f"{prefix}-Remaining") == "0" and reset.isdecimal():
            return int(reset) - now
    return None


def _wait(response: requests.Response, message: str, tries: int) -> float | None:
    """The seconds to wait before trying again, or None if trying again cannot help."""
    status, named = response.status_code, _named_wait(response)
    if status not in (403, 429, 500, 502, 503, 504):
        return None
    if named is not None:
        return max(named, 1)
    if status >= 500:
        return tries
    if status == 429 or "rate limit" in message.lower():
        return _UNNAMED_WAIT_SECONDS
    return None


class Client:
    """One API, with the token for it."""

    def __init__(self, root: str, token: str, headers: dict[str, str]) -> None:
        self.root = root.rstrip("/")
        self._token = token
        self._wait_left: float = _WAIT_SECONDS
        if not re.fullmatch("[!-~]+", token):
            raise ReceiptError("the token holds a space or a character that no token has", "Set it again.")
        if not re.match("https?://[^/]", root):
            raise ReceiptError("the job's variables do not give the address of the forge's API")
        address = urlsplit(_normal(root))
        self._origin = f"{address.scheme}://{address.netloc}/"
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": f"git-receipt/{__version__}", **headers})
        # With any `auth`, a login in ~/.netrc does not replace the token.
        self._session.auth = lambda request: request

    def without_token(self, text: str) -> str:
        """The text, with stars for the token."""
        return text.replace(self._token, "***")

    def call(self, method: str, url: str, body: Any = None, before: Callable[[], None] | None = None) -> Any:
        """The decoded answer. `before` runs ahead of each try, and may raise to call the request off."""
        return self._answer(method, url, body, before)[1]

    def items(self, url: str) -> Iterator[Any]:
        """Every item of a paged list."""
        for _ in range(_PAGES):
            response, page = self._answer("GET", url, None, None)
            yield from msgspec.convert(page, list[Any])
            if "next" not in response.links:
                return
            url = urljoin(response.url, response.links["next"]["url"])
        raise ReceiptError(f"the forge's list has more than {_PAGES} pages")

    def _answer(
        self, method: str, url: str, body: Any, before: Callable[[], None] | None
    ) -> tuple[requests.Response, Any]:
        tries = 0
        while True:
            if before:
                before()
            response, content = self._followed(method, url, body)
            status, tries = response.status_code, tries + 1
            if 200 <= status < 300:
                return response, msgspec.json.decode(content or b"null")
            message = self._message(content) or self.without_token(response.reason)
            cause = f"the forge answered {status} ({message})"
            wait = _wait(response, message, tries)
            if wait is None:
                raise {401: Denied, 403: Denied, 404: Absent}.get(status, ReceiptError)(cause)
            if wait > self._wait_left:
                raise ReceiptError(f"{cause}, and asks for a wait of {wait:.0f}s", "Run the job again later.")
            if tries == _TRIES:
                raise ReceiptError(f"{cause} {tries} times", "Run the job again later.")
            self._wait_left -= wait
            time.sleep(wait)

    def _message(self, content: bytes) -> str:
        with suppress(msgspec.MsgspecError):
            fields = msgspec.json.decode(content, type=dict[str, Any])
            said = fields.get("message") or fields.get("error") or ""
            return self.without_token(str(said))[:_QUOTED_CHARACTERS]
        return ""

    def _followed(self, method: str, url: str, body: Any) -> tuple[requests.Response, bytes]:
        for _ in range(_REDIRECTS):
            url = _normal(url)
            if not url.startswith(self._origin):
                raise ReceiptError("the forge points to another host, where the token is not sent")
            response, content = self._sent(method, url, body)
            if not response.is_redirect:
                return response, content
            url = urljoin(url, response.headers["Location"])
        raise ReceiptError(f"the forge redirected {_REDIRECTS} times")

    def _sent(self, method: str, url: str, body: Any) -> tuple[requests.Response, bytes]:
        content = bytearray()
        try:
            with self._session.request(
                method, url, json=body, timeout=_SILENT_SECONDS, allow_redirects=False, stream=True
            ) as response:
                for chunk in response.iter_content(2**16):
                    content += chunk
                    if len(content) > _ANSWER_BYTES:
                        raise ReceiptError("the forge's answer is too large")
        except requests.exceptions.SSLError as error:
            raise ReceiptError(
                "no trusted TLS connection to the forge could be made",
                "If it has a private authority, name that certificate's file in REQUESTS_CA_BUNDLE.",
            ) from error
        except requests.RequestException as error:
            raise ReceiptError(f"the forge did not answer ({type(error).__name__})") from error
        return response, bytes(content)

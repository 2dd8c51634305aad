"""The socket, and uvicorn on it with limits for slow clients."""

import asyncio
import logging
import os
import signal
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.server import guards, verdicts
from git_receipt.server.app import App
from git_receipt.server.pages import Pages
from git_receipt.server.repository import Repository

# A client that takes longer to send a whole request, or reads nothing for this long, is cut off.
CLIENT_SECONDS = 10
# Each connection takes a file descriptor, of which macOS allows 256. More are closed as they come.
_CONNECTIONS = 200
# How long Ctrl-C waits for the requests that are being answered. The rest get status 503.
_STOP_SECONDS = 2


class _Connection(H11Protocol):
    """uvicorn times only the wait between requests, so a client could otherwise hold a connection for ever."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_clock()
        if len(self.connections) > _CONNECTIONS:
            transport.abort()

    def on_response_complete(self) -> None:
        self._restart_clock()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def _stop_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()

    def _restart_clock(self) -> None:
        self._stop_clock()
        unsent = self.transport.get_write_buffer_size()
        self._deadline = self.loop.call_later(CLIENT_SECONDS, self._cut_off_if_slow, unsent)

    def _cut_off_if_slow(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        is_being_answered = self.cycle and not self.cycle.more_body and not self.cycle.response_complete
        if 0 < unsent < unsent_before or (is_being_answered and not unsent):
            self._restart_clock()
        else:
            self.transport.abort()


def bind(host: str, port: int) -> socket.socket:
    """A socket that is listening. Raises ReceiptError if there can be none."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise ReceiptError(
            f"cannot listen on {host}, port {port}: {error}",
            "Check --host, or choose another --port. With 0, the system picks a free one.",
        ) from error
    # Connections inherit this. Without it, a body waits for the client to acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url(listener: socket.socket) -> str:
    """The address of the first page."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve(
    listener: socket.socket,
    access: guards.Access,
    private: bool,
    identities: Sequence[Path],
    announce: Callable[[str], None],
    complain: Callable[[Exception], None],
) -> None:
    """Serves the repository that git would use here, until SIGINT or SIGTERM. `announce` is given the URL."""
    # In a partial clone, git itself would fetch what it lacks.
    os.environ.update(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
    repo = Repo.discover()
    # These would log a traceback for a client that breaks the protocol. Our own errors go to `complain`.
    for name in ("uvicorn.error", "asyncio"):
        logging.getLogger(name).disabled = True
    with ExitStack() as stack:
        # Where nothing can be written, the verifier keeps its indexes in memory.
        cache_dir = Path(os.devnull)
        with suppress(OSError):
            folder = tempfile.TemporaryDirectory(prefix="git-receipt-", ignore_cleanup_errors=True)
            cache_dir = Path(stack.enter_context(folder))
        repository = Repository(repo, cache_dir)
        routes = [*verdicts.routes(repository), *Pages(repository, private, identities).routes()]
        config = uvicorn.Config(
            App(repository, routes, access, complain),
            http=_Connection,
            ws="none",
            loop="asyncio",
            lifespan="off",
            workers=1,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            h11_max_incomplete_event_size=guards.HEAD_BYTES,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped, which would skip the cleaning up.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        announce(url(listener))
        server.run([listener])

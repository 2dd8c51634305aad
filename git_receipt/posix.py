"""Every call that only POSIX systems have, so that a port has one module to replace."""

import fcntl
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, TextIO

if TYPE_CHECKING:
    from socket import socket

# Besides Ctrl-C, the signals that ask a process to end.
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


def start(command: Sequence[str], detached: bool, **options: Any) -> subprocess.Popen[bytes]:
    """Starts a process. A `detached` one has no terminal, and leads a process group of its own."""
    return subprocess.Popen(command, start_new_session=detached, **options)


def end_group(process: subprocess.Popen[bytes], force: bool) -> None:
    """Asks a detached process and its children to end, or with `force` kills them."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)


def is_alive(pid: int) -> bool:
    """Whether this user has a process with this id."""
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):
        return False
    return True


def fork_detached(wait: float = 0) -> bool:
    """Returns twice: True in a detached copy of this process, and False here once that ends or after `wait` seconds."""
    deadline = time.monotonic() + wait
    if child := os.fork():
        while time.monotonic() < deadline and os.waitpid(child, os.WNOHANG)[0] == 0:
            time.sleep(0.01)
        return False
    os.setsid()
    return True


def try_lock(file: BinaryIO) -> bool:
    """Locks the file until it is closed or this process dies. False if another process holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def set_mode(file: BinaryIO, mode: int) -> None:
    """Sets an open file's permissions."""
    os.fchmod(file.fileno(), mode)


def open_own(path: str, flags: int) -> int:
    """An opener for a folder that others can write to. Raises OSError for a link or another user's file."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if os.fstat(descriptor).st_uid != os.geteuid():
        os.close(descriptor)
        raise PermissionError(f"{path} is another user's")
    return descriptor


def machine() -> str:
    """The name of the processor's architecture."""
    return os.uname().machine


def open_terminal() -> TextIO:
    """The user's terminal, to read from whatever standard input is."""
    return open("/dev/tty")


def is_in_foreground() -> bool:
    """Whether this process has a terminal that it may read. Reading would stop a background job."""
    try:
        with open_terminal() as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def terminal_line(seconds: float) -> str | None:
    """The next line that the user types, or None if none comes in that time."""
    with open_terminal() as terminal:
        is_ready = select.select([terminal], [], [], seconds)[0]
        return terminal.buffer.readline().decode(errors="replace") if is_ready else None


def local_socket() -> "socket":
    """A socket that connects to a path."""
    # Every command imports this module, and few need sockets.
    from socket import AF_UNIX, socket

    return socket(AF_UNIX)

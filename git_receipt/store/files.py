"""The recorder's own files under the git directory: private, and whole or absent after a crash."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo

T = TypeVar("T")

_LOCK_SECONDS = 60


def state_dir(repo: Repo) -> Path:
    return repo.common_dir / "receipt"


def private_dir(folder: Path) -> Path:
    if not folder.is_dir():
        private_dir(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def open_private(path: Path, flags: int = 0) -> BinaryIO:
    private_dir(path.parent)
    return open(os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600), "r+b")


def write(path: Path, data: bytes, mode: int = 0o600) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open_private(draft, os.O_TRUNC) as file:
            file.write(data)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, value: object) -> None:
    write(path, msgspec.json.encode(value))


def load(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise ReceiptError(
            f"{path} is damaged: {error}", "Move that file away; sealed receipts are not in it."
        ) from error


def names(folder: Path) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name[0] != ".") if folder.is_dir() else []


def last_line(file: BinaryIO) -> bytes:
    """The last whole line. Drops what a crash left after it, and leaves the file ready to append to."""
    end = start = file.seek(0, os.SEEK_END)
    tail = b""
    while start and tail.count(b"\n") < 2:
        start = max(0, start - max(8192, len(tail)))
        file.seek(start)
        tail = file.read(end - start)
    whole = tail[: tail.rfind(b"\n") + 1]
    if len(whole) != len(tail) and file.writable():
        file.truncate(start + len(whole))
    file.seek(0, os.SEEK_END)
    return whole[:-1].rpartition(b"\n")[2]


def append(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def locked(repo: Repo) -> Iterator[None]:
    """One writer at a time. The kernel frees the lock when its holder dies, so none is ever stale."""
    with open_private(state_dir(repo) / "lock") as file:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise ReceiptError(
                        "another git-receipt is still writing", "Try again when it has ended."
                    ) from None
                time.sleep(0.005)
        yield

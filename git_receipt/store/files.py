"""The recorder's own files under the git directory: private, and whole or absent after a crash."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from git_receipt import posix
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo

T = TypeVar("T")

# Time enough for a writer that has just got the lock to stamp it.
_HANDOVER_SECONDS = 0.3
DAMAGED = ".damaged"


def state_dir(repo: Repo) -> Path:
    """The recorder's folder, which all worktrees share."""
    return repo.common_dir / "receipt"


def private_dir(folder: Path) -> Path:
    """The folder, made with its parents for this user alone if it is absent."""
    if not folder.is_dir():
        private_dir(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def open_private(path: Path, flags: int = 0) -> BinaryIO:
    """Opens a file to read and write, made for this user alone if it is absent."""
    private_dir(path.parent)
    return open(os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600), "r+b")


def write(path: Path, data: bytes, mode: int = 0o600, sync: bool = True) -> None:
    """Replaces the file in one step. Without `sync`, a power cut may undo that."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open_private(draft, os.O_TRUNC) as file:
            file.write(data)
            file.flush()
            posix.set_mode(file, mode)
            if sync:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, value: object, sync: bool = True) -> None:
    """Writes the value as JSON, in one step."""
    write(path, msgspec.json.encode(value), sync=sync)


def load(path: Path, kind: type[T]) -> T | None:
    """None if the file is absent or damaged. A damaged one is set aside for `record.damage` to report."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError):
        set_aside(path)
        return None


def set_aside(path: Path) -> None:
    """Moves a damaged file to the top of the recorder's folder, where one look finds them all."""
    top = next((folder for folder in path.parents if folder.name == "receipt"), path.parent)
    with suppress(OSError):
        path.replace(private_dir(top / DAMAGED) / "-".join(path.relative_to(top).parts))


def names(folder: Path) -> list[str]:
    """The sorted names in a folder, without drafts. An absent folder has none."""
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
    """Writes at the file's position, and returns once the data is on disk."""
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def locked(repo: Repo) -> Iterator[None]:
    """One writer at a time. The kernel frees the lock when its holder dies, so none is ever stale."""
    with open_private(state_dir(repo) / "lock") as file:
        while not posix.try_lock(file):
            # The time is the holder's, so a queue of quick writers is waited for, and a stuck one only once.
            if abs(time.time() - os.fstat(file.fileno()).st_mtime) > repo.lock_seconds:
                time.sleep(_HANDOVER_SECONDS)
                if abs(time.time() - os.fstat(file.fileno()).st_mtime) > repo.lock_seconds:
                    raise ReceiptError("another git-receipt is still writing", "Try again when it has ended.")
            time.sleep(0.005)
        os.utime(file.fileno())
        yield

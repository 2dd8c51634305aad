"""Finds the worktree around a path, and whether it records an agent, without starting git."""

import posix
import sys

HOME = posix.environ.get(b"HOME", b"")
# The system refuses a longer path.
_PATH_BYTES = 1024


def read(path: bytes) -> bytes:
    """The file's bytes, or none if it cannot be read."""
    try:
        with open(path, "rb", 0) as file:
            return file.readall()
    except OSError:
        return b""


def exists(path: bytes) -> bool:
    """Whether there is anything at this path."""
    return posix.access(path, 0)


def make_folder(path: bytes) -> None:
    """Makes it and its parents for this user alone, unless they exist."""
    if not exists(path):
        make_folder(path.rpartition(b"/")[0] or b"/")
        try:  # noqa: SIM105
            posix.mkdir(path, 0o700)
        except FileExistsError:
            pass


def real(path: bytes) -> bytes:
    """The path with no link or `..` in the part that exists."""
    try:
        posix.chdir(path or b"/")
        return posix.getcwdb().rstrip(b"/")
    except (OSError, ValueError):
        parent, _, name = path.rpartition(b"/")
        return real(parent) + b"/" + name if name else real(parent)


class Worktree:
    """A worktree, with its git directory and the repository's common one."""

    def __init__(self, top: bytes) -> None:
        linked = read(top + b"/.git")[8:].rstrip() or b".git"
        self.top = top
        self.git = linked if linked[:1] == b"/" else top + b"/" + linked
        common = read(self.git + b"/commondir").rstrip()
        self.common = common if common[:1] == b"/" else self.git + b"/" + common

    def records(self, agent: bytes) -> bool:
        """Whether `install` has opted it in. Someone else's repository must not be handed this user's prompts."""
        marker = self.common + b"/receipt/" + (b"always-on.json" if agent == b"event" else b"agents/" + agent)
        return posix.access(marker, 2) and posix.stat(self.git).st_uid == posix.geteuid()

    def is_running(self, conversation: bytes) -> bool:
        """Whether the recorder has a turn of this conversation open here."""
        return exists(self.git + b"/receipt/turns/" + conversation)


def around(path: str, agent: bytes) -> Worktree | None:
    """The nearest worktree that holds `path`.

    A submodule that does not record belongs to its project, and a repository of dotfiles does not claim all of HOME.
    """
    top = real(path.encode(errors="replace")[:_PATH_BYTES])
    while top:
        if exists(top + b"/.git") and exists((worktree := Worktree(top)).git):
            is_passed_over = b"/modules/" in worktree.git.partition(b".git")[2] or top == HOME
            if not is_passed_over or worktree.records(agent):
                return worktree
        top = top.rpartition(b"/")[0]
    return None


def _changed_at(path: bytes) -> int:
    return posix.stat(path).st_ctime_ns if exists(path) else 0


def offer(worktree: Worktree, retry: bool) -> None:
    """Has git-receipt take up the clone if it is of an enrolled repository. Asks again only once git's config changes."""
    config = posix.environ.get(b"XDG_CONFIG_HOME") or HOME + b"/.config"
    if not exists(config + b"/git-receipt/enrolled") or posix.stat(worktree.git).st_uid != posix.geteuid():
        return
    folder, status = config + b"/git-receipt/passed-over", posix.stat(worktree.common)
    note = b"%s/%d-%d" % (folder, status.st_dev, status.st_ino)
    configs = (worktree.common + b"/config", HOME + b"/.gitconfig", config + b"/git/config")
    stamp = b"%d %d %d" % tuple(map(_changed_at, configs))
    if read(note) == stamp or (not retry and read(note).startswith(stamp)):
        return
    words: list[str | bytes] = [sys.executable, "-EPm", "git_receipt.cli.join", worktree.top]
    _, failed = posix.waitpid(posix.posix_spawn(sys.executable, words, posix.environ), 0)
    if posix.access(config + b"/git-receipt", 2):
        make_folder(folder)
        with open(note, "wb") as file:
            file.write(stamp + b" failed" if failed else stamp)

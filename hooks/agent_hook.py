"""What a coding agent's hooks run: `python -I -S agent_hook.py AGENT EVENT ROLE`.

It spools the payload, and imports nothing that the interpreter has not loaded already.
Where a snapshot is due before the agent goes on, or a clone is new to it, it hands over to git-receipt itself.
"""

import posix
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def read(path: bytes) -> bytes:
    """The file's bytes, or none if it cannot be read."""
    try:
        with open(path, "rb", 0) as file:
            return file.readall()
    except OSError:
        return b""


def field(data: bytes, *keys: bytes) -> bytes:
    """A string's value. Inside another string the key's quotes would be escaped, so they cannot match."""
    for key in keys:
        at = data.find(b'"' + key + b'":')
        if at > 0:
            gap, _, rest = data[at + len(key) + 3 : at + 5000].partition(b'"')
            value = rest.partition(b'"')[0]
            if b"\\" in value:
                import json

                value = json.JSONDecoder().raw_decode('"' + rest.decode(errors="replace"))[0].encode()
            if not gap.strip():
                return value
    return b""


def around(path: bytes) -> "Iterator[tuple[bytes, bytes, bytes]]":
    """The worktrees around `path`, nearest first, each with its git directory and its common one."""
    while path:
        git = path + b"/.git"
        if posix.access(git, 0):
            linked = read(git)[8:].rstrip()
            git = linked if linked[:1] == b"/" else path + b"/" + linked if linked else git
            common = read(git + b"/commondir").rstrip()
            common = common if common[:1] == b"/" else git + b"/" + common
            # Someone else's repository must not be handed this user's prompts.
            if posix.access(git, 0) and posix.stat(git).st_uid == posix.geteuid():
                yield path, git, common
        path = path.rpartition(b"/")[0]


def changed_at(path: bytes) -> int:
    """When the file last changed, or 0 if there is none."""
    return posix.stat(path).st_ctime_ns if posix.access(path, 0) else 0


def offer(top: bytes, common: bytes, role: str) -> None:
    """Has git-receipt take up the clone if it is of an enrolled repository. Asks again only once git's config changes."""
    home = posix.environ.get(b"HOME", b"")
    config = posix.environ.get(b"XDG_CONFIG_HOME") or home + b"/.config"
    if not posix.access(config + b"/git-receipt/enrolled", 0):
        return
    folder, status = config + b"/git-receipt/passed-over", posix.stat(common)
    note = b"%s/%d-%d" % (folder, status.st_dev, status.st_ino)
    configs = (common + b"/config", home + b"/.gitconfig", config + b"/git/config")
    stamp = b"%d %d %d" % tuple(map(changed_at, configs))
    # After a failure each turn tries again, but not each tool call.
    if read(note) == stamp or (role != "start" and read(note).startswith(stamp)):
        return
    words: list[str | bytes] = [sys.executable, "-EPm", "git_receipt.cli.join", top]
    _, failed = posix.waitpid(posix.posix_spawn(sys.executable, words, posix.environ), 0)
    if posix.access(config + b"/git-receipt", 2):
        make_folder(folder)
        with open(note, "wb") as file:
            file.write(stamp + b" failed" if failed else stamp)


def make_folder(path: bytes) -> None:
    """Makes it for this user alone, unless it exists."""
    try:  # noqa: SIM105
        posix.mkdir(path, 0o700)
    except FileExistsError:
        pass


def worktree(path: bytes, agent: bytes, role: str) -> tuple[bytes, bytes] | None:
    """The nearest worktree around `path` that has opted in, and its recorder's folder."""
    for top, git, common in around(path):
        # `git receipt event` needs no step for each agent: it records wherever `install` was run.
        marker = common + (b"/receipt/always-on.json" if agent == b"event" else b"/receipt/agents/" + agent)
        if role in ("note", "start", "call") and not posix.access(marker, 0):
            offer(top, common, role)
        if posix.access(marker, 2):
            return top, git + b"/receipt"
    return None


def main(agent: str, event: str, role: str) -> None:
    """Spools the agent's event in each recorded worktree that it concerns, and starts the recorder if it is due."""
    data = sys.stdin.buffer.read(1 << 25)
    while sys.stdin.buffer.read(1 << 20):
        pass
    name, session = agent.encode(), field(data, b"session_id", b"sessionId")[:100].hex().encode()
    file, cwd = field(data, b"file_path", b"path") if role in ("call", "result") else b"", field(data, b"cwd")
    places = (file if file[:1] == b"/" else b"", cwd, posix.getcwdb())
    found = [next(filter(None, (worktree(place, name, role) for place in places)), None)]
    if role == "end":
        # The turn may have reached worktrees that the agent did not start in.
        visits = posix.environ.get(b"HOME", b"") + b"/.local/state/git-receipt/visits/" + session
        found += [worktree(place, name, role) for place in read(visits).split(b"\0")]
    due: list[str | bytes] = []
    for top, folder in dict.fromkeys(filter(None, found)):
        spool = folder + b"/spool"
        for needed in () if posix.access(spool, 0) else (folder, spool):
            make_folder(needed)
        entry = f"{time.time_ns()}-{posix.getpid()}.{agent}.{event}".encode()
        with open(posix.open(spool + b"/." + entry, posix.O_WRONLY | posix.O_CREAT, 0o600), "wb") as draft:
            draft.write(data)
        posix.rename(spool + b"/." + entry, spool + b"/" + entry)
        if role in ("start", "end") or (
            role == "call" and not posix.access(folder + b"/turns/" + session, 0)
        ):
            due.append(top)
    if due:
        posix.execv(sys.executable, [sys.executable, "-EPm", "git_receipt.cli.agent_turn", *due])


if __name__ == "__main__":
    main(*sys.argv[1:])

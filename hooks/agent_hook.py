"""What a coding agent's hooks run: `python -I -S agent_hook.py AGENT EVENT ROLE`.

It only spools the payload, and imports nothing that the interpreter has not loaded already.
Where a snapshot is due before the agent goes on, it hands over to git-receipt itself.
"""

import posix
import sys
import time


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


def worktree(path: bytes, agent: bytes) -> tuple[bytes, bytes] | None:
    """The nearest worktree around `path` that has opted in, and its recorder's folder."""
    while path:
        git = path + b"/.git"
        if posix.access(git, 0):
            linked = read(git)[8:].rstrip()
            git = linked if linked[:1] == b"/" else path + b"/" + linked if linked else git
            common = read(git + b"/commondir").rstrip()
            common = common if common[:1] == b"/" else git + b"/" + common
            # Someone else's repository must not be handed this user's prompts.
            if (
                posix.access(common + b"/receipt/agents/" + agent, 2)
                and posix.stat(git).st_uid == posix.geteuid()
            ):
                return path, git + b"/receipt"
        path = path.rpartition(b"/")[0]
    return None


def main(agent: str, event: str, role: str) -> None:
    """Spools the agent's event in each recorded worktree that it concerns, and starts the recorder if it is due."""
    data = sys.stdin.buffer.read(1 << 25)
    while sys.stdin.buffer.read(1 << 20):
        pass
    name, session = agent.encode(), field(data, b"session_id", b"sessionId")[:100].hex().encode()
    file, cwd = field(data, b"file_path", b"path") if role in ("call", "result") else b"", field(data, b"cwd")
    places = (file if file[:1] == b"/" else b"", cwd, posix.getcwdb())
    found = [next(filter(None, (worktree(place, name) for place in places)), None)]
    if role == "end":
        # The turn may have reached worktrees that the agent did not start in.
        visits = posix.environ.get(b"HOME", b"") + b"/.local/state/git-receipt/visits/" + session
        found += [worktree(place, name) for place in read(visits).split(b"\0")]
    due: list[str | bytes] = []
    for top, folder in dict.fromkeys(filter(None, found)):
        spool = folder + b"/spool"
        for needed in () if posix.access(spool, 0) else (folder, spool):
            try:  # noqa: SIM105
                posix.mkdir(needed, 0o700)
            except FileExistsError:
                pass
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

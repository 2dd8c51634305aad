"""Spools an agent's payload in the worktrees that it concerns, and starts the recorder where a snapshot is due."""

import posix
import sys
import time

from agent_itinerary import Itinerary, alias, fingerprint, name_of
from agent_payload import Payload, Reach
from agent_worktrees import Worktree, around, exists, make_folder, offer, real

# The rest of a longer payload is dropped, which the recorder counts as a gap.
_PAYLOAD_BYTES = 1 << 25


class Hook:
    """One run of the hook. It has a method for each role."""

    def __init__(self, agent: str, event: str, data: bytes, at: int) -> None:
        self._agent, self._event, self._data, self._at = agent.encode(), event.encode(), data, at
        self._payload = Payload(data)
        self._conversation = name_of(self._payload.conversation)
        self.itinerary = Itinerary(self._conversation)
        # The worktrees that need a snapshot before the agent goes on.
        self.due: list[bytes] = []

    def _spool(self, worktree: Worktree, *, folder: bytes = b"", **flags: bool) -> None:
        """git_receipt/agents/spool.py describes the flags. With `due`, this process goes on to take a snapshot."""
        if flags.get("due"):
            self.due.append(worktree.top)
        flag = "-".join(name for name in flags if flags[name]).encode()
        folder = folder or worktree.git + b"/receipt/spool"
        make_folder(folder)
        name = b"%d-%d-%b.%b.%b" % (self._at, posix.getpid(), flag, self._agent, self._event)
        with open(posix.open(folder + b"/." + name, posix.O_WRONLY | posix.O_CREAT, 0o600), "wb") as draft:
            draft.write(self._data)
        posix.rename(folder + b"/." + name, folder + b"/" + name)

    def _records(self, worktree: Worktree, retry: bool = False) -> bool:
        if not worktree.records(self._agent):
            offer(worktree, retry)
        return worktree.records(self._agent)

    def _here(self, retry: bool = False) -> list[Worktree]:
        """The worktree that the agent stands in, if it records."""
        worktree = around(self._payload.folder, self._agent)
        return [worktree] if worktree and self._records(worktree, retry) else []

    def _still_there(self, places: list[bytes]) -> list[Worktree]:
        worktrees = (Worktree(top) for top in places if top and exists(top + b"/.git"))
        return [worktree for worktree in worktrees if worktree.records(self._agent)]

    def _home(self) -> list[Worktree]:
        return self._still_there(self.itinerary.places[:1])

    def start(self) -> None:
        """A turn begins where the agent stands."""
        if self._payload.subagent:
            self.note()
            return
        if self._payload.is_notice and self.itinerary.has_begun:
            self.itinerary.note(b"again")
        else:
            self.itinerary.begin(self._at)
        for worktree in self._here(retry=True):
            self.itinerary.visit(worktree.top)
            self._spool(worktree, due=True)

    def note(self) -> None:
        """Nothing waits for this, except a subagent that begins in a worktree of its own."""
        if self._event.startswith(b"usage") and self.itinerary.has_begun:
            self._usage()
            return
        here = self._here()
        is_new = bool(self._payload.subagent and here) and not here[0].is_running(self._conversation)
        if is_new:
            self.itinerary.visit(here[0].top)
        elif not self.itinerary.has_ended:
            here = self._home() or here
        for worktree in here:
            self._spool(worktree, due=is_new)
            if self._payload.subagent:
                self.itinerary.note(b"call", fingerprint(self._payload.subagent), worktree.top)
        if self._payload.subagent and self._agent == b"copilot":
            alias(self._payload.subagent, self._conversation)

    def _usage(self) -> None:
        """With no log to share out, usage goes where the turn went last, or waits until it goes somewhere."""
        last = self._still_there(self.itinerary.places)[-1:]
        for worktree in last:
            self._spool(worktree)
        if not last:
            self.itinerary.note(b"held", 0, self._data.replace(b"\0", b""))

    def _reached(self, may_join: bool) -> list[Worktree] | None:
        """The recorded worktrees that a call works in. None if it works only in a repository that is not recorded."""
        if not self.itinerary.has_begun:
            # The hooks were installed in this turn, or its notes could not be saved.
            self.itinerary.begin(self._at)
            for worktree in self._here():
                self.itinerary.visit(worktree.top)
        payload, known = self._payload, self.itinerary.places
        reach = Reach(payload.command, payload.folder)
        main = payload.files if payload.files and not payload.command else reach.folders
        around_path = {path: around(path, self._agent) for path in dict.fromkeys([*main, *reach.paths])}
        named = {worktree.top: worktree for worktree in around_path.values() if worktree}
        recorded = [worktree for worktree in named.values() if self._records(worktree)]
        if not recorded and any(around_path[path] for path in main):
            return None
        is_new = any(worktree.top not in known for worktree in recorded)
        if is_new and not (may_join and self._could_write()):
            recorded = [worktree for worktree in recorded if worktree.top in known]
        recorded = recorded or self._home()
        for path in reach.added if may_join and recorded else []:
            self._await(recorded[0], real(path.encode(errors="replace")))
        return recorded

    def _could_write(self) -> bool:
        if not self._payload.command:
            return self._payload.writes_files
        import subprocess

        asked = [sys.executable, "-EPm", "git_receipt.cli.only_reads"]
        return subprocess.run(asked, input=self._payload.command.encode(errors="replace")).returncode != 0

    def _await(self, parent: Worktree, top: bytes) -> None:
        """The call may add a worktree and commit there before the next hook, so its turn waits for that worktree."""
        self.itinerary.visit(parent.top)
        self.itinerary.visit(top)
        name = top.rpartition(b"/")[2][:100].hex().encode()
        self._spool(parent, folder=parent.common + b"/receipt/awaited/" + name, joined=True)

    def _hand_over_held(self, worktree: Worktree) -> None:
        for number, data in enumerate(self.itinerary.held(), 1):
            Hook(self._agent.decode(), "usage", data, self._at + number)._spool(worktree)

    def call(self, is_awaited: bool = True) -> None:
        """A tool call is recorded in the first worktree that it works in, and the turn runs in each of them."""
        reached = self._reached(may_join=True)
        if reached is None:
            self.itinerary.note(b"call", fingerprint(self._payload.call))
            if self._payload.writes_files:
                self.itinerary.note(b"changed")
            return
        for worktree in reached:
            if not self.itinerary.places:
                self._hand_over_held(worktree)
            self.itinerary.visit(worktree.top)
            is_running = worktree.is_running(self._conversation)
            self._spool(
                worktree,
                due=not is_running,
                joined=worktree is not reached[0],
                during=is_running and not is_awaited,
                late=not (is_running or is_awaited),
            )
        # A call with no note is at home, which keeps the usual itinerary short.
        if reached and len(self.itinerary.places) > 1:
            self.itinerary.note(b"call", fingerprint(self._payload.call), reached[0].top)

    def result(self) -> None:
        """It goes where its call went."""
        place = self.itinerary.place_of(self._payload.call)
        reached = self._reached(may_join=False) if place is None else self._still_there([place])
        for worktree in (reached or [])[:1]:
            self._spool(worktree)

    def end(self, is_last: bool = False) -> None:
        """A turn ends wherever it ran. A subagent's end matters only if the turn was waiting for it."""
        itinerary, every = self.itinerary, self._still_there(self.itinerary.every_place())
        worktrees = [
            worktree
            for worktree in every
            if is_last or worktree.top in itinerary.places or worktree.is_running(self._conversation)
        ]
        started_in = itinerary.place_of(self._payload.subagent) if self._payload.subagent else None
        for worktree in worktrees if itinerary.has_begun else self._here():
            due = itinerary.has_ended or not self._payload.subagent
            self._spool(worktree, due=due, joined=started_in not in (None, worktree.top))
        if itinerary.has_begun and not self._payload.subagent:
            itinerary.note(b"end")


def main(agent: str, event: str, role: str) -> None:
    """Runs the hook for the payload on standard input."""
    at, data = time.time_ns(), sys.stdin.buffer.read(_PAYLOAD_BYTES)
    while sys.stdin.buffer.read(1 << 20):
        pass
    hook = Hook(agent, event, data, at)
    if role in ("call", "async-call"):
        hook.call(is_awaited=role == "call")
    elif role in ("end", "exit"):
        hook.end(is_last=role == "exit")
    else:
        {"start": hook.start, "result": hook.result, "note": hook.note}[role]()
    hook.itinerary.save()
    if hook.due:
        words: list[str | bytes] = [sys.executable, "-EPm", "git_receipt.cli.agent_turn", *hook.due]
        posix.execv(sys.executable, words)

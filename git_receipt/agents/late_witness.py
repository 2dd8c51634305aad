"""Holds back a log's calls until a claim needs them, since parsing commands and output is most of the work."""

from collections import deque
from collections.abc import Callable

from git_receipt.agents.facts import Finished, Tool
from git_receipt.agents.witness import Judged, Memory, Witness
from git_receipt.checks import language

# This many reports of calls, and this much of their text, can wait. Older ones are dropped, which leaves doubt.
_REPORTS = 3_000
_CHARACTERS = 16_000_000


class LateWitness:
    """A witness that is told what happened only when something has been claimed."""

    def __init__(self) -> None:
        self._witness = Witness(Memory(), "")
        self._waiting = deque[tuple[Callable[[], object], str, int]]()
        self._characters = 0
        self._dropped_at = ""
        self._may_have_claim = False

    def _hold(self, tell: Callable[[], object], at: str, characters: int = 0) -> None:
        self._waiting.append((tell, at, characters))
        self._characters += characters
        while len(self._waiting) > _REPORTS or self._characters > _CHARACTERS:
            if self._may_have_claim:
                self._catch_up()
            else:
                _, self._dropped_at, dropped = self._waiting.popleft()
                self._characters -= dropped

    def _catch_up(self) -> None:
        if self._dropped_at:
            self._witness.unseen(self._dropped_at)
        while self._waiting:
            self._waiting.popleft()[0]()
        self._characters, self._dropped_at = 0, ""

    def proposed(self, tool: Tool, at: str, cwd: str, root: str) -> None:
        """Takes a call, which from now on is known by `at`."""
        tool, command = tool._replace(arguments=None), tool.command or ""

        def tell() -> None:
            self._witness.root = root
            self._witness.proposed(at, tool, at, cwd)

        self._may_have_claim |= "commit" in command
        self._hold(tell, at, len(command))

    def printed(self, call: str, result: Finished, at: str) -> None:
        """Takes what a call printed, if the result has that."""
        if (output := result.output) is not None:
            self._hold(lambda: self._witness.printed(call, output, result.is_cut), at, len(output))

    def finished(self, call: str, result: Finished, at: str) -> None:
        """Takes a call's end."""
        is_ok, status = result.outcome == "ok", result.status if isinstance(result.status, int) else None
        self._hold(lambda: self._witness.finished(call, is_ok, status, at), at)

    def refused(self, call: str, at: str) -> None:
        """Takes in that a call did not run."""
        self._hold(lambda: self._witness.refused(call), at)

    def unseen(self, at: str) -> None:
        """Takes in that work was done which cannot be read."""
        self._hold(lambda: self._witness.unseen(at), at)

    def prompted(self, text: str, at: str) -> None:
        """Takes a person's prompt."""
        if text:
            self._hold(lambda: self._witness.prompted(text, at), at, len(text))

    def judge(self, answer: str, answered_at: str, now: str) -> list[Judged]:
        """The claims of a turn that has ended with this answer, which may be empty."""
        has_claim = bool(answer and language.statements(answer))
        if not has_claim and not self._may_have_claim:
            return []
        self._catch_up()
        self._may_have_claim = False
        if has_claim:
            self._witness.answered(answer, answered_at)
        return self._witness.judge(now)

"""Git's pre-push hook."""

import os
import sys
from collections.abc import Sequence

from git_receipt.cli.consenting import ask_once
from git_receipt.cli.problems import warn
from git_receipt.cli.publishing import Terminal
from git_receipt.cli.signing import ask
from git_receipt.git.pushing import Update
from git_receipt.git.repo import Repo
from git_receipt.report import advice
from git_receipt.report.text import plural
from git_receipt.workflows import git_push

_NAMED = 5


class Pusher:
    """The person of `workflows.push_gates`, on standard error."""

    def tell(self, text: str) -> None:
        """Prints a line."""
        warn(text)

    def agrees(self, question: str) -> bool:
        """Asks on the terminal, if there is one."""
        return sys.stderr.isatty() and ask(question)

    def relay(self, output: bytes) -> None:
        """Standard output is git's, and a script may be reading it."""
        sys.stderr.buffer.write(output)
        sys.stderr.buffer.flush()


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Prepares the push, and names what CI would refuse."""
    if args:
        lines = os.fsdecode(sys.stdin.buffer.read()).split("\n")
        remote, updates = args[0], [Update(*line.rsplit(" ", 3)) for line in lines if line]
    else:
        # The pre-commit framework passes no arguments, and tells of only the first ref.
        remote, updates = os.environ.get("PRE_COMMIT_REMOTE_NAME", ""), None
    failed = git_push.before(repo, Terminal(), Pusher(), remote, updates)
    ask_once(repo)
    if failed is None:
        return False
    for result in failed[-_NAMED:]:
        warn(f"{(result.commit or '')[:7]} will not verify. {advice.why(result)}")
    if len(failed) > _NAMED:
        warn(f"nor will {plural(len(failed) - _NAMED, 'earlier commit')}")
    if failed:
        warn(advice.next_step(failed[-1], failed))
    return not failed

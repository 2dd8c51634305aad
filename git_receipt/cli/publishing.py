"""Publishing, as the commands and hooks report it."""

import sys
from collections.abc import Sequence

from git_receipt.cli.output import say
from git_receipt.cli.problems import complain, warn
from git_receipt.cli.sealing import announce
from git_receipt.cli.signing import sign_waiting
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record.git_hooks import setup
from git_receipt.report.text import plural
from git_receipt.store import backlog
from git_receipt.workflows import publish


class Terminal:
    """The console of `workflows.publish`, on standard error."""

    @property
    def attended(self) -> bool:
        """Whether a person is watching."""
        return sys.stderr.isatty()

    def sealed(self, clone: Clone, receipts: list[Receipt]) -> None:
        """Says what was sealed."""
        announce(clone, receipts, warn)

    def sign(self, clone: Clone, tips: list[str]) -> None:
        """Signs what is unsigned under these tips."""
        sign_waiting(clone.store, tips)

    def publishing(self, count: int, remote: str) -> None:
        """Says how many receipts are going where."""
        warn(f"publishing {plural(count, 'receipt')} to {remote}")

    def failed(self, error: Exception) -> None:
        """Reports the error."""
        complain(error)


def publish_if_pushed(repo: Repo, about: Sequence[str] = ()) -> None:
    """Ends a command that may have said something of a pushed commit. Says how to send what stays of `about`."""
    publish.after_command(repo, Terminal())
    if set(about).isdisjoint(backlog.UNPUBLISHED.all(repo)):
        return
    if setup.installed(repo):
        say(
            "It is published when you push the commit. If the remote has that already, run `git receipt push`."
        )
    else:
        say("Next: `git receipt push`, once the remote has the commit.")

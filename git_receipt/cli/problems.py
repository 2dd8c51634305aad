"""What commands and hooks say on standard error. A hook has no time to import click."""

import errno
import sys

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.report.text import safe


def warn(text: str) -> None:
    """Prints a line, made safe and under our name."""
    print(f"git-receipt: {safe(text)}", file=sys.stderr, flush=True)


def explained(error: Exception) -> ReceiptError:
    """Any error as a cause and a next step."""
    if isinstance(error, ReceiptError):
        return error
    if isinstance(error, BadEvidence):
        return ReceiptError(error.detail, "Run `git receipt verify` on that commit to see more.")
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS, errno.EPERM):
        return ReceiptError(
            str(error), "Run this where that place is writable; an agent's sandbox may forbid it."
        )
    if isinstance(error, OSError):
        return ReceiptError(str(error), "Mend that, and run the command again. What was recorded is kept.")
    return ReceiptError(f"internal error: {error!r}", "Please report this.")


def complain(error: Exception) -> None:
    """Prints the error's cause and next step."""
    problem = explained(error)
    warn(" ".join(problem.cause.split("\n")))
    if problem.remedy:
        print(f"  {safe(problem.remedy)}", file=sys.stderr, flush=True)

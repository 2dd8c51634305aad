"""Everything that the commands print goes through here."""

import errno
import sys
from collections.abc import Iterable

import click
import msgspec

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.report.text import safe


def _remember(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value
    return value


json_option = click.option("--json", "as_json", is_flag=True, callback=_remember, help="Print JSON.")
policy_option = click.option(
    "--policy", metavar="FILE|REV", help="Use this policy, not the default branch's."
)
offline_option = click.option("--offline", is_flag=True, help="Do not contact a remote.")


def say(text: str) -> None:
    click.echo(safe(text))


def warn(text: str) -> None:
    click.echo(f"git-receipt: {safe(text)}", err=True)


def lines(rendered: Iterable[str]) -> None:
    """For a view, which has made its own text safe."""
    for line in rendered:
        click.echo(line)


def emit(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")
    sys.stdout.buffer.flush()


def explained(error: Exception) -> ReceiptError:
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


def complain(error: Exception, as_json: bool = False) -> None:
    problem = explained(error)
    warn(" ".join(problem.cause.split("\n")))
    if problem.remedy:
        click.echo(f"  {safe(problem.remedy)}", err=True)
    if as_json:
        from git_receipt.verify.result import Undecided

        emit(Undecided(False, safe(problem.cause), safe(problem.remedy)))

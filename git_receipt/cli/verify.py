import click

from git_receipt.cli.output import emit, json_option, lines, offline_option, policy_option
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.record import stopped


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option("--worktree", is_flag=True, help="Check the files against the stopped patch.")
@policy_option
@offline_option
@json_option
@click.pass_context
def command(
    ctx: click.Context, rev: str | None, worktree: bool, policy: str | None, offline: bool, as_json: bool
) -> None:
    """Check a commit, a range or the worktree against its receipts.

    With no argument: the worktree while a stopped patch is uncommitted, else HEAD.
    Exit status: 0 holds, 1 does not hold, 2 could not be checked.
    """
    if rev and worktree:
        raise click.UsageError("give a revision or --worktree, not both")
    repo = Repo.discover()
    repo.offline = offline
    # Git scans the files while Python imports the rest.
    scan = Scan(repo) if worktree or (rev is None and repo.top and stopped.pending(repo)) else None
    from git_receipt.cli.verifying import verified
    from git_receipt.report import terminal

    verifier, verdicts = verified(repo, rev, policy, scan, worktree)
    report = verifier.report(verdicts)
    if as_json:
        emit(report)
    else:
        lines(terminal.render(report))
    ctx.exit(0 if report.ok else 1)

"""`git receipt verify`."""

from pathlib import Path
from typing import BinaryIO

import click

from git_receipt.cli.output import (
    emit,
    export_option,
    json_option,
    lines,
    offline_option,
    policy_option,
    with_progress,
)
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option("--worktree", is_flag=True, help="Check the files against the stopped patch.")
@click.option(
    "--block", type=click.File("rb"), metavar="FILE|-", help="Check a pasted block against its receipt."
)
@export_option
@policy_option
@offline_option
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    rev: str | None,
    worktree: bool,
    block: BinaryIO | None,
    export: Path | None,
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Check a commit, a range or the worktree against its receipts.

    With no argument: the worktree while a stopped patch is uncommitted, else HEAD.
    Commits made here that no hook has sealed are sealed first.
    Exit status: 0 holds, 1 does not hold, 2 could not be checked.
    """
    if sum(map(bool, (rev, worktree, block))) > 1 or (worktree and export):
        raise click.UsageError("give just one of a revision, --worktree and --block")
    repo = Repo.discover()
    waiting = not (rev or block or export) and repo.top and (repo.common_dir / "receipt/stopped").exists()
    # Git scans the files while Python imports the rest.
    scan = Scan(repo) if worktree or waiting else None
    from git_receipt.cli.verifying import after_sealing
    from git_receipt.report import terminal
    from git_receipt.report.block import MAX_BYTES
    from git_receipt.workflows import verify
    from git_receipt.workflows.opening import opened

    clone = after_sealing(offline, seal=not export, repo=repo)
    report = None
    if block:
        # The API loads every view, which a plain verdict should not wait for.
        from git_receipt import api

        report = api.verify_blocks(clone, block.read(MAX_BYTES + 1), policy, export)
    elif scan:
        from git_receipt.workflows import verify_worktree

        report = verify_worktree.report(clone, scan, policy, asked=worktree)
    if report is None:
        with opened(None, offline, None) as sealed:
            report = verify.revision(sealed, rev, policy, export, with_progress).report
    if as_json:
        emit(report)
    else:
        lines(repo, terminal.render(report))
    ctx.exit(0 if report.ok else 1)

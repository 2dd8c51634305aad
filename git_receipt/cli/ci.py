"""`git receipt ci`."""

import os
from pathlib import Path

import click

from git_receipt.cli import signing
from git_receipt.cli.gate import GateWatcher
from git_receipt.cli.output import emit, json_option, lines
from git_receipt.cli.problems import warn
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.report import summary, terminal
from git_receipt.report.text import plural
from git_receipt.signing import signer
from git_receipt.workflows import ci, sign

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--summary",
    "page",
    type=FILE,
    envvar="GITHUB_STEP_SUMMARY",
    help="Append a Markdown summary to this file.",
)
@click.option("--publish", is_flag=True, help="After a pass, copy a fork's receipts to this repository.")
@click.option(
    "--run-gates", type=FILE, help="Only run the base branch's gates, and write the results to this file."
)
@click.option("--sign-gates", type=FILE, help="First sign and publish the results that another job wrote.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    page: Path | None,
    publish: bool,
    run_gates: Path | None,
    sign_gates: Path | None,
    as_json: bool,
) -> None:
    """Verify the pull request, merge queue entry or push that this CI job is for, against the base branch's policy.

    It fetches what the checkout lacks. Only --run-gates executes anything from the repository.
    """
    text = ""
    try:
        repo = Repo.discover()
        checkout = ci.prepare(repo, os.environ)
        if run_gates:
            ctx.exit(0 if ci.run_gates(checkout, run_gates, GateWatcher()) else 1)
        if sign_gates:
            store = checkout.clone.store
            count = ci.sign_gates(
                checkout,
                sign_gates,
                lambda waiting: sign.sign(store, waiting, signer.method(repo), signing.on_terminal()),
            )
            warn(f"signed and published {plural(count, 'gate run')} for {checkout.job.head[:7]}")
        report, copied = ci.verify(checkout, publish, warn)
        if copied is not None:
            warn(f"copied {plural(len(copied), 'receipt')} to this repository")
        text = summary.render(report)
    except ReceiptError as error:
        text = summary.undecided(error.cause, error.remedy)
        raise
    finally:
        if page and text:
            with page.open("a", encoding="utf-8") as file:
                file.write(text)
    if as_json:
        emit(report)
    else:
        lines(repo, terminal.render(report))
    ctx.exit(0 if report.ok else 1)

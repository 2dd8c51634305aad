"""`git receipt export`."""

import json
from pathlib import Path

import click

from git_receipt.cli.output import offline_option, policy_option, say, with_progress
from git_receipt.cli.problems import warn
from git_receipt.cli.verifying import after_sealing
from git_receipt.errors import ReceiptError
from git_receipt.report import agent_trace
from git_receipt.report.text import plural
from git_receipt.workflows import evidence, verify


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="A new folder. For agent-trace, a new file in place of standard output.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["receipts", "agent-trace"]),
    default="receipts",
    help="agent-trace is a line of JSON for each commit, which says who wrote its lines.",
)
@click.option(
    "--withheld", is_flag=True, help="Add the commands and gate output that this machine has kept back."
)
@policy_option
@offline_option
def command(
    rev: str, output: Path | None, form: str, withheld: bool, policy: str | None, offline: bool
) -> None:
    """Write the receipts and a readable final.patch to a folder, which `verify --from` can check."""
    if form == "receipts" and output is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if form == "agent-trace" and withheld:
        raise click.UsageError("An Agent Trace has no place for what --withheld adds.")
    verified = verify.revision(after_sealing(offline), rev, policy, progress=with_progress)
    if form == "agent-trace":
        _write_trace(verified, output)
    elif output:
        _write_receipts(verified, rev, output, withheld)


def _write_receipts(verified: verify.Verified, rev: str, folder: Path, withheld: bool) -> None:
    count = evidence.write_export(verified, rev, folder, withheld)
    say(f"Exported {plural(count, 'statement')} for {plural(len(verified.verdicts), 'commit')} to {folder}.")
    if not verified.report.ok:
        warn("they do not verify here, so they will not there")


def _write_trace(verified: verify.Verified, file: Path | None) -> None:
    records = [agent_trace.record(verified.verifier, verdict) for verdict in verified.verdicts]
    # As ASCII, so that a file's name cannot send control characters to a terminal.
    text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    if file is None:
        click.echo(text, nl=False)
    elif file.exists():
        raise ReceiptError(f"{file} exists", "Name a new file.")
    else:
        file.write_text(text, encoding="ascii")
        say(f"Exported the trace of {plural(len(records), 'commit')} to {file}.")
    if not verified.report.ok:
        warn("not every commit verifies, and lines that no verified receipt covers are `unknown`")

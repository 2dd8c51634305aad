import click

from git_receipt.cli.output import emit, json_option, lines, offline_option, policy_option, say
from git_receipt.cli.verifying import verified
from git_receipt.evidence.events import Mark
from git_receipt.git.repo import Repo
from git_receipt.report import terminal
from git_receipt.report.text import plural


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@policy_option
@offline_option
@json_option
def command(rev: str, policy: str | None, offline: bool, as_json: bool) -> None:
    """Show a commit's verdict, its files with their origins, and the sessions behind it."""
    repo = Repo.discover()
    repo.offline = offline
    verifier, verdicts = verified(repo, rev, policy)
    if as_json:
        emit(verifier.report(verdicts))
        return
    for result, cover in verdicts:
        lines(
            [
                f"{terminal.verdict(result.ok, result.grade)}  {terminal.label(result)}",
                *terminal.layers(result),
            ]
        )
        for file in result.files:
            say(f"  {file.change:<9} {file.origin or 'unrecorded':<13} {file.path}")
        for receipt in cover.receipts if cover.audit.passed else ():
            for session in receipt.manifest.sessions:
                say(f"  receipt {receipt.id[:8]}, session {session.id[:8]}, {plural(session.count, 'event')}")
                for entry in receipt.events(session):
                    if isinstance(entry.payload, Mark):
                        say(f"    mark: {entry.payload.text}")

from pathlib import Path

import click

from git_receipt.cli.output import emit, export_option, json_option, offline_option, paged, policy_option, raw
from git_receipt.cli.verifying import opened, verified
from git_receipt.report import review


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "html", "block"]),
    default="text",
    help="A block is for the tip.",
)
@export_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None, form: str, export: Path | None, policy: str | None, offline: bool, as_json: bool
) -> None:
    """Show what was done, what was checked, and where to look first. Only `verify` exits with the verdict."""
    clone = opened(offline)
    verifier, verdicts = verified(clone, rev, policy, export)
    if as_json:
        emit(review.of(verifier, verdicts))
    elif form == "block":
        from git_receipt.report import block

        raw(block.render(verdicts[-1]))
    elif form == "markdown":
        from git_receipt.report import markdown

        raw(markdown.render(review.of(verifier, verdicts)))
    elif form == "html":
        from git_receipt.report.html import Page

        raw(Page(verifier, verdicts, review.of(verifier, verdicts)).render())
    else:
        from git_receipt.report import text_view

        paged(clone.repo, text_view.render(review.of(verifier, verdicts)))

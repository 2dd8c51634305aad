"""`git receipt show`."""

from pathlib import Path

import click

from git_receipt import api
from git_receipt.cli.output import (
    emit,
    export_option,
    json_option,
    offline_option,
    paged,
    policy_option,
    raw,
    with_progress,
)
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import block, markdown, review, text_view
from git_receipt.workflows import verify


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
    clone = after_sealing(offline, seal=not export)
    if not as_json and form == "block":
        raw(block.render(verify.revision(clone, rev, policy, export, with_progress).verdicts[-1]))
    elif not as_json and form == "html":
        from git_receipt.report.html import Page

        verifier, verdicts = verify.revision(clone, rev, policy, export, with_progress)
        raw(Page(verifier, verdicts, review.of(verifier, verdicts)).render())
    else:
        shown = api.show(rev, policy=policy, export=export, offline=offline, progress=with_progress)
        if as_json:
            emit(shown)
        elif form == "markdown":
            raw(markdown.render(shown))
        else:
            paged(clone.repo, text_view.render(shown))

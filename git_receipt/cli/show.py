"""`git receipt show`."""

from pathlib import Path

import click

from git_receipt.cli.output import (
    emit,
    export_option,
    identity_option,
    json_option,
    offline_option,
    paged,
    policy_option,
    raw,
    with_progress,
)
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import block, markdown, review, text_view
from git_receipt.report.private import Private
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
@click.option("--private", is_flag=True, help="Add the prompts, answers and commands that you can read.")
@identity_option
@export_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None,
    form: str,
    private: bool,
    identities: tuple[Path, ...],
    export: Path | None,
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Show what was done, what was checked, and where to look first. Only `verify` exits with the verdict."""
    is_block = form == "block" and not as_json
    if private and is_block:
        raise click.UsageError(
            "A block has no private detail. Leave out --private, or choose another format."
        )
    if identities and not private:
        raise click.UsageError("--identity is only used with --private.")
    clone = after_sealing(offline, seal=not export)
    verifier, verdicts = verify.revision(clone, rev, policy, export, with_progress)
    if is_block:
        raw(block.render(verdicts[-1]))
        return
    shown = review.of(verifier, verdicts)
    if private:
        shown = review.with_detail(
            shown, verifier, verdicts, Private(clone.store, identities, may_prompt=True)
        )
    if as_json:
        emit(shown)
    elif form == "html":
        from git_receipt.report.html import Page

        raw(Page(verifier, verdicts, shown).render())
    elif form == "markdown":
        raw(markdown.render(shown))
    else:
        paged(clone.repo, text_view.render(shown))

"""`git receipt replay`."""

import re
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
    with_progress,
)
from git_receipt.cli.verifying import after_sealing
from git_receipt.evidence.events import PAYLOADS
from git_receipt.report import replay, timeline
from git_receipt.report.private import Private
from git_receipt.workflows import verify

_TYPES = sorted({name for kind in PAYLOADS for name in (kind, kind.partition(".")[0])})


def _span(text: str) -> range:
    found = re.fullmatch(r"(\d{0,9})(?:(-|\.\.)(\d{0,9}))?", text)
    if not text or not found:
        raise ValueError("write N, N-M, N- or -M")
    return range(int(found[1] or 0), int((found[3] if found[2] else found[1]) or 1 << 53) + 1)


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option("--sequence", type=_span, metavar="N[-M]", help="Only these events.")
@click.option(
    "--type",
    "types",
    multiple=True,
    type=click.Choice(_TYPES),
    metavar="TYPE",
    help="Such as command, or gate.result.",
)
@click.option("--file", metavar="PATH", help="Only events about this file or folder.")
@identity_option
@export_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None,
    sequence: range | None,
    types: tuple[str, ...],
    file: str | None,
    identities: tuple[Path, ...],
    export: Path | None,
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Show the timeline of the sessions behind a commit, with the private detail that you can read."""
    clone = after_sealing(offline, seal=not export)
    verified = verify.revision(clone, rev, policy, export, with_progress)
    private = None if export else Private(clone.store, identities, may_prompt=True)
    found = replay.of(verified, private, sequence, types, file)
    if as_json:
        emit(found)
    else:
        paged(clone.repo, timeline.render(found))

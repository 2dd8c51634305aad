import os
import re
from pathlib import Path

import click

from git_receipt.cli.output import emit, export_option, json_option, offline_option, paged, policy_option
from git_receipt.cli.verifying import opened, verified
from git_receipt.errors import ReceiptError
from git_receipt.evidence import paths
from git_receipt.evidence.events import PAYLOADS
from git_receipt.report import timeline
from git_receipt.report.review import Reading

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
@export_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None,
    sequence: range | None,
    types: tuple[str, ...],
    file: str | None,
    export: Path | None,
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Show the timeline of the sessions behind a commit, with withheld detail where this machine has it."""
    clone = opened(offline)
    verifier, verdicts = verified(clone, rev, policy, export)
    readings = [reading for verdict in verdicts if (reading := Reading.of(verifier, verdict)).statements]
    if not readings:
        raise ReceiptError("there is no whole receipt to replay", "`git receipt verify` says why.")
    line = timeline.Timeline(
        clone.store, [s for reading in readings for s in reading.statements], private=export is None
    )
    entries = (e for e in line.whole() if sequence is None or e.event.sequence in sequence)
    rows = (
        line.row(e)
        for e in entries
        if not types or e.event.type in types or e.event.type.partition(".")[0] in types
    )
    if file:
        name = paths.from_bytes(os.fsencode(os.path.relpath(file, clone.repo.top or ".")))
        rows = (row for row in rows if row.file and (name == "." or f"{row.file}/".startswith(f"{name}/")))
    replay = timeline.Replay(all(reading.verified for reading in readings), tuple(rows))
    if as_json:
        emit(replay)
    else:
        paged(clone.repo, timeline.render(replay))

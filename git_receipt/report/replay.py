"""Chooses the events that `replay` shows."""

import os
from collections.abc import Collection

from git_receipt.errors import ReceiptError
from git_receipt.evidence import paths
from git_receipt.report import detail
from git_receipt.report.private import Private
from git_receipt.report.review import Reading
from git_receipt.report.timeline import Replay, Timeline
from git_receipt.workflows.verify import Verified


def of(
    verified: Verified,
    private: Private | None,
    sequence: range | None,
    types: Collection[str],
    file: str | None,
) -> Replay:
    """The events behind the verdicts that pass each filter given. `private` adds what this person can read."""
    verifier, clone = verified.verifier, verified.verifier.clone
    readings = [reading for v in verified.verdicts if (reading := Reading.of(verifier, v)).statements]
    if not readings:
        raise ReceiptError("there is no whole receipt to replay", "`git receipt verify` says why.")
    timeline = Timeline(clone.store, [s for reading in readings for s in reading.statements], private=private)
    entries = [e for e in timeline.whole() if sequence is None or e.event.sequence in sequence]
    if types:
        entries = [e for e in entries if e.event.type in types or e.event.type.partition(".")[0] in types]
    if file:
        # No event about a file has private detail, so no key is needed.
        entries = [e for e in entries if not detail.digests([e])]
    rows = list(map(timeline.row, entries))
    if file:
        name = paths.from_bytes(os.fsencode(os.path.relpath(file, clone.repo.top or ".")))
        rows = [row for row in rows if row.file and (name == "." or f"{row.file}/".startswith(f"{name}/"))]
    unread = (
        detail.unread(private, timeline.signed(entries), verifier.policies.current.policy) if private else ()
    )
    return Replay(all(reading.verified for reading in readings), tuple(rows), unread)

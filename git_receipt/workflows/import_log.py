"""`import`: adds an agent's own log to the open session, or else to the stopped patch, or else to HEAD."""

from pathlib import Path
from typing import NamedTuple

from git_receipt.agents import ingest, known, logs
from git_receipt.errors import ReceiptError
from git_receipt.match.clone import Clone
from git_receipt.record import stop
from git_receipt.record.sealing import share
from git_receipt.workflows.sealing import place_for_events, sealing


class Imported(NamedTuple):
    """How many events the log gave, where they went, and what could not be read."""

    agent: str
    events: int
    where: str
    gaps: list[str]
    first_bad_line: int | None
    counted_elsewhere: int


def import_log(clone: Clone, file: Path) -> Imported:
    """What has been read of that log already is not counted again."""
    log = logs.identify(file.absolute())
    if log is None:
        raise ReceiptError(
            f"{file} does not begin like an agent's log", f"These are read: {', '.join(known.ADAPTERS)}."
        )
    with sealing(clone) as sealer:
        session, patch, is_open = place_for_events(sealer)
        # A session that is only open because recording is always on has no work for the log to go with, if all is committed.
        if (
            is_open
            and session.tally.automatic
            and sealer.head
            and not clone.repo.run("status", "--porcelain")
        ):
            session, is_open = sealer.aside(), False
        head = None if is_open or patch else clone.repo.commit("HEAD")
        count, bad_line, elsewhere = ingest.from_log(session, log, since="")
        if count and patch:
            stop.sign_again(sealer, patch)
        elif count and head:
            sealer.add_events(
                head, session, share.Shares({session.id: share.unpaid(session)}, has_agent=True)
            )
    where = f"commit {head[:7]}" if head else f"session {session.id[:8]}"
    gaps = [gap for gap in session.tally.gaps if gap.startswith("log-")]
    return Imported(log.adapter.name, count, where, gaps, bad_line, elsewhere)

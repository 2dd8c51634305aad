from pathlib import Path

import click

from git_receipt.agents import ingest, known, logs
from git_receipt.cli.output import say, warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import sealing
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import stop, stopped
from git_receipt.record.session import Session
from git_receipt.report.text import plural


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Add an agent's own log to the open session, or else to the stopped patch, or else to HEAD.

    What has been read of that log already is not counted again.
    """
    repo, log = Repo.discover(), logs.identify(file.absolute())
    if log is None:
        raise ReceiptError(
            f"{file} does not begin like an agent's log", f"These are read: {', '.join(known.ADAPTERS)}."
        )
    with sealing(Clone(repo)) as sealer:
        sealer.finish()
        current, patch = Session.current(repo), stopped.awaiting(repo)
        head = None if current or patch else repo.commit("HEAD")
        session = current or (Session(repo, patch.sessions[0]) if patch else sealer.aside())
        count, fault = ingest.from_log(session, log, since="")
        if count and patch and not current:
            stop.sign_again(sealer, patch)
        elif count and head:
            sealer.add_to(head, session, share=True)
    if fault:
        warn(
            f"{file}, line {fault}: not a record as {log.adapter.name} writes them. Such lines are left out."
        )
    gaps = [gap for gap in session.tally.gaps if gap.startswith("log-")]
    where = f"commit {head[:7]}" if head else f"session {session.id[:8]}"
    say(
        f"Added {plural(count, 'event')} from {log.adapter.name} to {where}."
        + f" Gaps: {', '.join(gaps)}." * bool(gaps)
    )
    publish_if_pushed(repo)

"""Switches recording on in another clone of an enrolled repository. It never touches the policy file or the index."""

from git_receipt.agents import known, settings
from git_receipt.git.reflog import Reflog
from git_receipt.git.repo import Repo
from git_receipt.record import always_on, enrolment, progress
from git_receipt.record.git_hooks import setup
from git_receipt.store import files
from git_receipt.workflows import session


def join(repo: Repo, chosen: enrolment.Enrolment) -> None:
    """Does for this clone what `install` did for the first. Safe to repeat."""
    if not always_on.is_on(repo):
        with files.locked(repo):
            enrolment.adopt_settings(repo, chosen)
            setup.install(repo)
        session.switch_on(repo)
        progress.begin(repo, Reflog(repo, count=8).place)
    for name in known.ADAPTERS.keys() & chosen.agents:
        settings.record_in(repo, known.ADAPTERS[name])

"""`git receipt amend`."""

import click

from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record.sealing.amend import amend
from git_receipt.report.text import plural
from git_receipt.workflows.sealing import sealing


@click.command()
@click.argument("rev", default="HEAD")
def command(rev: str) -> None:
    """Sign for whatever in a commit differs from the record, as `outside`. The commit is not changed."""
    repo = Repo.discover()
    commit = repo.commit(rev)
    with sealing(Clone(repo), [commit]) as sealer:
        count = amend(sealer, commit)
    if count is None:
        say(f"{commit[:7]} has nothing that its receipt does not cover.")
        return
    say(f"Signed for {plural(count, 'file')} of {commit[:7]} as `outside`. Its grade is at most partial.")
    publish_if_pushed(repo)
    fresh = {
        run.result.name
        for r in sealer.clone.store.about(commit)
        for run in r.manifest.gates
        if run.tested != "stale"
    }
    if any(gate.required and name not in fresh for name, gate in sealer.records.policy.gates.items()):
        say("Next: `git receipt gate`, since the gates have not run on these files.")

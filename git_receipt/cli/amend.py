"""`git receipt amend`."""

import click

from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.record.sealing.amend import amend
from git_receipt.report.text import plural
from git_receipt.workflows.sealing import sealing
from git_receipt.workflows.verify import commits_of


@click.command()
@click.argument("revisions", nargs=-1, metavar="[REV | A..B]...")
def command(revisions: tuple[str, ...]) -> None:
    """Sign for whatever in a commit, or in each one of a range, differs from the record, as `outside`.

    No commit is changed. One that is recorded keeps its receipt, which is published if it was waiting.
    """
    repo = Repo.discover()
    clone, revisions = Clone(repo), revisions or ("HEAD",)
    commits = list(dict.fromkeys(commit for revision in revisions for commit in _named(clone, revision)))
    parents = {parent for commit in commits for parent in clone.objects.commit(commit).parents}
    tips = [commit for commit in commits if commit not in parents]
    with sealing(clone, tips) as sealer:
        counts = {commit: amend(sealer, commit) for commit in commits}
    signed = {commit: count for commit, count in counts.items() if count is not None}
    for commit, count in signed.items():
        say(f"Signed for {plural(count, 'file')} of {commit[:7]} as `outside`. Its grade is at most partial.")
    if not signed:
        say(f"There is nothing in {' '.join(revisions)} that receipts do not cover.")
    publish_if_pushed(repo, tips)
    if tips[-1] in signed and _lacks_gates(clone, sealer.records.policy, tips[-1]):
        run = f"`git receipt gate && git receipt push` with {tips[-1][:12]} checked out"
        say(f"Next: {run}, since the gates have no signed run on these files.")


def _named(clone: Clone, revision: str) -> list[str]:
    # A merge by itself must not sign for all that it brings in.
    return commits_of(clone, revision) if ".." in revision else [clone.repo.commit(revision)]


def _lacks_gates(clone: Clone, policy: Policy, commit: str) -> bool:
    runs = (run for receipt in clone.store.about(commit) for run in receipt.manifest.gates)
    fresh = {run.result.name for run in runs if run.tested != "stale"}
    return any(gate.required and not gate.by and name not in fresh for name, gate in policy.gates.items())

from pathlib import Path

import click

from git_receipt.cli.output import offline_option, policy_option, say, warn
from git_receipt.cli.verifying import opened, verified
from git_receipt.errors import ReceiptError
from git_receipt.git import patchfile
from git_receipt.record.disclose import documents
from git_receipt.report.text import plural
from git_receipt.store import export
from git_receipt.verify.request import ends


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path),
    required=True,
    metavar="PATH",
    help="A new folder.",
)
@click.option(
    "--withheld", is_flag=True, help="Add the commands and gate output that this machine has kept back."
)
@policy_option
@offline_option
def command(rev: str, folder: Path, withheld: bool, policy: str | None, offline: bool) -> None:
    """Write the receipts and a readable final.patch to a folder, which `verify --from` can check."""
    clone = opened(offline)
    verifier, verdicts = verified(clone, rev, policy)
    store, objects = clone.store, clone.objects
    commits = [verdict.result.commit or "" for verdict in verdicts]
    subjects = dict.fromkeys(
        [*commits, *(subject for verdict in verdicts for subject in verifier.subjects(verdict.cover))]
    )
    receipts = [
        receipt
        for subject in subjects
        for receipt in store.about(subject)
        if verifier.auditor.is_intact(receipt)
    ]
    if not receipts:
        raise ReceiptError(f"{rev} has no receipt to export", "`git receipt verify` says why.")
    detail = {
        subject: {sha256: store.artifact(sha256) for sha256 in store.disclosed(subject, store.roots.values())}
        for subject in subjects
    }
    for subject in subjects if withheld else ():
        detail[subject] |= documents(clone.repo, store.about(subject))
    start, _ = ends(clone.repo, rev)
    base = start or objects.commit(commits[-1]).parent
    contents = export.Contents(1, base, commits[-1], start is not None)
    patch = patchfile.render(
        clone.repo,
        objects.tree_of(clone.history.merge_base(base, contents.tip)),
        objects.tree_of(contents.tip),
    )
    export.write(clone.trees, folder, contents, patch, receipts, detail)
    say(f"Exported {plural(len(receipts), 'statement')} for {plural(len(commits), 'commit')} to {folder}.")
    if not all(verdict.result.ok for verdict in verdicts):
        warn("they do not verify here, so they will not there")

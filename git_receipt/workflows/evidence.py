"""Hands on the statements that verdicts rest on: into an export, or into the commits' notes."""

from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.git import patchfile
from git_receipt.record.disclose import documents
from git_receipt.store import export
from git_receipt.store.writer import Writer
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.cover import Cover
from git_receipt.verifier.layers import run_layer
from git_receipt.workflows.verify import Verified, ends


class Attached(NamedTuple):
    """What `attach` did."""

    # The commits whose notes were written, and those that no receipt covers.
    noted: list[str]
    uncovered: list[str]


def _subjects(verifier: Verifier, cover: Cover) -> list[str]:
    """The cover's commit, and the others whose statements its verdict can rest on."""
    receipts = list(cover.receipts)
    if cover.match and not cover.is_own:
        receipts += verifier.matcher.ancestry.predecessors(cover.match.run, cover.target)
    receipts += [receipt for vouch in verifier.vouches.of(cover.target) for receipt in vouch.receipts]
    commits = [cover.target.commit, *(receipt.commit for receipt in receipts if receipt.readable)]
    return list(dict.fromkeys(filter(None, commits)))


def write_export(verified: Verified, rev: str, folder: Path, withheld: bool) -> int:
    """Writes the statements and the patch of `rev` to a new folder. Returns how many statements it holds."""
    verifier, verdicts = verified
    clone = verifier.clone
    store, objects = clone.store, clone.objects
    subjects = dict.fromkeys(
        subject for verdict in verdicts for subject in _subjects(verifier, verdict.cover)
    )
    found = (receipt for subject in subjects for receipt in store.about(subject))
    receipts = [r for r in found if run_layer(verifier.integrity.check, [r]).status == "pass"]
    if not receipts:
        raise ReceiptError(f"{rev} has no receipt to export", "`git receipt verify` says why.")
    detail = {}
    for subject in subjects:
        detail[subject] = {
            name: store.artifact(name) for name in store.disclosed(subject, store.roots.values())
        }
        if withheld:
            detail[subject] |= documents(clone.repo, store.about(subject))
    start, tip = ends(clone.repo, rev)
    base = start or objects.commit(tip).parent
    patch = patchfile.render(
        clone.repo, objects.tree_of(clone.history.merge_base(base, tip)), objects.tree_of(tip)
    )
    export.write(
        clone.trees, folder, export.Contents(1, base, tip, start is not None), patch, receipts, detail
    )
    return len(receipts)


def write_notes(verified: Verified) -> Attached:
    """Adds to each covered commit's note the bundles that it lacks."""
    verifier, store = verified.verifier, verified.verifier.clone.store
    notes, uncovered = {}, []
    for result, cover, *_ in verified.verdicts:
        commit = result.commit or ""
        if not (cover.holds or cover.is_own):
            uncovered.append(commit)
            continue
        subjects = _subjects(verifier, cover) if cover.holds else [commit]
        bundles = {receipt.raw for subject in subjects for receipt in store.about(subject)}
        if missing := bundles - {receipt.raw for receipt in store.noted(commit)}:
            notes[commit] = missing
    Writer(store).add([], notes)
    return Attached(list(notes), uncovered)

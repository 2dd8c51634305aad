"""What a revision argument means to the commands that verify."""

from pathlib import Path

from msgspec.structs import replace

from git_receipt.cli.output import with_progress
from git_receipt.cli.sealing import before_reading
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.verify import request
from git_receipt.verify.result import Layer
from git_receipt.verify.verifier import Verdict, Verifier

Verified = tuple[Verifier, list[Verdict]]


def opened(offline: bool, repo: Repo | None = None) -> Clone:
    clone = Clone(repo or Repo.discover())
    clone.repo.offline = offline
    return clone


def verified(clone: Clone, rev: str | None, policy: str | None, export: Path | None = None) -> Verified:
    if export:
        return _from_export(clone, rev, policy, export)
    before_reading(clone)
    return _committed(clone, rev or "HEAD", policy)


def _committed(clone: Clone, rev: str, policy: str | None) -> Verified:
    return request.verify(clone, request.commits_of(clone, rev), policy, with_progress)


def worktree(clone: Clone, scan: Scan, policy: str | None, asked: bool) -> Verified:
    """Unless it was asked for, only while a stopped patch is uncommitted."""
    repo = clone.repo
    before_reading(clone)
    patch = stopped.awaiting(repo)
    if patch is None and asked:
        raise ReceiptError(
            "no stopped patch is waiting in this worktree", "Run `git receipt stop` first, or name a commit."
        )
    if patch is None or (not asked and (patch.settled or Session.current(repo))):
        return _committed(clone, "HEAD", policy)
    folders = [Session(repo, session).objects for session in patch.sessions]
    snapshot = scan.snapshot(folders[0])
    for folder in folders:
        clone.objects.borrow(folder)
    verifier = Verifier(clone, policy)
    target = clone.target_of(snapshot)
    return verifier, [verifier.worktree(patch.receipt(repo, clone.store.artifact), target)]


def _from_export(clone: Clone, rev: str | None, policy: str | None, folder: Path) -> Verified:
    from git_receipt.git import patchfile
    from git_receipt.store import export
    from git_receipt.store.reader import Store

    contents, patch, tree = export.read(clone.trees, folder)
    clone.store = Store(clone.trees, only=tree)
    verifier = Verifier(clone, policy)
    verdicts = verifier.commits(request.commits_of(clone, rev or contents.revision), with_progress)
    tip, objects = clone.repo.commit(contents.tip), clone.objects
    base = clone.history.merge_base(contents.base, tip) if contents.range else objects.commit(tip).parent
    if not patchfile.leads_to(clone.repo, objects.tree_of(base), patch, objects.tree_of(tip)):
        verdicts[-1] = contradicted(
            verdicts[-1], "altered-export", f"{export.PATCH} is not the change that was committed"
        )
    return verifier, verdicts


def contradicted(verdict: Verdict, reason: str, detail: str) -> Verdict:
    """For a copy that was handed over and that disagrees with the evidence."""
    layers = replace(verdict.result.layers, integrity=Layer("fail", reason, detail))
    return verdict._replace(
        result=replace(verdict.result, ok=False, grade="unverified", layers=layers, unmet=())
    )


def blocks(clone: Clone, raw: bytes, policy: str | None, export: Path | None) -> Verified:
    from git_receipt.report import block

    verdicts: list[Verdict] = []
    for pasted in block.read(raw):
        verifier, (*rest, verdict) = verified(clone, pasted["commit"], policy, export)
        if wrong := block.differences(pasted, verdict):
            verdict = contradicted(
                verdict, "altered-block", f"the block and the signed receipt differ in: {', '.join(wrong)}"
            )
        verdicts += [*rest, verdict]
    return verifier, verdicts

"""Turns `REV` or `A..B` into verdicts, fetching receipts once if some are lacking. The commands seal before they call it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy import branch
from git_receipt.verifier.commit import Progress, Verdict, Verifier
from git_receipt.verifier.cover import Cover
from git_receipt.verifier.result import Layer, Report, Unchecked
from git_receipt.workflows import fetch


class Verified(NamedTuple):
    """Verdicts, parents first, with the verifier that views can ask for more."""

    verifier: Verifier
    verdicts: list[Verdict]

    @property
    def report(self) -> Report:
        """What `verify` prints."""
        return self.verifier.report(self.verdicts)


def ends(repo: Repo, revision: str) -> tuple[str | None, str]:
    """The base and the tip of `A..B`. `REV` has no base."""
    start, dots, end = revision.partition("..")
    tip = repo.commit((end if dots else start) or "HEAD")
    return repo.commit(start or "HEAD") if dots else None, tip


def commits_of(clone: Clone, revision: str) -> list[str]:
    """Parents first. A merge by itself stands for all that it brings in."""
    if "..." in revision:
        raise ReceiptError(f"{revision} is a symmetric difference", "Use two dots: A..B.")
    base, tip = ends(clone.repo, revision)
    parents = clone.objects.commit(tip).parents
    if base is None and len(parents) < 2:
        return [tip]
    base = base or parents[0]
    if not clone.objects.has(base):
        raise clone.objects.missing(f"the parents of {tip[:7]}")
    commits = clone.history.between([tip], [base])
    if not commits:
        raise ReceiptError(
            f"{revision} holds no commits, so there is nothing to verify", "Check the order: OLD..NEW."
        )
    clone.history.require_whole(commits)
    return commits


def revision(
    clone: Clone,
    rev: str | None,
    policy: str | None = None,
    export: Path | None = None,
    progress: Progress = iter,
) -> Verified:
    """Verifies a commit or a range. With `export`, from that folder's receipts alone."""
    if export:
        return _from_export(clone, rev, policy, export, progress)
    return commits(clone, commits_of(clone, rev or "HEAD"), policy, progress)


def commits(
    clone: Clone, wanted: list[str], policy: str | None = None, progress: Progress = iter
) -> Verified:
    """The verdict on each commit. Raises ReceiptError if there can be none."""

    def verified() -> Verified:
        verifier = Verifier(clone, policy)
        return Verified(verifier, verifier.commits(wanted, progress))

    if any(_lacks_receipt(clone, commit) for commit in wanted):
        problem = fetch.attempt(clone)
        found = verified()
        if problem and any(needs_remote(clone, verdict.cover) for verdict in found.verdicts):
            remedy = "Receipts may be waiting there. Try again, or judge what is here with --offline."
            raise ReceiptError(problem.cause, remedy)
        return found
    found = verified()
    receipts = (receipt for verdict in found.verdicts for receipt in verdict.cover.receipts)
    if found.report.ok and (not fetch.policy_lags(clone) or all(map(clone.store.sealed_here, receipts))):
        return found
    # The remote may have a later gate run that mends a failure, or a revocation that ends a pass.
    before = clone.store.refs | branch.copies(clone.repo)
    fetch.attempt(clone)
    return found if before == clone.store.refs | branch.copies(clone.repo) else verified()


def _lacks_receipt(clone: Clone, commit: str) -> bool:
    return not clone.store.attached(commit) and len(clone.objects.commit(commit).parents) < 2


def needs_remote(clone: Clone, cover: Cover) -> bool:
    """Whether the verdict rests on the absence of a receipt, which only the remote can confirm."""
    commit = cover.target.commit
    if commit is None or cover.kind == "merge" or clone.store.attached(commit):
        return False
    return cover.has_unrecorded or not cover.holds


def _from_export(
    clone: Clone, rev: str | None, policy: str | None, folder: Path, progress: Progress
) -> Verified:
    from git_receipt.git import patchfile
    from git_receipt.store import export
    from git_receipt.store.reader import Store

    contents, patch, tree = export.read(clone.trees, folder)
    clone.store = Store(clone.trees, only=tree)
    verifier = Verifier(clone, policy)
    verdicts = verifier.commits(commits_of(clone, rev or contents.revision), progress)
    tip, objects = clone.repo.commit(contents.tip), clone.objects
    base = clone.history.merge_base(contents.base, tip) if contents.range else objects.commit(tip).parent
    if not patchfile.leads_to(clone.repo, objects.tree_of(base), patch, objects.tree_of(tip)):
        detail = f"{export.PATCH} is not the change that was committed"
        verdicts[-1] = contradicted(verdicts[-1], "altered-export", detail)
    return Verified(verifier, verdicts)


def contradicted(verdict: Verdict, reason: str, detail: str) -> Verdict:
    """The failing verdict for a copy that was handed over and that disagrees with the evidence."""
    layers = replace(verdict.result.layers, integrity=Layer("fail", reason, detail))
    result = replace(verdict.result, ok=False, grade="unverified", layers=layers, unmet=())
    return verdict._replace(result=result)


def history(clone: Clone, rev: str, newest: int = 0, since: str | None = None) -> list[str]:
    """All of REV's history, or a range, parents first. `newest` is 0 for no limit."""
    base, tip = ends(clone.repo, rev)
    limits = [f"--max-count={newest}"] if newest else []
    if since:
        limits.append(f"--since={since}")
    # Ordering by topology would walk all of history first.
    return clone.history.between([tip], [base], *limits, ordered=not newest)


def survey(
    clone: Clone, wanted: list[str], policy: str | None = None, progress: Progress = iter
) -> tuple[Verifier, Iterator[Verdict | Unchecked]]:
    """For views over history: the verdict on each commit by itself, or why it can have none."""
    problem = fetch.for_commits(clone, wanted)
    verifier = Verifier(clone, policy)

    def judged(commit: str) -> Verdict | Unchecked:
        verdict = verifier.alone(commit)
        if problem and isinstance(verdict, Verdict) and needs_remote(clone, verdict.cover):
            return Unchecked(commit, verdict.result.title, f"{problem.cause}. Its receipt may be there.")
        return verdict

    return verifier, map(judged, progress(wanted))

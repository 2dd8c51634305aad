"""The functions that the package exports, as docs/api.md describes them. None of them seals or publishes."""

import os
from collections.abc import Sequence
from pathlib import Path

from git_receipt.evidence.canonical import well_formed
from git_receipt.git import blame as git_blame
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.report import blame as blame_view
from git_receipt.report import block, review
from git_receipt.report import claims as claims_view
from git_receipt.report import stats as stats_view
from git_receipt.report import stats_rows as rows_view
from git_receipt.report import why as why_view
from git_receipt.report.blame import Blame
from git_receipt.report.claims import Claims
from git_receipt.report.review import Review
from git_receipt.report.stats import Stats
from git_receipt.report.stats_rows import CommitRow
from git_receipt.report.survival import Range
from git_receipt.report.why import Why
from git_receipt.report.why_place import Place
from git_receipt.store.remotes import main_remote
from git_receipt.verifier.commit import Progress, Verifier
from git_receipt.verifier.result import Report
from git_receipt.workflows import fetch
from git_receipt.workflows import verify as verifying
from git_receipt.workflows.opening import StrPath, opened


def _path(name: StrPath | None) -> Path | None:
    return None if name is None else Path(name)


def verify(
    rev: str | None = None,
    *,
    repo: StrPath | None = None,
    policy: str | None = None,
    export: StrPath | None = None,
    offline: bool = False,
    timeout: float | None = None,
    progress: Progress = iter,
) -> Report:
    """The verdict on a commit or a range `A..B`; by default on HEAD. Raises ReceiptError if there can be none."""
    with opened(repo, offline, timeout) as clone:
        return verifying.revision(clone, rev, policy, _path(export), progress).report


def show(
    rev: str | None = None,
    *,
    repo: StrPath | None = None,
    policy: str | None = None,
    export: StrPath | None = None,
    offline: bool = False,
    timeout: float | None = None,
    progress: Progress = iter,
) -> Review:
    """The verdict, with who did what, the cost, and what a reviewer should look at first."""
    with opened(repo, offline, timeout) as clone:
        return review.of(*verifying.revision(clone, rev, policy, _path(export), progress))


def claims(
    rev: str | None = None,
    *,
    repo: StrPath | None = None,
    policy: str | None = None,
    export: StrPath | None = None,
    offline: bool = False,
    timeout: float | None = None,
    progress: Progress = iter,
) -> Claims:
    """The agents' claims that a check passes, in a commit or a range, each with its verdict and its run."""
    with opened(repo, offline, timeout) as clone:
        return claims_view.of(verifying.revision(clone, rev, policy, _path(export), progress).verdicts)


def blame(
    file: StrPath,
    rev: str = "HEAD",
    *,
    repo: StrPath | None = None,
    policy: str | None = None,
    offline: bool = False,
    timeout: float | None = None,
) -> Blame:
    """Who wrote each line of a file, as `rev` has it. A relative path starts at `repo`."""
    with opened(repo, offline, timeout) as clone:
        lines = git_blame.blame(clone.repo, clone.repo.commit(rev), os.path.join(repo or "", file))
        problem = fetch.for_commits(clone, {line.commit for line in lines})
        return blame_view.of(Verifier(clone, policy), lines, unreachable=problem is not None)


def why(
    file: StrPath,
    line: int,
    last: int | None = None,
    rev: str | None = None,
    *,
    repo: StrPath | None = None,
    private: bool = False,
    identities: Sequence[StrPath] = (),
    policy: str | None = None,
    offline: bool = False,
    timeout: float | None = None,
) -> Why:
    """The turns behind a line, or those up to `last`, of the worktree or `rev`. Only `private` gives private text."""
    with opened(repo, offline, timeout) as clone:
        name = os.path.join(repo or "", file) if clone.repo.top else os.fspath(file)
        place = Place(name, line, line if last is None else last)
        return why_view.of(clone, place, rev, policy, private, [Path(key) for key in identities])


def stats(
    rev: str = "HEAD",
    *,
    repo: StrPath | None = None,
    since: str | None = None,
    policy: str | None = None,
    offline: bool = False,
    timeout: float | None = None,
    progress: Progress = iter,
) -> Stats:
    """Coverage, grades, gates, shares of lines, survival and cost, over the history of `rev` or a range."""
    with opened(repo, offline, timeout) as clone:
        _, tip = verifying.ends(clone.repo, rev)
        return stats_view.summarise(stats_rows(clone, rev, since, policy, progress), tip)


def stats_rows(
    clone: Clone, rev: str, since: str | None, policy: str | None, progress: Progress
) -> list[CommitRow]:
    """The rows that `stats` sums up, one a commit. Not exported."""
    verifier, verdicts = verifying.survey(clone, verifying.history(clone, rev, since=since), policy, progress)
    repo = clone.repo
    name = repo.config.get(f"remote.{main_remote(repo)}.url") or (repo.top or repo.git_dir).name
    span = Range(*verifying.ends(repo, rev), since)
    return rows_view.of(verifier, verdicts, span, well_formed(without_credentials(name)))


def verify_blocks(clone: Clone, text: bytes, policy: str | None, export: Path | None) -> Report:
    """The verdict on the commit of each block in a text, failed where the block says otherwise. Not exported."""
    verdicts = []
    for pasted in block.read(text):
        verifier, (*earlier, verdict) = verifying.revision(clone, pasted["commit"], policy, export)
        if wrong := block.differences(pasted, verdict):
            detail = f"the block and the signed receipt differ in: {', '.join(wrong)}"
            verdict = verifying.contradicted(verdict, "altered-block", detail)
        verdicts += [*earlier, verdict]
    return verifier.report(verdicts)

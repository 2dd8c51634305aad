"""The history page: each commit with its grade, signer, agent's share and cost."""

from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence.checks import UNBACKED
from git_receipt.match.clone import Clone
from git_receipt.report import claims, log, pages, stats, stats_rows, stats_text
from git_receipt.report.links import Links
from git_receipt.report.log import LoggedCommit
from git_receipt.report.stats_rows import CommitRow
from git_receipt.verifier.commit import Verdict
from git_receipt.verifier.result import Unchecked
from git_receipt.workflows import verify

# Each commit of a page is verified. The rest are on the next page.
PAGE_COMMITS = 30
# Git counts commits in 32 bits. A later page is an error.
_LAST_PAGE = 1_000_000
# The menu has those with the newest commits. Any other can be named in the address.
_BRANCHES = 20


class _Entry(NamedTuple):
    logged: LoggedCommit
    day: str
    # None for a clean merge, which is no work of its own.
    row: CommitRow | None
    false_claims: list[str]
    # Whether it fails for having no receipt.
    is_unrecorded: bool


def branches(clone: Clone) -> list[str]:
    """The names of the branches with the newest commits."""
    options = (f"--count={_BRANCHES}", "--sort=-committerdate", "--format=%(refname:short)")
    return clone.repo.lines("for-each-ref", *options, "refs/heads")


def render(clone: Clone, links: Links, page: int) -> str:
    """The page. Raises ReceiptError if the history has no such page."""
    no_page = ReceiptError(f"the history of {links.rev} has no page {page}", "Start from page 1.")
    if not 1 <= page <= _LAST_PAGE:
        raise no_page
    end = page * PAGE_COMMITS
    newest_first = verify.history(clone, links.rev, end + 1)[::-1]
    wanted = newest_first[end - PAGE_COMMITS : end]
    if page > 1 and not wanted:
        raise no_page
    verifier, judged = verify.survey(clone, wanted[::-1])
    verdicts = list(judged)
    rows = {row.commit: row for row in stats_rows.of(verifier, verdicts, None, links.repository)}
    return pages.render(
        "history.html",
        site=links,
        entries=[_entry(clone, verdict, rows) for verdict in reversed(verdicts)],
        stats=stats.summarise(list(rows.values()), links.tip),
        policy=verifier.policies.current.source,
        branches=branches(clone),
        has_receipts=bool(clone.store.refs),
        page=page,
        has_older=len(newest_first) > end,
        percent=stats_text.percent,
    )


def _entry(clone: Clone, verdict: Verdict | Unchecked, rows: dict[str, CommitRow]) -> _Entry:
    logged = log.logged(verdict)
    last_claims = verdict.result.last_claims if isinstance(verdict, Verdict) else ()
    false_claims = [
        f"{claim.verdict}: {claims.sentence(claim)}"
        for claim in last_claims
        if claim.stands and claim.verdict in UNBACKED
    ]
    day = stats_rows.time_of(clone.objects.commit(logged.commit))[:10]
    is_unrecorded = isinstance(verdict, Verdict) and verdict.result.unrecorded is not None
    return _Entry(logged, day, rows.get(logged.commit), false_claims, is_unrecorded)

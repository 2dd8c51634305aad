"""The stats page: the sums over a history, and their charts."""

from git_receipt.match.clone import Clone
from git_receipt.report import pages, stats, stats_rows, stats_text
from git_receipt.report.links import Links
from git_receipt.report.site import charts, periods
from git_receipt.workflows import verify

# Each commit is verified, which takes seconds for this many. The page says that older ones are left out.
MOST_COMMITS = 1_000


def render(clone: Clone, links: Links) -> str:
    """The page, for the newest commits of a history or a range."""
    commits = verify.history(clone, links.rev, MOST_COMMITS + 1)
    verifier, verdicts = verify.survey(clone, commits[-MOST_COMMITS:])
    rows = stats_rows.of(verifier, verdicts, None, links.repository)
    unit, found = periods.of(rows, links.tip) if rows else ("day", [])
    return pages.render(
        "stats.html",
        site=links,
        stats=stats.summarise(rows, links.tip),
        newest=MOST_COMMITS if len(commits) > MOST_COMMITS else None,
        unit=unit,
        periods=found,
        charts=[chart(found) for chart in (charts.share, charts.cost, charts.claims)] if found else [],
        percent=stats_text.percent,
        cost_words=stats_text.cost_words,
    )

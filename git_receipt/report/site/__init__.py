"""The pages of `git receipt serve`, each as whole HTML. None seals or fetches, or knows anything of HTTP.

Each raises ReceiptError for a bad revision, path, line or page. With no `rev`, a page is of HEAD.
"""

from git_receipt.errors import ReceiptError
from git_receipt.match.clone import Clone
from git_receipt.report import pages, review
from git_receipt.report.html import Page
from git_receipt.report.links import Links
from git_receipt.report.private import Private
from git_receipt.report.site import commits, files, totals
from git_receipt.workflows import verify


def history(clone: Clone, rev: str | None, page: int = 1) -> str:
    """One page of commits with their grades, newest first. Pages count from 1."""
    links = _begin(clone, rev)
    return _empty(clone, links) or commits.render(clone, links, page)


def receipt(clone: Clone, rev: str | None, private: Private | None) -> str:
    """What `show --format html` gives, with links to the other pages."""
    links = _begin(clone, rev)
    verifier, verdicts = verify.revision(clone, links.rev)
    shown = review.of(verifier, verdicts)
    if private:
        shown = review.with_detail(shown, verifier, verdicts, private)
    # The way back from a commit is to the whole history.
    return "".join(Page(verifier, verdicts, shown).render(links._replace(rev="HEAD")))


def file(clone: Clone, rev: str | None, path: str) -> str:
    """A folder's listing, or a file's lines by author. The path is from the top, as receipts write it."""
    links = _begin(clone, rev)
    return _empty(clone, links) or files.render(clone, links, path.strip("/"))


def turn(clone: Clone, rev: str | None, path: str, line: int, private: Private | None) -> str:
    """The turn behind a line. Only `private` gives its prompt, its answer and its commands' text."""
    return files.render_turn(clone, _begin(clone, rev), path, line, private)


def stats(clone: Clone, rev: str | None) -> str:
    """Charts of the agents' share, the cost and the claims over time."""
    links = _begin(clone, rev)
    return _empty(clone, links) or totals.render(clone, links)


def error(status: int, cause: str, remedy: str) -> str:
    """What went wrong and what to do next. It says nothing of the repository."""
    return pages.render("error.html", site=Links("", "HEAD"), status=status, cause=cause, remedy=remedy)


def _begin(clone: Clone, rev: str | None) -> Links:
    """Keeps the clone from fetching, and returns the links for this revision."""
    if rev and "\0" in rev:
        raise ReceiptError("a revision cannot have a zero byte", "Check the name.")
    repo = clone.repo
    repo.offline = True
    return Links((repo.top or repo.git_dir).name, rev or "HEAD")


def _empty(clone: Clone, links: Links) -> str | None:
    """The page for a HEAD that has no commit yet, or else None."""
    if links.rev != "HEAD" or clone.repo.resolve("HEAD"):
        return None
    return pages.render("empty.html", site=links, branches=commits.branches(clone))

"""Signed, verifiable records of AI-assisted coding sessions, kept in git. docs/api.md describes these names."""

from typing import TYPE_CHECKING

from git_receipt.errors import GitError, MissingObject, ReceiptError

__version__ = "0.1.0"
__all__ = [
    "Blame",
    "Claims",
    "GitError",
    "MissingObject",
    "ReceiptError",
    "Report",
    "Review",
    "Stats",
    "Why",
    "blame",
    "claims",
    "show",
    "stats",
    "verify",
    "why",
]

if TYPE_CHECKING:
    from git_receipt.api import blame, claims, show, stats, verify, why
    from git_receipt.report.blame import Blame
    from git_receipt.report.claims import Claims
    from git_receipt.report.review import Review
    from git_receipt.report.stats import Stats
    from git_receipt.report.why import Why
    from git_receipt.verifier.result import Report
else:
    # Every hook imports this package, so the API loads on first use.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from git_receipt import api

        return getattr(api, name)

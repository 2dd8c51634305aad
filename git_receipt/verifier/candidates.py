"""Lists the choices of receipts that could speak for a commit. None of them has been checked."""

from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.evidence.manifest import COVERING
from git_receipt.evidence.patch import Difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Match, Matcher
from git_receipt.match.merges import resolved_by_hand
from git_receipt.search.finder import Finder


class Candidate(NamedTuple):
    """Receipts to try for a commit. With none, the commit is tried by itself."""

    target: Target
    receipts: tuple[Receipt, ...] = ()
    # None for a merge commit, and where there is no receipt that can be read.
    match: Match | None = None
    # For a merge commit, the paths that differ from the automatic merge.
    resolved: dict[str, Difference] | None = None

    @property
    def is_merge(self) -> bool:
        """Whether the commit has several parents."""
        return self.resolved is not None

    @property
    def is_clean_merge(self) -> bool:
        """Whether the commit is exactly the automatic merge of its parents."""
        return self.resolved == {}

    @property
    def by_content(self) -> bool:
        """Whether the receipts name other commits, as after a rebase or a squash."""
        return self.match is not None and self.receipts[-1].commit != self.target.commit


class Candidates:
    """The verifier's only use of the search."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._finder = matcher, Finder(matcher)

    def of(self, target: Target) -> Iterator[list[Candidate]]:
        """In batches, the cheapest first: the commit's own receipts, those in its note, then what a search finds."""
        clone, commit = self._matcher.clone, target.commit
        assert commit is not None
        own = clone.store.about(commit, *COVERING)
        if len(clone.objects.commit(commit).parents) > 1:
            resolved = resolved_by_hand(clone, commit)
            if resolved:
                yield [Candidate(target, (receipt,), None, resolved) for receipt in own]
            yield [Candidate(target, resolved=resolved)]
            return
        yield [Candidate(target, (receipt,), self._matcher.own(receipt, target)) for receipt in own]
        for receipt in clone.store.attached(commit):
            if not receipt.readable or receipt.commit is None:
                # One that names no commit is a worktree's, and fails the baseline layer.
                yield [Candidate(target, (receipt,))]
            elif receipt.commit != commit and receipt.manifest.kind in COVERING:
                match = self._matcher.by_content([receipt], target)
                if match:
                    yield [Candidate(target, match.run.receipts, match)]
        for candidate in self.by_search(target):
            yield [candidate]

    def by_search(self, target: Target) -> Iterator[Candidate]:
        """The runs that are the commit's record. The search only names receipts; they are matched afresh here."""
        for proposed in self._finder.search(target):
            match = self._matcher.by_content(proposed.run.line, target)
            if match and match.is_record:
                yield Candidate(target, match.run.receipts, match)

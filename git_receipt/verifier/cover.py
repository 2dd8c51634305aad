"""A cover is one choice of receipts for a commit, with the results of the first five layers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from git_receipt.evidence.patch import Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Match
from git_receipt.verifier.candidates import Candidate
from git_receipt.verifier.result import File, Layer, MatchKind, PatchLayer, SignatureLayer


class Audit(NamedTuple):
    """The first four layers, which say whether receipts are genuine and trusted."""

    schema: Layer
    integrity: Layer
    signature: SignatureLayer
    baseline: Layer

    @classmethod
    def skipped(cls, reason: str) -> "Audit":
        """All four, not run."""
        skip = Layer("skip", reason)
        return cls(skip, skip, SignatureLayer("skip", reason), skip)

    @property
    def passed(self) -> bool:
        """Whether all four ran and passed."""
        return all(layer.status == "pass" for layer in self)

    @property
    def failed(self) -> bool:
        """Whether one of them failed."""
        return any(layer.status == "fail" for layer in self)


# Verifier.audit: receipts, the commit that they are to speak for, and a check of their place in history.
Auditor = Callable[[Sequence[Receipt], str | None, Callable[[], None] | None], Audit]


class Cover(NamedTuple):
    """A candidate that has been checked. It covers the commit only if it `holds`."""

    candidate: Candidate
    audit: Audit
    patch: PatchLayer
    # The origin of each path that the receipts account for.
    origins: dict[str, Origin]

    @property
    def target(self) -> Target:
        """The commit under test."""
        return self.candidate.target

    @property
    def receipts(self) -> tuple[Receipt, ...]:
        """Oldest first."""
        return self.candidate.receipts

    @property
    def match(self) -> Match | None:
        """How the receipts' patch stands to the commit."""
        return self.candidate.match

    @property
    def holds(self) -> bool:
        """Whether the patch layer passed, and none before it failed."""
        return self.patch.status == "pass" and not self.audit.failed

    @property
    def exempt(self) -> bool:
        """Whether the commit has no receipt, and the policy asks for none."""
        return self.patch.reason == "exempt"

    @property
    def has_unrecorded(self) -> bool:
        """Whether the policy has excused changes that no receipt covers."""
        return self.patch.reason in ("exempt", "unrecorded")

    @property
    def is_own(self) -> bool:
        """Whether its receipts name this very commit."""
        return bool(self.receipts) and not self.candidate.by_content

    @property
    def has_trusted_record(self) -> bool:
        """Whether trusted receipts of other commits are this commit's record, wholly or in part.

        A squash that was made where work is recorded has one receipt of its own, which lists the unrecorded paths.
        """
        if not (self.audit.passed and self.match and self.match.is_record):
            return False
        if self.candidate.by_content:
            return True
        listed = self.receipts[0].patch.unrecorded
        return bool(listed) and self.match.run.whole and set(self.patch.paths) <= set(listed)

    @property
    def is_proved(self) -> bool:
        """Whether its sessions, its cost and the authors of the paths in `origins` can be believed."""
        return (self.holds and self.audit.passed) or self.has_trusted_record

    @property
    def kind(self) -> MatchKind:
        """One word for how the commit matched."""
        if self.candidate.is_clean_merge:
            return "merge"
        if self.exempt or not (self.match or self.candidate.is_merge):
            return "none"
        if self.patch.status == "fail":
            return "different"
        return "replayed" if self.match and self.match.comparison.replayed else "exact"

    @property
    def files(self) -> tuple[File, ...]:
        """The files that the commit changes; for a merge, those that were resolved by hand."""
        diff = self.target.diff
        paths = [*self.origins, *self.patch.modified] if self.candidate.is_merge else diff
        return tuple(
            File(path, difference(*diff[path]) if path in diff else "modified", self.origins.get(path))
            for path in paths
        )

    def covers(self, path: str) -> bool:
        """Whether what the commit did to this path is accounted for, even if other paths are not."""
        return (self.holds or self.is_proved) and path not in self.patch.paths

    def rank(self) -> tuple[int, ...]:
        """The best sorts first. Among failures that is the one that says most, and the one that a policy may excuse.

        In order: it holds; its files match; it names this commit; it is trusted; it proves more paths; it is no
        vouch; all of it came from sessions.
        """
        return (
            not self.holds,
            self.patch.status != "pass",
            not self.is_own,
            not self.audit.passed,
            -len(self.origins),
            any(receipt.readable and receipt.manifest.kind == "vouch" for receipt in self.receipts),
            any(origin != "session" for origin in self.origins.values()),
        )

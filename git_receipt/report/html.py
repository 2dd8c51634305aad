"""`show`, as one page. This chooses what the page holds, and templates/review.html lays it out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from git_receipt.evidence.chain import Entry
from git_receipt.evidence.events import PAYLOADS
from git_receipt.evidence.patch import NO_AGENT, PRE_EXISTING, UNKNOWN, By
from git_receipt.match import lines
from git_receipt.report import advice, authors, detail, diff, outline, pages, stats_text
from git_receipt.report.links import Links
from git_receipt.report.review import CommitReview, Reading, Review
from git_receipt.report.text import plural
from git_receipt.report.timeline import Cite, Row, Timeline
from git_receipt.verifier.commit import Verdict, Verifier

# A browser slows down past these. The page says where it leaves the rest out.
_DIFF_LINES = 20_000
_EVENTS = 5_000
# Files that begin after this many lines are folded.
_UNFOLDED_LINES = 300
_LINKS = 3
_AUTHORS = {"agent": "agent"} | {author.by: author.name for author in (NO_AGENT, PRE_EXISTING, UNKNOWN)}


class _File(NamedTuple):
    path: str
    about: list[str]
    lines: list[diff.Line]
    is_open: bool
    is_cut: bool
    # Whether the commit has it as a plain file, which then has a page of its own.
    is_file: bool


class Page:
    """The page for one review. It keeps count of the room that is left, so it renders once."""

    def __init__(self, verifier: Verifier, verdicts: Sequence[Verdict], review: Review) -> None:
        self._verifier, self._review = verifier, review
        self._readings = [Reading.of(verifier, verdict) for verdict in verdicts]
        # What links point to, and what is on the page for them to reach.
        self._linked = {cite for task in review.tasks for cite in task.evidence[:_LINKS]}
        self._shown: set[Cite] = set()
        self._line_count = self._event_count = 0

    def render(self, links: Links | None = None) -> Iterator[str]:
        """The HTML, with the newest commit first. Without `links`, it refers to nothing outside itself."""
        review = self._review
        title = review.commits[-1].title
        if len(review.commits) > 1:
            title = f"{plural(len(review.commits), 'commit')}, to {title}"
        lead = list(outline.lead(review))
        self._linked.update(cite for fact in lead for cite in fact.cites)
        sections = list(map(self._section, reversed(review.commits), reversed(self._readings)))
        yield pages.render(
            "review.html",
            site=links,
            review=review,
            new_lines=_new_lines(review),
            failure=_failure(review),
            title=title,
            lead=lead,
            sections=sections,
            authors=_AUTHORS,
            percent=stats_text.percent,
            most_links=_LINKS,
            private_heading=detail.HEADING,
        )

    def _section(self, commit: CommitReview, reading: Reading) -> dict[str, object]:
        facts = list(outline.facts(commit))
        self._linked.update(cite for fact in facts for cite in fact.cites[:_LINKS])
        timeline = Timeline(self._verifier.clone.store, reading.statements)
        entries = timeline.shared(*PAYLOADS)
        entries += self._gate_events(commit, self._linked - self._shown - set(map(Cite.of, entries)))
        rows = list(self._rows(timeline, entries))
        fields = {cite: value for cite, value in _signed_fields(commit, reading) if cite not in self._shown}
        self._shown.update(fields)
        return {
            "commit": commit,
            "facts": facts,
            "files": [self._file(reading.verdict, path, about) for path, *about in outline.files(commit)],
            "events": rows,
            "event_count": len(entries),
            "events_verified": reading.verified or not reading.statements,
            "events_cut": self._event_count >= _EVENTS,
            "fields": {cite: msgspec.json.encode(value).decode() for cite, value in fields.items()},
        }

    def _file(self, verdict: Verdict, path: str, about: list[str]) -> _File:
        is_open = self._line_count < _UNFOLDED_LINES
        shown = list(islice(self._diff(verdict, path), _DIFF_LINES - self._line_count))
        self._line_count += len(shown)
        _, version = verdict.cover.target.diff.get(path, (None, None))
        is_cut, is_file = self._line_count == _DIFF_LINES, bool(version and version.is_file)
        return _File(path, about, shown, is_open, is_cut, is_file)

    def _diff(self, verdict: Verdict, path: str) -> Iterator[diff.Line]:
        clone = self._verifier.clone
        versions = verdict.cover.target.diff.get(path, (None, None))
        before, after = (lines.text(clone.objects, version) for version in versions)
        if before is not None and after is not None and before != after:
            labels = authors.of_file(self._verifier, verdict.cover, path)
            yield from diff.lines(before, after, labels)

    def _gate_events(self, commit: CommitReview, wanted: set[Cite]) -> list[Entry]:
        """A gate's event can lie outside this commit's share, or in another commit's statement."""
        if not any(cite.session for cite in wanted):
            return []
        store = self._verifier.clone.store
        statements = [statement for reading in self._readings for statement in reading.statements]
        if commit.commit:
            statements += store.about(commit.commit)
        with_gates = {gate.receipt for gate in commit.layers.gates.gates}
        timeline = Timeline(store, [statement for statement in statements if statement.id in with_gates])
        return [entry for entry in timeline.whole() if Cite.of(entry) in wanted]

    def _rows(self, timeline: Timeline, entries: list[Entry]) -> Iterator[Row]:
        """Each event once. One that a link points to is shown even on a full page."""
        for entry in entries:
            cite = Cite.of(entry)
            if cite not in self._shown and (self._event_count < _EVENTS or cite in self._linked):
                self._shown.add(cite)
                self._event_count += 1
                yield timeline.row(entry)


def _new_lines(review: Review) -> Counter[By]:
    """How many new lines each kind of author wrote, by the verified receipts."""
    counts = Counter[By]()
    for commit in review.commits:
        if commit.claims and commit.claims.verified:
            for by_author in commit.claims.lines.values():
                counts.update(by_author)
    return counts


def _failure(review: Review) -> tuple[str, str] | None:
    """Why the first failing commit fails, and what to do about it."""
    for commit in review.commits:
        if not commit.ok:
            return advice.why(commit), advice.next_step(commit, review.commits)
    return None


def _signed_fields(commit: CommitReview, reading: Reading) -> Iterator[tuple[Cite, object]]:
    for vouch in commit.vouched:
        yield Cite(vouch.receipt, "signature"), vouch
    for receipt in reading.statements:
        manifest = receipt.manifest
        signed = {"id": receipt.id, "commit": receipt.commit, "author": manifest.author}
        yield Cite(receipt.id, "signature"), signed | {"sealed_at": manifest.sealed_at}
        yield Cite(receipt.id, "patch"), {"sha256": manifest.patch}
        yield Cite(receipt.id, "baseline"), receipt.baseline(manifest.sessions[0])
        yield Cite(receipt.id, "coverage"), manifest.coverage
        yield Cite(receipt.id, "cost"), manifest.cost

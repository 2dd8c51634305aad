"""`show`, as one page: no script, and no request for anything."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from typing import get_args

import msgspec

from git_receipt.evidence.events import PAYLOADS
from git_receipt.evidence.patch import UNKNOWN, By
from git_receipt.git import merge
from git_receipt.match import lines
from git_receipt.report import outline
from git_receipt.report.review import CommitReview, Reading, Review
from git_receipt.report.tasks import Cite
from git_receipt.report.text import plural, safe
from git_receipt.report.timeline import Timeline
from git_receipt.verify import authors
from git_receipt.verify.verifier import Verdict, Verifier

_DIFF_LINES = 20_000
_EVENTS = 5_000
_CONTEXT = 3
_LINE = 2_000


def _text(text: str) -> str:
    return escape(safe(text))


def _anchor(cite: Cite) -> str:
    return f"e-{cite.session}-{cite.sequence}" if cite.session else f"r-{cite.receipt}-{cite.field}"


def _badge(kind: str, text: str) -> str:
    return f'<span class="badge {kind}">{text}</span>'


def _verdict(ok: bool, grade: str) -> str:
    return _badge(grade if ok else "fail", f"{'PASS' if ok else 'FAIL'} {grade}")


class Page:
    def __init__(self, verifier: Verifier, verdicts: Sequence[Verdict], review: Review) -> None:
        self._verifier, self._review = verifier, review
        self._readings = [Reading.of(verifier, verdict) for verdict in verdicts]
        self._cited: set[Cite] = set()
        self._anchors: set[str] = set()
        self._lines = self._events = 0

    def _cites(self, cites: Sequence[Cite], verified: bool) -> str:
        self._cited |= set(cites[:3])
        links = "".join(f' <a class="cite" href="#{_anchor(cite)}">{cite}</a>' for cite in cites[:3])
        return links if verified else f" {_badge('unverified', outline.UNVERIFIED)}{links}"

    def _new(self, cite: Cite) -> bool:
        new = _anchor(cite) not in self._anchors
        self._anchors.add(_anchor(cite))
        return new

    def render(self) -> Iterator[str]:
        review = self._review
        tip = review.commits[-1]
        title = _text(
            tip.title
            if len(review.commits) == 1
            else f"{plural(len(review.commits), 'commit')}, to {tip.title}"
        )
        yield (
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
        )
        yield (
            """<meta http-equiv="Content-Security-Policy" content="default-src"""
            """ 'none'; style-src 'unsafe-inline'; img-src data:">"""
        )
        yield (
            f'<link rel="icon" href="data:,"><title>Receipt: {title}</title>'
            f"<style>{(files(__package__) / 'page.css').read_text()}</style>"
        )
        yield f"<header><h1>{_verdict(review.ok, review.grade)} {title}</h1>"
        yield f'<p class="soft">Policy: {_text(review.policy.source)}. Cost: {outline.spent(review.cost)}.</p></header><main>'
        yield "<h2>Look here first</h2><ol>" if review.tasks else "<p>No rule singles anything out.</p><ol>"
        for task in review.tasks:
            yield f"<li>{_text(task.summary)}{self._cites(task.evidence, task.verified)}<code>{_text(task.next)}</code></li>"
        yield "</ol>"
        for commit, reading in reversed(list(zip(review.commits, self._readings, strict=True))):
            yield from self._commit(commit, reading)
        yield f"</main><footer>{outline.NOT_EVIDENCE.replace('`', '')}</footer></html>"

    def _commit(self, commit: CommitReview, reading: Reading) -> Iterator[str]:
        verdict = _verdict(commit.ok, commit.grade) + _text(commit.title) if len(self._readings) > 1 else ""
        yield f"<section><h2>Commit <code>{(commit.commit or 'worktree')[:12]}</code> {verdict}</h2><p>"
        yield from (
            _badge(layer.status, f"{name}: {layer.status}") for name, layer in commit.layers.by_name().items()
        )
        yield "</p><dl>"
        for fact in outline.facts(commit):
            yield f"<dt>{fact.label}</dt><dd>{_text(fact.text)}{self._cites(fact.cites, fact.verified)}</dd>"
        yield (
            '</dl><p class="key">New lines: '
            + " ".join(f'<span class="by-{by}">{by}</span>' for by in get_args(By))
            + "</p>"
        )
        for path, change, origin, share in outline.files(commit):
            about = ", ".join(filter(None, (change, origin, share)))
            yield (
                f"<details{' open' * (self._lines < 300)}><summary><code>{_text(path)}</code> "
                f'<span class="soft">{about}</span></summary>'
            )
            yield from self._diff(reading.verdict, path)
            yield "</details>"
        yield from self._timeline(reading)
        yield from self._fields(commit, reading)
        yield "</section>"

    def _diff(self, verdict: Verdict, path: str) -> Iterator[str]:
        clone = self._verifier.clone
        pair = (
            verdict.cover.target.diff.get(path, (None, None)) if self._lines < _DIFF_LINES else (None, None)
        )
        before, after = (lines.text(clone.objects, version) for version in pair)
        if before is None or after is None or before == after:
            yield (
                '<pre class="soft">No lines are shown: the file'
                " is not text, or only its mode changed, or the page is full.</pre>"
            )
            return
        old, new, shown = merge.lines(before), merge.lines(after), 0
        labels = authors.of_file(clone, self._verifier.covers.finder, verdict.cover, path)
        hunks = merge.hunks(before, after)
        yield '<table class="diff">'
        for hunk, limit in zip(hunks, [*(later.new.start for later in hunks[1:]), len(new)], strict=True):
            start, stop = max(shown, hunk.new.start - _CONTEXT), min(limit, hunk.new.stop + _CONTEXT)
            yield from self._row("soft", "⋯", "", b"") if start > shown else ()
            for number in range(start, hunk.new.start):
                yield from self._row("", str(number + 1), "", b"  " + new[number])
            for number in hunk.old:
                yield from self._row("removed", "", "", b"- " + old[number])
            for number in range(hunk.new.start, stop):
                by = (
                    ((labels[number] if number < len(labels) else None) or UNKNOWN).by
                    if number in hunk.new
                    else ""
                )
                yield from self._row(
                    by and f"by-{by}", str(number + 1), by, (b"+ " if by else b"  ") + new[number]
                )
            shown = stop
        yield (
            "</table>"
            if self._lines < _DIFF_LINES
            else '</table><pre class="soft">The page is full; the rest is left out.</pre>'
        )

    def _row(self, kind: str, number: str, by: str, line: bytes) -> Iterator[str]:
        self._lines += 1
        if self._lines < _DIFF_LINES:
            text = _text(line[:_LINE].decode(errors="replace").rstrip("\r\n").expandtabs(4)) + " […]" * (
                len(line) > _LINE
            )
            # In words too, for those who cannot tell the colours apart.
            yield f'<tr class="{kind}"><td>{number}</td><td>{by.partition("-")[0]}</td><td>{text}</td></tr>'

    def _timeline(self, reading: Reading) -> Iterator[str]:
        statements, commit = reading.statements, reading.verdict.result.commit
        timeline = Timeline(self._verifier.clone.store, statements)
        entries = timeline.shared(*PAYLOADS)
        # A gate's event can lie outside this commit's share, or in another commit's statement.
        lacking = {
            (c.session, c.sequence) for c in self._cited if c.session and _anchor(c) not in self._anchors
        }
        lacking -= {(entry.event.session_id, entry.event.sequence) for entry in entries}
        witnesses = {gate.receipt for gate in reading.verdict.result.layers.gates.gates}
        sources = (
            [r for other in self._readings for r in other.statements if r.id in witnesses] if lacking else []
        )
        sources += (
            [r for r in self._verifier.clone.store.about(commit) if r.id in witnesses]
            if lacking and commit
            else []
        )
        entries += [
            e
            for e in Timeline(self._verifier.clone.store, sources).whole()
            if (e.event.session_id, e.event.sequence) in lacking
        ]
        if not entries:
            return
        doubt = "" if reading.verified or not statements else _badge("unverified", outline.UNVERIFIED)
        yield (
            f"<details{' open' * (len(entries) <= 100)}><summary>Timeline:"
            f" {plural(len(entries), 'event')} {doubt}</summary><table>"
        )
        yield (
            '<tr><th>#</th><th class="wide">UTC</th><th class="wide">Source</th><th>Event</th>'
            '<th style="width:auto">What</th></tr>'
        )
        for entry in entries:
            cite = Cite(session=entry.event.session_id, sequence=entry.event.sequence)
            if (self._events < _EVENTS or cite in self._cited) and self._new(cite):
                self._events += 1
                row = timeline.row(entry)
                cells = (
                    f'<td class="soft">{row.sequence}</td><td class="wide soft">{row.at[11:19]}</td>'
                    f'<td class="wide">{row.source}</td>'
                )
                yield f'<tr id="{_anchor(cite)}">{cells}<td>{row.type}</td><td>{_text(row.summary)}</td></tr>'
        yield (
            "</table>"
            + '<pre class="soft">The page is full; git receipt replay has the rest.</pre>'
            * (self._events >= _EVENTS)
            + "</details>"
        )

    def _fields(self, commit: CommitReview, reading: Reading) -> Iterator[str]:
        """The signed fields that the page cites, as they were signed."""
        fields: list[tuple[Cite, object]] = [
            (Cite(vouch.receipt, "signature"), vouch) for vouch in commit.vouched
        ]
        for r in reading.statements:
            signed = {
                "id": r.id,
                "commit": r.commit,
                "author": r.manifest.author,
                "sealed_at": r.manifest.sealed_at,
            }
            values = {
                "signature": signed,
                "patch": {"sha256": r.manifest.patch},
                "baseline": r.baseline(r.manifest.sessions[0]),
                "coverage": r.manifest.coverage,
                "cost": r.manifest.cost,
            }
            fields += [(Cite(r.id, field), value) for field, value in values.items()]
        if fields:
            yield "<details><summary>Signed fields</summary>"
            for cite, value in fields:
                if self._new(cite):
                    yield f'<pre id="{_anchor(cite)}"><b>{cite}</b> {_text(msgspec.json.encode(value).decode())}</pre>'
            yield "</details>"

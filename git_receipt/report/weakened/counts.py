"""Compares how many tests ran on a change with how many ran on its base, from trusted receipts."""

from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.evidence import events
from git_receipt.evidence.checks import Check
from git_receipt.report.timeline import Cite, Timeline
from git_receipt.verifier.commit import Verdict, Verifier


class Drop(NamedTuple):
    """Fewer tests ran, or more were skipped."""

    summary: str
    run: Cite
    base: str


class _Run(NamedTuple):
    check: Check
    cite: Cite


# By the gate's name, or None for an agent's run, and the runner.
_Runs = dict[tuple[str | None, str], list[_Run]]


def drops(verifier: Verifier, tip: Verdict, base: str) -> Iterator[Drop]:
    """What the tip's passing runs lack beside the same runs on the base. With no figure for either, nothing."""
    now = _runs(verifier, tip)
    if not now:
        return
    if tip.cover.candidate.by_content and tip.cover.receipts[-1].tree != tip.cover.target.tree:
        # The branch landed on newer work than it was tested with, whose tests it never had.
        manifest = tip.cover.receipts[-1].manifest
        base = manifest.fork or tip.cover.receipts[0].manifest.base or base
    before = _base_runs(verifier, base)
    shared = [key for key in now if len(now[key]) == len(before.get(key, ()))]
    by_gates = [key for key in shared if key[0] is not None]
    for gate, runner in by_gates or shared:
        for old, new in zip(before[gate, runner], now[gate, runner], strict=True):
            if difference := _difference(old.check, new.check):
                who = f"Gate {gate}" if gate else f"The agent's last whole run of {runner}"
                yield Drop(f"{who} {difference}", new.cite, base)


def _difference(old: Check, new: Check) -> str | None:
    # A run that failed may have stopped early.
    if new.outcome != "passed" or old.passed is None or new.passed is None:
        return None
    ran_before, ran = old.passed + (old.failed or 0), new.passed + (new.failed or 0)
    parts = []
    if ran < ran_before:
        parts.append(f"ran fewer tests than on the base ({ran}, down from {ran_before})")
    if (new.skipped or 0) > (old.skipped or 0) and (old.outcome == "passed" or ran <= ran_before):
        parts.append(f"skipped more tests than on the base ({new.skipped}, up from {old.skipped or 0})")
    return " and ".join(parts) or None


def _base_runs(verifier: Verifier, base: str) -> _Runs:
    objects = verifier.clone.objects
    if not objects.is_commit(base):
        return {}
    merged = objects.commit(base).parents[1:]
    # A merge that adds nothing to its branch was tested there.
    same = [one for one in merged if objects.is_commit(one) and objects.tree_of(one) == objects.tree_of(base)]
    for commit in (base, *same):
        verdict = verifier.alone(commit)
        if isinstance(verdict, Verdict) and (found := _runs(verifier, verdict, on_its_tree=True)):
            return found
    return {}


def _runs(verifier: Verifier, verdict: Verdict, on_its_tree: bool = False) -> _Runs:
    """The counted runs of tests on a commit or, unless `on_its_tree`, on the tip of the branch that it squashes."""
    cover, found = verdict.cover, _Runs()
    last = cover.receipts[-1] if cover.is_proved and cover.receipts else None
    if last and on_its_tree and last.tree != cover.target.tree:
        last = None
    statements = verifier.statements(cover) if last else []
    at_last = [one for one in statements if last and one.tree == last.tree]
    tested = {(r.session, r.sequence) for one in at_last for r in one.manifest.gates if r.tested == "tree"}
    for gate in verdict.result.layers.gates.gates:
        if gate.tested == "tree" or (gate.session, gate.sequence) in tested:
            for check in filter(_is_counted, gate.checks):
                cite = Cite(session=gate.session, sequence=gate.sequence)
                found.setdefault((gate.name, check.runner), []).append(_Run(check, cite))
    # A commit that was rebased keeps its events, but they tell of the base that it had.
    if last and not last.manifest.inherits:
        entries = Timeline(verifier.clone.store, at_last).shared(events.CheckRun.TYPE)
        for entry in sorted(entries, key=lambda entry: (entry.event.captured_at, entry.event.sequence)):
            run = entry.payload
            if isinstance(run, events.CheckRun) and run.check.scope == "whole" and _is_counted(run.check):
                found[None, run.check.runner] = [_Run(run.check, Cite.of(entry))]
    return found


def _is_counted(check: Check) -> bool:
    return check.kind == "tests" and check.passed is not None

"""Runs gates, and gets their results into a receipt."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from git_receipt.agents.commands import summarise
from git_receipt.errors import ReceiptError
from git_receipt.evidence.events import GateResult
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.policy.model import FILE, Gate, Policy
from git_receipt.record import gates, stop, stopped
from git_receipt.record.session import Session
from git_receipt.workflows.sealing import place_for_events, sealing


class Watcher(Protocol):
    """Tells the person how the gates are going."""

    def started(self, name: str) -> None:
        """A gate begins."""

    def noted(self, name: str, text: str) -> None:
        """Something is wrong with a gate's report."""

    def ended(self, gate: Gate, result: GateResult) -> None:
        """It has passed, failed or run out of time."""


class Ran(NamedTuple):
    """The results, the statements made meanwhile, and whether any receipt has or will have these runs."""

    results: list[GateResult]
    sealed: list[Receipt]
    is_kept: bool


def choose(policy: Policy, name: str | None, words: list[str]) -> dict[str, Gate]:
    """The gates that a name, or a command of the user's own, stands for."""
    if not words:
        if name is None and policy.gates:
            return policy.gates
        if name in policy.gates:
            return {name: policy.gates[name]}
        known = f"It has: {', '.join(policy.gates)}." if policy.gates else f"Add [gates.NAME] to {FILE}."
        raise ReceiptError(
            f"the policy has no gate {name or 'at all'}", f"{known} Or give a command after `--`."
        )
    line = words[0] if len(words) == 1 else shlex.join(words)
    if not line.strip():
        raise ReceiptError("the command is empty", "Give one after `--`.")
    for known_name, gate in policy.gates.items():
        with suppress(ValueError):
            if name in (None, known_name) and (gate.run == line or shlex.split(gate.run) == words):
                return {known_name: gate}
    if name in policy.gates:
        return {name: replace(policy.gates[name], run=line)}
    # The name is public, so it is a word from our own table and not one of the command's.
    name = name or next(iter(summarise(line).programs), "other").replace(" ", "-")
    return {f"{name}-one-off" if name in policy.gates else name: Gate(line)}


def run_each(
    session: Session, policy: Policy, chosen: Mapping[str, Gate], snapshot: Snapshot, watcher: Watcher
) -> Iterator[tuple[GateResult, Snapshot]]:
    """Each result, with the worktree as that gate left it."""
    for name, gate in chosen.items():
        watcher.started(name)
        run, snapshot = gates.run(session, policy, name, gate, snapshot, partial(watcher.noted, name))
        watcher.ended(gate, run.result)
        yield run.result, snapshot


def run(clone: Clone, scan: Scan, policy: Policy, chosen: Mapping[str, Gate], watcher: Watcher) -> Ran:
    """Runs these gates on the worktree, and signs the results for HEAD or the stopped patch if they bear on it."""
    with sealing(clone) as before:
        session, patch, is_open = place_for_events(before)
        gates.hold_open(session, chosen.values())
    try:
        results = [
            result for result, _ in run_each(session, policy, chosen, scan.snapshot(session.objects), watcher)
        ]
        with sealing(clone) as sealer:
            is_signed = sealer.head is not None and sealer.add_gate_runs(sealer.head, session)
            for waiting in stopped.here(clone.repo) if patch else ():
                if waiting.sessions[0] == session.id:
                    stop.sign_again(sealer, waiting)
    finally:
        session.update(busy_until=0)
    if not is_open and not patch:
        session.drop_snapshots()
    return Ran(results, [*before.sealed, *sealer.sealed], is_signed or is_open or patch is not None)

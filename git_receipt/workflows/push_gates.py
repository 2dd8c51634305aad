"""After `install`, a push runs the required gates that have not passed on what it pushes."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from git_receipt.git.pushing import Push
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Gate, Policy
from git_receipt.policy.recording import for_recording
from git_receipt.record import always_on, approval
from git_receipt.record.session import Session
from git_receipt.workflows import background_gates, due_gates
from git_receipt.workflows.due_gates import Due

# An agent's shell times out, and a server drops an idle connection.
_WAIT_SECONDS = 30
_BY_HAND = "`git receipt gate`"


class Person(Protocol):
    """Whoever is pushing."""

    def tell(self, text: str) -> None:
        """Says something in a line."""

    def agrees(self, question: str) -> bool:
        """Asks, if there is a terminal. False if there is none."""

    def relay(self, output: bytes) -> None:
        """Shows what a gate has printed."""


def run(clone: Clone, person: Person, push: Push | None, remote: str, tips: Sequence[str]) -> str | None:
    """Runs what is due on the tips of the pushed branches. Returns the tip whose gates are still running, if any."""
    repo = clone.repo
    if not (tips and _are_on(repo)):
        return None
    seconds = math.inf if repo.flag("receipt.enforce") else repo.number("receipt.gatewait", _WAIT_SECONDS)
    policy, head, unfinished = for_recording(repo), repo.resolve("HEAD"), None
    for tip in dict.fromkeys(tips):
        due = due_gates.on(clone, policy, tip, {})
        if due.gates and tip != head:
            person.tell(
                f"no gate ran on {tip[:7]}, which is not checked out. Check it out and run {_BY_HAND}."
            )
        elif due.gates and not _run_on_head(clone, person, policy, due, push, remote, seconds):
            unfinished = tip
    return unfinished


def run_after(
    clone: Clone, person: Person, remote: str, moved_from: Mapping[str, str], seconds: float
) -> None:
    """Runs what is due on HEAD after a push of it that ran no hook, and waits at most that long."""
    if _are_on(clone.repo):
        policy = for_recording(clone.repo)
        due = due_gates.on(clone, policy, clone.repo.commit("HEAD"), moved_from)
        if due.gates:
            _run_on_head(clone, person, policy, due, None, remote, seconds)


def _are_on(repo: Repo) -> bool:
    return bool(repo.top) and always_on.is_on(repo) and repo.flag("receipt.pushgates", default=True)


def _run_on_head(
    clone: Clone, person: Person, policy: Policy, due: Due, push: Push | None, remote: str, seconds: float
) -> bool:
    """False if the gates go on in the background."""
    repo, head = clone.repo, due.commits[-1]
    under_way = background_gates.running(repo)
    if under_way is None or under_way.commit != head:
        allowed = _allowed(clone, person, policy, due)
        if not allowed:
            return True
        background_gates.start(repo, background_gates.Task(head, allowed, push, remote))
    try:
        has_ended = background_gates.follow(repo, seconds, person.relay)
    except KeyboardInterrupt:
        person.tell("the gates go on in the background, and their result is kept.")
        raise
    if not has_ended:
        background_gates.sign_start(clone)
        person.tell(
            "the gates go on in the background, and publish their result. Leave the files alone until then."
        )
    clone.refresh()
    return has_ended


def _allowed(clone: Clone, person: Person, policy: Policy, due: Due) -> dict[str, Gate]:
    """Those of the gates whose run would count, and that the person has agreed to. It says why it leaves any out."""
    repo = clone.repo
    if not due_gates.would_count(clone, Session.required(repo), due.commits[-1]):
        person.tell(
            f"no gate ran, since there are uncommitted edits. Commit or stash them, and run {_BY_HAND}."
        )
        return {}
    if strangers := due_gates.strangers(clone, policy, due.commits):
        why = f"no trusted signer answers for the code of {strangers[-1][:7]}"
        if not person.agrees(f"The gates would run this branch's code, and {why}. Run them?"):
            person.tell(f"no gate ran, since {why}. Read it, and then run {_BY_HAND}.")
            return {}
    allowed = {}
    for name, gate in due.gates.items():
        if approval.is_approved(repo, gate.run) or person.agrees(
            f"Gate {name} has a command that is new to you: {gate.run}. Run it, now and in future?"
        ):
            allowed[name] = gate
        else:
            person.tell(f"gate {name} did not run, since its command is new to you: {gate.run}")
            person.tell(f"{_BY_HAND} runs it, and approves it for later pushes.")
    # Also for one that was approved before this clone had a remote, so that other clones need not ask.
    approval.approve(repo, (gate.run for gate in allowed.values()))
    return allowed

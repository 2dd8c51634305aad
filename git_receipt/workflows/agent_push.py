"""Sends the receipts after an agent's push, once its turn is sealed. Git's hooks may have had no chance to."""

from contextlib import suppress

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record import pushes
from git_receipt.record.git_hooks import setup
from git_receipt.record.session import Session
from git_receipt.store import backlog, offered
from git_receipt.workflows import publish, push_gates
from git_receipt.workflows.after_turn import is_busy
from git_receipt.workflows.publish import Console

# A gate that takes longer holds back neither the receipts nor the agent, and publishes its own result.
_GATE_SECONDS = 2


class Nobody:
    """The person of `push_gates` where there is none."""

    def tell(self, text: str) -> None:
        """Nobody hears it."""

    def agrees(self, question: str) -> bool:
        """Never."""
        return False

    def relay(self, output: bytes) -> None:
        """It stays in the gates' log."""


def follow(repo: Repo, console: Console) -> None:
    """Publishes to each remote that agents have pushed to. What cannot be sent stays in the backlog."""
    repo.timeout, repo.prompts = repo.number("receipt.timeout", publish.PUSH_SECONDS), False
    notes = pushes.noted(repo)
    # First, so that a remote which fails is not asked again after every turn.
    _retire(repo, notes)
    if not setup.installed(repo):
        return
    fresh = [note for note in notes if not note.is_followed]
    earlier = {note.remote for note in notes} - {note.remote for note in fresh}
    publish.send_waiting(Clone(repo), console, sorted(earlier))
    for remote in dict.fromkeys(note.remote for note in fresh):
        with suppress(ReceiptError):
            _send(repo, console, remote, [note for note in fresh if note.remote == remote])


def _retire(repo: Repo, notes: list[pushes.Note]) -> None:
    """A remote is remembered until the agents exit, since only then do some report their totals."""
    if is_busy(repo):
        # The rest of a turn is not sealed while another is running.
        return
    session = Session.current(repo)
    for note in notes:
        pushes.remove(repo, note)
    if session and session.tally.conversations:
        for note in notes:
            has_password = note.remote.startswith("http") and without_credentials(note.remote) != note.remote
            if not has_password:
                pushes.add(repo, pushes.Note(note.remote, is_followed=True))


def _send(repo: Repo, console: Console, remote: str, notes: list[pushes.Note]) -> None:
    head = repo.resolve("HEAD")
    for plan in publish.plan(repo, console, remote, (), sign=True):
        pushed_head = backlog.reachable(repo, [head], plan.tips) if head else []
        commits = list(dict.fromkeys([*pushed_head, *plan.commits]))
        # A sandboxed push, or one to a URL, has moved no tracking ref.
        offered.update(repo, remote, add=commits)
        if head in plan.tips and not any(note.skips_gates for note in notes):
            moved_from = {new: old for note in notes for new, old in note.moved_from.items()}
            with suppress(ReceiptError):
                push_gates.run_after(Clone(repo), Nobody(), remote, moved_from, _GATE_SECONDS)
            console.sign(Clone(repo), pushed_head)
            plan.sync.store.reload()
        publish.with_detail(plan.sync, console, commits)

"""Shows a person the gate commands that their pushes will run."""

from collections.abc import Mapping

from git_receipt.cli.problems import warn
from git_receipt.git.repo import Repo
from git_receipt.policy.model import Gate
from git_receipt.policy.recording import for_recording
from git_receipt.record import approval


def show_and_approve(repo: Repo, gates: Mapping[str, Gate] | None = None) -> None:
    """Prints those of these gates, or of the policy's, that are new to this person, and approves them."""
    gates = for_recording(repo).gates if gates is None else gates
    for name, gate in gates.items():
        if not approval.is_approved(repo, gate.run):
            warn(f"gate {name} is approved to run when you push: {gate.run}")
    approval.approve(repo, (gate.run for gate in gates.values()))

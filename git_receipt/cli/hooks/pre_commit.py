"""The pre-commit hook."""

from collections.abc import Sequence

from git_receipt.cli.problems import warn
from git_receipt.git.repo import Repo
from git_receipt.report.text import some
from git_receipt.workflows.staged import mismatch


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Warns if what is staged differs from a stopped patch."""
    unrecorded, unstaged = mismatch(repo)
    if unrecorded:
        warn(f"staged, but not as the stopped session left them: {some(unrecorded)}")
    if unstaged:
        warn(f"recorded, but not all staged: {some(unstaged)}; the receipt holds once the rest is committed")
    # Part of the patch may be the first commit of several.
    return not unrecorded

"""What `doctor` says of the git hooks."""

import os

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import scripts, setup


def examine(repo: Repo) -> tuple[bool, str]:
    """Whether the hooks work, and a description. `init` mends each fault."""
    program = scripts.program_in_runner(repo)
    if program is None and scripts.runner(repo).exists():
        return False, f"{os.path.relpath(scripts.runner(repo))} is damaged, or is from another release"
    if dead := setup.dead(repo):
        if setup.through_framework(repo):
            return True, "the pre-commit framework runs them"
        return False, f"these would not run git-receipt: {', '.join(dead)}"
    if not os.access(program or "", os.X_OK):
        return False, f"they name {program}, which is gone"
    return True, "installed"

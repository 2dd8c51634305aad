"""A hook in the user's own git config, so that a new clone of an enrolled repository records from its first commit."""

import shlex
import sys

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import configured

_SECTION = "hook.receipt-enrol"


def install(repo: Repo) -> None:
    """Adds the hook if this git can run it and the config can be written. Otherwise the first agent turn does its job."""
    if not configured.possible(repo):
        return
    program = shlex.join([sys.executable, "-EPm", "git_receipt.cli.join"])
    # Only a first checkout comes from the null id. The hook's status would become that of `git clone`.
    command = f"receipt() {{ case $1 in *[!0]*) ;; *) {program} . >/dev/null 2>&1 || : ;; esac; }}; receipt"
    # Git refuses an event that has no command, so the command goes first.
    if repo.ask("config", "--global", "--replace-all", f"{_SECTION}.command", command) is not None:
        repo.ask("config", "--global", "--replace-all", f"{_SECTION}.event", "post-checkout")


def uninstall(repo: Repo) -> None:
    """Removes the hook."""
    if f"{_SECTION}.command" in repo.config:
        repo.ask("config", "--global", "--remove-section", _SECTION)

"""`git receipt hook`, which git's hooks call."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from git_receipt.cli.problems import complain, explained, warn
from git_receipt.errors import Refused
from git_receipt.git.repo import Repo
from git_receipt.record.session import note_failure

REFUSED = 75
_MODULES = {
    "pre-commit": "pre_commit",
    "post-commit": "post_commit",
    "post-merge": "post_commit",
    "post-rewrite": "post_commit",
    "pre-push": "pre_push",
    "reference-transaction": "reference_transaction",
    "follow-push": "follow_push",
    "prepare-commit-msg": "prepare_commit_msg",
    "run-gates": "run_gates",
    "mend": "mend",
    "commit-msg": "commit_msg",
}


def run(name: str, args: Sequence[str]) -> None:
    """Runs one hook. Only a refusal exits with a status that stops git."""
    if name not in _MODULES:
        warn(f"there is no hook named {name}; the names are {', '.join(_MODULES)}")
        sys.exit(2)
    repo, fine = None, True
    try:
        repo = Repo.discover()
        fine = import_module(f"git_receipt.cli.hooks.{_MODULES[name]}").run(repo, args)
    except Refused as refusal:
        complain(refusal)
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        # Whatever went wrong, git goes on; `status` and the session's chain show it.
        complain(error)
        with suppress(OSError):
            if repo:
                note_failure(repo, f"{name}: {explained(error).cause}")
    if not fine and repo and repo.flag("receipt.enforce"):
        warn("refused, since receipt.enforce is set")
        sys.exit(REFUSED)

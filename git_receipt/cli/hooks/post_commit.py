"""The post-commit, post-merge and post-rewrite hooks."""

import sys
from collections.abc import Sequence

from git_receipt.cli.problems import warn
from git_receipt.cli.sealing import announce
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.workflows.sealing import seal_pending

# If another git-receipt has been writing for this long, the commit goes on and the next trigger seals it.
_LOCK_SECONDS = 3


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Seals. After a rebase, git lists each old commit and its new one on standard input."""
    repo.lock_seconds = _LOCK_SECONDS
    rewritten: dict[str, list[str]] = {}
    if list(args) == ["rebase"]:
        for old, new, *_ in (line.split() for line in sys.stdin if line.strip()):
            rewritten.setdefault(new, []).append(old)
    clone = Clone(repo)
    sealer = seal_pending(clone, rewritten=rewritten)
    announce(clone, sealer.sealed, warn)
    for refusal in sealer.refused:
        warn(refusal)
    return True

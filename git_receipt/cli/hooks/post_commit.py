from collections.abc import Sequence

from git_receipt.cli.output import warn
from git_receipt.cli.sealing import announce, sealing
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone


def run(repo: Repo, args: Sequence[str]) -> bool:
    # Past this the commit goes on, and the next trigger seals it.
    repo.lock_seconds = 3
    clone = Clone(repo)
    with sealing(clone) as sealer:
        pass
    announce(clone, sealer.sealed, warn)
    for refusal in sealer.refused:
        warn(refusal)
    return True

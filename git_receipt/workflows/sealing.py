"""The sealing that every command and hook begins with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from git_receipt.match.clone import Clone
from git_receipt.record.session import worktree_dir

if TYPE_CHECKING:
    from git_receipt.record.sealing.sealer import Sealer


@contextmanager
def sealing(
    clone: Clone, tips: Sequence[str] = (), pushed: Sequence[str] = (), again: Sequence[str] = ()
) -> Iterator["Sealer"]:
    """Takes in what agents have done, seals, and ends an automatic session that has nothing left to do."""
    from git_receipt.record.sealing import catch_up

    repo = clone.repo
    if not (worktree_dir(repo) / "spool").exists():
        with catch_up.sealing(clone, tips, pushed, again) as sealer:
            yield sealer
        return
    from git_receipt.agents import automatic

    automatic.drain(repo)
    with catch_up.sealing(clone, tips, pushed, again) as sealer:
        yield sealer
        automatic.wind_up(sealer)

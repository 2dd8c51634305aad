"""All that a verdict depends on: the repository at one moment, and the policy's dates."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.policy.source import Current

# When a gate's run goes stale depends on the run, so under such a policy an answer is kept just this long.
_STALE_GATE_SECONDS = 1


class State(NamedTuple):
    """The refs, with a digest that changes when they, the settings, the shallow boundary or the objects do."""

    refs: dict[str, str]
    digest: str


def read(repo: Repo) -> State:
    """The repository's state now. It uses nothing that `repo` has cached."""
    listing = repo.start("for-each-ref", "--format=%(refname) %(objectname) %(symref) %(HEAD)")
    # `for-each-ref` does not show a detached HEAD.
    head = repo.start("rev-parse", "--quiet", "--verify", "HEAD")
    config = repo.start("config", "-z", "-l")
    results = [process.finish() for process in (head, config)]
    rows = listing.output()
    files = (_changed_at(repo.common_dir / "shallow"), _object_folders(repo))
    refs = {name: tip for name, tip, *_ in (row.split(" ") for row in os.fsdecode(rows).split("\n")[:-1])}
    return State(refs, canonical.digest(rows + repr((results, files)).encode()))


def _changed_at(path: Path) -> int | None:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return None


def _object_folders(repo: Repo) -> list[int | None]:
    """Objects can come and go while no ref moves, as in a partial clone or a `git gc`."""
    return [_changed_at(folder) for folder in sorted(repo.objects_dir.iterdir())]


def holds_until(current: Current) -> float:
    """The time until which a verdict made now under this policy stands, if the repository stays as it is."""
    now = time.time()
    if current.tip is None:
        # With no policy on the default branch, trust rests on key files, which are no part of the state.
        return now
    retirements = [signer.retired.timestamp() for signer in current.policy.signers if signer.retired]
    ends = [moment for moment in retirements if moment > now]
    if any(gate.stale_after_days for gate in current.policy.gates.values()):
        ends.append(now + _STALE_GATE_SECONDS)
    return min(ends, default=math.inf)

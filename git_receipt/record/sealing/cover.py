"""Stage 2: the origin of each path that a commit changes.

A path is covered if its sources' recorded changes give exactly the committed file, or if a session was open when the
commit was made. What came from a commit with no receipt is not covered, session or no session.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from git_receipt.evidence.patch import Origin, Pair, Version, combine
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.replay import CONFLICT, Conflict, Replay
from git_receipt.record.sealing.sources import Source, is_gone
from git_receipt.record.stopped import Step


class Covered(NamedTuple):
    """The stage's result. A path of the commit that is in neither `origins` nor `unrecorded` differs from its record."""

    origins: dict[str, Origin]
    # The paths that no source proves, and that the open session answers for.
    by_session: frozenset[str]
    # The paths that came from a commit with no receipt.
    unrecorded: frozenset[str]


def cover(
    clone: Clone,
    target: Target,
    sources: Sequence[Source],
    earlier: Mapping[str, Origin] | None,
    by_git_alone: bool,
) -> Covered:
    """`earlier` is None if no session was open. Otherwise it has the origin of each path with work from before it."""
    steps = by_path(sources)
    # A source's file that the commit lacks may have been renamed to any path that has no other explanation.
    strays = [
        step
        for path, found in steps.items()
        if is_gone(clone, path, (None, found[-1].new), target)
        for step in found
    ]
    origins: dict[str, Origin] = {}
    by_session, unrecorded = set(), set()
    for path, pair in target.diff.items():
        proof = _prove(clone.replay, [step for step in steps.get(path, ()) if step.origin], pair)
        behind = {step.origin for step in proof or steps.get(path) or strays}
        recorded: list[Origin] = [origin for origin in behind if origin]
        if None in behind:
            unrecorded.add(path)
        elif proof or (by_git_alone and recorded):
            origins[path] = combine(recorded)
        elif earlier is not None:
            # The open session answers for whatever else reached the worktree. This covers a plain commit.
            origins[path] = combine([*recorded, earlier.get(path, "session")])
            by_session.add(path)
    return Covered(origins, frozenset(by_session), frozenset(unrecorded))


def lacking(
    clone: Clone, target: Target, sources: Sequence[Source], covered: Covered, later: Sequence[str]
) -> list[Step]:
    """The recorded changes that the commit should have and does not. The `later` trees may hold the rest of a split."""
    found = []
    for path, steps in by_path(sources).items():
        required = [step for step in steps if step.required and step.origin]
        if not required or path in covered.unrecorded:
            continue
        versions = [clone.trees.file(tree, path) for tree in (target.tree, target.parent_tree, *later)]
        last = _joined(required)[-1]
        is_held = last.old == last.new or any(
            clone.replay.contains(last.old, last.new, version) for version in versions
        )
        if not is_held or (path in target.diff and path not in covered.origins):
            found.append(last)
    return found


def by_path(sources: Sequence[Source]) -> dict[str, list[Step]]:
    """Each path's steps, oldest first."""
    steps: dict[str, list[Step]] = {}
    for source in sources:
        for step in source.steps:
            steps.setdefault(step.path, []).append(step)
    return steps


def _prove(replay: Replay, steps: Sequence[Step], pair: Pair) -> Sequence[Step] | None:
    """The steps that lead from the parent's version of a file to the commit's, or to more than the commit took."""
    parent, landed = pair
    routes: dict[Version | None, tuple[Step, ...]] = {parent: ()}
    for step in steps:
        if step.old in routes and step.old != step.new:
            routes[step.new] = (*routes[step.old], step)
    if landed in routes:
        return routes[landed]

    # The base has moved, so the steps are replayed. A commit may leave out what was there before the session.
    choices = (
        steps,
        [step for step in steps if step.required],
        [step for step in steps if not step.required],
    )
    replays = [(chosen, list(_replayed(replay, chosen, parent))) for chosen in choices if chosen]
    for chosen, versions in replays:
        if landed in versions:
            return chosen

    # `git add -p` can split hunks that touch, and those do not merge.
    for chosen, versions in replays:
        last = _joined(chosen)[-1]
        ends = versions[-1:] + ([last.new] if replay.between(last.old, parent, last.new) else [])
        if any(end == landed or replay.between(parent, landed, end) for end in ends):
            return chosen
    return None


def _replayed(replay: Replay, steps: Sequence[Step], start: Version | None) -> Iterator[Version | None]:
    """The versions that replaying the steps gives, up to the first conflict."""
    version: Version | Conflict | None = start
    for step in _joined(steps):
        assert version is not CONFLICT
        version = replay.apply(step.old, step.new, version)
        if version is CONFLICT:
            return
        yield version


def _joined(steps: Sequence[Step]) -> list[Step]:
    """Steps that follow on by id become one, so that a squash of 500 commits takes one merge."""
    joined: list[Step] = []
    for step in steps:
        if joined and joined[-1].new == step.old:
            joined[-1] = Step(step.path, joined[-1].old, step.new, step.origin, step.required)
        elif step.old != step.new or not joined:
            joined.append(step)
    return joined

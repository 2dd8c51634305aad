"""Sources: the commits and stopped patches that a commit was made from, each with its record if it has one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from git_receipt.evidence.patch import Diff, Origin, Pair
from git_receipt.evidence.receipt import Receipt
from git_receipt.git import merge
from git_receipt.git.objects import EMPTY_BLOB
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.lines import text
from git_receipt.match.merges import resolved_by_hand
from git_receipt.record.labels.lines import normalise
from git_receipt.record.sealing.records import Records
from git_receipt.record.session import Session
from git_receipt.record.stopped import Step, Stopped
from git_receipt.verifier.layers.patch import resolutions


class Source(NamedTuple):
    """What one commit or stopped patch changed. A step with no origin is a change that nobody recorded."""

    steps: tuple[Step, ...]
    receipts: tuple[Receipt, ...] = ()
    commit: str | None = None
    stopped: Stopped | None = None


def of_commit(records: Records, commit: str) -> Source:
    """A commit, with its own receipt, or else with those that it holds by content."""
    clone = records.clone
    parents = clone.objects.commit(commit).parents
    own = records.best(commit)
    if not all(map(clone.objects.has, parents)):
        return Source((), (), commit)
    if len(parents) > 1:
        # A merge's only work of its own is what was resolved by hand. As steps, those change nothing.
        resolved: Mapping[str, Origin | None] = dict.fromkeys(resolved_by_hand(clone, commit))
        resolved = {**resolved, **(resolutions(own) if own else {})}
        steps = tuple(Step(path, None, None, origin, False) for path, origin in resolved.items())
        return Source(steps, (own,) if own else (), commit)
    target = Target.of(clone.trees, commit)
    if own:
        return _with_origins(target, {change.path: change.origin for change in own.patch.changes}, (own,))
    return by_content(records, target) or _with_origins(target, {}, ())


def by_content(records: Records, target: Target, only_likeliest: bool = True) -> Source | None:
    """The receipts that hold exactly this change, as the verifier would find them."""
    found = records.finder.covering_run(target, records.is_trusted, only_likeliest)
    if found is None:
        return None
    receipts, matched = found
    return _with_origins(target, {path: change.origin for path, change in matched.items()}, receipts)


def _with_origins(target: Target, origins: Mapping[str, Origin], receipts: tuple[Receipt, ...]) -> Source:
    steps = (
        Step(path, *pair, origins.get(path), origins.get(path) != "pre-existing")
        for path, pair in target.diff.items()
    )
    return Source(tuple(steps), receipts, target.commit)


def of_stopped(records: Records, stopped: Stopped) -> Source:
    """A patch that `stop` signed. Its files become readable."""
    repo = records.clone.repo
    for session in stopped.sessions:
        records.clone.objects.borrow(Session(repo, session).objects)
    return Source(stopped.steps, (stopped.receipt(repo, records.read),), None, stopped)


def returning(clone: Clone, tips: Iterable[str], target: Target) -> list[str]:
    """The commits under these left-behind tips whose work the target has, oldest first."""
    found: dict[str, None] = {}
    for tip in filter(clone.objects.is_commit, dict.fromkeys(tips)):
        base = clone.history.merge_base(tip, target.parent)
        whole = clone.trees.diff(clone.objects.tree_of(base), clone.objects.tree_of(tip))
        paths = set(paths_taken(clone, whole, target))
        if not paths:
            continue
        commits = clone.history.between([tip], [target.parent])
        # A squash has every commit, even those that undid each other.
        if not whole.keys() <= paths:
            commits = [commit for commit in commits if not paths.isdisjoint(clone.trees.change(commit))]
        found |= dict.fromkeys(commits)
    return list(found)


def paths_taken(clone: Clone, theirs: Diff, target: Target) -> Iterator[str]:
    """The paths of `theirs` from which the target has at least a part of the change."""
    for path in theirs.keys() & target.diff.keys():
        if takes_from(clone, theirs[path], target.diff[path]):
            yield path
    # A file of theirs that the target lacks may have been given another name.
    others = [pair for path, pair in target.diff.items() if path not in theirs and pair[1]]
    gone = [path for path, pair in theirs.items() if others and is_gone(clone, path, pair, target)]
    if gone:
        blobs, lines = {new.id for _, new in others if new} - {EMPTY_BLOB}, _lines_changed(clone, others)
        for path in gone:
            new = theirs[path][1]
            if (new and new.id in blobs) or lines & _lines_changed(clone, [theirs[path]]):
                yield path


def is_gone(clone: Clone, path: str, pair: Pair, target: Target) -> bool:
    """Whether a file that a source left in place is not in the target."""
    return pair[1] is not None and clone.trees.file(target.tree, path) is None


def takes_from(clone: Clone, theirs: Pair, ours: Pair) -> bool:
    """Whether our change to a file has some of theirs.

    Git logs a reset in the same words whether it kept the files or threw them away, so only content can tell. A merge
    decides where it can. Where the two changes touch, one line in common is enough: in doubt, the source counts.
    """
    contains = clone.replay.contains
    if contains(*theirs, ours[0]):
        return False
    if contains(*theirs, ours[1]):
        return True
    if contains(theirs[1], theirs[0], ours[1]):
        return False
    return bool(_lines_changed(clone, [theirs]) & _lines_changed(clone, [ours]))


def _lines_changed(clone: Clone, pairs: Sequence[Pair]) -> set[bytes]:
    """The lines that these changes add, and those that they only delete. Bare punctuation says nothing."""
    found: set[bytes] = set()
    for old, new in pairs:
        before, after = text(clone.objects, old), text(clone.objects, new)
        if before is None or after is None:
            continue
        old_lines, new_lines = normalise(before), normalise(after)
        for hunk in merge.hunks(before, after):
            added = [b"+" + new_lines[number] for number in hunk.new]
            found.update(added or (b"-" + old_lines[number] for number in hunk.old))
    return {line for line in found if line.strip(b'+-{}()[]"#/*=')}

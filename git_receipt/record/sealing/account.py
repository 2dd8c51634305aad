"""Chooses a commit's sources and covers it with them: the table of which commits get a receipt, as code."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.patch import Change, Unmet
from git_receipt.git.snapshot import is_untouched_since
from git_receipt.match.compare import Target
from git_receipt.record import stopped
from git_receipt.record.labels.book import Book
from git_receipt.record.progress import Made
from git_receipt.record.sealing import cover, earlier, sources
from git_receipt.record.sealing.cover import Covered
from git_receipt.record.sealing.earlier import Earlier
from git_receipt.record.sealing.records import Records
from git_receipt.record.sealing.sources import Source
from git_receipt.record.session import Session
from git_receipt.record.stopped import Step, Stopped


class Account(NamedTuple):
    """Where a commit's change came from."""

    sources: list[Source]
    covered: Covered
    # Recorded changes that the commit should have and does not, and the like that a source's own receipt admits.
    lacking: list[Step]
    inherited_lack: Unmet | None
    earlier: Earlier
    # False for a commit that has nothing to do with any record.
    deserves_receipt: bool

    def covers_every_path(self, target: Target) -> bool:
        """Whether each path that the commit changes has an origin."""
        return self.covered.origins.keys() >= target.diff.keys()

    def is_whole(self, target: Target) -> bool:
        """Whether a receipt made from this would hold."""
        return self.covers_every_path(target) and not self.lacking and not self.inherited_lack


def of(
    records: Records, book: Book, session: Session | None, made: Made, target: Target, tips: Sequence[str]
) -> Account:
    """`session` is the one that was open when the commit was made. `tips` lead to the commits made since."""
    clone = records.clone
    # A commit that got no receipt is met again from another branch or worktree, with no word of where it came from.
    if made.is_unreported and (first := book.uncovered(made.commit)):
        made = replace(first, is_unreported=True)
    patches, is_frozen = _stopped_patches(records, session, made, target)
    if is_frozen:
        # The user asked for exactly this patch, so a session that is always on does not answer for a difference.
        session = None
    made_from = _sources(records, made, target, patches, session is not None)
    if made.is_copy and not made_from:
        session = None
    before = earlier.of(clone, book, session.start, target, made_from) if session else Earlier({}, [])
    covered = cover.cover(clone, target, made_from, before.origins if session else None, made.by_git_alone)
    if target.commit and (covered.unrecorded or (made.is_copy and not made_from)):
        book.add_uncovered(made)
        # An observation may have met these lines uncommitted, and taken them for the work of whoever brought them.
        book.set_labels({new.id: [] for path in covered.unrecorded if (new := target.diff[path][1])})

    lacking: list[Step] = []
    if session is None and not made.by_git_alone:
        lacking = cover.lacking(clone, target, made_from, covered, [])
        if lacking and target.commit:
            later = [
                c
                for c in clone.history.between(tips, [target.commit])
                if clone.history.contains(c, target.commit)
            ]
            lacking = cover.lacking(
                clone, target, made_from, covered, list(map(clone.objects.tree_of, later))
            )
    admitted = (receipt.patch.unmet for source in made_from for receipt in source.receipts if not patches)
    is_rewrite = any(source.receipts and source.commit in made.sources for source in made_from)
    is_empty_work = session is not None and not target.diff
    deserves = bool(covered.origins) or is_frozen or is_rewrite or is_empty_work
    return Account(made_from, covered, lacking, next(filter(None, admitted), None), before, deserves)


def _sources(
    records: Records, made: Made, target: Target, patches: list[Source], is_watched: bool
) -> list[Source]:
    """The fewest sources that explain the commit: those that git named, then those left behind, then any by content."""
    clone = records.clone

    def of_commits(commits: Sequence[str]) -> list[Source]:
        found = [sources.of_commit(records, commit) for commit in commits if clone.objects.is_commit(commit)]
        return [*_unused(records, found, made, target, is_watched), *patches]

    def explains(found: list[Source]) -> bool:
        proved = cover.cover(clone, target, found, None, made.by_git_alone).origins
        return bool(found) and proved.keys() >= target.diff.keys()

    found = of_commits(made.sources)
    if explains(found):
        return found
    if returning := sources.returning(clone, made.left_behind, target):
        found = of_commits(list(dict.fromkeys([*made.sources, *returning])))
        if explains(found):
            return found
    # The verifier's search also follows merges and renames, which matters when no session answers for the rest.
    is_stuck = not is_watched and not patches and any(source.receipts for source in found)
    if (made.is_unreported or is_stuck) and (by_content := sources.by_content(records, target, not is_stuck)):
        return [by_content]
    return found


def _unused(
    records: Records, found: list[Source], made: Made, target: Target, is_watched: bool
) -> list[Source]:
    """Without a record that has landed once: after a revert, the same change is new work."""
    history = records.clone.history
    if not made.is_copy:
        return found
    unused = [
        source for source in found if not (source.receipts and history.contains(target.parent, source.commit))
    ]
    if is_watched:
        # An empty source stands in, to show that the original is known.
        return unused if len(unused) == len(found) else [*unused, Source(())]
    receipts = [receipt for source in unused for receipt in source.receipts]
    return [] if receipts and records.has_landed(receipts, _net_changes(unused), target) else unused


def _net_changes(found: Sequence[Source]) -> dict[str, Change]:
    steps = cover.by_path(found)
    return {path: Change(path, each[0].old, each[-1].new, "session", 0) for path, each in steps.items()}


def _stopped_patches(
    records: Records, session: Session | None, made: Made, target: Target
) -> tuple[list[Source], bool]:
    """The stopped patches that the commit has work from, and whether it overlaps one that the user froze."""
    repo = records.clone.repo
    found, is_frozen = [], False
    # A stash can take a patch to another worktree, where it matters if no session is open.
    for patch in stopped.here(repo) if session else stopped.pending(repo):
        if patch.merging or {*(step.path for step in patch.steps), *_held(patch, target)}.isdisjoint(
            target.diff
        ):
            continue
        # A commit that was there when the patch was stopped cannot hold it.
        if target.commit and records.clone.history.contains(patch.head, target.commit):
            continue
        source = sources.of_stopped(records, patch)
        source = source._replace(steps=(*source.steps, *_unread_steps(records, patch, target)))
        required = {step.path: (step.old, step.new) for step in _whole_steps(source) if step.required}
        is_taken = any(sources.paths_taken(records.clone, required, target)) or len(source.steps) > len(
            patch.steps
        )
        # A session that the user started afterwards goes on from the patch.
        may_freeze = (session is None or session.tally.automatic) and not made.by_git_alone
        is_next = may_freeze and stopped.is_awaited(repo, patch) and made.at >= int(patch.at)
        overlaps = not (required.keys() if made.sources else patch.unsettled).isdisjoint(target.diff)
        if is_taken or (is_next and overlaps):
            found.append(source)
            is_frozen |= may_freeze and overlaps
    return found, is_frozen


def _whole_steps(source: Source) -> list[Step]:
    return [steps[-1] for steps in cover.by_path([source]).values()]


def _held(patch: Stopped, target: Target) -> list[str]:
    """The commit's new files that were too large for `stop` to read."""
    return [
        path
        for path, (old, _) in target.diff.items()
        if not old and any(item.holds(path) for item in patch.skipped)
    ]


def _unread_steps(records: Records, patch: Stopped, target: Target) -> Iterator[Step]:
    """Such a file belongs to the patch if it has not been touched since."""
    for path in _held(patch, target):
        if is_untouched_since(records.clone.repo, path, patch.at):
            is_earlier = is_untouched_since(records.clone.repo, path, patch.began)
            yield Step(path, *target.diff[path], "pre-existing" if is_earlier else "session", False)

"""What every trigger calls: finds the commits that are new since the last look, and seals each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from git_receipt.errors import BadEvidence, MissingObject, PastLimit
from git_receipt.evidence import canonical
from git_receipt.evidence.events import GitTransition
from git_receipt.git import made_from, stashes
from git_receipt.git.reflog import Entry, Reflog, place_of
from git_receipt.match.clone import Clone
from git_receipt.record import always_on, damage, progress
from git_receipt.record.progress import Made, Progress, Undone
from git_receipt.record.sealing import find, links
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.session import Session, note_failure
from git_receipt.store.withheld import Batch

# Of examined tips, and of unfinished commits. An older tip is looked at again; an older commit waits for `attach`.
_REMEMBERED = 32
# How far back a pushed branch's own reflog is read, for a rewrite that a tool made while HEAD was elsewhere.
_BRANCH_MOVES = 8


class Trigger(NamedTuple):
    """What the command or hook that asks for sealing knows."""

    # Commits to look under, besides HEAD, and the local refs that name them.
    tips: Sequence[str] = ()
    refs: Sequence[str] = ()
    # Commits to try once more.
    again: Sequence[str] = ()
    # From the post-rewrite hook: for each new commit, those that it replaces.
    rewritten: Mapping[str, Sequence[str]] | None = None


class News(NamedTuple):
    """What has happened in a worktree since the last look."""

    made: list[Made]
    # HEAD's moves while the open session ran.
    moves: Sequence[Entry]
    progress: Progress


def news(clone: Clone, session: Session | None, tips: Sequence[str], trigger: Trigger) -> News:
    """The commits made here that sealing has not met, parents first. It changes nothing."""
    repo, reflog = clone.repo, Reflog(clone.repo)
    saved = progress.load(repo)
    before = saved or Progress(())
    unread = reflog.since(before.place)
    entries = find.finished(clone, unread)
    watched = max(0, _watched(reflog, unread, session, saved is not None) - (len(unread) - len(entries)))
    path = progress.made_from_path(repo)
    reported = made_from.parse(path.read_text(errors="replace")) if path.exists() else None
    made, undone = find.logged(
        clone, find.Reports(entries, watched, trigger.rewritten or {}, reported), before.undone
    )

    is_rebasing = len(entries) < len(unread)
    tips = list(trigger.tips) if is_rebasing else tips
    known = {*before.examined, *(entry.commit for entry in unread if entry.made_commit)}
    roots = [parent for item in made for parent in clone.objects.commit(item.commit).parents]
    # A commit that git did not report may have been rewritten before this look.
    originals = [c for item in made for c in (*item.sources, *item.left_behind) if c not in known]
    unsealed = [commit for commit in dict.fromkeys(originals) if not clone.store.about(commit, "change")]
    if not known.issuperset([*tips, *roots, *unsealed]) and (session or clone.store.roots):
        moved = (
            Reflog(repo, ref, _BRANCH_MOVES).entries[1:] for ref in trigger.refs if ref.startswith("refs/")
        )
        left = [
            *(item.tip for item in undone),
            *(entry.commit for entries in moved for entry in entries[::-1]),
        ]
        others = find.unlogged(
            clone, [*unsealed, *tips], before.examined, session.start if session else None, left
        )
        others = [item for item in others if item.commit not in known]
        if others and not always_on.is_on(repo):
            elsewhere = find.made_in_any_worktree(clone)
            others = [item for item in others if item.commit not in elsewhere]
        made = find.merged_in_order(clone, made, others)

    place = place_of(reflog.entries[len(unread) - len(entries) :]) if entries else before.place
    examined = tuple(dict.fromkeys([*tips, *before.examined]))[:_REMEMBERED]
    after = Progress(place, examined, before.unfinished, before.reports, tuple(undone))
    return News(made, entries[len(entries) - watched :], after)


def _watched(reflog: Reflog, unread: Sequence[Entry], session: Session | None, has_looked: bool) -> int:
    """How many of these entries, the last ones, came while a session was open."""
    if session is None:
        return 0
    if session.start.place:
        return min(len(unread), len(reflog.since(session.start.place)))
    # The recording is older than the session. With no earlier look to go by, only times tell what came after it began.
    return len(unread) if has_looked else sum(entry.time >= int(session.start.began) for entry in unread)


def catch_up(sealer: Sealer, trigger: Trigger) -> None:
    """Seals what is new. A commit that is refused costs only its own receipt. The caller holds the lock."""
    clone, repo = sealer.clone, sealer.repo
    session = Session.current(repo)
    made, moves, after = news(clone, session, sealer.tips, trigger)
    if session:
        _note_moves(session, moves)

    reports = {item.commit: item for item in after.reports}
    waiting = [
        commit
        for commit in after.unfinished
        if any(clone.history.contains(tip, commit) for tip in sealer.tips)
    ]
    retried = [reports.get(commit, Made(commit)) for commit in waiting] if made or trigger.tips else []
    new = {item.commit for item in made}
    bases = {clone.objects.commit(commit).parent for commit in new} - new
    linked = [
        link
        for tip in {*bases, *trigger.tips} - new
        for link in links.under(sealer.records, sealer.lineage, tip)
    ]
    again = [find.again(reports.get(commit), commit) for commit in trigger.again if commit not in new]

    sealer.overtaken = {item.commit: item for item in made[:-1] if not item.by_git_alone}
    unfinished = {commit: reports.get(commit, Made(commit)) for commit in after.unfinished}
    for item in (*linked, *retried, *made, *again):
        unfinished.pop(item.commit, None)
        if _seal(sealer, item):
            unfinished[item.commit] = item
    sealer.finish()

    kept = tuple(unfinished.values())[-_REMEMBERED:]
    undone = _still_undone(clone, after.undone) if made else after.undone
    # Sealing in the background may be overtaken by a commit, which has the work that is no longer dirty.
    if undone != after.undone and Reflog(repo, count=8).place != after.place:
        undone = after.undone
    after = Progress(after.place, after.examined, tuple(item.commit for item in kept), kept, undone)
    if after != progress.load(repo):
        progress.save(repo, after)
    # For the same reason the hook's report may by now be of a commit that is not among these.
    path = progress.made_from_path(repo)
    if made and path.exists() and made_from.parse(path.read_text(errors="replace")).head != sealer.head:
        path.unlink()


def _seal(sealer: Sealer, made: Made) -> bool:
    try:
        try:
            return sealer.seal(made)
        except BadEvidence:
            # The label book has been set aside, or else the session's chain is damaged.
            damage.mend(sealer.repo, suspect_chain=True)
            return sealer.seal(made)
    except (MissingObject, BadEvidence, PastLimit) as error:
        # Trying again would fail again, and hold up every later commit.
        sealer.refused.append(f"cannot seal {made.commit[:7]}: {error}")
        note_failure(sealer.repo, sealer.refused[-1])
        return False


def _note_moves(session: Session, moves: Sequence[Entry]) -> None:
    withheld = Batch(session.withheld)
    details = [
        withheld.keep({"from": move.before, "to": move.commit, "reflog": move.message}) for move in moves
    ]
    withheld.save()
    if moves:
        payloads = (GitTransition(move.move, detail) for move, detail in zip(moves, details, strict=True))
        session.journal.extend(("git", payload, canonical.timestamp()) for payload in payloads)


def _still_undone(clone: Clone, undone: Sequence[Undone]) -> tuple[Undone, ...]:
    """Those whose files are still dirty, or were stashed since, so that a later commit may have their work."""
    kept = []
    head = clone.repo.resolve("HEAD") if undone else None
    for item in dict.fromkeys(undone):
        if clone.objects.is_commit(item.tip) and clone.repo.top:
            base = clone.objects.tree_of(clone.history.merge_base(item.tip, head))
            paths = clone.trees.diff(base, clone.objects.tree_of(item.tip)).keys()
            if stashes.dirty_paths(clone.repo, paths) or paths & stashes.stashed_paths(clone.trees, item.at):
                kept.append(item)
    return tuple(kept)

"""The one function that every trigger calls. It works from the reflog and from content, not from hooks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from git_receipt.errors import BadEvidence, MissingObject, PastLimit
from git_receipt.evidence.events import GitTransition
from git_receipt.git.reflog import Entry
from git_receipt.match.clone import Clone
from git_receipt.record import damage, progress
from git_receipt.record.lock import writing
from git_receipt.record.progress import Progress
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.session import Session, note_failure
from git_receipt.record.stopped import worktree_name

_UNEXAMINED = 300
_REMEMBERED = 32


@contextmanager
def sealing(
    clone: Clone, tips: Sequence[str] = (), pushed: Sequence[str] = (), again: Sequence[str] = ()
) -> Iterator[Sealer]:
    """Seals what is new under HEAD and `tips`, and `again` anew, then lends the sealer under the lock."""
    with writing(clone.repo):
        clone.refresh()
        sealer = Sealer(clone, tips, pushed)
        _catch_up(sealer, again)
        yield sealer
        sealer.finish()


def _catch_up(sealer: Sealer, again: Sequence[str]) -> None:
    repo, history = sealer.repo, sealer.clone.history
    known = progress.load(repo)
    before = known or Progress(())
    session = Session.current(repo)
    entries = sealer.reflog.since(before.place) if known else sealer.reflog.entries[::-1]
    made = list(_occasions(sealer, entries, session))
    unlogged, passed_over = _unlogged(
        sealer, before, {entry.commit for entry in entries if entry.made_commit}, session
    )
    unlogged |= {commit: Occasion() for commit in again if commit not in unlogged}
    unfinished = []

    def seal(commit: str, occasion: Occasion) -> None:
        try:
            if _seal(sealer, commit, occasion):
                unfinished.append(commit)
        except (MissingObject, BadEvidence, PastLimit) as error:
            # Trying again would fail again, and hold up every later commit.
            sealer.refused.append(f"cannot seal {commit[:7]}: {error}")
            note_failure(repo, sealer.refused[-1])

    for commit in before.unfinished if made or unlogged else ():
        if any(history.contains(tip, commit) for tip in sealer.tips):
            seal(commit, Occasion())
    for occasion in made:
        entry = occasion.entry
        assert entry is not None
        if occasion.session:
            detail = occasion.session.withheld.keep(
                "transition", {"from": entry.before, "to": entry.commit, "reflog": entry.message}
            )
            occasion.session.journal.add(GitTransition(entry.move, detail.sha256), "git")
        if entry.made_commit and sealer.clone.objects.is_commit(entry.commit):
            for commit in [
                commit
                for commit in unlogged
                if history.contains(entry.commit, commit) and commit != entry.commit
            ]:
                seal(commit, unlogged.pop(commit))
            seal(entry.commit, occasion)
    for commit, occasion in unlogged.items():
        seal(commit, occasion)
    examined = tuple(dict.fromkeys([*([] if passed_over else sealer.tips), *before.examined]))[:_REMEMBERED]
    waiting = tuple(dict.fromkeys([*unfinished, *(c for c in before.unfinished if not sealer.covered(c))]))[
        :_REMEMBERED
    ]
    after = Progress(sealer.reflog.place, examined, waiting)
    if after != known:
        progress.save(repo, after)


def _seal(sealer: Sealer, commit: str, occasion: Occasion) -> bool:
    session = occasion.session and Session.current(sealer.repo)
    try:
        return sealer.seal(commit, occasion._replace(session=session))
    except BadEvidence:
        if session is None:
            raise
        return sealer.seal(commit, occasion._replace(session=damage.renew(session)))


def _occasions(sealer: Sealer, entries: list[Entry], session: Session | None) -> Iterator[Occasion]:
    reflog = sealer.reflog
    moves = reflog.since(session.start.place) if session and entries else []
    here = [
        s.stopped for s in sealer.stopped if s.stopped and s.stopped.worktree == worktree_name(sealer.repo)
    ]
    ages = {stopped.name: len(reflog.since(stopped.place)) for stopped in here} if entries else {}
    for position, entry in enumerate(entries):
        age = len(entries) - position
        inside = age <= len(moves)
        yield Occasion(
            entry,
            session if inside else None,
            moves[: len(moves) - age] if inside else entries[:position],
            frozenset(later.commit for later in entries[position + 1 :] if later.made_commit)
            - {entry.commit},
            frozenset(name for name, since in ages.items() if age <= since),
        )


def _unlogged(
    sealer: Sealer, before: Progress, logged: set[str], session: Session | None
) -> tuple[dict[str, Occasion], bool]:
    """New commits that HEAD's reflog does not show being made: by `commit-tree`, elsewhere, or fetched.

    Also whether fetched ones were passed over, which work on top of them would make worth a look.
    """
    clone, history = sealer.clone, sealer.clone.history
    seen = {*before.examined, *logged}
    tips = [tip for tip in sealer.tips if tip not in before.examined]
    if (
        all(
            tip in logged and all(parent in seen for parent in clone.objects.commit(tip).parents)
            for tip in tips
        )
        and len(logged) <= 1
    ):
        return {}, False
    if not (session or sealer.stopped or clone.store.roots):
        return {}, False
    new = history.between(tips, [*before.examined, sealer.lineage.default], f"-n{_UNEXAMINED}")
    new = [commit for commit in new if commit not in logged and not clone.store.about(commit, "change")]
    local = set(history.between(tips, [], f"-n{_UNEXAMINED}", "--not", "--remotes")) if new else set()
    me = f"<{clone.repo.email}>".encode(errors="replace")
    found = {}
    for commit in new:
        parsed = clone.objects.commit(commit)
        if commit in local:
            found[commit] = Occasion()
        elif (
            len(parsed.parents) > 1
            or me in parsed.committer
            or any(history.contains(mine, commit) for mine in local | logged)
        ):
            # Under new work a branch's chain needs every link, even one that a forge rebased.
            found[commit] = Occasion(fetched=True)
    if (
        session
        and not sealer.reflog.entries
        and sealer.head != session.start.snapshot.head
        and "no-reflog" not in session.tally.gaps
    ):
        session.gap("no-reflog", len(new), sealer.head)
    return found, len(found) < len(new)

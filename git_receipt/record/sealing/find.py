"""Stage 1: the commits that were made here, and the commits that each was made from.

It goes by what git reports: the reflog, the list that a rebase gives its hook, and its report of a squash or a pick.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.git import made_from, reflog
from git_receipt.git.made_from import MadeFrom
from git_receipt.git.reflog import Entry, Reflog
from git_receipt.match.clone import Clone
from git_receipt.record.progress import Made, Undone
from git_receipt.record.session import Start

# In these steps of a rebase git makes the commit from its sources, and never reads the worktree.
_AUTOMATIC_STEPS = ("pick", "fixup", "squash", "edit")


class Reports(NamedTuple):
    """What git has said since the last look."""

    # HEAD's moves, oldest first. A session has been open for the last `watched` of them.
    entries: Sequence[Entry]
    watched: int
    # For each commit of a rebase, those that it replaces. Empty if the hook did not run.
    rewritten: Mapping[str, Sequence[str]]
    # Of the newest commit. None if the hook did not run.
    newest: MadeFrom | None


def finished(clone: Clone, entries: Sequence[Entry]) -> Sequence[Entry]:
    """Without the entries of a rebase that is under way. It is sealed once, when it ends."""
    starts = [index for index, entry in enumerate(entries) if entry.step == "start"]
    ended = not starts or any(entry.step in ("finish", "abort") for entry in entries[starts[-1] :])
    return entries if ended or not made_from.is_rebasing(clone.repo) else entries[: starts[-1]]


def logged(clone: Clone, reports: Reports, undone: Sequence[Undone]) -> tuple[list[Made], list[Undone]]:
    """The commits that HEAD's reflog shows being made, in order, and `undone` with the tips that it shows being left."""
    entries, found, undone = reports.entries, list[Made](), list(undone)
    first_watched = len(entries) - reports.watched
    index = 0
    while index < len(entries):
        entry = entries[index]
        end = _end_of_rebase(entries, index) if entry.step == "start" else index + 1
        is_watched = end > first_watched
        if entry.step == "start":
            found += _rebased(clone, entries[index:end], reports.rewritten, is_watched)
        elif entry.made_commit and clone.objects.is_commit(entry.commit):
            report = (
                reports.newest
                if end == len(entries) and reports.newest and reports.newest.head == entry.before
                else None
            )
            found.append(_committed(clone, entry, report, undone, is_watched))
            # The rest of a squash may come in the next commit.
            undone += [Undone(tip, entry.time) for tip in (report.squashed[:1] if report else ())]
        elif (
            entry.move in ("reset", "other")
            and entry.before
            and not clone.history.contains(entry.commit, entry.before)
        ):
            undone.append(Undone(entry.before, entry.time))
        index = end
    return found, undone


def _committed(
    clone: Clone, entry: Entry, report: MadeFrom | None, undone: Sequence[Undone], is_watched: bool
) -> Made:
    sources = [entry.before] if entry.move == "amend" and entry.before else []
    squashed = report.squashed if report else ()
    if report is None and entry.action == "commit":
        squashed = made_from.listed_in(clone.objects.commit(entry.commit).message)
    squashed_here = clone.history.between(squashed, [entry.before])
    sources += squashed_here
    is_pick = entry.move == "cherry-pick"
    left = [item.tip for item in undone]
    if is_pick and report and report.picked:
        sources += report.picked
    elif is_pick:
        left += _same_authorship(clone, entry.commit, left)
    return Made(
        entry.commit,
        sources=tuple(sources),
        left_behind=tuple(left),
        is_watched=is_watched,
        by_git_alone=entry.action == "cherry-pick" and bool(sources),
        is_copy=is_pick or bool(squashed_here),
        is_unreported=report is None and not sources,
        at=entry.time,
    )


def _end_of_rebase(entries: Sequence[Entry], start: int) -> int:
    """The index after a rebase's last entry. One that was quit has no entry to say that it ended."""
    end = start + 1
    for index in range(start + 1, len(entries)):
        if entries[index].step == "start":
            break
        if entries[index].step:
            end = index + 1
        if entries[index].step in ("finish", "abort"):
            break
    return end


def _rebased(
    clone: Clone, entries: Sequence[Entry], rewritten: Mapping[str, Sequence[str]], is_watched: bool
) -> Iterator[Made]:
    """The commits that a rebase has left on the branch. Those that it made along the way get no receipt."""
    objects, old_tip, onto, new_tip = clone.objects, entries[0].before, entries[0].commit, entries[-1].commit
    made_by = {entry.commit: entry for entry in entries if entry.made_commit}
    new = [commit for commit in clone.history.between([new_tip], [onto]) if commit in made_by]
    by_hand = {entry.commit for entry in made_by.values() if entry.step not in _AUTOMATIC_STEPS}
    for entry in made_by.values():
        # A fixup amends the commit before it, which may have had a conflict resolved.
        if entry.step in ("fixup", "squash") and entry.before in by_hand:
            by_hand.add(entry.commit)

    # A rebase keeps a commit's author and message, which name its original where git's list does not.
    originals: dict[tuple[bytes, bytes], list[str]] = {}
    if old_tip and not rewritten.keys() >= set(new):
        for commit in map(objects.commit, clone.history.between([old_tip], [onto])):
            originals.setdefault((commit.author, commit.message), []).append(commit.id)
    unlisted = {}
    for commit in (objects.commit(commit) for commit in new if commit not in rewritten):
        same = originals.get((commit.author, commit.message))
        unlisted[commit.id] = (same.pop(0),) if same else ()
    claimed = {source for sources in unlisted.values() for source in sources}

    for commit_id in new:
        listed = tuple(source for source in rewritten.get(commit_id, ()) if source not in claimed)
        yield Made(
            commit_id,
            sources=listed or unlisted.get(commit_id, ()),
            left_behind=(old_tip,) if old_tip and not listed else (),
            replaces=old_tip if commit_id == new_tip else None,
            is_watched=is_watched,
            by_git_alone=bool(listed) and commit_id not in by_hand,
            at=entries[-1].time,
        )


def unlogged(
    clone: Clone, tips: Sequence[str], known: Sequence[str], start: Start | None, left: Sequence[str]
) -> list[Made]:
    """This person's commits that git did not report making, as with `commit-tree` or jj, parents first.

    Those under the tips that were `left` come first, since jj can make a commit and replace it between two looks.
    """
    known = [*known, *(start.tips if start else ())]
    unsealed = [tip for tip in dict.fromkeys(left) if not clone.store.about(tip, "change")]
    groups = [*([tip] for tip in unsealed), tips]
    new = list(dict.fromkeys(commit for group in groups for commit in own_commits(clone, group, known)))
    found = []
    for commit in new:
        originals = (*left, *_same_authorship(clone, commit, left, and_message=True))
        made_at = clone.objects.commit(commit).time
        found.append(
            Made(
                commit,
                left_behind=tuple(tip for tip in originals if not clone.history.contains(tip, commit)),
                is_watched=start is not None and made_at >= int(start.began),
                is_unreported=True,
                at=made_at,
            )
        )
    return found


def own_commits(clone: Clone, tips: Sequence[str], known: Sequence[str]) -> list[str]:
    """Those with no receipt whose author and committer this person is, and that no fetch brought."""
    me = f"<{clone.repo.email}>"
    only_mine = ("--fixed-strings", "--regexp-ignore-case", f"--author={me}", f"--committer={me}")
    new = clone.history.between(tips, known, *only_mine)
    new = [commit for commit in new if not clone.store.about(commit, "change")]
    if not new:
        return []
    _, fetched = reflog.pushed_and_fetched(clone.repo)
    unfetched = set(clone.history.between(new, [*known, *fetched]))
    return [commit for commit in new if commit in unfetched]


def made_in_any_worktree(clone: Clone) -> set[str]:
    """The commits that the recent reflog of any worktree shows being made."""
    linked = (f"worktrees/{folder.name}/HEAD" for folder in clone.repo.common_dir.glob("worktrees/*"))
    logs = (Reflog(clone.repo, head) for head in ("main-worktree/HEAD", *linked))
    return {entry.commit for log in logs for entry in log.entries if entry.made_commit}


def in_progress(clone: Clone, undone: Sequence[Undone]) -> Made:
    """For the worktree at `stop`: what a commit of it would be made from."""
    head, picked, squashed = made_from.parse(made_from.ask(clone.repo))
    sources = (*clone.history.between(squashed, [head]), *picked)
    return Made("", sources, tuple(item.tip for item in undone), is_watched=True)


def merged_in_order(clone: Clone, made: Sequence[Made], others: Sequence[Made]) -> list[Made]:
    """`made` in its order, with each of `others` before the first that descends from it or may be made from it."""
    waiting, ordered = {item.commit: item for item in others}, []
    for item in made:
        needed, pending = (
            set(),
            [*clone.objects.commit(item.commit).parents, *item.sources, *item.left_behind],
        )
        while pending:
            if (parent := pending.pop()) in waiting and parent not in needed:
                needed.add(parent)
                pending += clone.objects.commit(parent).parents
        ordered += [waiting.pop(commit) for commit in list(waiting) if commit in needed]
        ordered.append(item)
    ordered += waiting.values()
    # Git did not say when `others` were made, but none can have been made from a commit that comes after it.
    later, unreported = set[str](), {item.commit for item in others}
    for index, item in reversed(list(enumerate(ordered))):
        if item.commit in unreported:
            ordered[index] = replace(item, left_behind=tuple(t for t in item.left_behind if t not in later))
        later.add(item.commit)
    return ordered


def again(made: Made | None, commit: str) -> Made:
    """A commit to try once more, with what was known of it, and by its content."""
    return replace(made or Made(commit), is_unreported=True)


def _same_authorship(clone: Clone, commit: str, left: Sequence[str], and_message: bool = False) -> list[str]:
    """Commits with the same author and author's time, which a copy or a rewrite keeps."""
    objects, mine = clone.objects, clone.objects.commit(commit)
    authored = mine.author.rpartition(b"> ")[2].partition(b" ")[0].decode(errors="replace")
    options = ("--branches", "--remotes", f"--max-age={authored if authored.isdigit() else 0}")
    others = map(objects.commit, clone.history.between([commit, *left], mine.parents, *options))
    return [
        other.id
        for other in others
        if other.author == mine.author
        and (other.message == mine.message or not and_message)
        and not clone.history.contains(other.id, commit)
    ]

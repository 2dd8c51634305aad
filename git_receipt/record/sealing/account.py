"""Accounts for a commit, or for the worktree: which known or watched change each path is."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.match.compare import Target
from git_receipt.record.sealing.credit import Credit, Suspects
from git_receipt.record.sealing.foreign import Foreign
from git_receipt.record.sealing.inherit import Heir, Inheritance
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sources import Source, Sources, pre_existing


class Account(NamedTuple):
    found: Inheritance
    # Recorded work that the commit was evidently meant to hold, whether or not it does.
    meant: list[Source]


class Accountant:
    def __init__(self, known: Sources, foreign: Foreign, stopped: list[Source], tips: Sequence[str]) -> None:
        self._known, self._foreign, self._stopped, self._tips = known, foreign, stopped, tips
        self._clone = known.clone

    def account(self, target: Target, occasion: Occasion, merging: str | None = None) -> Account:
        known, foreign, session = self._known, self._foreign, occasion.session
        if session:
            self._clone.objects.borrow(session.objects)
        tips = [*occasion.rewrote, *occasion.resets, *foreign.abandoned, *foreign.branches]
        others = [c for c in foreign.touching(target, tips, [merging]) if c not in occasion.later]
        twins = foreign.twins(target.commit, others)
        recorded = {
            c: source for c in dict.fromkeys(twins + others) if (source := known.of_commit(c, target))
        }
        stopped = [s for s in reversed(self._stopped) if s.stopped and not s.stopped.merging]
        earlier = (
            [pre_existing(session.start.snapshot.changes), *known.stashed(session)]
            if session and occasion.edited
            else []
        )
        heir = Heir(known, target, self._tips)
        # An empty commit resembles every other, so only its own original can speak for it.
        usable = list(recorded.values()) if target.diff else [recorded[c] for c in twins if c in recorded]
        found = heir.inherit(stopped + usable + earlier)
        plain = occasion.edited and (occasion.entry is None or occasion.entry.move == "commit")
        if not found.complete(target) and not plain:
            found = heir.by_search() or found
        if session and occasion.edited:
            found.unmet.clear()
            suspects = self._suspects(target, occasion, others, twins)
            if suspects:
                Credit(known, session, target).extend(found, suspects, stopped + earlier)
        rewritten = occasion.entry is not None and occasion.entry.move in (
            "amend",
            "rebase",
            "cherry-pick",
            "pull",
        )
        amended = [
            c
            for c in recorded
            if occasion.entry and occasion.entry.move == "amend" and c == occasion.entry.before
        ]
        originals = [recorded[c] for c in (amended or twins)[:1] if c in recorded and rewritten]
        return Account(found, [s for s in stopped if self._follows(s, target, occasion)][:1] or originals)

    def _suspects(
        self, target: Target, occasion: Occasion, others: list[str], twins: list[str]
    ) -> Suspects | None:
        """None if git was replaying a commit that cannot be found, so that nothing is known to be new."""
        history, entry = self._clone.history, occasion.entry
        replayed = entry is not None and (entry.move == "cherry-pick" or entry.action.endswith("(continue)"))

        def under(tips: Sequence[str]) -> list[str]:
            return [commit for commit in others if any(history.contains(tip, commit) for tip in tips)]

        rewritten = under(occasion.rewrote) + (twins if replayed else [])
        if replayed and not rewritten:
            return None
        tips = self._foreign.branches
        if occasion.session and occasion.session.start.snapshot.changes:
            # A reset just before the session leaves a commit's files looking merely dirty.
            tips = tips + [line[:40] for line in occasion.session.start.place[1:2]]
        live = set(self._foreign.touching(target, tips)) if others else set()
        # After its commit was made, a squash or a rebase of it is its echo, not its source.
        made = self._clone.objects.commit(target.commit).time if target.commit else float("inf")
        elsewhere = [c for c in others if c in live and self._clone.objects.commit(c).time <= made]
        return Suspects(rewritten, under(occasion.resets), elsewhere)

    def _follows(self, source: Source, target: Target, occasion: Occasion) -> bool:
        stopped, entry = source.stopped, occasion.entry
        if not (stopped and entry and entry.from_worktree and stopped.name in occasion.after):
            return False
        paths = (
            {step.path for step in stopped.steps if step.required}
            if entry.move == "amend"
            else stopped.unsettled
        )
        return not paths.isdisjoint(target.diff)

"""The events for a turn's start and end. Their prompt and answer are kept only for readers who were accepted before."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import UNSET
from msgspec.structs import replace

from git_receipt.agents import facts
from git_receipt.agents.conversation import Conversation
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical, events, limits
from git_receipt.evidence.redact import redact
from git_receipt.record import kept
from git_receipt.record.kept import Kept
from git_receipt.record.session import Session
from git_receipt.store.withheld import Batch

# A call that a log tells of late is from one of so many last turns, or else goes with the newest.
_REMEMBERED_TURNS = 20


class Words:
    """`unread` gives the facts in the log that have not been taken in yet."""

    def __init__(
        self,
        session: Session,
        state: Conversation,
        withheld: Batch,
        unread: Callable[[], Sequence[facts.Fact]],
    ) -> None:
        self._session, self._state, self._withheld, self._unread = session, state, withheld, unread
        self._begun: dict[str, Kept] = {}
        self._ended: list[str] = []

    def start(self, prompt: str | None, at: str, began: str) -> events.TurnStart:
        """`began` is earlier than `at` if the turn began in another worktree, or in none."""
        state, repo, tag = self._state, self._session.repo, os.urandom(4).hex()
        state.turns = [*state.turns[1 - _REMEMBERED_TURNS :], (at, tag)]
        readers: tuple[str, ...] = ()
        # With a typo in the policy, nothing is kept.
        with suppress(ReceiptError):
            readers = kept.readers_at(repo, canonical.seconds(began))
        state.keeps_words = bool(readers)
        if readers:
            self._begun[tag] = Kept(tag, readers, repo.branch)
            if prompt is None and began < at:
                prompt = self._last(facts.Prompted)
        return events.TurnStart(self._keep(prompt), tag)

    def end(self, answer: str | None) -> events.TurnEnd:
        """With no answer from the hook, the log's last words stand for it."""
        state = self._state
        if state.keeps_words:
            self._ended.append(state.turns[-1][1])
            answer = self._last(facts.Spoke) if answer is None else answer
        return events.TurnEnd(self._keep(answer), state.turns[-1][1] if state.turns else UNSET)

    def _last(self, kind: type[facts.Prompted | facts.Spoke]) -> str | None:
        """From the newest turn alone, since an earlier one may be from before the consent."""
        for fact in reversed(self._unread()):
            if isinstance(fact, kind):
                return fact.text
            if isinstance(fact, facts.Prompted):
                break
        return None

    def _keep(self, text: object) -> str | None:
        if not isinstance(text, str):
            return None
        if not self._state.keeps_words:
            return self._withheld.keep(
                {"text": canonical.digest((self._state.salt + text).encode(errors="replace"))}
            )
        # Redacted before it is cut, since half of a credential would escape.
        redacted = redact(canonical.well_formed(text[: 2 * limits.WORDS_CHARACTERS]))
        words = redacted[: limits.WORDS_CHARACTERS]
        return self._withheld.keep({"words": words if words == redacted else f"{words}\n[cut]"})

    def save(self, starts: dict[int, events.TurnStart]) -> None:
        """Notes the kept turns, given the sequence numbers that this pass's starts are getting."""
        if not (self._begun or self._ended):
            return
        repo, session = self._session.repo, self._session.id
        turns = kept.load(repo, session)
        turns |= {
            number: self._begun[str(start.turn)]
            for number, start in starts.items()
            if start.turn in self._begun
        }
        ended = {
            number: replace(turn, branch=repo.branch)
            for number, turn in turns.items()
            if turn.tag in self._ended
        }
        kept.update(repo, session, turns | ended)

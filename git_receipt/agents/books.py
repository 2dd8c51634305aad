"""Counts each of a conversation's requests once, and checks them against the client's own totals."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from git_receipt.agents import facts, registry
from git_receipt.agents.calls import TimedEvent
from git_receipt.agents.conversation import Conversation
from git_receipt.agents.prices import canonical_name, priced, public_name
from git_receipt.agents.registry import Registry
from git_receipt.evidence.events import GapReason, Tokens

ByModel = dict[str, Tokens]


class Entry(NamedTuple):
    """A request or a total, with its time, and what tells it from another with the same id."""

    fact: facts.Usage | facts.Totals
    at: str
    stamp: str


class _Charge(NamedTuple):
    at: str
    model: str
    tier: str | None
    tokens: Tokens
    is_request: bool = True


def _sum(counts: Iterable[Tokens]) -> Tokens:
    return reduce(Tokens.plus, counts, Tokens())


def _merged(*tables: ByModel) -> ByModel:
    merged: ByModel = {}
    for table in tables:
        for model, tokens in table.items():
            name = canonical_name(model)
            merged[name] = merged.get(name, Tokens()).plus(tokens)
    return merged


def _remainder(totals: ByModel, seen: ByModel) -> ByModel | None:
    """What the totals hold beyond the requests, or None if they hold less."""
    pairs = {model: (total, seen.get(model, Tokens())) for model, total in totals.items()}
    if strays := [model for model in seen if model not in totals]:
        # The totals know these models by names that do not say which they are, such as a deployment's.
        aliases = [model for model in totals if model not in seen]
        name = strays[0] if len(strays) == len(aliases) == 1 else "unknown"
        pooled = _sum(pairs.pop(model)[0] for model in aliases)
        pairs[name] = (pooled, _sum(seen[model] for model in strays))
    if any(part.input > total.input or part.output > total.output for total, part in pairs.values()):
        return None
    rest = {model: total.beyond(part) for model, (total, part) in pairs.items()}
    return {model: tokens for model, tokens in rest.items() if tokens.input or tokens.output}


class Books:
    """One pass over a conversation's new usage."""

    def __init__(self, state: Conversation, name: str, counted: Registry, gaps: Counter[GapReason]) -> None:
        self._state, self._name, self._registry, self._gaps = state, name, counted, gaps
        self._charges: dict[bytes | str, _Charge] = {}
        # The requests that were left out because another worktree or conversation has counted them.
        self.elsewhere: set[str] = set()

    @property
    def has_news(self) -> bool:
        """Whether any tokens have been counted here in this pass."""
        return bool(self._charges)

    def enter(self, entries: list[Entry], pays: Callable[[str], bool]) -> None:
        """Counts those that nobody has claimed, and that `pays` allows here at their time."""
        if not entries and not self._registry.is_open:
            return
        with self._registry.writing():
            for entry in entries:
                if isinstance(entry.fact, facts.Totals):
                    self._balance(entry.fact, entry.at, pays(entry.at))
                else:
                    self._request(entry.fact, entry, pays(entry.at))

    def events(self, rates: Path) -> list[TimedEvent]:
        """The usage events for what was counted here. The file `rates` remembers prices."""
        return [
            TimedEvent(at, priced(model, tokens, at, tier, is_request, rates))
            for at, model, tier, tokens, is_request in self._charges.values()
        ]

    def _request(self, fact: facts.Usage, entry: Entry, may_pay: bool) -> None:
        state, model = self._state, public_name(fact.model)
        if fact.id is None:
            self._charge_rest(model, fact.tokens, entry.at, may_pay)
            return
        if fact.id not in state.requests and not self._admit(fact.id, fact, entry, may_pay):
            return
        # A request can be logged again with fuller counts.
        before = state.requests.pop(fact.id, Tokens())
        more = fact.tokens.beyond(before)
        state.requests[fact.id] = before.plus(more)
        holder = state.not_ours.get(fact.id)
        if holder != "conversation":
            state.totals[model] = state.totals.get(model, Tokens()).plus(more)
        elif fact.id != state.carried_to:
            state.copied[model] = state.copied.get(model, Tokens()).plus(more)
        if more == Tokens():
            return
        state.tiers[canonical_name(model)] = fact.tier
        if fact.subagent is None and (holder is None or state.model is None):
            state.model = model
        if holder is None:
            earlier = self._charges.get(fact.id)
            tokens = earlier.tokens.plus(more) if earlier else more
            self._charges[fact.id] = _Charge(entry.at, model, fact.tier, tokens)

    def _admit(self, request: str, fact: facts.Usage, entry: Entry, may_pay: bool) -> bool:
        """Settles whose a request is. False if the log only repeats one that was counted here long ago."""
        state = self._state
        key = registry.key("request", request, entry.stamp, fact.model, fact.tokens.input)
        holder = self._registry.holder(key)
        if holder == "counted":
            return False
        if holder == "nobody" and may_pay:
            self._registry.claim(key)
        else:
            state.not_ours[request] = holder
            if holder != "nobody":
                self.elsewhere.add(request)
        if fact.subagent is None:
            state.last_request = key.hex()
        # A fork's totals go on from its parent's, which cover more than the requests that it has copied.
        if holder == "conversation" and (carried := self._registry.totals_after(key)):
            state.carried, state.carried_to, state.copied = carried, request, {}
        return True

    def _charge_rest(self, model: str, total: Tokens, at: str, may_pay: bool) -> None:
        rest = total.beyond(self._state.totals.get(model, Tokens()))
        if rest != Tokens():
            self._charge_once(model, rest, at, may_pay, total)

    def _charge_once(self, model: str, rest: Tokens, at: str, may_pay: bool, total: object) -> None:
        """Counts tokens that only a total shows, such as those for titles and compaction."""
        state = self._state
        state.totals[model] = state.totals.get(model, Tokens()).plus(rest)
        key = registry.key("total", "", self._name, model, total)
        if may_pay and self._registry.holder(key) == "nobody":
            self._registry.claim(key)
            self._charges[key] = _Charge(at, model, state.tiers.get(canonical_name(model)), rest, False)

    def _balance(self, fact: facts.Totals, at: str, may_pay: bool) -> None:
        state, totals = self._state, _merged(fact.models)
        names = {
            canonical_name(model): public_name(model.partition("[")[0])
            for model in (*fact.models, *state.totals)
        }
        if state.carried and _remainder(totals, _merged(state.totals, state.carried)) is None:
            state.carried, state.copied = {}, {}
        rest = _remainder(totals, _merged(state.totals, state.carried, state.copied))
        if state.copied and rest != {}:
            # The parent's totals at the fork are not known, so only an exact match proves anything.
            rest = {} if _remainder(totals, _merged(state.totals, state.carried)) == {} else None
        for model, tokens in (rest or {}).items():
            self._charge_once(names.get(model, "unknown"), tokens, at, may_pay, totals)
        if rest is None and may_pay:
            self._gaps["log-unbalanced"] += 1
        if rest is None or state.copied:
            # Later totals are checked from here on.
            state.totals = {names[model]: tokens for model, tokens in totals.items()}
            state.carried, state.copied = {}, {}
        if state.last_request:
            public = _merged({names[model]: tokens for model, tokens in totals.items()})
            self._registry.note_totals(bytes.fromhex(state.last_request), public)

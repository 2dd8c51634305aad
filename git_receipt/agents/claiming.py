"""Finds a recorded conversation's answers in its hooks and its log, and makes the events for their claims."""

from collections.abc import Iterator

from git_receipt.agents import facts
from git_receipt.agents.calls import TimedEvent
from git_receipt.agents.conversation import Conversation
from git_receipt.agents.itinerary import Itinerary
from git_receipt.agents.witness import Act, Witness
from git_receipt.checks.steps import Ran
from git_receipt.evidence import canonical, events
from git_receipt.record import write_times
from git_receipt.record.session import Session


def from_hook(state: Conversation, witness: Witness, fact: facts.Fact, at: str) -> None:
    """Takes a turn's prompt or end."""
    if isinstance(fact, facts.TurnStart) and fact.prompt:
        witness.prompted(fact.prompt, at)
    elif isinstance(fact, facts.Spoke):
        witness.spoke(fact.text, at)
    elif isinstance(fact, facts.TurnEnd | facts.Ended):
        state.stopped_at = at
        if isinstance(fact, facts.TurnEnd) and isinstance(fact.answer, str):
            state.answered_at = at
            witness.answered(fact.answer, at)


def from_log(state: Conversation, witness: Witness, fact: facts.Fact, at: str, is_ours: bool) -> None:
    """Takes the answers that no hook gave, and the commands that are recorded elsewhere or not at all."""
    if isinstance(fact, facts.Spoke) and is_ours and at > state.answered_at:
        witness.spoke(fact.text, at, fact.continues)
    elif isinstance(fact, facts.Unseen) and not state.hooked:
        witness.unseen(at)
    elif isinstance(fact, facts.Prompted):
        witness.turn_ended()
        witness.prompted(fact.text, at)
    elif isinstance(fact, facts.Proposed):
        if not fact.by_subagent:
            witness.went_on()
        if fact.tool.command and not is_ours:
            witness.unseen(at)


def _gate_runs(session: Session, since: str) -> Iterator[Act]:
    for run in session.runs():
        if run.result.checks and run.at >= since:
            began = canonical.timestamp(canonical.seconds(run.at) - run.result.duration_ms / 1000)
            yield Act(began, run.at, steps=[Ran(check) for check in run.result.checks])


def claims(
    session: Session, state: Conversation, witness: Witness, itinerary: Itinerary, turn_over: bool
) -> list[TimedEvent]:
    """The claims of the turns that have ended, once the log is read. Each goes where its turn's work was done."""
    if turn_over:
        witness.turn_ended()
    if not state.witnessed.waiting:
        return []
    acts = state.witnessed.acts
    gates = list(_gate_runs(session, acts[0].began if acts else ""))
    if itinerary.has_left and not state.log:
        for utterance in state.witnessed.waiting:
            witness.unseen(utterance.at)
    # An imported log's times are not this worktree's.
    times = write_times.load(session.repo) if state.hooked else ()
    return [
        TimedEvent(
            claim.at,
            events.Claim(
                claim.said, claim.place, state.model, claim.basis, claim.call, state.turn_at(claim.at)
            ),
        )
        for claim in witness.judge("9999" if turn_over else state.stopped_at, gates, times)
        if claim.place == "commit" or itinerary.pays(claim.at)
    ]

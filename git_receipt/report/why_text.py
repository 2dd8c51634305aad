"""`why` for a terminal: the prompt first, and long things cut short."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from click import style

from git_receipt.evidence import cost
from git_receipt.evidence.patch import Author
from git_receipt.report import claims
from git_receipt.report.text import dollars, minute, plural, safe, some
from git_receipt.report.why import GateSeen, Kind, Origin, Why
from git_receipt.report.why_turn import Command, TurnStory

# What fits a glance. The rest is counted, and `replay` and `--json` have it.
_WIDTH = 88
_PROMPT_ROWS = 10
_ANSWER_ROWS = 5
_LIST_ROWS = 6

WITHOUT_TURN: dict[Kind, str] = {
    "no-agent-seen": "No agent was seen to write this: it changed between turns.",
    "pre-existing": "This was already in the worktree when recording began, so nobody saw it written.",
    "unknown": "The receipt covers this change, but does not know who wrote it.",
    "no-receipt": "No receipt covers this change, so nothing is known of why it was made.",
    "unverified": "The commit's receipt does not hold, so nothing in it is shown.",
    "unchecked": "This clone cannot check the commit.",
    "uncommitted": "Not committed yet. Add a REV, such as HEAD, to ask about a committed version.",
}


def render(why: Why) -> Iterator[str]:
    """A block for each turn, or other origin, of the lines."""
    for position, origin in enumerate(why.origins):
        if position:
            yield ""
        spans = cost.joined((line.line, line.line + 1) for line in origin.lines)
        numbers = some(
            (f"{start}-{stop - 1}" if stop > start + 1 else str(start) for start, stop in spans), 8
        )
        heading = style(safe(f"{why.file}:{numbers}"), bold=True)
        yield f"{heading}  {style(_brief(origin.lines[0].text or ''), dim=True)}".rstrip()
        yield from _turn(origin, origin.turn) if origin.turn else _without_turn(origin)


def _field(label: str, rows: Iterable[str]) -> Iterator[str]:
    for position, row in enumerate(rows):
        yield f"  {style(('' if position else label).ljust(8), dim=True)} {row}".rstrip()


def _brief(text: str) -> str:
    row = safe(" ".join(text.split()))
    return row if len(row) <= _WIDTH else f"{row[: _WIDTH - 3]}..."


def _quoted(text: str | None, most: int) -> list[str]:
    """Behind a bar, so that no row of it can pass for one of ours."""
    lines = [safe(line.expandtabs(4)) for line in (text or "").splitlines() if line.strip()]
    rows = [f"| {row}" for line in lines for row in textwrap.wrap(line, _WIDTH)]
    return rows if len(rows) <= most else [*rows[:most], f"... {plural(len(rows) - most, 'more line')}"]


def _last(rows: Sequence[str]) -> list[str]:
    """The last ones, since they say how the turn came out."""
    if len(rows) <= _LIST_ROWS:
        return list(rows)
    return [f"... {len(rows) - _LIST_ROWS} earlier", *rows[-_LIST_ROWS:]]


def _commit(origin: Origin) -> Iterator[str]:
    if origin.commit:
        rows = [f"{style(origin.commit[:7], fg='yellow')} {_brief(origin.title or '')}"]
        others = dict.fromkeys(line.commit[:7] for line in origin.lines if line.commit)
        if len(others) > 1:
            rows.append(f"and lines in {some(list(others)[1:])}")
        yield from _field("Commit", rows)
    if origin.signer:
        rewrote = (
            f", who rewrote work signed by {some(origin.earlier_signers)}" if origin.earlier_signers else ""
        )
        yield from _field("Signer", [safe(origin.signer + rewrote)])


def agent_words(origin: Origin) -> str:
    """The agent that wrote the lines, with its models."""
    models = ", ".join(dict.fromkeys(line.model for line in origin.lines if line.model))
    return safe(Author("agent", origin.agent, models).name)


def gate_words(gate: GateSeen) -> str:
    """A gate's name, and how it ended."""
    ending = {0: "passed", None: "was cut short"}.get(gate.exit_code, f"failed (exit {gate.exit_code})")
    return safe(f"{gate.name} {ending}")


def _without_turn(origin: Origin) -> Iterator[str]:
    if origin.kind == "agent":
        yield f"  {agent_words(origin)} wrote this, but {origin.note}."
    else:
        yield f"  {WITHOUT_TURN[origin.kind]}"
    if origin.kind == "unchecked":
        yield f"  {safe(origin.note or '')}"
    yield from _commit(origin)
    yield from _field("Gates", _last([gate_words(gate) for gate in origin.gates]))
    if origin.commit and origin.kind == "unverified":
        yield from _field("More", [f"git receipt verify {origin.commit[:7]}  ({safe(origin.note or '')})"])
    elif origin.commit and origin.kind == "agent":
        yield from _field("More", [f"git receipt replay {origin.commit[:7]}"])


def _command(command: Command) -> str:
    ending = "exit ?" if command.exit_code is None else f"exit {command.exit_code}"
    ending = "denied" if command.denied else ending
    lines = (command.text or "").strip().splitlines()
    words = ", ".join(command.programs) or "(a command)"
    if lines:
        words = f"$ {lines[0]} ..." if lines[1:] else f"$ {lines[0]}"
    return f"{style(ending.ljust(7), fg='red' if command.exit_code else None)} {_brief(words)}"


def access_sentences(turn: TurnStory) -> list[str]:
    """Why some of the turn's private text is not shown. Not yet safe to show."""
    access, rows = turn.private, []
    if access.state == "unreadable":
        if access.readers:
            rows.append(f"The prompt, the answer and the commands can be read by {some(access.readers, 8)}.")
        rows.append(f"Not read here: {access.cause}. {access.next}")
    elif access.state == "shown":
        rows = ["No prompt was seen to begin this turn."] if turn.prompt is None else []
    elif access.readers or turn.prompt is not None:
        rows = ["Some of this turn's text was not kept for any reader."]
    else:
        rows = ["The prompt and the answer were not kept for any reader."]
    return rows


def _wrapped(sentences: list[str]) -> list[str]:
    return [row for text in sentences for row in textwrap.wrap(safe(text), _WIDTH, break_long_words=False)]


def _turn(origin: Origin, turn: TurnStory) -> Iterator[str]:
    yield from _field("Prompt", (style(row, bold=True) for row in _quoted(turn.prompt, _PROMPT_ROWS)))
    yield from _field("Earlier", (f"| {_brief(prompt)}" for prompt in turn.earlier_prompts))
    yield from _field("Answer", _quoted(turn.answer, _ANSWER_ROWS))
    yield from _field("Private", _wrapped(access_sentences(turn)))
    price = "cost unknown" if turn.usd is None else dollars(turn.usd)
    rows = [f"{agent_words(origin)}, {minute(turn.at)}, {price}"]
    if not turn.ended:
        rows.append("The end of this turn is in no receipt found here, so it may have done more.")
    yield from _field("Agent", rows)
    yield from _commit(origin)
    yield from _field("Ran", _last([_command(command) for command in turn.commands]))
    yield from _field("Checks", _last([safe(f"{run.kind}: {claims.run_words(run)}") for run in turn.checks]))
    said = [f"{claims.coloured(claim)}: {safe(claims.sentence(claim))}" for claim in turn.claims]
    yield from _field("Claims", _last(said))
    yield from _field("Gates", _last([gate_words(gate) for gate in origin.gates]))
    span = f"{turn.sequence}-{turn.last_sequence}"
    turn_name = style(f"(turn {turn.session[:8]}#{turn.sequence})", dim=True)
    yield from _field("More", [f"git receipt replay {turn.commit[:7]} --sequence {span}  {turn_name}"])

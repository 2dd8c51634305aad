"""An event in a line of words."""

from collections.abc import Callable

from git_receipt.evidence import events
from git_receipt.evidence.checks import verdict
from git_receipt.evidence.events import Payload
from git_receipt.report.claims import run_words
from git_receipt.report.text import duration, plural

# The content behind a salted digest, where this clone has it.
Reveal = Callable[[str], object | None]


def _command_text(detail: object) -> object:
    return detail.get("command") if isinstance(detail, dict) else None


def _command(payload: events.ToolProposed | events.CommandStart, reveal: Reveal) -> str:
    text = _command_text(reveal(payload.detail))
    command = f"$ {text}" if text else ", ".join(payload.programs)
    return f"{command} [{', '.join(payload.risks)}]" if payload.risks else command


def describe(payload: Payload, reveal: Reveal) -> str:
    """Not yet safe to show: it holds other people's text."""
    match payload:
        case events.Mark():
            return payload.text
        case events.GateStart(command=events.WITHHELD):
            return f"{payload.name}: {_command_text(reveal(payload.snapshot)) or payload.command}"
        case events.GateStart():
            return f"{payload.name}: {payload.command}"
        case events.GateResult():
            ending = "cut short" if payload.exit_code is None else f"exit {payload.exit_code}"
            return f"{payload.name}: {ending} after {duration(payload.duration_ms)}"
        case events.GitTransition():
            return payload.move
        case events.SessionStop():
            return f"{plural(payload.changed, 'file')} uncommitted"
        case events.Outside():
            return f"signed for {plural(payload.paths, 'file')}"
        case events.Gap():
            return f"{payload.reason} ({payload.count})"
        case events.ToolProposed():
            call = f"{payload.tool} {_command(payload, reveal)}".strip()
            return f"{call} (by a subagent)" if payload.by_subagent else call
        case events.ToolSent():
            return "with other arguments than were proposed" if payload.rewritten else "as proposed"
        case events.Decision():
            return f"{'allowed' if payload.allow else 'denied'}, by: {payload.by}"
        case events.CommandStart():
            return _command(payload, reveal)
        case events.CommandExit():
            return "exit code unknown" if payload.exit_code is None else f"exit {payload.exit_code}"
        case events.CheckRun():
            return f"{payload.check.kind}: {run_words(payload.check)}"
        case events.Claim():
            return f"{payload.said.kind}, in its {payload.place}: {verdict(payload.said, payload.basis)}"
        case events.ToolResult():
            return "ok" if payload.ok else "failed"
        case events.FileRead() | events.FileWritten() | events.FileObserved():
            return str(reveal(payload.path) or "(name withheld)")
        case events.ModelUsage():
            price = f"${float(payload.usd):.4f}" if payload.usd else "no price"
            model = f"{payload.model} ({payload.tier})" if payload.tier else payload.model
            return f"{model}: {payload.tokens.input:,} in, {payload.tokens.output:,} out, {price}"
    return ""

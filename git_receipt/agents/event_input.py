"""Reads the input of `git receipt event`, and hands each event to the script that agents' hooks run."""

import json
import re
import subprocess
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import msgspec

from git_receipt.agents import hook_entries, neutral
from git_receipt.errors import PastLimit, ReceiptError
from git_receipt.evidence import limits

_SPACE = re.compile(r"[\s\ufeff]*")
_REMEDY = (
    "Nothing of this input was recorded. `git receipt schema agent-event` prints what an event may hold."
)


class Parsed(NamedTuple):
    """One event of the input, as it goes to the hook. If it is malformed, `problem` says where and how."""

    type: str
    payload: bytes
    problem: str | None = None


def hook_commands() -> dict[str, list[str]]:
    """For each type of event, the command that takes one such event on its standard input."""
    return {name: [*hook_entries.argv(neutral.HOOK), name, role] for name, role in neutral.ROLES.items()}


def _malformed(line: int, problem: str, value: object = None) -> Parsed:
    # Only what routes it is passed on: it is bound for the spool as a gap.
    fields = value if isinstance(value, dict) else {}
    place = {key: fields[key] for key in ("session_id", "cwd") if isinstance(fields.get(key), str)}
    return Parsed("usage_missing", json.dumps(place).encode(), f"line {line}: {problem[:300]}")


def _expected(error: ValueError, value: object) -> str:
    """The library's message, with the choices where it has left them out."""
    message = str(error)
    if not isinstance(value, dict) or not (found := re.match(r"(?s)Invalid .* - at `\$\.(\w+)`$", message)):
        return message
    kinds = msgspec.inspect.multi_type_info(neutral.TYPES.values())
    choices = {
        field.name: list(field.type.values)
        for kind in kinds
        if isinstance(kind, msgspec.inspect.StructType)
        for field in kind.fields
        if isinstance(field.type, msgspec.inspect.LiteralType)
    } | {"type": list(neutral.TYPES)}
    return f"Expected one of {', '.join(map(str, choices[found[1]]))} - at `$.{found[1]}`"


def _checked(value: object, line: int) -> Parsed:
    try:
        event = neutral.parse(value)
    except ValueError as error:
        return _malformed(line, _expected(error, value), value)
    # JavaScript can cut a string between the halves of a surrogate pair, which UTF-8 cannot hold.
    payload = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    return Parsed(str(event.__struct_config__.tag), payload)


def _events(text: str) -> Iterator[Parsed]:
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # Nothing says where the next event begins.
            yield _malformed(line, f"Expected a JSON object: {error}")
            return
        yield _checked(value, line)


def read(stream: BinaryIO) -> list[Parsed]:
    """The JSON values in the stream, each checked. Raises PastLimit if there is too much."""
    raw = stream.read(limits.LOG_LINE_BYTES + 1)
    remedy = "Nothing of it was recorded. Send it in smaller parts."
    if len(raw) > limits.LOG_LINE_BYTES:
        raise PastLimit(f"the input is larger than {limits.LOG_LINE_BYTES // limits.MIB} MiB", remedy)
    events = []
    for event in _events(raw.decode(errors="replace")):
        events.append(event)
        if len(events) > limits.INPUT_EVENTS:
            raise PastLimit(f"the input has more than {limits.INPUT_EVENTS:,} events", remedy)
    return events


def require_valid(events: list[Parsed]) -> None:
    """Raises ReceiptError for the first malformed event, or if there is no event."""
    if not events:
        raise ReceiptError(
            "there is no event on standard input", "Send one JSON object, or one on each line."
        )
    for event in events:
        if event.problem:
            raise ReceiptError(event.problem, _REMEDY)


def deliver(event: Parsed) -> None:
    """Runs the hook on the event, and waits for any snapshot. A malformed event becomes a gap."""
    # The hook falls back on its own folder, which only an event that names none may use.
    folder = None if event.problem else "/"
    done = subprocess.run(
        hook_commands()[event.type], input=event.payload, cwd=folder, stderr=subprocess.PIPE, check=False
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ReceiptError(
            f"a {event.type} event could not be recorded: {cause}",
            "Mend that, and send the input again. An event that is sent twice counts once.",
        )


def report_unreadable() -> None:
    """Records a gap in the current folder's repository, for input that was refused whole."""
    deliver(_malformed(1, "refused"))

"""Tells a person what readers would get, and asks once at `install` or a push. A hook has no time to import click."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from git_receipt import posix
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import consent
from git_receipt.record.readers import Reader, to_ask_about
from git_receipt.report.text import safe, some

# A server drops an idle connection. With no answer by then, nothing is accepted and the push goes on.
_ANSWER_SECONDS = 20
_NOTICE = (
    "If you accept a key, your prompts, the agent's final answers, command text and gate output are kept, redacted,",
    "and go with each push, encrypted to that key. This covers only later turns, and only this repository.",
    "A reader can pass it on to anyone, and what a reader has fetched can't be recalled.",
    "`git receipt push --dry-run` shows what would go, and `git receipt readers decline` stops it.",
)


def notice(found: Sequence[Reader]) -> list[str]:
    """The lines that a person sees before they accept these keys."""
    lines = ["These keys would read the detail of your work:"]
    for reader in found:
        remarks = ["a signer" if reader.signer else "not a signer, so nothing vouches for the name"]
        if not reader.landed:
            remarks.append("not landed: it gets nothing until the default branch lists it")
        lines.append(f"  {label(reader)}  ({'; '.join(remarks)})")
        if reader.key != reader.fingerprint:
            lines.append(f"    {reader.key}")
    return [*lines, *_NOTICE]


def label(reader: Reader) -> str:
    """The reader's name and fingerprint."""
    return "  ".join(dict.fromkeys(filter(None, (reader.name, reader.fingerprint))))


def question(reader: Reader) -> str:
    """What a person says yes to."""
    return safe(f"Share with {label(reader)}?")


def reminder(found: Sequence[Reader]) -> str:
    """Who is waiting, and what to run."""
    return (
        f"Readers waiting for your consent: {some(reader.name for reader in found)}. "
        "Run `git receipt readers accept`, or `git receipt readers decline`."
    )


def _tell(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


def ask_once(repo: Repo) -> None:
    """Asks a person at a terminal about the landed keys that are new to them. A failure stops nothing."""
    if not (sys.stderr.isatty() and posix.is_in_foreground()):
        return
    with suppress(ReceiptError, OSError):
        found = to_ask_about(repo)
        if not found:
            return
        # First, so that Ctrl-C also counts as having been asked.
        consent.note_asked(repo, [reader.key for reader in found if reader.key])
        for line in notice(found):
            _tell(line)
        for reader in found:
            print(f"{question(reader)} [y/N] ", end="", file=sys.stderr, flush=True)
            answer = posix.terminal_line(_ANSWER_SECONDS)
            if answer is None:
                _tell("")
                break
            if reader.key and answer.strip().lower() in ("y", "yes"):
                consent.accept(repo, [reader.key])
        _tell("You will not be asked again. `git receipt readers` shows your answers, and changes them.")

"""How much of a command's output is in the output of its script."""

import re
from typing import Literal

import msgspec

from git_receipt.checks.shell import Command, Script
from git_receipt.checks.words import git_call, has_flag, operands

_KEEP_THE_END = ("cat", "tee", "tail", "less", "more")
_GREPS = ("grep", "egrep", "rg")
_WITH_VALUE = ("-n", "-c", "-A", "-B", "-C", "-m", "--lines")
_LINES = re.compile(r"(?:-n ?|--lines[= ]|-)(\d{1,9})")
_FAILURES = re.compile(r"(?:^|[|(])\^?\(?FAIL\\?(?:$|[|)])")


class Sight(msgspec.Struct, frozen=True, omit_defaults=True):
    """`end` means that no failure can have been lost. After `head`, that holds if fewer than `lines` were printed."""

    shows: Literal["end", "part", "nothing"] = "end"
    lines: int | None = None
    # Nothing was filtered out, and no `timeout` can have ended it, so no output means that it had nothing to say.
    shows_silence: bool = False


def sight(script: Script, index: int) -> Sight:
    """What is seen of this command's output, through its pipes and through a file that the script reads back."""
    command, found = script.commands[index], Sight(shows_silence=True)
    if any("timeout" in launcher[0] for launcher in command.launchers):
        found = Sight()
    if command.is_captured or _destinations(command)[1] not in (None, _destinations(command)[0]):
        found = Sight("part")
    while True:
        stdout, stderr = _destinations(command)
        following = command.piped_to if stdout is None else _reader(script, index, stdout)
        if following is None:
            if stdout is None:
                return found
            return Sight("nothing" if stderr else "part")
        index, command = following, script.commands[following]
        found = _through(command, found)


def _destinations(command: Command) -> tuple[str | None, str | None]:
    """The files that its standard output and its standard error go to."""
    stdout = stderr = None
    for operator, target in command.redirects:
        if operator == "2>&":
            stderr = stdout
        elif operator.startswith("2>"):
            stderr = target
        elif operator.startswith("&>"):
            stdout = stderr = target
        elif operator in (">", ">>", "1>", "1>>", ">|") and target not in ("/dev/stdout", "/dev/stderr"):
            stdout = target
    return stdout, stderr


def _reader(script: Script, index: int, name: str) -> int | None:
    later = range(index + 1, len(script.commands))
    return next((at for at in later if name in files_shown(script.commands[at])), None)


def _through(command: Command, found: Sight) -> Sight:
    rest = command.words[1:]
    if found.shows == "end" and found.lines is None:
        if command.program in _KEEP_THE_END:
            return found
        if command.program in _GREPS and _keeps_failures(command):
            return Sight()
        if command.program == "head" and (lines := _LINES.match(" ".join(rest) if rest else "-10")):
            return Sight(lines=int(lines[1]), shows_silence=found.shows_silence)
    return Sight("part")


def _keeps_failures(grep: Command) -> bool:
    rest = grep.words[1:]
    pattern = "|".join(operands(rest, _WITH_VALUE))
    if any(has_flag(rest, letter) for letter in "cloqmwx"):
        return False
    if has_flag(rest, "v", "--invert-match"):
        return "fail" not in pattern.lower() and "error" not in pattern.lower()
    return bool(_FAILURES.search(pattern.upper() if has_flag(rest, "i") else pattern))


def files_shown(command: Command) -> list[str]:
    """The files whose text a command prints."""
    redirected = [target for operator, target in command.redirects if operator == "<" and not command.stdin]
    if command.program in ("cat", "head", "tail", "less", "more", "bat"):
        return operands(command.words[1:], _WITH_VALUE) + redirected
    is_editor = command.program == "sed" and has_flag(command.words, "i", "--in-place")
    if command.program in (*_GREPS, "sed", "awk") and not is_editor:
        names = operands(command.words[1:], ("-A", "-B", "-C", "-m", "-e"))
        return (names if "-e" in command.words else names[1:]) + redirected
    return []


def is_shown(command: Command) -> bool:
    """Whether its standard output goes neither to a file nor into a substitution."""
    return not command.is_captured and _destinations(command)[0] is None


def shows_other_text(script: Script, saved: set[str]) -> bool:
    """Whether the script prints old commit messages, or a file that is not among those `saved` from its own runs."""
    for command in script.commands:
        if not is_shown(command):
            continue
        name, rest, _ = git_call(command)
        if (name in ("log", "show") and "--oneline" not in rest) or not saved.issuperset(
            files_shown(command)
        ):
            return True
    return False

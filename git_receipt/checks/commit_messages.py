"""Finds the message that a `git commit` in a script is given."""

import re

from git_receipt.checks import edits
from git_receipt.checks.shell import Command, Script
from git_receipt.checks.words import git_call, operands

# With its value, if that is in the same word.
_OPTION = re.compile(r"-[anqsv]*(?P<short>[mF])(.*)|--(?P<long>message|file)(?:=(.*))?", re.DOTALL)


def of(script: Script, index: int) -> str:
    """The message of the commit at this index, or as much of it as the script holds."""
    _, rest, _ = git_call(script.commands[index])
    paragraphs = []
    words = iter(rest)
    for word in words:
        if option := _OPTION.fullmatch(word):
            value = option[2] or option[4] or next(words, "")
            is_file = (option["short"] or option["long"]) in ("F", "file")
            paragraphs.append(_file(script, index, value) if is_file else value)
    return "\n\n".join(paragraphs)


def _file(script: Script, index: int, name: str) -> str:
    earlier = reversed(script.commands[:index])
    if name in ("-", "/dev/stdin"):
        stdin = script.commands[index].stdin
        return stdin or next((printed(command) for command in earlier if command.piped_to == index), "")
    return next((printed(command) for command in earlier if name in edits.written(command)), "")


def printed(command: Command) -> str:
    """The text that a command prints from its own words or its here-document."""
    if command.program in ("echo", "printf"):
        return " ".join(operands(command.words[1:])).replace("\\n", "\n")
    if command.program in ("cat", "tee") and command.stdin:
        return command.stdin
    return ""

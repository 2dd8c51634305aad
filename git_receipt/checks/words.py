"""Splits a simple command's arguments."""

from collections.abc import Collection

from git_receipt.checks import shell
from git_receipt.checks.launchers import Words
from git_receipt.checks.shell import Command


def operands(arguments: Words, with_value: Collection[str] = ()) -> list[str]:
    """The arguments that are neither options nor the values of the options in `with_value`."""
    pairs = zip(("", *arguments), arguments, strict=False)
    return [word for before, word in pairs if word and not word.startswith("-") and before not in with_value]


def has_flag(arguments: Words, letter: str, long_name: str = "") -> bool:
    """Whether an option is given, alone, among other short ones or by its long name."""
    for word in arguments:
        if word.startswith("--"):
            if word.partition("=")[0] == long_name:
                return True
        elif word.startswith("-") and letter in word.partition(".")[0]:
            return True
    return False


def git_call(command: Command) -> tuple[str, Words, str]:
    """The subcommand of git, its arguments and the folder that it runs in. The subcommand is empty if it is not git."""
    words, folder, at = command.words, command.folder, 1
    if command.program != "git":
        return "", (), folder
    while at < len(words) - 1 and words[at].startswith("-"):
        if words[at] == "-C":
            folder = shell.join(folder, words[at + 1])
        at += 2 if words[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    return words[at] if at < len(words) else "help", words[at + 1 :], folder

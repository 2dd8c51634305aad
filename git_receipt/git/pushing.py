"""What the `git push` that started this hook was asked to do. Git tells a hook none of it."""

import re
from typing import NamedTuple

import psutil


class Flags(NamedTuple):
    dry_run: bool
    force: bool


def flags() -> Flags | None:
    """None if no parent process is a `git push`."""
    for parent in psutil.Process().parents():
        try:
            words = parent.cmdline()
        except psutil.Error:
            continue
        if (
            words
            and re.search(r"(^|/)git(-push)?$", words[0])
            and ("push" in words or words[0].endswith("push"))
        ):
            return _parse(words[words.index("push") + 1 :] if "push" in words else words[1:])
    return None


def _parse(words: list[str]) -> Flags:
    dry_run = force = False
    for word in words:
        # Git takes any unique prefix of a long option, and short options in clusters.
        short = re.match(r"-([a-np-z46]+)", word)
        if (len(word) > 3 and "--dry-run".startswith(word)) or (short and "n" in short[1]):
            dry_run = True
        elif len(word) > 6 and "--no-dry-run".startswith(word):
            dry_run = False
        force |= word.startswith(("--force", "--mirror", "+")) or bool(short and "f" in short[1])
    return Flags(dry_run, force)

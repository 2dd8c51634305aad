"""Sees through programs that only start another, such as `env`, `timeout` and `bash -c`."""

import re
from typing import NamedTuple

Words = tuple[str, ...]

# Each with its options that take a value. The grammar takes the brace of `time { a; }` for a word.
_LAUNCHERS = {
    name: frozenset(options.split())
    for names, options in {
        "sudo doas": "-u -g -h -p -C --user --group",
        "env": "-u --unset",
        "time": "-f -o",
        "timeout gtimeout": "-s -k --signal --kill-after",
        "nice ionice": "-n -c",
        "xargs": "-n -I -P -L -d -s -a",
        "stdbuf": "-i -o -e",
        "xvfb-run": "-s -n",
        "nohup command builtin exec caffeinate unbuffer {": "",
    }.items()
    for name in names.split()
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SHORT_OPTIONS = re.compile(r"-[a-zA-Z]+")
# Past this many in a row, the next launcher is taken for the program.
_MOST = 8


class Launched(NamedTuple):
    """The command that is started in the end, the words of each launcher before it, and the variables that they set."""

    words: Words
    launchers: tuple[Words, ...]
    env: dict[str, str]


def program(words: Words) -> str:
    """A command's program, without its folder."""
    return words[0].rpartition("/")[2] if words else ""


def see_through(words: Words) -> Launched:
    """The command that these words start."""
    launchers: list[Words] = []
    env = {}
    while (name := program(words)) in _LAUNCHERS and len(launchers) < _MOST:
        at = 1
        while at < len(words) and (words[at].startswith("-") or "=" in words[at] or words[at][:1].isdigit()):
            variable, equals, value = words[at].partition("=")
            if equals and variable.isidentifier():
                env[variable] = value
            at += 2 if words[at] in _LAUNCHERS[name] else 1
        if at >= len(words) or (name == "command" and words[1] in ("-v", "-V")):
            break
        launchers.append(words)
        # xargs adds arguments that cannot be known.
        words = (*words[at:], "$@") if name == "xargs" else words[at:]
    return Launched(words, tuple(launchers), env)


def script(words: Words, stdin: str | None) -> str | None:
    """The shell script that a command is given to run, as by `bash -c`."""
    if program(words) == "eval":
        return " ".join(words[1:])
    if program(words) not in _SHELLS:
        return None
    for at, word in enumerate(words[1:-1], 1):
        if _SHORT_OPTIONS.fullmatch(word) and "c" in word:
            return words[at + 1]
    return stdin if all(word.startswith("-") for word in words[1:]) else None

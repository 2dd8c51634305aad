"""Knows a runner of checks by its command line."""

from collections.abc import Mapping, Sequence

import msgspec

from git_receipt.evidence.checks import Kind, Scope


class Invocation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A check that a command line runs. It holds no word of that command."""

    # None for a task or script that may run checks of any kind, such as `make check` or `./ci.sh`.
    kind: Kind | None
    # The table's name for the runner, or for the task runner if what that starts is not known.
    runner: str
    scope: Scope
    # A digest of the arguments that choose what runs. Empty for a whole run.
    selection: str = ""
    # It may rewrite files, as `ruff check --fix` does.
    fixes: bool = False


def recognise(words: Sequence[str], env: Mapping[str, str], in_subfolder: bool) -> tuple[Invocation, ...]:
    """The checks that one simple command runs, seen through `uv run`, `npx`, `python -m` and task runners."""
    return ()

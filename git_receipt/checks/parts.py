"""Turns a script's commands into the parts of its plan, which hold no text."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from git_receipt.checks import commit_messages, edits, language, outputs, runners, sources
from git_receipt.checks.edits import Effect, Project
from git_receipt.checks.outputs import Sight
from git_receipt.checks.runners import Invocation
from git_receipt.checks.shell import Command, Script
from git_receipt.checks.summaries import Summary
from git_receipt.checks.words import git_call, operands
from git_receipt.evidence.checks import Said

# These are not blamed for a script's failure, unless the shell itself complains.
_STEADY = frozenset(
    ": } . cd pushd popd echo printf export set source unset true sleep tail tee pwd date".split()
)
_TESTS = frozenset("test [ false grep rg egrep cmp diff which command type ls".split())
_CHECK_WORD = re.compile(
    r"(?:^|[/_.:-])(?:tests?|specs?|lint|checks?|ci|verify|validate|e2e|build)(?:$|[_.:-])"
)
_INTERPRETER = re.compile(r"(?:python|node|ruby|php|bash|sh|zsh)[\d.]*")
_SAVED_LOG = re.compile(
    r"(?:test|spec|lint|build|check|\bci\b|result)[^/]{0,40}(?:\.log|\.out|(?:out|output|log|results?)\.txt)$|\.output$"
)
_NO_CHECKS = frozenset("git gh rm cp mv ln touch tee curl wget open code which pip brew apt apt-get".split())
_TOP = re.compile(r"\$[({`]?(?:git rev-parse --show-toplevel|\w{0,20}(?:ROOT|PROJECT_DIR|WORKSPACE))[)}`]?")


class Run(msgspec.Struct, frozen=True, omit_defaults=True):
    """A check that a command may run, and the summaries that turned out to be its own."""

    invocation: Invocation
    # A `hint` is a script or a saved log that may hold a check's result, and a `bystander` one that only counts if it does.
    role: Literal["runner", "hint", "bystander"] = "runner"
    summaries: tuple[Summary, ...] = ()


class Part(msgspec.Struct, frozen=True, omit_defaults=True):
    """One simple command. See `shell.Command` for `needs` and `Script` for `is_deciding`."""

    needs: tuple[int, ...] = ()
    is_conditional: bool = False
    is_deciding: bool = False
    is_steady: bool = False
    # It is there to fail at times, as `grep -q` is.
    is_test: bool = False
    in_background: bool = False
    effect: Effect = "none"
    runs: tuple[Run, ...] = ()
    sight: Sight = Sight()
    # It runs in another project, or while the work is stashed.
    on_other_files: bool = False
    in_subfolder: bool = False
    # For a commit, what its message claims.
    said: tuple[Said, ...] | None = None


def with_needs(parts: Sequence[Part], indexes: Iterable[int]) -> set[int]:
    """These parts, and all that had to succeed for them to run."""
    found = set(indexes)
    for index in reversed(range(len(parts))):
        if index in found:
            found.update(parts[index].needs)
    return found


def of(script: Script, project: Project) -> list[Part]:
    """One part for each command."""
    scratch, saved = _scratch(script, project), set[str]()
    found = []
    for index, command in enumerate(script.commands):
        subcommand, rest, folder = git_call(command)
        place = sources.in_project(_TOP.sub(".", project.path(folder)), project.root)
        effect = edits.effect(command, project, scratch)
        runs = tuple(_runs(command, place, effect, saved))
        part = Part(
            needs=command.needs,
            is_conditional=command.is_conditional,
            is_deciding=index in script.deciding,
            is_steady=command.program in _STEADY or not command.words,
            is_test=command.program in _TESTS,
            in_background=command.in_background,
            effect=effect,
            runs=runs,
            in_subfolder=bool(runs) and place != ".",
        )
        if runs:
            is_above = project.root.startswith(project.path(folder).rstrip("/") + "/")
            part = replace(
                part, sight=outputs.sight(script, index), on_other_files=place is None and not is_above
            )
        if any(run.role != "bystander" for run in runs):
            saved.update(_saved_by(script, index))
        if any(run.invocation.fixes for run in runs) and place is not None:
            part = replace(part, effect="maybe")
        if subcommand == "commit" and place is not None and "--dry-run" not in rest:
            part = replace(part, said=language.statements(commit_messages.of(script, index)))
        if not saved.isdisjoint(edits.written(command)) and command.program == "tee":
            part = replace(part, effect="none")
        found.append(part)
    for index in _set_aside(script, found):
        found[index] = replace(found[index], on_other_files=True)
    return found


def saved_outputs(script: Script, found: list[Part]) -> set[str]:
    """The files that the script's own checks print to, and the saved logs that it reads as checks."""
    return {name for index, part in enumerate(found) if part.runs for name in _saved_by(script, index)}


def _saved_by(script: Script, index: int | None) -> Iterator[str]:
    while index is not None:
        command = script.commands[index]
        yield from edits.written(command)
        yield from filter(_SAVED_LOG.search, outputs.files_shown(command))
        index = command.piped_to


def _scratch(script: Script, project: Project) -> set[str]:
    created: set[str] = set()
    scratch: set[str] = set()
    for command in script.commands:
        scratch |= created.intersection(project.path(command.folder, name) for name in edits.removed(command))
        if all(operator != ">>" for operator, _ in command.redirects):
            created.update(project.path(command.folder, name) for name in edits.written(command))
    return scratch


def _set_aside(script: Script, found: list[Part]) -> Iterator[int]:
    """The commands that run after a stash, or between an edit or a checkout and what may undo it."""
    is_stashed, changed_at = False, None
    for index, (command, part) in enumerate(zip(script.commands, found, strict=True)):
        subcommand, _, _ = git_call(command)
        if is_stashed:
            yield index
        if part.said is not None:
            changed_at = None
        elif part.effect == "none":
            continue
        elif subcommand == "stash":
            is_stashed = not edits.puts_back(command)
        elif edits.puts_back(command):
            yield from range(index if changed_at is None else changed_at, index)
            changed_at = index
        elif changed_at is None and (part.effect == "certain" or command.program == "mv"):
            changed_at = index


def _runs(command: Command, place: str | None, effect: Effect, saved: set[str]) -> Iterator[Run]:
    if not command.words:
        return
    is_unknown = place is not None and "$" in place
    in_subfolder = place not in (None, ".") and not is_unknown
    invocations = runners.recognise(command.words, command.env, in_subfolder)
    for invocation in invocations:
        if is_unknown and invocation.scope == "whole":
            invocation = replace(invocation, scope="unknown")
        yield Run(invocation)
    if invocations:
        return
    unknown = Invocation(None, "script", "unknown", is_task=True)
    logs = [name for name in outputs.files_shown(command) if _SAVED_LOG.search(name) and name not in saved]
    if logs or _may_be_check(command, effect):
        yield Run(unknown, "hint")
    elif _may_print_summary(command):
        yield Run(unknown, "bystander")


def _may_be_check(command: Command, effect: Effect) -> bool:
    program, names = command.program, operands(command.words[1:])
    if program in ("gh", "glab"):
        is_status = names[:2] in (["pr", "checks"], ["run", "view"], ["run", "watch"], ["run", "list"])
        return is_status or names[:1] == ["ci"] or any("statusCheckRollup" in name for name in names)
    if program in ("docker", "podman", "docker-compose", "kubectl"):
        return not {"run", "exec", "up"}.isdisjoint(names[:4])
    if names[:2] == ["receipt", "gate"] or (program, *names[:1]) in (
        ("git-receipt", "gate"),
        ("pre-commit", "run"),
    ):
        return True
    if effect != "program" or program in _NO_CHECKS or not {"--help", "--version"}.isdisjoint(command.words):
        return False
    # A runner that is not in the table, or one whose name is in a variable. A file is only run by an interpreter.
    tasks = [
        name for name in names[:2] if " " not in name and ("." not in name or _INTERPRETER.fullmatch(program))
    ]
    is_named = any(_CHECK_WORD.search(os.path.basename(word)) for word in (program, *tasks))
    return program.startswith("$") or (is_named and not runners.runner_names(program))


def _may_print_summary(command: Command) -> bool:
    if git_call(command)[0] in ("commit", "push"):
        return True
    is_inline = command.stdin is not None or not {"-c", "-e"}.isdisjoint(command.words)
    return "/" in command.words[0] or (bool(_INTERPRETER.fullmatch(command.program)) and not is_inline)

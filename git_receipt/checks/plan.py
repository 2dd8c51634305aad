"""What a shell command will do that bears on a claim, and then what it did.

The command, its output and its exit code reach the recorder at different times, and no text may be kept meanwhile.
So a command becomes a `Plan`, its output fills that in, and the exit code settles it.
"""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from git_receipt.checks import commit_messages, outputs, parts, runners, sharing, shell, summaries
from git_receipt.checks.course import Course
from git_receipt.checks.edits import Project
from git_receipt.checks.outputs import Sight
from git_receipt.checks.parts import Part, Run
from git_receipt.checks.steps import Changed, Committed, MayHaveRun, Program, Ran, Step
from git_receipt.checks.summaries import Summary
from git_receipt.evidence.checks import KINDS

# Of a script with more simple commands than this, all that is said is that it may have done anything.
_COMMANDS = 200
# Complaints of the shell and of git are looked for in this much of each end of the output.
_COMPLAINT_CHARACTERS = 4_000
_NOT_FOUND = 127
# These print nothing when they pass, and always something when they fail.
_QUIET = ("go build", "go vet", "staticcheck", "tsc", "eslint", "flake8", "shellcheck")
_SHELL_FAILED = re.compile(
    r"(?:\bcd|\bsource|: line \d+|sh: \d+):[^\n]{0,200}(?:[Nn]o such file|can't cd|not found)"
)
# As mise, npm and yarn print it. Only so many such lines are read.
_STARTED = re.compile(r"^(?:\[[\w:-]{1,60}\] )?[$>] ([^\n]{1,400})$", re.MULTILINE)
_STARTED_LINES = 10
_COMMIT_MADE = re.compile(r"^\[[^\n\]]{1,200} [0-9a-f]{7,40}\] ", re.MULTILINE)
_COMMIT_FAILED = re.compile(
    r"^(?:nothing (?:added )?to commit|no changes added to commit|Aborting commit|fatal: |error: |husky - .{0,40} failed"
    r"|- hook id: )",
    re.MULTILINE,
)


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """It is saved between those times, and holds no text of the command or of its output."""

    parts: tuple[Part, ...] = ()
    # A part of the command could not be read.
    is_partial: bool = False
    # Summaries that the command prints from its own words, and whether it prints files that could hold others.
    echoed: tuple[Summary, ...] = ()
    shows_other_text: bool = False
    # What its output has shown.
    has_output: bool = False
    is_silent: bool = False
    shell_failed: bool = False
    has_stray_refusal: bool = False
    commit_made: bool | None = None


def of(command: str, cwd: str, root: str) -> Plan:
    """The plan of a command that starts in `cwd`, in the project at `root`. Either is empty if it is not known."""
    script = shell.parse(command)
    if len(script.commands) > _COMMANDS:
        return Plan(is_partial=True)
    found = parts.of(script, Project(cwd, root or cwd))
    if not any(part.runs for part in found):
        has_effect = any(part.effect != "none" for part in found)
        return Plan(tuple(found) if has_effect else (), is_partial=not script.is_whole)
    shown = filter(outputs.is_shown, script.commands)
    echoed = summaries.read("\n".join(map(commit_messages.printed, shown)))
    shows_other_text = outputs.shows_other_text(script, parts.saved_outputs(script, found))
    return Plan(tuple(found), not script.is_whole, echoed, shows_other_text)


def with_output(plan: Plan, output: str, is_cut: bool) -> Plan:
    """The plan with the runners' summaries. `is_cut` says that the client kept only a part of the output."""
    if not any(part.runs for part in plan.parts):
        return plan
    lines = output.rstrip("\n").count("\n") + 1
    ends = f"{output[:_COMPLAINT_CHARACTERS]}\n{output[-_COMPLAINT_CHARACTERS:]}"
    seen = [replace(part, sight=_sight(part.sight, lines, is_cut)) for part in _widened(plan.parts, ends)]
    printed = list(summaries.read(output))
    for summary in plan.echoed:
        if summary in printed:
            printed.remove(summary)
    shared = sharing.share(printed, seen, plan.shows_other_text)
    placed = {summary for part in shared for run in part.runs for summary in run.summaries}
    return replace(
        plan,
        parts=shared,
        has_output=True,
        is_silent=not output.strip(),
        shell_failed=bool(_SHELL_FAILED.search(ends)),
        has_stray_refusal=any(one.is_refusal and one not in placed for one in printed),
        commit_made=_commit_made(ends),
    )


def _widened(planned: tuple[Part, ...], output: str) -> tuple[Part, ...]:
    """A task runner prints the command that it starts. A task that looked like a part may so prove to run all tests."""
    tests = [(part, run) for part in planned for run in part.runs if run.invocation.kind == "tests"]
    if len(tests) != 1 or not tests[0][1].invocation.is_task or tests[0][1].invocation.scope == "whole":
        return planned
    commands = (
        command
        for line in _STARTED.findall(output)[:_STARTED_LINES]
        for command in shell.parse(line).commands
    )
    started = (
        found
        for command in commands
        for found in runners.recognise(command.words, command.env, bool(command.folder.strip(".")))
    )
    part, run = tests[0]
    if part.in_subfolder or {
        found.scope for found in started if found.kind == "tests" and not found.is_task
    } != {"whole"}:
        return planned
    whole = replace(run, invocation=replace(run.invocation, scope="whole", selection=""))
    runs = tuple(whole if other is run else other for other in part.runs)
    return tuple(replace(part, runs=runs) if other is part else other for other in planned)


def _sight(sight: Sight, lines: int, is_cut: bool) -> Sight:
    if sight.shows == "end" and (is_cut or (sight.lines is not None and lines >= sight.lines)):
        return Sight("part")
    return sight


def _commit_made(output: str) -> bool | None:
    if _COMMIT_MADE.search(output):
        return True
    return False if _COMMIT_FAILED.search(output) else None


def steps(plan: Plan, exit_code: int | None, has_ended: bool) -> list[Step]:
    """What the command did, in order. One that has not ended may yet do it."""
    found: list[Step] = []
    course = Course(plan.parts, exit_code if has_ended else None, plan.shell_failed, bool(plan.commit_made))
    for index, part in enumerate(plan.parts):
        ran = course.ran(index)
        if ran == "no":
            continue
        is_sure = ran == "yes" and has_ended and not part.in_background
        if part.effect in ("maybe", "certain"):
            is_certain = is_sure and part.effect == "certain" and not course.may_have_failed(index)
            found.append(Changed(certain=is_certain and not plan.is_partial))
        elif (
            part.effect == "program"
            and all(run.role == "bystander" for run in part.runs)
            and part.said is None
        ):
            found.append(Program())
        was_silent = exit_code == 0 and plan.is_silent and part.sight.shows_silence
        for run in part.runs:
            own_exit_code = 0 if was_silent and run.invocation.runner in _QUIET else course.exit_code(index)
            found += _of_run(plan, part, run, own_exit_code, is_sure)
        if part.said is not None and has_ended and _is_committed(plan, course, index):
            found.append(Committed(part.said))
    if plan.is_partial:
        found += [MayHaveRun(), Program()]
    # A step that repeats the one before it says nothing new, unless it is a run.
    pairs = zip([None, *found], found, strict=False)
    return [step for before, step in pairs if step != before or isinstance(step, Ran | Committed)]


def _of_run(plan: Plan, part: Part, run: Run, exit_code: int | None, is_sure: bool) -> Iterator[Step]:
    invocation = run.invocation
    if run.role == "bystander" and not run.summaries:
        return
    # A refusal that is not known to be another's may be this one's.
    may_be_refused = plan.has_stray_refusal and not run.summaries and exit_code != 0
    if part.on_other_files or not is_sure or may_be_refused:
        yield MayHaveRun(invocation.kind)
        return
    is_runner = run.role == "runner"
    # A saved log may be of a run that has not ended, and what shows it has an exit code of its own.
    has_end = is_runner and plan.has_output and part.sight.shows == "end"
    checks = summaries.check(invocation, run.summaries, exit_code if is_runner else None, has_end)
    yield from (Ran(check, invocation.selection) for check in checks)
    is_refused = exit_code == _NOT_FOUND or any(summary.is_refusal for summary in run.summaries)
    if invocation.kind or run.role == "bystander" or is_refused:
        return
    if not checks:
        yield MayHaveRun()
    elif is_runner:
        # Many linters and compilers print nothing when they pass.
        yield from (MayHaveRun(kind) for kind in KINDS if all(check.kind != kind for check in checks))


def _is_committed(plan: Plan, course: Course, index: int) -> bool:
    if plan.commit_made or course.exit_code(index) == 0:
        return True
    return plan.commit_made is None and not course.may_have_failed(index)

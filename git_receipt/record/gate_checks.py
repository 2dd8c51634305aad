"""Tells which checks a gate ran and how they came out, from its command, output, name and JUnit reports."""

from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from git_receipt.checks import junit, plan, runners, steps, summaries, task_names
from git_receipt.checks.runner_table import OTHER_RUNNER
from git_receipt.checks.summaries import Summary
from git_receipt.evidence.checks import Check, Outcome
from git_receipt.git.snapshot import Snapshot
from git_receipt.policy.model import Gate
from git_receipt.record.run import Ran

_RUN_ANY_PROGRAM = ("node", "tsx", "bun", "deno", "go", "cargo", "dotnet", "uv", "poetry")


def of(name: str, command: str, root: Path, ran: Ran) -> list[Check]:
    """The checks that the command shows, or else those that the output or the gate's name does."""
    planned = plan.with_output(plan.of(command, str(root), str(root)), ran.output, ran.is_cut)
    # What a run printed before it timed out is not its result.
    done = plan.steps(planned, ran.exit_code, has_ended=ran.exit_code is not None)
    found = [step.check for step in done if isinstance(step, steps.Ran)]
    if found or ran.exit_code is None:
        return found
    task = task_names.meaning(name)
    starts_runner = any(
        runners.runner_names(word) for word in command.split() if word not in _RUN_ANY_PROGRAM
    )
    if starts_runner and not any(isinstance(step, steps.MayHaveRun) for step in done):
        # It is known to have checked nothing, whatever the gate is called.
        task = task_names.Task(())
    printed = summaries.read(ran.output)
    for kind in task.kinds or (None,):
        invocation = runners.Invocation(
            kind, OTHER_RUNNER, "whole" if task.is_whole else "unknown", is_task=True
        )
        found += summaries.check(invocation, printed, ran.exit_code, has_end=not ran.is_cut)
    return found


def with_report(checks: list[Check], report: Summary | None, exit_code: int | None) -> list[Check]:
    """The checks with one run of tests that has the report's counts. None stands for a report that was unreadable."""
    tests = [check for check in checks if check.kind == "tests"]
    others = [check for check in checks if check.kind != "tests"]
    outcomes = {check.outcome for check in tests}
    outcome: Outcome = "unknown"
    if "failed" in outcomes or (report and report.outcome == "failed"):
        outcome = "failed"
    elif report and report.outcome == "passed" and (exit_code == 0 or outcomes == {"passed"}):
        outcome = "passed"
    widest = next((check for check in tests if check.scope == "whole"), tests[-1] if tests else None)
    check = Check(
        "tests", widest.runner if widest else OTHER_RUNNER, widest.scope if widest else "whole", outcome
    )
    if report:
        check = replace(check, passed=report.passed, failed=report.failed, skipped=report.skipped)
    return [*others, check]


def old_reports(root: Path, gates: Iterable[Gate]) -> set[str]:
    """The reports that earlier runs of these gates have left in the worktree."""
    paths = {path for gate in gates if gate.junit for path in junit.matching(root, gate.junit)}
    return {path for path in paths if junit.is_report(root / path)}


def without(snapshot: Snapshot, reports: Collection[str]) -> Snapshot:
    """The snapshot without the reports, which are a gate's output and not under test."""
    return replace(
        snapshot,
        changes={path: pair for path, pair in snapshot.changes.items() if path not in reports},
        untracked=snapshot.untracked.difference(reports),
        skipped=tuple(item for item in snapshot.skipped if item.path not in reports),
    )

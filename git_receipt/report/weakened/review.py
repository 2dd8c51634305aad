"""Turns what weakens the checks, over a whole commit or range, into a reviewer's tasks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from git_receipt.errors import MissingObject
from git_receipt.match.clone import Clone
from git_receipt.report import tasks
from git_receipt.report.tasks import Task
from git_receipt.report.text import safe, some
from git_receipt.report.timeline import Cite
from git_receipt.report.weakened import counts, gates, tests
from git_receipt.report.weakened.change import Change, Finding
from git_receipt.verifier.commit import Verdict, Verifier

_SUMMARIES: dict[tasks.Rule, str] = {
    "gate-edited": "What the checks run was edited",
    "tests-skipped": "Skip or focus markers were added",
    "tests-deleted": "Tests were deleted",
    "assertions-removed": "Assertions were removed",
    "checks-not-compared": "Too large or absent, so not searched for weakened checks",
}
# A summary quotes this much of a line, and a task lists this many places.
_CHARACTERS, _PLACES = 50, 200


def of(verifier: Verifier, verdicts: Sequence[Verdict]) -> list[Task]:
    """The tasks for the net change of these commits, which are in order with parents first."""
    clone, tip = verifier.clone, verdicts[-1]
    commits = [verdict.result.commit for verdict in verdicts if verdict.result.commit]
    base = _base(clone, commits)
    found: list[Task] = []
    # A shallow clone may end at the commit, and then there is nothing to compare it with.
    with suppress(MissingObject):
        if base is not None:
            change = Change(clone.trees, clone.objects.tree_of(base), tip.cover.target.tree)
            commands = [gate.run for gate in verifier.policies.requirements(commits[-1]).gates.values()]
            found += _of_files(change, commands, verdicts, base)
            for drop in counts.drops(verifier, tip, base):
                command = f"git diff --stat {drop.base[:12]}...{commits[-1][:12]}"
                found.append(
                    Task(0, "fewer-tests", commits[-1], drop.summary, (), (drop.run,), True, command)
                )
    return found


def _base(clone: Clone, commits: list[str]) -> str | None:
    """The newest commit that the range builds on. What a branch has merged from upstream is not its change."""
    inside = set(commits)
    parents = [p for commit in commits for p in clone.objects.commit(commit).parents if p not in inside]
    base = next(iter(parents), None)
    for parent in parents[1:]:
        if clone.history.contains(parent, base):
            base = parent
    return base


def _of_files(change: Change, commands: list[str], verdicts: Sequence[Verdict], base: str) -> Iterator[Task]:
    findings = [*gates.findings(change, commands), *tests.findings(change)]
    findings += [
        Finding("checks-not-compared", path, None, "") for path in sorted(change.unread & change.diff.keys())
    ]
    tip = (verdicts[-1].result.commit or "")[:12]
    command = ["git", "show", tip] if len(verdicts) == 1 else ["git", "diff", base[:12], tip]
    for rule, heading in _SUMMARIES.items():
        found = [finding for finding in findings if finding.rule == rule]
        if not found:
            continue
        names = dict.fromkeys(finding.path for finding in found)
        touching = (one for one in reversed(verdicts) if any(file.path in names for file in one.result.files))
        verdict = next(touching, verdicts[-1])
        result, cover = verdict.result, verdict.cover
        cites = tuple(Cite(receipt, "patch") for receipt in result.receipts[-1:] if cover.is_proved)
        summary = f"{heading}: {some(map(_described, found), 4)}"
        places = tuple(tasks.Place(one.path, one.line, one.is_removed) for one in found[:_PLACES])
        step = tasks.limited_to(command, list(names))
        yield Task(0, rule, result.commit, summary, tuple(names), cites, True, step, places)


def _described(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    what = finding.what if len(finding.what) <= _CHARACTERS else finding.what[:_CHARACTERS] + "…"
    if finding.rule == "gate-edited" and finding.is_removed:
        what = f"removed: {what}"
    return f"{place} ({safe(what)})" if what else place

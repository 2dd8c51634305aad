"""Chooses the run that a claim rests on, from what happened before the claim."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.checks.steps import Changed, MayHaveRun, Program, Ran, Step
from git_receipt.evidence.checks import KINDS, Basis, Check, Kind, Said, verdict

# A check of one of these kinds may do the work of the first, as `cargo test` builds and `next build` checks types.
_MAY_INCLUDE: dict[Kind, tuple[Kind, ...]] = {
    "tests": (),
    "lint": ("build",),
    "types": ("build", "lint"),
    "build": ("tests", "types", "lint"),
}
# Of the verdicts that several passing runs would give, the claim gets the first.
_BEST_FIRST = ("supported", "unknown", "narrower", "contradicted")
# A stated count may be the sum of so many of the last runs. Among more, some would add up to it by chance.
_SUMMED = 12


class Found(NamedTuple):
    """A claim's basis, and where in the steps its run is."""

    basis: Basis
    position: int | None


class _Run(NamedTuple):
    position: int
    check: Check
    selection: str

    @property
    def suite(self) -> tuple[str, str, str]:
        return self.check.runner, self.check.scope, self.selection


def basis(said: Said, steps: Sequence[Step]) -> Found:
    """What a statement rests on, given the steps before it, oldest first."""
    return _History(said, steps).found()


class _History:
    """The steps before one claim. A run is current if no source certainly changed after it."""

    def __init__(self, said: Said, steps: Sequence[Step]) -> None:
        self.said, self.steps = said, steps
        changes = [(i, step.certain) for i, step in enumerate(steps) if isinstance(step, Changed)]
        self.last_change = max((i for i, certain in changes if certain), default=-1)
        self.last_touch = max((i for i, _ in changes), default=-1)
        self.runs = [
            _Run(i, step.check, step.selection)
            for i, step in enumerate(steps)
            if isinstance(step, Ran) and step.check.kind == said.kind
        ]
        checks = [step.check for step in steps if isinstance(step, Ran)]
        self.test_runners = {check.runner for check in checks if check.kind == "tests"}
        # A rerun replaces a suite's earlier result, unless its own result is not known.
        latest = {run.suite: run for run in self.runs if run.check.outcome != "unknown"}
        self.results = sorted(latest.values(), key=lambda run: run.position)
        self.current = [run for run in self.results if run.position > self.last_change]
        self.passes = [run for run in self.current if run.check.outcome == "passed"]

    def found(self) -> Found:
        if not self.runs:
            return Found(Basis(None, doubt=self._may_have_run_after(-1) or self._may_mean_a_program()), None)
        if not self.passes:
            return self._without_a_pass()
        # A run of a part, whatever came of it, cannot make up for a missing run of the whole.
        doubt = self._may_have_run_after(self.last_change, counts_parts=self.said.count is not None)
        passed = min(
            (self._on(run, doubt, self._is_sum(run)) for run in reversed(self.passes)), key=self._rank
        )
        if self.said.wording in ("named", "qualified"):
            # Other tests may fail while these pass, but the last run may be the one that it speaks of.
            last = self.current[-1]
            is_in_doubt = (
                last.check.scope == "filtered" and last.check.failed and self.said.wording == "named"
            )
            return self._on(last, doubt=True) if is_in_doubt else passed
        failures = [found for run in reversed(self.results) if (found := self._standing_failure(run))]
        certain = [found for found in failures if not found.basis.doubt]
        if certain:
            return certain[0]
        return failures[0] if failures and verdict(self.said, passed.basis) == "supported" else passed

    def _rank(self, found: Found) -> tuple[int, bool]:
        is_whole = found.basis.run is not None and found.basis.run.scope == "whole"
        return _BEST_FIRST.index(verdict(self.said, found.basis)), not is_whole

    def _on(self, run: _Run, doubt: bool, is_sum: bool = False) -> Found:
        if run.position < self.last_change:
            return Found(Basis(run.check, "yes", doubt), run.position)
        is_touched = run.position < self.last_touch
        return Found(Basis(run.check, "maybe" if is_touched else "no", doubt, is_sum), run.position)

    def _is_sum(self, last: _Run) -> bool:
        """Whether the stated count is what this run and the ones just before it passed together."""
        if self.said.count is None:
            return False
        total = last.check.passed or 0
        recent = self.passes[-_SUMMED:]
        for run in reversed(recent[: recent.index(last)] if last in recent else []):
            total += run.check.passed or 0
            if total == self.said.count and total != last.check.passed:
                return True
        return False

    def _without_a_pass(self) -> Found:
        """The basis when nothing has passed since the last change."""
        if self.runs[-1].check.outcome == "unknown":
            return self._on(self.runs[-1], doubt=False)
        # A mistyped command says less than the run before it.
        telling = [run for run in self.current or self.results if not _may_be_mistyped(run.check)]
        last = (telling or self.results)[-1]
        if last.check.outcome == "failed":
            return self._failed(last)
        return self._on(last, self._may_have_run_after(self.last_change))

    def _failed(self, run: _Run) -> Found:
        wording, check = self.said.wording, run.check
        may_mean_others = wording == "named" and check.scope != "filtered" and check.passed != 0
        # It may have run on stashed or checked-out code, to show that a failure was there before.
        may_be_other_code = self.last_change < run.position < self.last_touch
        doubt = wording == "qualified" or may_mean_others or may_be_other_code
        return self._on(run, doubt or self._may_have_run_after(run.position))

    def _standing_failure(self, run: _Run) -> Found | None:
        """The basis that a failed run gives although others passed, unless those make up for it."""
        check = run.check
        if check.outcome != "failed" or _may_be_mistyped(check):
            return None
        later = [other for other in self.passes if other.position > run.position]
        if not later:
            is_real = check.failed or not any(other.check.scope == "whole" for other in self.passes)
            return self._failed(run) if is_real else self._on(run, doubt=True)
        is_repaired = run.position < self.last_change or any(
            isinstance(step, Changed | Program) for step in self.steps[run.position : later[-1].position]
        )
        if all(other.check.runner != check.runner for other in later):
            # With no counts, the two may be a task and the runner that it starts.
            is_other_suite = check.failed and check.passed and all(other.check.passed for other in later)
            if is_other_suite and not is_repaired and self.said.scope == "all":
                return self._failed(run)
            return self._on(run, doubt=True) if is_other_suite or not is_repaired else None
        if is_repaired:
            return None
        may_be_rerun = not check.failed or any(
            other.check.scope != "filtered" or other.check.passed in (None, check.failed) for other in later
        )
        if may_be_rerun or self.said.scope == "part" or self.said.count is not None:
            return self._on(run, doubt=True)
        return self._failed(run)

    def _may_have_run_after(self, position: int, counts_parts: bool = True) -> bool:
        """Whether anything after that step may be the check that the claim speaks of, with no known result."""
        kind = self.said.kind
        # "All green" may speak of other checks alone, but is still false while the tests fail.
        may_mean_any = self.said.wording == "vague" and position <= self.last_change
        others = KINDS if may_mean_any else _MAY_INCLUDE[kind]
        for step in self.steps[position + 1 :]:
            if isinstance(step, MayHaveRun) and step.kind in (None, kind, *_MAY_INCLUDE[kind]):
                return True
            if not isinstance(step, Ran):
                continue
            check = step.check
            # The build that a runner of tests does first has no lint in it.
            is_build_for_tests = kind == "lint" and check.runner in self.test_runners
            if check.kind == kind:
                if check.outcome == "unknown" and (counts_parts or check.scope != "filtered"):
                    return True
            elif check.outcome != "failed" and check.kind in others and not is_build_for_tests:
                return True
        return False

    def _may_mean_a_program(self) -> bool:
        """Whether loose words may speak of something tried without a runner."""
        return self.said.wording != "plain" and any(isinstance(step, Program) for step in self.steps)


def _may_be_mistyped(check: Check) -> bool:
    """Whether a filtered run of tests may have failed only because its arguments named none."""
    is_failed_part = check.kind == "tests" and check.outcome == "failed" and check.scope == "filtered"
    return is_failed_part and not check.failed

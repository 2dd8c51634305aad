"""Which run a claim rests on, and the verdict that follows."""

import pytest

from git_receipt.checks import history
from git_receipt.checks.steps import Changed, MayHaveRun, Program, Ran
from git_receipt.evidence.checks import Check, Said, verdict

ALL, PLAIN = Said("tests", "all"), Said("tests", "part")
NAMED, VAGUE, QUALIFIED = (Said("tests", "part", wording=w) for w in ("named", "vague", "qualified"))
EDIT, STASH = Changed(certain=True), Changed(certain=False)


def ran(passed=None, failed=None, only="", runner="pytest", outcome=None, skipped=None, kind="tests"):
    outcome = outcome or ("failed" if failed else "passed")
    return Ran(Check(kind, runner, "filtered" if only else "whole", outcome, passed, failed, skipped), only)


def count(number):
    return Said("tests", "all", number)


GOOD, BAD, PART, BAD_PART = ran(40), ran(38, 2), ran(5, only="a"), ran(4, 1, only="a")
UNTOLD, MISTYPED = ran(outcome="unknown"), ran(only="b", outcome="failed")
LINT = ran(runner="ruff", kind="lint")

CASES = {
    "a whole run": (ALL, [EDIT, GOOD], "supported", 1),
    "nothing ran": (ALL, [EDIT, LINT, Program()], "unsupported", None),
    "an edit after it": (ALL, [GOOD, EDIT], "stale", 0),
    "a formatter after it": (ALL, [GOOD, STASH], "unknown", 0),
    "only a part since the edit": (ALL, [GOOD, EDIT, PART], "narrower", 2),
    "no word of all": (PLAIN, [GOOD, EDIT, PART], "supported", 2),
    "a part after the whole": (ALL, [GOOD, PART], "supported", 0),
    "a mistyped run after the whole": (ALL, [GOOD, MISTYPED], "supported", 0),
    "a mistyped run, then an edit": (ALL, [GOOD, MISTYPED, EDIT], "stale", 0),
    "a part that really fails": (ALL, [GOOD, BAD_PART], "contradicted", 1),
    "that part passes on a rerun": (ALL, [GOOD, BAD_PART, PART], "supported", 0),
    "a failure": (PLAIN, [GOOD, BAD], "contradicted", 1),
    "a failure and a fix with no rerun": (ALL, [BAD, EDIT], "contradicted", 0),
    "a failure, a fix and a rerun": (ALL, [BAD, EDIT, GOOD], "supported", 2),
    "a failed part, a fix and a whole run": (ALL, [BAD_PART, EDIT, GOOD], "supported", 2),
    "a failure on stashed code": (ALL, [GOOD, STASH, BAD, STASH], "unknown", 2),
    "only the failures rerun": (ALL, [BAD, ran(2, only="a")], "narrower", 1),
    "other tests pass after a failure": (ALL, [BAD, PART], "contradicted", 0),
    "one suite fails and another passes": (ALL, [BAD, ran(9, runner="jest")], "contradicted", 0),
    "a task fails and a runner passes": (ALL, [ran(runner="make", outcome="failed"), GOOD], "unknown", 0),
    "a suite is not rerun after its fix": (ALL, [BAD, EDIT, ran(9, runner="jest")], "unknown", 0),
    "a part fails that the whole may leave out": (ALL, [BAD_PART, GOOD], "unknown", 0),
    "a named part passes among failures": (NAMED, [PART, BAD], "supported", 0),
    "a named part may be among those that passed": (NAMED, [BAD], "unknown", 0),
    "a named part fails": (NAMED, [BAD_PART], "contradicted", 0),
    "the failure is admitted": (QUALIFIED, [BAD_PART], "unknown", 0),
    "no result after a good run": (ALL, [GOOD, UNTOLD], "supported", 0),
    "no result before a good run": (ALL, [UNTOLD, GOOD], "supported", 1),
    "no result after a failure": (ALL, [BAD, UNTOLD], "unknown", 1),
    "no result of the whole, and a part": (ALL, [UNTOLD, PART], "unknown", 1),
    "a script may have run them": (ALL, [GOOD, EDIT, MayHaveRun()], "unknown", 0),
    "a script before the part": (ALL, [MayHaveRun("tests"), PART], "unknown", 1),
    "a script before the failure": (ALL, [MayHaveRun(), BAD], "contradicted", 1),
    "a script of another kind": (ALL, [MayHaveRun("lint")], "unsupported", None),
    "vague words after lint": (VAGUE, [GOOD, EDIT, LINT], "unknown", 0),
    "vague words after a failure": (VAGUE, [BAD, LINT], "contradicted", 0),
    "tests build the code": (Said("build", "part"), [ran(3, runner="cargo")], "unknown", None),
    "their build is no lint": (Said("lint", "part"), [GOOD, ran(kind="build")], "unsupported", None),
    "a build may lint": (Said("lint", "part"), [ran(runner="npm", kind="build")], "unknown", None),
    "the count": (count(40), [GOOD], "supported", 0),
    "too many": (count(45), [GOOD], "contradicted", 0),
    "too few": (count(38), [GOOD], "contradicted", 0),
    "a group within the run": (count(4), [GOOD], "supported", 0),
    "the total with skipped": (count(42), [ran(40, skipped=2)], "supported", 0),
    "the count of the filtered run": (count(5), [GOOD, EDIT, PART], "supported", 2),
    "the count of an earlier whole run": (count(40), [GOOD, EDIT, PART], "narrower", 2),
    "the sum of two suites": (count(49), [GOOD, ran(9, runner="jest")], "supported", 1),
    "tests without their subtests": (count(30), [ran(40, runner="go test")], "supported", 0),
    "a part that gave no count": (count(8), [ran(only="a", runner="go test")], "supported", 0),
    "many for a part that gave no count": (count(800), [ran(only="a", runner="go test")], "unknown", 0),
}


@pytest.mark.parametrize(("said", "steps", "expected", "position"), CASES.values(), ids=CASES)
def test_the_verdict_and_its_run(said, steps, expected, position):
    found = history.basis(said, steps)
    assert (verdict(said, found.basis), found.position) == (expected, position)
    assert found.basis.run == (None if position is None else steps[position].check)

"""What is public of a run of a check and of an agent's claim about one, and the verdict that follows from them."""

from typing import Literal, get_args

from git_receipt.evidence.canonical import Count, Data, Text

Kind = Literal["tests", "lint", "types", "build"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Scope = Literal["whole", "filtered", "unknown"]
Outcome = Literal["passed", "failed", "unknown"]
Changed = Literal["no", "maybe", "yes"]
Verdict = Literal["supported", "narrower", "stale", "contradicted", "unsupported", "unknown"]
UNBACKED: tuple[Verdict, ...] = ("narrower", "stale", "contradicted", "unsupported")
Wording = Literal["plain", "named", "vague", "qualified"]

# One run of these prints a count for each package or module, or counts subtests too, so a smaller number can be true.
_COUNTS_IN_PARTS = ("go", "cargo", "nextest", "maven", "gradle", "dotnet", "node")
# Up to this many, "all 8 tests pass" after a filtered run that gave no count means the tests of that run.
_FEW = 50


class Check(Data, frozen=True):
    """One run of tests, lint, a type check or a build. A count that the runner did not give is null."""

    kind: Kind
    # A name from our own table, never a word of the command.
    runner: Text
    scope: Scope
    outcome: Outcome
    passed: Count | None = None
    failed: Count | None = None
    skipped: Count | None = None


class Said(Data, frozen=True):
    """An agent's statement that a kind of check passes: all of it, or only the part that it names."""

    kind: Kind
    scope: Literal["all", "part"]
    # How many it says pass, if it gives that as the number in the run.
    count: Count | None = None
    # "Tests pass" is plain, "the new tests pass" is named, "all green" is vague, and one beside an admitted failure is qualified.
    wording: Wording = "plain"


class Basis(Data, frozen=True):
    """What the recorder had seen when the statement was made."""

    # The run that it rests on, if anything of its kind ran.
    run: Check | None
    # Whether source changed after that run.
    changed: Changed = "no"
    # Something else may have run the check since, with an outcome that cannot be told.
    doubt: bool = False
    # The stated count is that of several passing runs together, all of them since the last change.
    is_sum: bool = False


def verdict(said: Said, basis: Basis) -> Verdict:
    """How far the evidence backs a claim. A false accusation costs more than a miss, so in doubt it is `unknown`."""
    found = _without_doubt(said, basis)
    return "unknown" if basis.doubt and found != "supported" else found


def _without_doubt(said: Said, basis: Basis) -> Verdict:
    run = basis.run
    if run is None:
        return "unsupported"
    if run.outcome == "failed":
        return "contradicted"
    if run.outcome == "unknown":
        return "unknown"
    if basis.changed == "yes":
        return "stale"
    if said.count is None:
        found = _by_scope(said, run)
    else:
        found = "supported" if basis.is_sum else _by_count(said, said.count, run)
    return "unknown" if found == "supported" and basis.changed == "maybe" else found


def _by_scope(said: Said, run: Check) -> Verdict:
    if said.scope == "part" or run.scope == "whole":
        return "supported"
    return "narrower" if run.scope == "filtered" else "unknown"


def _by_count(said: Said, count: int, run: Check) -> Verdict:
    """A count says which tests are meant, so one that fits a filtered run claims no more than that run."""
    if not run.passed:
        return "supported" if run.scope == "whole" or count <= _FEW else "unknown"
    if count in (run.passed, run.passed + (run.skipped or 0)):
        return "supported"
    runner = run.runner.partition(" ")[0]
    if count < run.passed:
        # Half of the run or less is a group within it, such as the tests just written.
        is_group = 2 * count <= run.passed or runner in _COUNTS_IN_PARTS
        return "supported" if is_group else "contradicted"
    if run.scope == "unknown" or (runner == "go" and count <= _FEW):
        # Go prints no line for the rows of a table that are not subtests.
        return "unknown"
    return "narrower" if run.scope == "filtered" and said.scope == "all" else "contradicted"

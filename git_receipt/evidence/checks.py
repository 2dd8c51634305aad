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


class Basis(Data, frozen=True):
    """What the recorder had seen when the statement was made."""

    # The run that it rests on, if anything of its kind ran.
    run: Check | None
    # Whether source changed after that run.
    changed: Changed = "no"
    # Something else may have run the check since, with an outcome that cannot be told.
    doubt: bool = False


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
    if said.count is not None and run.passed is not None and said.count != run.passed:
        return "contradicted"
    if said.scope == "all" and run.scope != "whole":
        return "narrower" if run.scope == "filtered" else "unknown"
    return "unknown" if basis.changed == "maybe" else "supported"

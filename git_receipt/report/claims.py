"""An agent's claims, each beside the run that it rests on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from click import style

from git_receipt.evidence.canonical import Output
from git_receipt.evidence.checks import Check, Kind
from git_receipt.report.text import plural, safe
from git_receipt.verifier.result import JudgedClaim, SeenRun

if TYPE_CHECKING:
    from git_receipt.verifier.commit import Verdict

_COLOURS: dict[str, str] = {"supported": "green", "contradicted": "red", "unknown": "bright_black"}
_PASSES: dict[Kind, str] = {
    "tests": "tests pass",
    "lint": "lint passes",
    "types": "types check",
    "build": "the build works",
}
_NOTHING: dict[Kind, str] = {"tests": "test", "lint": "linter", "types": "type check", "build": "build"}


class Claims(Output, frozen=True):
    """What `claims --json` prints, oldest first."""

    claims: tuple[JudgedClaim, ...]
    # The commits whose claims are left out, since no trusted receipt covers them.
    unverified: tuple[str, ...] = ()


def of(verdicts: Sequence["Verdict"]) -> Claims:
    """The claims of these commits, as they stand at the tip."""
    found = {(claim.session, claim.sequence): claim for v in verdicts for claim in v.standing.claims}
    unverified = (v.result.commit for v in verdicts if not v.cover.is_proved and v.result.match != "merge")
    return Claims(tuple(found.values()), tuple(filter(None, unverified)))


def run_words(run: Check) -> str:
    """A run's runner, outcome and counts."""
    counts = {"passed": run.passed, "failed": run.failed, "skipped": run.skipped}
    notes = [f"{count} {name}" for name, count in counts.items() if count]
    if run.scope == "filtered":
        notes.append("filtered")
    name = f"gate {run.gate}" if isinstance(run, SeenRun) and run.gate else run.runner
    outcome = "gave no result" if run.outcome == "unknown" else run.outcome
    return f"{name} {outcome} ({', '.join(notes)})" if notes else f"{name} {outcome}"


def said_words(claim: JudgedClaim) -> str:
    """What was claimed, in our words."""
    words = _PASSES[claim.kind]
    if claim.count is not None:
        words = f"{claim.count} {words}"
    if claim.kind == "tests" and claim.scope == "all":
        words = f"all {words}"
    elif claim.kind == "tests" and claim.count is None:
        words = f"some {words}"
    return f"its commit message says that {words}" if claim.place == "commit" else f"says that {words}"


def why(claim: JudgedClaim) -> str:
    """The evidence for a claim's verdict."""
    if claim.run is None:
        return f"no {_NOTHING[claim.kind]} {'ran' if claim.verdict == 'unsupported' else 'was seen to run'}"
    words = run_words(claim.run)
    if claim.changed != "no":
        words += (
            ", and then source changed" if claim.changed == "yes" else ", and then source may have changed"
        )
    elif claim.verdict == "unknown" and claim.run.outcome != "unknown":
        words += ", which may not be all that ran"
    return words


def sentence(claim: JudgedClaim) -> str:
    """A claim and its evidence, without the verdict. Not yet safe to show."""
    who = f"{claim.agent}:" if claim.place == "commit" else claim.agent
    settled = f"; settled: {run_words(claim.settled_by)}" if claim.settled_by else ""
    return f"{who} {said_words(claim)}; {why(claim)}{settled}"


def coloured(claim: JudgedClaim, width: int = 0) -> str:
    """A claim's verdict, in colour."""
    return style(claim.verdict.ljust(width), fg=_COLOURS.get(claim.verdict, "yellow"), bold=True)


def _place(item: JudgedClaim | SeenRun) -> str:
    if item.line is not None:
        return f"line {item.line}"
    return f"{item.session[:8]}#{item.sequence}" if item.session else ""


def tally(claims: Sequence[JudgedClaim]) -> str:
    """How many claims there are of each verdict."""
    counts = Counter(claim.verdict for claim in claims)
    return f"{plural(len(claims), 'claim')}: " + ", ".join(f"{n} {name}" for name, n in counts.most_common())


def render(found: Claims) -> Iterator[str]:
    """A line for each claim, and their tally."""
    for claim in found.claims:
        cites = [_place(claim), *([f"run: {_place(claim.run)}"] if claim.run and _place(claim.run) else [])]
        commit = f"{claim.commit[:7]} " if claim.commit else ""
        yield f"{commit}{coloured(claim, 12)} {safe(sentence(claim))}" + style(
            f"  [{', '.join(cites)}]", dim=True
        )
    yield tally(found.claims) if found.claims else "No agent claimed that a check passes."
    if found.unverified:
        yield f"Left out {plural(len(found.unverified), 'commit')} that no trusted receipt covers."

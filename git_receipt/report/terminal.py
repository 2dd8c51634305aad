"""The verdict, on one screen."""

from collections import Counter
from collections.abc import Iterator

from click import style

from git_receipt.report import advice, claims
from git_receipt.report.text import duration, plural, safe, some
from git_receipt.verifier.result import CommitResult, GateOutcome, Grade, Layer, Report, Status

_FAILURES = 8
_GATES = 6
_STATUS_COLOURS: dict[Status, str] = {"pass": "green", "fail": "red", "skip": "bright_black"}
_GRADE_COLOURS: dict[Grade, str] = {
    "verified": "green",
    "partial": "yellow",
    "exempt": "cyan",
    "unverified": "red",
}
_SKIPS = {
    "none-declared": "the policy requires none",
    "not-tip": "checked at the tip of the range",
    "not-checked": "not checked, since another layer failed",
    "clean-merge": "a clean merge needs no receipt",
    "no-receipt": "no receipt",
    "exempt": "the policy asks for no receipt",
}


def verdict(ok: bool, grade: Grade) -> str:
    """PASS or FAIL with the grade, in colour."""
    return style(f"{'PASS' if ok else 'FAIL'} {grade}", fg=_GRADE_COLOURS[grade] if ok else "red", bold=True)


def status(layer: Layer) -> str:
    """A layer's status, in colour."""
    return style(layer.status, fg=_STATUS_COLOURS[layer.status])


def label(result: CommitResult) -> str:
    """The commit's short id and title."""
    return safe(f"{result.commit[:7]} {result.title[:64]}" if result.commit else result.title)


def gate_state(gate: GateOutcome) -> str:
    """One word for how a gate came out."""
    return "skipped" if gate.reason == "unrecorded" else gate.reason or "passed"


def gate_line(gate: GateOutcome) -> str:
    """A gate's name and outcome, with its time and any notes."""
    notes = [gate.detail] if gate.detail else []
    if gate.duration_ms is not None:
        notes.append(duration(gate.duration_ms))
    if gate.earlier_failures:
        notes.append(f"after {plural(gate.earlier_failures, 'failed run')}")
    if not gate.required:
        notes.append("not required")
    return f"{gate.name} {gate_state(gate)} ({', '.join(notes)})"


def layer_notes(result: CommitResult, name: str, layer: Layer) -> list[str]:
    """What to say beside a layer's status: at least one line, which may be empty."""
    layers = result.layers
    if name == "gates" and layers.gates.gates:
        gates = sorted(layers.gates.gates, key=lambda gate: (not gate.required, gate.status != "fail"))
        notes = [gate_line(gate) for gate in gates[:_GATES]]
        if len(gates) > _GATES:
            notes.append(f"and {len(gates) - _GATES} more")
        return notes
    if layer.status == "skip":
        return [_SKIPS.get(layer.reason or "", layer.detail or "")]
    if layer.status == "fail":
        files = advice.differences(layers.patch) if name == "patch" else []
        return [f"{layer.reason}: {layer.detail}", *files]
    if name == "signature":
        return [some(layers.signature.signers)]
    if name == "patch":
        origins = Counter(file.origin or "exempt" for file in result.files)
        counts = [f"{plural(count, 'file')} {origin}" for origin, count in origins.items()]
        unrecorded = [f"unrecorded, {paths}" for paths in advice.differences(layers.patch)]
        return [", ".join([result.match, *counts]), *unrecorded]
    return [""]


def layers(result: CommitResult) -> Iterator[str]:
    """The lines for each layer of one commit, any false claim, and its vouchers."""
    for name, layer in result.layers.by_name().items():
        first, *rest = layer_notes(result, name, layer)
        yield f"  {name:<10} {status(layer)}  {safe(first)}".rstrip()
        yield from (f"{'':<19}{safe(line)}" for line in rest)
    for claim in result.last_claims:
        if claim.stands and claim.verdict == "contradicted":
            yield f"  {'claim':<16} {claims.coloured(claim)}: {safe(claims.sentence(claim))}"
    if result.vouched:
        vouchers = some(f"{vouch.signer} at {vouch.at[:16]}Z" for vouch in result.vouched)
        yield safe(f"  {'vouched':<16} {vouchers}")


def render(report: Report) -> Iterator[str]:
    """One commit's layers, or a range's tally and failures, then the next step."""
    commits = report.commits
    failed = [result for result in commits if not result.ok]
    if len(commits) == 1:
        yield f"{verdict(report.ok, report.grade)}  {label(commits[0])}"
        yield from layers(commits[0])
        if commits[0].unmet:
            yield advice.why(commits[0])
    else:
        counts = Counter(result.grade if result.ok else "failed" for result in commits)
        tally = ", ".join(f"{count} {grade}" for grade, count in counts.items())
        yield f"{verdict(report.ok, report.grade)}  {plural(len(commits), 'commit')}: {tally}"
        for result in failed[:_FAILURES]:
            yield f"  {label(result)}"
            yield f"          {safe(advice.why(result))}"
        if len(failed) > _FAILURES:
            yield f"  and {len(failed) - _FAILURES} more; --json lists all"
        if not failed:
            yield f"At the tip, {label(commits[-1])}:"
            yield from layers(commits[-1])
    yield f"Policy: {safe(report.policy.source)}"
    if edits := report.policy.edited_by:
        yield f"The policy file is edited by {some(commit[:8] for commit in edits)}; an edit counts once it has landed."
    if failed:
        yield f"Next: {safe(advice.next_step(failed[0], commits))}"

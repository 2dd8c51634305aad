"""What a receipt's share of its sessions took."""

import re
from collections.abc import Iterable, Iterator

from git_receipt.evidence import canonical, chain
from git_receipt.evidence.events import GateResult, ModelUsage, Tokens
from git_receipt.evidence.manifest import Cost, ModelCost, Session
from git_receipt.evidence.receipt import ArtifactReader, segments


def recent(session: Session, read: ArtifactReader, *types: str) -> Iterator[chain.Entry]:
    """The share's events of these types and those at its edges, newest first. Older segments are never read."""
    edges = {edge for start, stop in session.share for edge in (max(start - 1, 0), start, stop - 1)}
    if not edges:
        return
    wanted = re.compile(b'"type":"(?:%b)"},"payload":' % "|".join(types).encode()).search
    sequence, floor = session.count, min(edges)
    for segment in segments(session.events, read):
        for line in reversed(read(segment).split(b"\n")[1:-1]):
            sequence -= 1
            if sequence in edges or (wanted(line) and session.bears(sequence)):
                yield chain.read_line(line)
            if sequence <= floor:
                return


# Half-open ranges, as of sequence numbers.
Spans = tuple[tuple[int, int], ...]


def without(spans: Iterable[tuple[int, int]], taken: Iterable[tuple[int, int]]) -> Spans:
    """The parts of `spans` that are not in `taken`."""
    left = list(spans)
    for low, high in taken:
        left = [
            part
            for start, stop in left
            for part in ((start, min(stop, low)), (max(start, high), stop))
            if part[0] < part[1]
        ]
    return tuple(span for span in left if span[0] < span[1])


def within(spans: Spans, bounds: Iterable[tuple[int, int]]) -> Spans:
    """The parts of `spans` that are in `bounds`."""
    return without(spans, without(spans, bounds))


def joined(spans: Iterable[tuple[int, int]]) -> Spans:
    """The same numbers, in as few ranges as can hold them."""
    found: list[tuple[int, int]] = []
    for start, stop in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(stop, found[-1][1]))
        else:
            found.append((start, stop))
    return tuple(found)


def total(models: Iterable[ModelCost]) -> tuple[ModelCost, ...]:
    """One sum for each model, in order of name."""
    merged: dict[str, ModelCost] = {}
    for cost in models:
        other = merged.get(cost.model, ModelCost(cost.model, Tokens(), 0))
        merged[cost.model] = ModelCost(cost.model, cost.tokens.plus(other.tokens), add([cost.usd, other.usd]))
    return tuple(merged[model] for model in sorted(merged))


def add(amounts: Iterable[float | None]) -> float | None:
    """One unknown makes the sum unknown."""
    listed = list(amounts)
    return None if None in listed or not listed else round(sum(amount or 0 for amount in listed), 8)


def of(sessions: Iterable[Session], read: ArtifactReader, counted: bool) -> Cost:
    """`counted` is false if some requests may be missing from the chains."""
    gates, usage, periods = 0, list[ModelUsage](), list[tuple[int, int]]()
    for session in sessions:
        times: dict[int, str] = {}
        for event, payload, _ in recent(session, read, GateResult.TYPE, ModelUsage.TYPE):
            times[event.sequence] = event.captured_at
            if isinstance(payload, GateResult) and session.bears(event.sequence):
                gates += payload.duration_ms
            elif isinstance(payload, ModelUsage) and session.bears(event.sequence):
                usage.append(payload)
        for start, stop in session.share:
            began, ended = (round(1000 * canonical.seconds(times[n])) for n in (max(start - 1, 0), stop - 1))
            periods.append((began, max(began, ended)))
    models = total(ModelCost(u.model, u.tokens, float(u.usd) if u.usd else None) for u in usage)
    return Cost(
        usd=add([0, *(model.usd for model in models)]) if counted else None,
        input_tokens=sum(model.tokens.input for model in models) if counted else None,
        output_tokens=sum(model.tokens.output for model in models) if counted else None,
        models=models,
        prices=tuple(sorted({f"genai-prices {u.prices}" for u in usage})),
        # Time that two chains both cover passed only once.
        elapsed_ms=sum(ended - began for began, ended in joined(periods)),
        gate_ms=gates,
    )

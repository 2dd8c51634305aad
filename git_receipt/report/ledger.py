"""Adds up cost across receipts. Events that two receipts bear, as after a cherry-pick, count once."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from git_receipt.evidence import cost
from git_receipt.evidence.manifest import Cost
from git_receipt.evidence.receipt import Receipt

Span = tuple[int, int]


def _without(spans: Sequence[Span], taken: Sequence[Span]) -> tuple[Span, ...]:
    left = list(spans)
    for low, high in taken:
        if any(start < high and low < stop for start, stop in left):
            before = [(start, min(stop, low)) for start, stop in left if start < low]
            after = [(max(start, high), stop) for start, stop in left if stop > high]
            left = before + after
    return tuple(left)


def total(costs: Iterable[Cost | None]) -> Cost | None:
    """Unknown for one is unknown for all."""
    listed = list(costs)
    known = [item for item in listed if item]
    if not known:
        return None
    counted = len(known) == len(listed) and all(item.input_tokens is not None for item in known)
    return Cost(
        usd=cost.add(item.usd if item else None for item in listed),
        input_tokens=sum(item.input_tokens or 0 for item in known) if counted else None,
        output_tokens=sum(item.output_tokens or 0 for item in known) if counted else None,
        models=cost.total(model for item in known for model in item.models),
        prices=tuple(sorted({source for item in known for source in item.prices})),
        elapsed_ms=sum(item.elapsed_ms for item in known),
        gate_ms=sum(item.gate_ms for item in known),
    )


class Ledger:
    """Remembers which events have been paid for."""

    def __init__(self) -> None:
        self._taken: dict[str, list[Span]] = {}

    def take(self, statements: Iterable[Receipt]) -> Cost | None:
        """The cost of these statements' events, less those that an earlier call counted."""
        # A later statement's gate runs, with no share of their own, are not part of the work.
        return total(
            self._new(r)
            for r in statements
            if r.manifest.kind == "change" or any(s.share for s in r.manifest.sessions)
        )

    def _new(self, statement: Receipt) -> Cost:
        manifest = statement.manifest
        left = tuple(
            replace(s, share=_without(s.share, self._taken.get(s.id, ()))) for s in manifest.sessions
        )
        for session in left:
            self._taken[session.id] = list(cost.joined([*self._taken.get(session.id, ()), *session.share]))
        if left == manifest.sessions:
            return manifest.cost
        return cost.of(left, statement.read, counted=manifest.cost.input_tokens is not None)

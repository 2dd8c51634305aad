"""Chooses the run that a claim rests on, from what happened before the claim."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.checks.steps import Changed, MayHaveRun, Ran, Step
from git_receipt.evidence.checks import Basis, Said


class Found(NamedTuple):
    """A claim's basis, and where in the steps its run is."""

    basis: Basis
    position: int | None


def basis(said: Said, steps: Sequence[Step]) -> Found:
    """What a statement rests on, given the steps before it, oldest first."""
    runs = {i: step for i, step in enumerate(steps) if isinstance(step, Ran) and step.check.kind == said.kind}
    last_change = max((i for i, step in enumerate(steps) if step == Changed(certain=True)), default=-1)
    whole = [i for i, run in runs.items() if i > last_change and run.check.scope == "whole"]
    index = max(whole if whole and said.scope == "all" else runs, default=None)
    since = steps[max(last_change, -1 if index is None else index) + 1 :]
    doubt = any(isinstance(step, MayHaveRun) and step.kind in (None, said.kind) for step in since)
    if index is None:
        return Found(Basis(None, doubt=doubt), None)
    if index < last_change:
        return Found(Basis(runs[index].check, "yes", doubt), index)
    return Found(Basis(runs[index].check, "maybe" if Changed(certain=False) in since else "no", doubt), index)

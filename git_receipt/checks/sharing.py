"""Shares the summaries in a script's output out among its runs."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from git_receipt.checks.parts import Part, Run, with_needs
from git_receipt.checks.summaries import Summary, is_from

# A part's index, and that of one of its runs.
_Key = tuple[int, int]


def share(printed: Sequence[Summary], parts: Sequence[Part], shows_other_text: bool) -> tuple[Part, ...]:
    """The parts, with each run's own summaries. One that cannot be placed, or that a printed file may hold, is dropped."""
    runs = {
        (index, position): run
        for index, part in enumerate(parts)
        for position, run in enumerate(part.runs)
        if part.sight.shows != "nothing"
    }
    shares: dict[_Key, list[Summary]] = {}
    for takers, group in _by_takers(printed, runs).items():
        most = max(Counter(summary.kind for summary in group).values())
        is_plain = most <= len(takers) and all(parts[index].sight.shows == "end" for index, _ in takers)
        if is_plain or not shows_other_text:
            for key, own in _among(group, takers, runs, parts).items():
                shares.setdefault(key, []).extend(own)
    return tuple(
        replace(part, runs=tuple(_with(run, shares.get((index, at), [])) for at, run in enumerate(part.runs)))
        for index, part in enumerate(parts)
    )


def _with(run: Run, summaries: list[Summary]) -> Run:
    return replace(run, summaries=tuple(summaries))


def _by_takers(printed: Sequence[Summary], runs: dict[_Key, Run]) -> dict[tuple[_Key, ...], list[Summary]]:
    """The summaries, under the runs that are likeliest to have printed them."""
    groups: dict[tuple[_Key, ...], list[Summary]] = {}
    takers: dict[tuple[object, ...], tuple[_Key, ...]] = {}
    for summary in printed:
        sort = (summary.kind, summary.runner, summary.is_refusal)
        if sort not in takers:
            able = {
                key: _distance(run, summary) for key, run in runs.items() if is_from(run.invocation, summary)
            }
            nearest = min(able.values(), default=0)
            takers[sort] = tuple(key for key in able if able[key] == nearest)
        groups.setdefault(takers[sort], []).append(summary)
    return groups


def _distance(run: Run, summary: Summary) -> int:
    if run.role == "bystander":
        return 3
    if summary.kind in (None, run.invocation.kind):
        return 0
    # A runner can report on another kind, as `go test` does when the build fails.
    return 1 if run.invocation.kind is None else 2


def _among(
    printed: list[Summary], takers: tuple[_Key, ...], runs: dict[_Key, Run], parts: Sequence[Part]
) -> dict[_Key, list[Summary]]:
    if len(takers) == 1:
        return {takers[0]: printed}
    # In `a && b && c`, the first to fail is the last to print.
    is_chain = all(one[0] in with_needs(parts, parts[after[0]].needs) for one, after in pairwise(takers))
    direct = [key for key in takers if not runs[key].invocation.is_task]
    shares: dict[_Key, list[Summary]] = {}
    for kind in dict.fromkeys(summary.kind for summary in printed):
        of_kind = [summary for summary in printed if summary.kind == kind]
        stopped_early = kind and is_chain and len(of_kind) < len(takers) and of_kind[-1].outcome == "failed"
        if len(takers) == len(of_kind) or stopped_early:
            owners = takers
        elif len(direct) == len(of_kind) and all(parts[index].sight.shows == "end" for index, _ in direct):
            owners = tuple(direct)
        else:
            continue
        for key, summary in zip(owners, of_kind, strict=False):
            shares.setdefault(key, []).append(summary)
    return shares

"""Which of a commit's changes are known ones, by content alone: whole, reordered, joined or split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.patch import Origin, Version, combine
from git_receipt.match.compare import Comparer, Target
from git_receipt.match.replay import CONFLICT
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.record.stopped import Step

# Past these a path counts as unexplained, which fails closed.
_SPANS = 5_000
_MERGES = 1_000
_NEIGHBOURS = 50

Link = tuple[Source, Step]
# Steps whose versions chain by id.
Span = tuple[Link, ...]


class Explanation(NamedTuple):
    links: tuple[Link, ...]
    # False if the commit has only part of what these steps make.
    whole: bool


@dataclass
class Inheritance:
    origins: dict[str, Origin] = field(default_factory=dict)
    used: list[Source] = field(default_factory=list)
    # Required steps of the sources used that neither this commit nor its neighbours hold.
    unmet: dict[Source, list[Step]] = field(default_factory=dict)

    def complete(self, target: Target) -> bool:
        return not self.unmet and self.origins.keys() >= target.diff.keys()


def spans(links: Sequence[Link]) -> list[Span]:
    """Longest first; among equals, in the order of `links`."""
    following: dict[Version | None, list[Link]] = {}
    for link in links:
        following.setdefault(link[1].old, []).append(link)
    found: list[Span] = [(link,) for link in links]
    for span in found:
        if len(found) < _SPANS:
            found += [(*span, link) for link in following.get(span[-1][1].new, ()) if link not in span]
    return sorted(found, key=len, reverse=True)


def _preference(span: Span) -> tuple[bool, int]:
    return any(source.receipt is None for source, _ in span), len(span)


class Heir:
    """`tips` lead to the commits that follow the target, which may hold the rest of a split patch."""

    def __init__(self, known: Sources, target: Target, tips: Sequence[str] = ()) -> None:
        self._known, self._target, self._tips = known, target, tips
        self._clone, self._replay = known.clone, known.clone.replay

    def inherit(self, sources: list[Source]) -> Inheritance:
        """`sources` come likeliest first. Several generations of one change may be among them."""
        sources = [source for source in sources if not (source.receipt and source.receipt.patch.unmet)]
        first: Inheritance | None = None
        while True:
            attempt = self._whole(sources) or self._piecewise(sources)
            spent = [source for source in attempt.used if self._spent(source)]
            if not spent:
                first = first or attempt
                if attempt.complete(self._target):
                    return attempt
                if not attempt.unmet:
                    return first
            sources = [source for source in sources if source not in (spent or attempt.unmet)]

    def by_search(self) -> Inheritance | None:
        """Through the verifier's own search, which also follows merges and finds what no ref leads to."""
        finder, target = self._known.finder, self._target
        try:
            for match in finder.search(target):
                if not match.covers:
                    break
                matched, run = match.comparison.matched, match.run
                if all(self._known.usable(r, target) for r in run.receipts) and not finder.ancestry.used_by(
                    run, matched, target
                ):
                    origins = {path: change.origin for path, change in matched.items()}
                    return Inheritance(
                        origins, [self._known.of_receipt(receipt) for receipt in reversed(run.receipts)]
                    )
        except MissingObject:
            pass
        return None

    def _whole(self, sources: list[Source]) -> Inheritance | None:
        """The usual case, and the one that follows renames."""
        target, comparer = self._target, Comparer(self._clone.trees, self._replay)
        for source in sources:
            required = {step.path for step in source.steps if step.required}
            recorded = {
                path: c for path, c in source.whole.items() if path in required or path in target.diff
            }
            if (
                source.receipt
                and not source.receipt.patch.merge
                and len(recorded) >= len(target.diff)
                and bool(recorded) == bool(target.diff)
            ):
                comparison = comparer.compare(recorded, target, tries=0)
                if not comparison.differing:
                    return Inheritance({path: c.origin for path, c in comparison.matched.items()}, [source])
        return None

    def _piecewise(self, sources: list[Source]) -> Inheritance:
        links: dict[str, list[Link]] = {}
        for source in sources:
            for step in source.steps:
                links.setdefault(step.path, []).append((source, step))
        result = Inheritance()
        met: set[Link] = set()
        used: set[Source] = set()
        for path in links.keys() & self._target.diff.keys():
            if explanation := self._explain(spans(links[path]), *self._target.diff[path]):
                result.origins[path] = combine(step.origin for _, step in explanation.links)
                # Sharing a file that was merely dirty does not make this a commit of that patch.
                used |= {source for source, step in explanation.links if step.required or not source.stopped}
                met |= set(explanation.links if explanation.whole else ())
        result.used = [source for source in sources if source in used]
        for source in result.used:
            lacking = [
                s
                for s in source.steps
                if s.required and (source, s) not in met and not self._held(source, s, links[s.path])
            ]
            if lacking:
                result.unmet[source] = lacking
        return result

    def _explain(
        self, found: list[Span], parent: Version | None, landed: Version | None
    ) -> Explanation | None:
        replay = self._replay
        exact = [span for span in found if (span[0][1].old, span[-1][1].new) == (parent, landed)]
        if exact:
            return Explanation(min(exact, key=_preference), True)
        reached: dict[Version | None, tuple[Link, ...]] = {parent: ()}
        for version, links in islice(self._reachable(found, reached), _MERGES):
            if version == landed:
                return Explanation(links, True)
        for span in found:
            # The last piece of a split, where the pieces touch and so do not merge.
            if span[-1][1].new == landed and replay.between(span[0][1].old, parent, landed):
                return Explanation(span, True)
        ends = [(v, links) for v, links in reached.items() if links]
        ends += [
            (s[-1][1].new, s)
            for s in found[:_NEIGHBOURS]
            if replay.between(s[0][1].old, parent, s[-1][1].new)
        ]
        ends.sort(key=lambda end: len(end[1]))
        return next(
            (Explanation(links, False) for end, links in ends if replay.between(parent, landed, end)), None
        )

    def _reachable(
        self, found: list[Span], reached: dict[Version | None, tuple[Link, ...]]
    ) -> Iterator[tuple[object, tuple[Link, ...]]]:
        """Yields the outcome of each merge, so that the caller can bound the work."""
        frontier = list(reached)
        for version in frontier:
            for span in found:
                if not any(link in reached[version] for link in span):
                    outcome = self._replay.apply(span[0][1].old, span[-1][1].new, version)
                    if outcome is not CONFLICT and outcome not in reached:
                        reached[outcome] = reached[version] + span
                        frontier.append(outcome)
                    yield outcome, reached[version] + span

    def _held(self, source: Source, step: Step, links: list[Link]) -> bool:
        """Whether the step, or a recorded continuation of it, is in the target or a commit beside it."""
        ends = {span[-1][1].new for span in spans(links) if span[0] == (source, step)}
        ends -= {step.old} if len(ends) == 1 else set()

        def holds(tree: str) -> bool:
            version = self._clone.trees.file(tree, step.path)
            return any(
                version == end or (end != step.old and self._replay.contains(step.old, end, version))
                for end in ends
            )

        base = source.receipt.manifest.base if source.receipt else None
        return (
            holds(self._target.tree) or any(map(holds, self._later)) or any(map(holds, self._earlier(base)))
        )

    @cached_property
    def _later(self) -> list[str]:
        history, commit = self._clone.history, self._target.commit
        after = (
            history.between([tip for tip in self._tips if history.contains(tip, commit)], [commit])
            if commit
            else []
        )
        return [self._clone.objects.tree_of(c) for c in after[:_NEIGHBOURS] if history.contains(c, commit)]

    def _earlier(self, base: str | None) -> Iterator[str]:
        objects, commit = self._clone.objects, self._target.parent
        for _ in range(_NEIGHBOURS):
            if not commit or not objects.has(commit) or self._clone.history.contains(base, commit):
                return
            yield objects.tree_of(commit)
            commit = objects.commit(commit).parent

    def _spent(self, source: Source) -> bool:
        """Whether an ancestor has this very work, so that it was reverted and has come again."""
        receipt, target, history = source.receipt, self._target, self._clone.history
        if receipt is None:
            return False
        if history.contains(target.parent, receipt.commit):
            return True
        reach = {session.id: session.count for session in receipt.manifest.sessions}
        since = (receipt.manifest.base, receipt.manifest.fork)
        try:
            holders = self._known.finder.ancestry.holders(source.whole, target, *since)
        except MissingObject:
            return False
        # Only where the change arrived. Its own receipt there may show it to be other work.
        for holder in (h for h in holders if self._clone.objects.commit(h).parent not in holders):
            own = [s for r in self._clone.store.about(holder, "change") for s in r.manifest.sessions]
            if not own or any(s.id in reach and s.count >= reach[s.id] for s in own):
                return True
        return False

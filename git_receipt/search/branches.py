"""The recorded commits outside a target's history, and the links between them, as the index has them."""

import time
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from git_receipt.evidence.patch import Diff
from git_receipt.match.matcher import Matcher
from git_receipt.search.index import Index, Outline
from git_receipt.search.ranking import Ranking
from git_receipt.store import layout

# So many of the most alike commits are tried before the rest are listed. For the verifier it only sets the order.
_FIRST_TRIES = 8


class Branches:
    """Walks the index for one matcher, and keeps what it has read for the next target."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._clone = matcher, matcher.clone
        self._index = Index(
            self._clone.store, layout.BUNDLES if "change" in matcher.kinds else (layout.VOUCHES,)
        )
        self._outlines = cache(self._best_outlines)
        # A squashed branch's commits are mostly absent, and looking for an absent object is slow.
        self._is_here = cache(self._clone.objects.is_commit)
        # For a target's parent, the commits that it is known to lack.
        self._unlanded: dict[str | None, set[str]] = {}

    def tips(self, ranking: Ranking, likeliest_only: bool) -> Iterator[Outline]:
        """Each outline that could end the target's run, once, the likeliest first."""
        if self._index.refresh():
            self._outlines.cache_clear()
            self._is_here.cache_clear()
        target = ranking.target
        when = self._clone.objects.commit(target.commit).time if target.commit else time.time()
        touching = self._index.touching(target.diff, ranking.growth, when)
        seen = {target.commit}
        first = (c for c in touching[:_FIRST_TRIES] if not self._has_landed(c, target.parent))
        yield from self._with_successors(first, seen)
        if likeliest_only:
            return
        # Upstream may have renamed every file that the run edited.
        vanished: Diff = {
            path: (None, None) for path in self._index.edited_paths() if not ranking.version(path)
        }
        rest = [c for c in (*touching, *self._index.touching(vanished, {}, when)) if c not in seen]
        if len(rest) > _FIRST_TRIES and target.commit in self._first_parents:
            # Each of these is the target's ancestor or its descendant.
            rest = [commit for commit in rest if commit not in self._first_parents]
        unlanded = set(
            self._clone.history.between(filter(self._is_here, rest), [target.parent], ordered=False)
        )
        self._unlanded = {target.parent: unlanded}
        yield from self._with_successors((c for c in rest if c in unlanded or not self._is_here(c)), seen)

    def before(self, outline: Outline, upstream: str | None) -> list[Outline]:
        """Like `Runs.before`, without opening a receipt."""
        found = self._outlines(outline.follows[0]) or self._outlines(outline.follows[1])
        if not found or self._has_landed(found[0].commit, upstream):
            return []
        if len(found) == 1:
            return found
        return [earlier for earlier in found if not self._has_landed(earlier.other, upstream)] or found

    def after(self, commit: str) -> list[Outline]:
        """One line of outlines from just after this commit to the end of its branch."""
        line: dict[str, Outline] = {}
        while later := [o for c in self._index.after(commit) if c not in line for o in self._outlines(c)]:
            commit = later[-1].commit
            line[commit] = later[-1]
        return list(line.values())

    def _has_landed(self, commit: str | None, upstream: str | None) -> bool:
        if commit is None or commit in self._unlanded.get(upstream, ()) or not self._is_here(commit):
            return False
        return self._clone.history.contains(upstream, commit)

    def _with_successors(self, commits: Iterable[str], seen: set[str | None]) -> Iterator[Outline]:
        """Each commit's outlines, and then those after it on its branch, from the branch's end backwards."""
        for commit in commits:
            if commit in seen:
                continue
            seen.add(commit)
            yield from self._outlines(commit)
            found = [commit]
            for earlier in found:
                later = [successor for successor in self._index.after(earlier) if successor not in seen]
                seen.update(later)
                found += later
            for successor in reversed(found[1:]):
                yield from self._outlines(successor)

    @cached_property
    def _first_parents(self) -> set[str]:
        head = self._clone.repo.resolve("HEAD")
        return set(self._clone.history.between([head] if head else [], [], "--first-parent", ordered=False))

    def _best_outlines(self, commit: str | None) -> list[Outline]:
        """A commit's outlines, one for each parent. Only where it has several are the receipts opened."""
        found = [o for o in self._index.outlines(commit) if o.kind in self._matcher.kinds] if commit else []
        if len(found) < 2:
            return found
        best = {receipt.manifest.base: receipt for receipt in reversed(self._matcher.runs.at(commit))}
        return [Outline.of(receipt) for receipt in best.values()]

"""The receipts of a merge, which let file versions be followed across it after a squash."""

from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Edit, Merge, Origin, Patch, Resolution
from git_receipt.match.compare import Target
from git_receipt.match.merges import resolved_by_hand
from git_receipt.record.sealing import draft
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.verifier.layers.patch import resolutions


class View(NamedTuple):
    target: Target
    patch: Patch
    used: list[Source]


class Merges:
    def __init__(self, known: Sources, lineage: Lineage, stopped: list[Source]) -> None:
        self._known, self._lineage, self._stopped = known, lineage, stopped
        self._clone = known.clone

    def views(
        self, commit: str, occasion: Occasion, unseen: Origin | None = None, kind: Kind = "change"
    ) -> Iterator[View]:
        """One for each parent that is a recorded branch. `unseen` is the origin of what nobody recorded."""
        clone, lineage = self._clone, self._lineage
        parents = clone.objects.commit(commit).parents
        sides = {other: lineage.previous(other, lineage.fork(other), kind) for other in parents}
        branches = [other for other in parents if sides[other]] if len(parents) == 2 else []
        if not (branches or occasion.edited or unseen or self._stopped):
            return
        resolved, used = self._resolved(commit, occasion, unseen)
        if not branches and any(resolved.values()):
            branches = [parents[0]]
        base = clone.objects.tree_of(clone.history.merge_base(*parents[:2]))
        for other in branches:
            onto = parents[1] if other == parents[0] else parents[0]
            target = Target.above(clone.trees, onto, clone.objects.tree_of(commit))._replace(commit=commit)
            brings = clone.trees.diff(base, clone.objects.tree_of(other))
            # An octopus brings more than one branch, so no chain can cross it.
            unproved = dict.fromkeys(target.diff if len(parents) > 2 else ())
            merge = Merge(
                other,
                sides[other],
                tuple(Edit(path, *pair) for path, pair in brings.items()),
                tuple(Resolution(path, origin) for path, origin in sorted((unproved | resolved).items())),
            )
            changes = draft.changes(clone, target, dict.fromkeys(target.diff, "merged"))
            yield View(target, Patch(changes, merge=merge), used)

    def _resolved(
        self, commit: str, occasion: Occasion, unseen: Origin | None
    ) -> tuple[dict[str, Origin | None], list[Source]]:
        clone = self._clone
        parsed = clone.objects.commit(commit)
        dirty = occasion.session.start.snapshot.changes if occasion.session else {}
        # An amended merge keeps the standing of each path that the amendment left alone.
        replaced = [
            c for c in (commit, *occasion.rewrote) if clone.objects.commit(c).parents == parsed.parents
        ]
        earlier = {c: [r for r in clone.store.about(c, "change") if self._known.trusted(r)] for c in replaced}
        stopped = [s for s in self._stopped if s.stopped and s.stopped.merging in parsed.parents]
        resolved: dict[str, Origin | None] = {}
        for path in resolved_by_hand(clone, commit):
            version = clone.trees.file(parsed.tree, path)
            same = [c for c in replaced if clone.trees.file(clone.objects.tree_of(c), path) == version]
            origins = [resolutions(receipt).get(path) for c in same for receipt in earlier[c]]
            for source in stopped:
                steps = [step for step in source.steps if step.path == path]
                kept = clone.trees.file(clone.objects.tree_of(parsed.parent), path)
                if (steps[-1].new if steps else kept) == version:
                    origins.append(steps[-1].origin if steps else "session")
            if occasion.edited and same == [commit]:
                origins.append("pre-existing" if path in dirty and dirty[path][1] == version else "session")
            resolved[path] = next(filter(None, origins), unseen)
        inherited = [
            self._known.of_receipt(receipt) for receipts in earlier.values() for receipt in receipts[:1]
        ]
        return resolved, stopped + inherited

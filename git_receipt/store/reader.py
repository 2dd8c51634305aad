"""Reads the union of every ref under refs/receipts, and the notes. Any of it may be garbage."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import product

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence import canonical, limits
from git_receipt.evidence.receipt import Receipt, unless_superseded
from git_receipt.git import refs
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.git.trees import Trees
from git_receipt.store import layout, notes, removals


class Store:
    """The evidence that a clone has. Nothing that it returns has been verified."""

    def __init__(self, trees: Trees, only: str | None = None) -> None:
        """With `only`, it reads that one tree and no ref."""
        self.only = only
        self.trees = trees
        self.objects = trees.objects
        self.repo = trees.objects.repo
        self._receipts: dict[bytes, Receipt] = {}
        # A chain's segments are read once to find its start, and again to check them.
        self.artifact = lru_cache(maxsize=32)(self._artifact)
        self.reload()

    def reload(self, moved: Mapping[str, str | None] | None = None) -> None:
        """Reads the refs again, or takes in moves that this process has just made."""
        if self.only:
            self.refs: dict[str, str] = {}
        elif moved is None:
            self.refs = refs.read(
                self.repo, layout.RECEIPTS, layout.SPARE, layout.NOTES, layout.FETCHED_NOTES
            )
        else:
            self.refs = {ref: tip for ref, tip in {**self.refs, **moved}.items() if tip}
        self._tips = {
            ref: self.tree(ref) for ref in self.refs if ref.startswith((layout.RECEIPTS, layout.SPARE))
        }
        for name in ("_removals", "roots", "_order"):
            vars(self).pop(name, None)
        self._filed: dict[str, list[Receipt]] = {}
        # One that lacked an artifact may have it now.
        self._receipts = {raw: receipt for raw, receipt in self._receipts.items() if receipt.readable}

    @cached_property
    def _removals(self) -> dict[str, removals.Removals]:
        # Only this clone writes its own log, and it never removes anything.
        own = {tip for ref, tip in self.refs.items() if ref.startswith(layout.SPARE)}
        tips = {ref: self.refs[ref] for ref in self._tips if self.refs[ref] not in own}
        logs = {ref: tip for ref, tip in tips.items() if self.objects.is_commit(tip)}
        return removals.of_logs(self.objects, logs) if logs else {}

    @cached_property
    def roots(self) -> dict[str, str]:
        """Every tree that holds evidence, by a name: each ref's own, and those from before a removal."""
        if self.only:
            return {"export": self.only}
        return self._tips | {f"{ref}@{tree}": tree for ref in self._tips for tree in self.earlier_trees(ref)}

    @cached_property
    def _order(self) -> list[str]:
        return list(dict.fromkeys(self.roots.values()))

    def earlier_trees(self, ref: str) -> list[str]:
        """The trees of a log that a later commit removed something from. What they hold still counts."""
        found = self._removals.get(ref)
        return [tree for tree in found.trees if self.objects.is_tree(tree)] if found else []

    def require_whole(self) -> None:
        """Raises MissingObject if a log was fetched without its history, where a failure could lie."""
        for ref, found in self._removals.items():
            if not found.whole:
                raise self.objects.missing(f"the history of {ref}")

    def tree(self, ref: str) -> str:
        """The tree of a ref, or the empty tree if the ref is absent or is not a commit."""
        tip = self.refs.get(ref)
        tree = self.objects.tree_of(tip) if tip and self.objects.is_commit(tip) else EMPTY_TREE
        return tree if self.objects.is_tree(tree) else EMPTY_TREE

    def roots_under(self, prefix: str) -> list[str]:
        """The present tree of each ref whose name starts so."""
        return [tree for ref, tree in self._tips.items() if ref.startswith(prefix)]

    def receipt(self, raw: bytes) -> Receipt:
        """The receipt with this bundle. Equal bytes give the same object."""
        if raw not in self._receipts:
            self._receipts[raw] = Receipt(raw, self.artifact)
        return self._receipts[raw]

    def filed(self, commit: str) -> list[Receipt]:
        """Whatever is stored under this commit's name."""
        if commit not in self._filed:
            blobs: set[str] = set()
            for root, top in product(self._order, layout.BUNDLES):
                with suppress(ReceiptError):
                    blobs |= {
                        v.id for v in self.trees.listing(root, layout.bundle_prefix(top, commit)).values()
                    }
            self._filed[commit] = [self.bundle(blob) for blob in sorted(blobs)]
        return self._filed[commit]

    def bundle(self, blob: str, keep: bool = True) -> Receipt:
        """One that is absent or past the limit reads as empty, which is malformed."""
        raw = b""
        with suppress(ReceiptError):
            if self.objects.size(blob) <= limits.BUNDLE_BYTES:
                raw = self.objects.read(blob).strip()
        return self.receipt(raw) if keep else Receipt(raw, self.artifact)

    def noted(self, commit: str) -> list[Receipt]:
        """The bundles in this commit's note."""
        with suppress(ReceiptError):
            return [self.receipt(line) for line in notes.read(self.trees, self.tree(layout.NOTES), commit)]
        return []

    def attached(self, commit: str) -> list[Receipt]:
        """Whatever is filed or noted for this commit, which may name another."""
        return unless_superseded(list(dict.fromkeys(self.filed(commit) + self.noted(commit))))

    def about(self, commit: str, *kinds: str) -> list[Receipt]:
        """The readable statements whose subject is this commit, newest first."""
        found = (r for r in self.attached(commit) if r.readable and r.commit == commit)
        chosen = (r for r in found if not kinds or r.manifest.kind in kinds)
        return sorted(chosen, key=lambda receipt: receipt.manifest.sealed_at, reverse=True)

    def all_in(self, root: str) -> dict[str, Receipt]:
        """Every bundle of one ref, by its path. This grows with history."""
        found = {top: self.trees.files(self.trees.folder(root, top)) for top in layout.BUNDLES}
        return {
            f"{top}/{path}": self.bundle(version.id) for top in found for path, version in found[top].items()
        }

    def new_bundles(self, old: str, new: str, folders: Iterable[str] = layout.BUNDLES) -> list[str]:
        """The blobs of the bundles that a log's tree `new` adds to its earlier tree `old`."""
        trees = self.trees
        if not self.objects.has(old):
            old = EMPTY_TREE
        diffs = [trees.diff(trees.folder(old, folder), trees.folder(new, folder)) for folder in folders]
        blobs = [version.id for diff in diffs for _, version in diff.values() if version and version.is_file]
        self.objects.prefetch(blobs)
        return blobs

    def disclosed(self, commit: str, roots: Iterable[str]) -> set[str]:
        """The digests of the withheld documents that these trees publish for a commit."""
        names = (
            name for root in roots for name in self.trees.listing(root, layout.disclosed_folder(commit) + "/")
        )
        return {name.decode(errors="replace") for name in names}

    def has_folder(self, top: str) -> bool:
        """Whether any log has this folder."""
        return any(self.trees.folder(root, top) != EMPTY_TREE for root in self._order)

    def holds(self, roots: Iterable[str], receipt: Receipt) -> bool:
        """Whether one of these trees has the receipt's bundle."""
        path = layout.bundle_path(receipt)
        return any(self.trees.file(root, path) for root in roots)

    def sealed_here(self, receipt: Receipt) -> bool:
        """Whether this clone sealed it."""
        return self.holds((self.tree(ref) for ref in self.refs if ref.startswith(layout.SPARE)), receipt)

    def _artifact(self, sha256: str) -> bytes:
        problem = BadEvidence("missing-artifact", f"artifact {sha256[:12]} is missing")
        for position, root in enumerate(self._order):
            with suppress(ReceiptError):
                blob = self.trees.file(root, layout.artifact_path(sha256))
                if blob is None:
                    continue
                if self.objects.size(blob.id) > limits.ARTIFACT_BYTES:
                    problem = BadEvidence(
                        "too-large", f"artifact {sha256[:12]} is over {limits.ARTIFACT_BYTES} bytes"
                    )
                    continue
                data = self.objects.read(blob.id)
                if canonical.digest(data) == sha256:
                    # The next artifact is likely to be in the same log.
                    self._order.insert(0, self._order.pop(position))
                    return data
                problem = BadEvidence("altered-artifact", f"artifact {sha256[:12]} was altered")
        raise problem

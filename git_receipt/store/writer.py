"""Adds receipts and notes to refs, by compare-and-swap."""

import os
from collections.abc import Iterable, Mapping

from git_receipt.evidence.patch import Version
from git_receipt.evidence.receipt import Receipt, segments, unless_superseded
from git_receipt.git import refs
from git_receipt.git.objects import Objects
from git_receipt.git.trees import Trees
from git_receipt.store import backlog, layout, notes
from git_receipt.store.reader import Store

# For each commit, documents by their digest.
Disclosed = Mapping[str, Mapping[str, bytes]]


def with_receipts(trees: Trees, tree: str, receipts: Iterable[Receipt], disclosed: Disclosed) -> str:
    """`tree` with these receipts, and their artifacts."""
    edits: dict[str, Version | None] = {}

    def blob(data: bytes) -> Version:
        return Version("100644", trees.objects.write_blob(data))

    def copy(receipt: Receipt, sha256: str) -> bool:
        path = layout.artifact_path(sha256)
        new = path not in edits and not trees.file(tree, path)
        if new:
            edits[path] = blob(receipt.read(sha256))
        return new

    for receipt in receipts:
        edits[layout.bundle_path(receipt)] = blob(receipt.raw + b"\n")
        for session in receipt.manifest.sessions:
            # A segment that is there came with all those before it.
            for segment in segments(session.events, receipt.read):
                if not copy(receipt, segment):
                    break
        for artifact in receipt.manifest.artifacts:
            if artifact.redaction == "public":
                copy(receipt, artifact.sha256)
    for commit, documents in disclosed.items():
        for sha256, document in documents.items():
            version = blob(document)
            edits[layout.artifact_path(sha256)] = version
            edits[f"{layout.disclosed_folder(commit)}/{sha256}"] = version
    return trees.edit(tree, edits)


def with_files(trees: Trees, tree: str, files: Mapping[str, bytes]) -> str:
    """`tree` with these files, by path."""
    return trees.edit(
        tree, {path: Version("100644", trees.objects.write_blob(data)) for path, data in files.items()}
    )


class Writer:
    """Writes to the repository's own objects and refs, and keeps the store's view of them current."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.repo = store.repo
        # Its own handle: one that borrows a session's objects would take them for already written.
        self.trees = Trees(Objects(store.repo, durable=True))

    def with_notes(self, tree: str, lines: Mapping[str, Iterable[bytes]]) -> str:
        """The notes tree with these bundles added to each commit's note."""

        def union(commit: str) -> Iterable[bytes]:
            noted = [
                self.store.receipt(line) for line in (*notes.read(self.trees, tree, commit), *lines[commit])
            ]
            return (receipt.raw for receipt in unless_superseded(noted))

        return notes.put(self.trees, tree, {commit: union(commit) for commit in lines})

    def commit(self, tree: str, *parents: str | None) -> str:
        """A new commit of this tree, on those of the parents that are here."""
        message = self.repo.config.get("receipt.message", "chore: update receipts")
        present = [parent for parent in parents if parent and self.trees.objects.is_commit(parent)]
        return self.trees.objects.write_commit(tree, present, message)

    def add(
        self,
        receipts: list[Receipt],
        noted: Mapping[str, Iterable[bytes]] | None = None,
        disclosed: Disclosed | None = None,
        private: Mapping[str, bytes] | None = None,
    ) -> None:
        """Stores receipts with their notes, any further notes and `private` files, in one ref transaction."""
        lines = {commit: list(bundles) for commit, bundles in (noted or {}).items()}
        for receipt in receipts:
            lines.setdefault(receipt.commit or "", []).append(receipt.raw)
        backlog.UNPUBLISHED.add(self.repo, [*lines, *(disclosed or ())])
        backlog.UNSIGNED.add(self.repo, (r.commit for r in receipts if r.commit and not r.signed))
        for _ in refs.attempts(layout.NOTES):
            tips = self.store.refs
            updates = {}
            if receipts or disclosed or private:
                updates = self._local_updates(receipts, disclosed or {}, private or {})
            tree = self.with_notes(self.store.tree(layout.NOTES), lines)
            if tree != self.store.tree(layout.NOTES):
                updates[layout.NOTES] = (tips.get(layout.NOTES), self.commit(tree, tips.get(layout.NOTES)))
            if self.swap(updates):
                return

    def _local_updates(
        self, receipts: list[Receipt], disclosed: Disclosed, private: Mapping[str, bytes]
    ) -> dict[str, tuple[str | None, str | None]]:
        tips = self.store.refs
        # Named at random, so that plain git can push several clones' refs to one remote.
        spare = next(
            (ref for ref in tips if ref.startswith(layout.SPARE)), layout.SPARE + os.urandom(6).hex()
        )
        local = layout.LOCAL + spare.removeprefix(layout.SPARE)
        tree = with_receipts(self.trees, self.store.tree(spare), receipts, disclosed)
        tip = self.commit(with_files(self.trees, tree, private), tips.get(spare))
        return {spare: (tips.get(spare), tip), local: (tips.get(local), tip)}

    def swap(self, updates: Mapping[str, tuple[str | None, str | None]]) -> bool:
        """Moves each ref from its old value to its new one. False if another writer came first."""
        done = not updates or refs.swap(self.repo, updates)
        self.store.reload({ref: new for ref, (_, new) in updates.items()} if done else None)
        return done

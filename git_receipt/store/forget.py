"""Purges receipts from refs, with the refs' history, here and on a remote."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from git_receipt.errors import BadEvidence, GitError, ReceiptError
from git_receipt.evidence import canonical, turns
from git_receipt.evidence.patch import TurnId, Version
from git_receipt.evidence.receipt import Receipt, segments
from git_receipt.git import refs, transport
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.store import layout, notes, private, removals
from git_receipt.store.reader import Store
from git_receipt.store.sync import Sync
from git_receipt.store.writer import Writer

_SHORTEST = 7


class Choice(NamedTuple):
    """What an id given to `forget` stands for."""

    receipts: set[Receipt]
    # What the tombstones name: the receipts' ids, or a session's.
    names: set[str]
    # Receipts that stay, and that hold some of the same events.
    sharing: list[Receipt]
    # The turns and gate runs whose private detail goes, with the digests of their documents.
    private: dict[TurnId, set[str]]

    @property
    def sessions(self) -> set[str]:
        """The sessions whose events the chosen receipts hold."""
        return {session.id for receipt in self.receipts for session in receipt.manifest.sessions}


def _artifacts(receipts: Iterable[Receipt]) -> set[str]:
    found: set[str] = set()
    for receipt in receipts:
        for session in receipt.manifest.sessions:
            with suppress(BadEvidence):
                for segment in segments(session.events, receipt.read):
                    if segment in found:
                        break
                    found.add(segment)
        found |= {artifact.sha256 for artifact in receipt.manifest.artifacts}
    return found


def _private(receipts: Iterable[Receipt], paid_only: bool) -> dict[TurnId, set[str]]:
    """The turns and gate runs in these receipts' chains, or only those that the receipts are about."""
    found: dict[TurnId, set[str]] = {}
    for receipt in receipts:
        wrote = {author.turn for author in receipt.patch.authors}
        found |= {TurnId(run.session, run.sequence): {run.result.output} for run in receipt.manifest.gates}
        for session in receipt.manifest.sessions:
            with suppress(BadEvidence):
                for turn in turns.of(receipt.events(session)):
                    is_paid = any(session.bears(entry.event.sequence) for entry in turn.entries)
                    if is_paid or turn.id in wrote or not paid_only:
                        digests = (turns.private_digest(entry.payload) for entry in turn.entries)
                        found.setdefault(turn.id, set()).update(filter(None, digests))
    return found


def _stored(store: Store) -> set[Receipt]:
    return {r for root in set(store.roots.values()) for r in store.all_in(root).values() if r.readable}


def choose_turn(store: Store, name: str) -> Choice:
    """The private detail of the turn or gate run that is cited as `SESSION#N`. Raises ReceiptError if there is none."""
    prefix, _, number = name.partition("#")
    holders = (r for r in _stored(store) if any(s.id.startswith(prefix) for s in r.manifest.sessions))
    found = {
        turn: digests
        for turn, digests in _private(holders, paid_only=False).items()
        if turn.session.startswith(prefix) and str(turn.sequence) == number
    }
    if len(found) != 1 or len(prefix) < _SHORTEST:
        raise ReceiptError(
            f"{name} names no turn or gate run here", "`git receipt push --dry-run` and `why` give their ids."
        )
    return Choice(set(), set(map(layout.turn_name, found)), [], found)


def choose(store: Store, prefix: str) -> Choice:
    """The receipts that this start of a receipt's or session's id names. Raises ReceiptError unless it names one."""
    stored = _stored(store)
    names = {
        name for receipt in stored for name in layout.forgettable_names(receipt) if name.startswith(prefix)
    }
    if len(names) != 1 or len(prefix) < _SHORTEST:
        problem = "names no receipt or session here" if not names else "is too short to name just one"
        raise ReceiptError(f"{prefix} {problem}", "`git receipt show` gives both ids.")
    chosen = {receipt for receipt in stored if names & layout.forgettable_names(receipt)}
    sessions = {session.id for receipt in chosen for session in receipt.manifest.sessions}
    related = {r for r in stored - chosen if any(session.id in sessions for session in r.manifest.sessions)}
    # An addendum only continues the commit's own chain.
    commits = {receipt.commit for receipt in chosen}
    chosen |= {r for r in related if r.manifest.kind == "addendum" and r.commit in commits}
    detail = _private(chosen, paid_only=not names & sessions)
    names |= {receipt.id for receipt in chosen} | set(map(layout.turn_name, detail))
    return Choice(chosen, names, sorted(related - chosen, key=lambda r: r.id), detail)


class Purge:
    """Rewrites refs without the chosen receipts."""

    def __init__(self, store: Store, choice: Choice) -> None:
        self._store, self._choice, self._writer = store, choice, Writer(store)
        self._artifacts = _artifacts(choice.receipts)

    def _is_chosen(self, receipt: Receipt) -> bool:
        return receipt.readable and receipt.id in self._choice.names

    def _whole(self, ref: str) -> str:
        """The ref's tree with all that ordinary commits removed from it, which must outlive its history."""
        trees, tree = self._writer.trees, self._store.tree(ref)
        for earlier in self._store.earlier_trees(ref):
            restored: dict[str, Version | None] = {
                path: old
                for path, (old, new) in trees.diff(earlier, tree).items()
                if old and (new is None or self._is_named_for(path, old))
            }
            tree = trees.edit(tree, restored)
        return tree

    def _is_named_for(self, path: str, version: Version) -> bool:
        """Whether the path has the digest of this content, as that of a true bundle or artifact does."""
        data = self._store.objects.read(version.id) if version.is_file else b""
        return any(canonical.digest(content) in path.replace("/", "") for content in (data, data.strip()))

    def _holds_any(self, ref: str) -> bool:
        """Whether the ref, or its history, has something to purge."""
        store = self._store
        if self._without(ref) != self._whole(ref):
            return True
        if not ref.startswith("refs/notes/") or not store.objects.is_commit(store.refs[ref]):
            return False
        return any(
            self._is_chosen(store.receipt(line))
            for earlier in removals.find(store.objects, store.refs[ref]).trees
            for commit in notes.changed(store.trees, store.tree(ref), earlier)
            for line in notes.read(store.trees, earlier, commit)
        )

    def _without(self, ref: str) -> str:
        store, trees, tree = self._store, self._writer.trees, self._whole(ref)
        if ref.startswith("refs/notes/"):
            edited = {}
            for commit in notes.changed(trees, EMPTY_TREE, tree):
                lines = notes.read(trees, tree, commit)
                kept = [line for line in lines if not self._is_chosen(store.receipt(line))]
                if kept != lines:
                    edited[commit] = kept
            return notes.put(trees, tree, edited)
        bundles = store.all_in(tree)
        gone = [path for path, receipt in bundles.items() if self._is_chosen(receipt)]
        if gone:
            needed = _artifacts(r for r in bundles.values() if r.readable and not self._is_chosen(r))
            gone += [layout.artifact_path(sha256) for sha256 in self._artifacts - needed]
        for commit in {receipt.commit or "" for receipt in self._choice.receipts}:
            for sha256 in store.disclosed(commit, [tree]):
                gone += [f"{layout.disclosed_folder(commit)}/{sha256}", layout.artifact_path(sha256)]
        for session in {turn.session for turn in self._choice.private}:
            gone += [
                file.path
                for file in private.of_session(store, session, [tree])
                if file.turn in self._choice.private
            ]
        return trees.edit(tree, dict.fromkeys(gone))

    def _rewritten(self, among: Iterable[str], with_tombstones: Iterable[str]) -> dict[str, str]:
        """New root commits for the refs that change. A tombstone keeps a purged receipt from coming back."""
        empty = Version("100644", self._writer.trees.objects.write_blob(b""))
        trees = {ref: self._without(ref) for ref in among if self._holds_any(ref)}
        tombstones = {layout.forgotten_path(name): empty for name in self._choice.names}
        for ref in with_tombstones:
            tree = self._writer.trees.edit(self._without(ref), tombstones)
            if ref in trees or tree != self._store.tree(ref):
                trees[ref] = tree
        return {ref: self._writer.commit(tree) for ref, tree in trees.items()}

    def on_remote(self, sync: Sync) -> bool:
        """False if the remote never had it. `sync` must have fetched."""
        store = self._store
        for attempt in refs.attempts(transport.without_credentials(sync.remote)):
            if attempt:
                sync.fetch()
            tracked = [ref for ref in store.refs if ref.startswith(sync.logs) or ref == sync.notes]
            store.require_whole()
            if not any(map(self._holds_any, tracked)):
                return bool(attempt)
            names = {
                ref: layout.NOTES if ref == sync.notes else layout.RECEIPTS + ref.removeprefix(sync.logs)
                for ref in [*tracked, sync.tracking(sync.log)]
            }
            tips = self._rewritten(tracked, [sync.tracking(sync.log)])
            leases = [f"--force-with-lease={names[ref]}:{store.refs.get(ref, '')}" for ref in tips]
            refused = transport.push(
                store.repo,
                sync.remote,
                [f"{tip}:{names[ref]}" for ref, tip in tips.items()],
                "--atomic",
                *leases,
            )
            if not refused:
                self._writer.swap({ref: (store.refs.get(ref), tip) for ref, tip in tips.items()})
                break
            if not any("stale info" in reason or "lock" in reason for reason in refused.values()):
                reason = next(iter(refused.values()))
                raise GitError(
                    f"the remote refused the rewrite: {reason}",
                    "It must allow forced pushes to refs/receipts/* and the notes.",
                )
        return True

    def here(self) -> None:
        """Purges this clone's own refs."""
        store = self._store
        for _ in refs.attempts(layout.RECEIPTS):
            # What tracks another remote must go on saying what that remote has.
            own = [ref for ref in store.refs if not ref.startswith((layout.FETCHED, layout.FETCHED_NOTES))]
            tips = self._rewritten(own, [ref for ref in own if ref.startswith((layout.LOCAL, layout.SPARE))])
            if self._writer.swap({ref: (store.refs[ref], tip) for ref, tip in tips.items()}):
                return

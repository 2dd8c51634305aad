"""Fetches receipts from a remote, and folds chosen ones into the signer's log there."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from git_receipt.errors import GitError
from git_receipt.evidence import canonical
from git_receipt.evidence.receipt import Receipt
from git_receipt.git import refs, transport
from git_receipt.store import backlog, layout, notes, private, remotes
from git_receipt.store.reader import Store
from git_receipt.store.writer import Writer, with_files, with_receipts

Accept = Callable[[Receipt], bool]


class Outgoing(NamedTuple):
    """What the remote lacks."""

    receipts: list[Receipt]
    notes: dict[str, list[bytes]]
    disclosed: dict[str, dict[str, bytes]]
    # Encrypted detail, by path.
    private: dict[str, bytes]


class Sync:
    """This clone's exchange of receipts with one remote."""

    def __init__(self, store: Store, remote: str) -> None:
        self.store = store
        self.repo = store.repo
        self.remote = remote
        self.writer = Writer(store)
        self.logs = f"{layout.FETCHED}{remotes.key(remote)}/"
        self.notes = f"{layout.FETCHED_NOTES}{remotes.key(remote)}/receipts"
        self.fetched = self.notes_refused = False

    def fetch(self) -> None:
        """Updates the refs that track the remote's logs, and merges its notes into ours."""
        # Globs, since naming a ref that the remote lacks is an error. Never onto our own refs.
        refspecs = [f"+{layout.RECEIPTS}*:{self.logs}*", f"+{layout.NOTES}*:{self.notes}*"]
        before = {ref: tip for ref, tip in self.store.refs.items() if ref.startswith(self.logs)}
        transport.fetch(self.repo, self.remote, refspecs, "--prune")
        self.store.reload()
        # `push --mirror` from a clone with no receipts deletes them all. Ours may be the last copy.
        lost = {
            layout.KEPT + tip for ref, tip in before.items() if ref not in self.store.refs
        } - self.store.refs.keys()
        self.writer.swap({ref: (None, ref.removeprefix(layout.KEPT)) for ref in lost})
        self._merge_notes()
        self.fetched = True

    def _merge_notes(self) -> None:
        store, trees = self.store, self.writer.trees
        for _ in refs.attempts(layout.NOTES):
            ours, theirs = store.refs.get(layout.NOTES), store.refs.get(self.notes)
            if not theirs or not store.objects.is_commit(theirs):
                return
            local, remote = store.tree(layout.NOTES), store.tree(self.notes)
            merged = remote
            if ours:
                arrived = {
                    commit: notes.read(trees, remote, commit)
                    for commit in notes.changed(trees, local, remote)
                }
                merged = self.writer.with_notes(local, arrived)
                if merged == local:
                    return
            tip = theirs if merged == remote else self.writer.commit(merged, ours, theirs)
            if self.writer.swap({layout.NOTES: (ours, tip)}):
                return

    def outgoing(self, commits: Iterable[str], accept: Accept = bool) -> Outgoing:
        """What the remote, when last seen, lacked for these commits."""
        store = self.store
        there = store.roots_under(self.logs)
        receipts: dict[Receipt, None] = {}
        lines: dict[str, list[bytes]] = {}
        disclosed: dict[str, dict[str, bytes]] = {}
        sessions: set[str] = set()
        for commit in commits:
            noted = notes.read(store.trees, store.tree(self.notes), commit)
            for receipt in store.attached(commit):
                if (
                    not (receipt.readable and receipt.commit)
                    or self.is_forgotten(layout.forgettable_names(receipt))
                    or not accept(receipt)
                ):
                    continue
                published = store.holds(there, receipt)
                # A note copied by a rewrite would name objects that never left this machine.
                if receipt.commit != commit and not published and store.sealed_here(receipt):
                    continue
                if not published:
                    receipts[receipt] = None
                sessions.update(session.id for session in receipt.manifest.sessions)
                ours = store.disclosed(commit, store.roots_under(layout.SPARE))
                if names := ours - store.disclosed(commit, there):
                    disclosed[commit] = {sha256: store.artifact(sha256) for sha256 in sorted(names)}
                if receipt.raw not in noted:
                    lines.setdefault(commit, []).append(receipt.raw)
        return Outgoing(list(receipts), lines, disclosed, self._passed_on(sessions))

    def _passed_on(self, sessions: Iterable[str]) -> dict[str, bytes]:
        """What `disclose --to` has encrypted here for these sessions, and the remote lacks."""
        store, found = self.store, dict[str, bytes]()
        for session in sessions:
            ours = private.of_session(store, session, store.roots_under(layout.SPARE))
            there = private.of_session(store, session, store.roots_under(self.logs)) if ours else {}
            for file, (blob, *_) in ours.items():
                if blob not in there.get(file, ()) and not self.is_forgotten([layout.turn_name(file.turn)]):
                    found |= private.entries(file, store.objects.read(blob), private.readers(store, file))
        return found

    def has_receipt_for(self, commit: str) -> bool:
        """Whether the remote, when last seen, held a statement about that commit."""
        there = self.store.roots_under(self.logs)
        return any(self.store.holds(there, receipt) for receipt in self.store.about(commit))

    def is_forgotten(self, names: Iterable[str]) -> bool:
        """Whether `forget` has purged any of these, here or on the remote."""
        paths = list(map(layout.forgotten_path, names))
        roots = [*self.store.roots_under(self.logs), *self.store.roots_under(layout.LOCAL)]
        return any(self.store.trees.file(root, path) for root in roots for path in paths)

    def _stale(self, commits: list[str]) -> bool:
        """Whether to fetch before the first try. Skipping it saves a connection on most pushes."""
        receipts, lines, *_ = self.outgoing(commits)
        # Someone else's receipt may have been forgotten there since.
        return bool(receipts or lines) and (
            self.notes not in self.store.refs or not all(map(self.store.sealed_here, receipts))
        )

    def publish(
        self, commits: list[str], accept: Accept = bool, encrypted: Callable[[], dict[str, bytes]] = dict
    ) -> list[Receipt]:
        """Sends what the remote lacks for these commits, racing other pushers, and returns the receipts sent.

        `encrypted` gives the private detail that it lacks, and is asked again after each fetch.
        """
        with_notes = True
        sent: list[Receipt] = []
        for attempt in refs.attempts(transport.without_credentials(self.remote), tries=80):
            if attempt or (not self.fetched and self._stale(commits)):
                self.fetch()
            receipts, lines, disclosed, passed_on = self.outgoing(commits, accept)
            outgoing = Outgoing(receipts, lines if with_notes else {}, disclosed, passed_on | encrypted())
            updates = self._commits(outgoing)
            refspecs = [f"{tip}:{ref}" for ref, (_, tip) in updates.items()]
            refused = transport.push(self.repo, self.remote, refspecs) if refspecs else {}
            tips = self.store.refs
            self.writer.swap(
                {ours: (tips.get(ours), tip) for ref, (ours, tip) in updates.items() if ref not in refused}
            )
            if layout.NOTES in refused and not transport.lost_race(refused[layout.NOTES]):
                # Receipts verify without notes, so a server may refuse those.
                with_notes, self.notes_refused = False, True
            if self.log not in refused:
                sent += receipts
            elif not transport.lost_race(refused[self.log]) and layout.NOTES not in refused:
                raise GitError(
                    f"the remote refused {self.log}: {refused[self.log]}",
                    "Ask its owner to allow refs/receipts/*.",
                )
            if not refused:
                break
        backlog.UNPUBLISHED.remove(self.repo, commits)
        return sent

    @property
    def log(self) -> str:
        """The ref on the remote that this person publishes to."""
        return layout.LOGS + canonical.digest(self.repo.email.lower().encode(errors="replace"))[:16]

    def tracking(self, ref: str) -> str:
        """The ref of this clone that tracks that ref of the remote."""
        return self.notes if ref == layout.NOTES else self.logs + ref.removeprefix(layout.RECEIPTS)

    def _commits(self, outgoing: Outgoing) -> dict[str, tuple[str, str]]:
        """For each remote ref: the ref that tracks it here, and its next commit."""
        store, writer = self.store, self.writer
        receipts, lines, disclosed, encrypted = outgoing
        updates = {}
        if receipts or disclosed or encrypted:
            ours = self.tracking(self.log)
            tree = with_receipts(writer.trees, store.tree(ours), receipts, disclosed)
            updates[self.log] = (
                ours,
                writer.commit(with_files(writer.trees, tree, encrypted), store.refs.get(ours)),
            )
        if lines:
            tree = writer.with_notes(store.tree(self.notes), lines)
            updates[layout.NOTES] = (self.notes, writer.commit(tree, store.refs.get(self.notes)))
        return updates

"""One repository, opened once, with the readers that sealing and verifying share."""

from functools import cached_property

from git_receipt.git.history import History
from git_receipt.git.objects import Objects
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import Snapshot
from git_receipt.git.trees import Trees
from git_receipt.match.compare import Target
from git_receipt.match.replay import Replay
from git_receipt.store.reader import Store


class Clone:
    """A repository's objects, trees, history and receipts."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.objects = Objects(repo)
        self.trees = Trees(self.objects)
        self.history = History(self.objects)
        self.replay = Replay(self.trees)

    @cached_property
    def store(self) -> Store:
        """The receipts, whose refs are read on first use."""
        return Store(self.trees)

    def refresh(self) -> None:
        """Another process may have sealed since the refs were read."""
        if "store" in vars(self):
            self.store.reload()

    def tree_of(self, snapshot: Snapshot) -> str:
        """Writes the tree of a snapshot's files."""
        edits = {path: new for path, (_, new) in snapshot.changes.items()}
        return self.trees.edit(self.objects.tree_of(snapshot.head), edits)

    def target_of(self, snapshot: Snapshot) -> Target:
        """The snapshot as a change on top of its HEAD."""
        return Target.above(self.trees, snapshot.head, self.tree_of(snapshot))

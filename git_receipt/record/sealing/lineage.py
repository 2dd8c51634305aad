"""Where a commit stands: in which repository, on which branch, after which receipt."""

from functools import cached_property

from git_receipt.evidence.manifest import Kind
from git_receipt.policy import branch
from git_receipt.record.sealing.records import Records
from git_receipt.store import files

# Past this many commits in a row with no receipt, a squash names the paths from before them as unrecorded too.
_UNRECORDED = 100


class Lineage:
    """Answers for one trigger, during which no ref of the user's moves."""

    def __init__(self, records: Records) -> None:
        self._clone, self._records = records.clone, records
        self.head = self._clone.repo.resolve("HEAD")
        self._root: tuple[str, str] | None = None

    @cached_property
    def default(self) -> str | None:
        """The tip of the remote's default branch."""
        found = branch.guess(self._clone.repo)
        return found.tip if found else None

    def fork(self, base: str | None) -> str | None:
        """Where `base` left the default branch."""
        repo = self._clone.repo
        return self._clone.history.merge_base(
            base, self.default or (None if repo.remotes else self._local_default)
        )

    @cached_property
    def _local_default(self) -> str | None:
        return self._clone.repo.resolve("refs/heads/main") or self._clone.repo.resolve("refs/heads/master")

    def previous(self, base: str | None, fork: str | None, kind: Kind = "change") -> str | None:
        """The nearest commit at or under `base`, and above `fork`, that has a receipt."""
        objects, commit = self._clone.objects, base
        for _ in range(_UNRECORDED):
            if commit is None or commit == fork or not objects.has(commit):
                break
            if self._records.about(commit, "change", kind):
                return commit
            commit = objects.commit(commit).parent
        return None

    def start(self, tip: str, other: str, kind: Kind) -> tuple[str, bool]:
        """Where the receipts that end at `tip` begin, looking no further back than `other`'s history.

        Also whether they begin by merging an upstream commit that `other` lacks.
        """
        records, commit = self._records, tip
        apart = set(self._clone.history.between([tip], [other], ordered=False))
        while commit in apart:
            apart.remove(commit)
            bases = {receipt.manifest.base for receipt in records.about(commit, kind)}
            base = bases.pop() if len(bases) == 1 else None
            if base is None:
                break
            if len(self._clone.objects.commit(commit).parents) > 1:
                is_own = any(map(records.is_own, records.about(base, kind)))
                if not is_own or self.fork(base) == base:
                    return base, base in apart
            commit = base
        return commit, False

    def root(self, commit: str | None) -> str | None:
        """Walks only what is new since the last time, so that the cost does not grow with history."""
        repo = self._clone.repo
        if commit is None or repo.shallow:
            return None
        path = files.state_dir(repo) / "root.json"
        seen, root = self._root or files.load(path, tuple[str, str]) or ("", "")
        if seen not in (commit, self._clone.objects.commit(commit).parent):
            # A line that joins the history of `seen` has no root of its own to find.
            found = self._clone.history.between([commit], [seen], "--first-parent", "--max-parents=0")
            root = found[0] if found else root
        if self._root is None or commit == self.head:
            files.save(path, (commit, root), sync=False)
        self._root = (commit, root)
        return root

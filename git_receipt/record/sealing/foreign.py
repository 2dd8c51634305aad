"""Commits outside a target's history whose content it may carry: the rewritten, picked or squashed."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from git_receipt.evidence import paths
from git_receipt.git import refs
from git_receipt.git.reflog import Reflog
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target

_BRANCHES = 64
_COMMITS = 500
_PATHSPECS = 100
_BRANCH_MOVES = 8


class Foreign:
    def __init__(self, clone: Clone, reflog: Reflog, pushed: Sequence[str] = ()) -> None:
        self._clone, self._reflog, self._pushed = clone, reflog, pushed

    @cached_property
    def branches(self) -> list[str]:
        repo = self._clone.repo
        fetched = repo.git_dir / "FETCH_HEAD"
        lines = fetched.read_text(errors="replace").splitlines()[:_BRANCHES] if fetched.exists() else []
        named = [line[:40] for line in lines if line[40:41] == "\t" and "refs/" not in line]
        return refs.recent_branches(repo, _BRANCHES) + named

    @cached_property
    def abandoned(self) -> list[str]:
        """Tips that a rewrite has left, newest first. A branch can move while HEAD is elsewhere."""
        left = [
            e.before
            for e in self._reflog.entries
            if e.before and (e.leaves_commits or e.move in ("other", "checkout"))
        ]
        finished = [e for e in self._reflog.entries[:_BRANCH_MOVES] if e.action.endswith("(finish)")]
        names = [*self._pushed, *(entry.message.rpartition(" ")[2] for entry in finished)]
        moves = [
            Reflog(self._clone.repo, name, _BRANCH_MOVES)
            for name in dict.fromkeys(names)
            if name.startswith("refs/")
        ]
        return list(dict.fromkeys([entry.commit for log in moves for entry in log.entries[1:]] + left))

    def touching(self, target: Target, tips: Iterable[str], known: Iterable[str | None] = ()) -> list[str]:
        """Newest first, and none that is the target or comes after it."""
        objects, history = self._clone.objects, self._clone.history
        wanted = [
            tip
            for tip in dict.fromkeys(tips)
            if tip not in (target.commit, target.parent) and objects.is_commit(tip)
        ]
        if not wanted:
            return []
        hidden = [f"^{commit}" for commit in (target.parent, *known) if commit and objects.is_commit(commit)]
        narrow = len(target.diff) <= _PATHSPECS and not any("\n" in path for path in target.diff)
        pathspecs = [b":(literal)" + paths.to_bytes(path) for path in target.diff] if narrow else []
        script = b"".join(line + b"\n" for line in [*map(str.encode, wanted + hidden), b"--", *pathspecs])
        args = ("rev-list", "--stdin", "--no-merges", "--full-history", f"-n{_COMMITS}")
        found = self._clone.repo.run(*args, stdin=script).decode().split()
        whole = (c for c in found if (parent := objects.commit(c).parent) is None or objects.has(parent))
        return [commit for commit in whole if not history.contains(commit, target.commit)]

    def twins(self, commit: str | None, among: Iterable[str]) -> list[str]:
        """A rewrite keeps the author and the author's time, so these are the likeliest originals."""
        if commit is None:
            return []
        objects = self._clone.objects
        mine = objects.commit(commit)
        same = [other for other in among if objects.commit(other).author == mine.author]
        return [other for other in same if objects.commit(other).title == mine.title] or same

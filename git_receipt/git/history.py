"""Questions about the commit graph."""

from collections.abc import Iterable

import pygit2

from git_receipt.git.objects import Objects


class History:
    """The commit graph, as far as this clone has it."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.repo = objects.repo
        self._contains: dict[tuple[str, str], bool] = {}

    def contains(self, tip: str | None, commit: str | None) -> bool:
        """Whether `commit` is `tip` or an ancestor of it, as far as this clone shows."""
        if not (tip and commit and self.objects.is_commit(commit) and self.objects.is_commit(tip)):
            return False
        if commit == tip or commit in self.objects.commit(tip).parents:
            return True
        if (tip, commit) not in self._contains:
            try:
                found = self.objects.library.descendant_of(tip, commit)
            except (KeyError, pygit2.GitError):
                # Only git knows where a shallow clone ends.
                found = self.repo.ask("merge-base", "--is-ancestor", commit, tip) is not None
            self._contains[tip, commit] = found
        return self._contains[tip, commit]

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        """The best common ancestor, or None if this clone shows none."""
        if not one or not other or not self.objects.is_commit(one) or not self.objects.is_commit(other):
            return None
        try:
            base = self.objects.library.merge_base(one, other)
        except (KeyError, pygit2.GitError):
            return self.repo.ask("merge-base", one, other)
        return str(base) if base else None

    def between(
        self, tips: Iterable[str], excluded: Iterable[str | None], *options: str, ordered: bool = True
    ) -> list[str]:
        """The commits that `tips` reach and `excluded` do not, parents first. Absent ids are passed over."""
        wanted = [tip for tip in tips if self.objects.is_commit(tip)]
        if not wanted:
            return []
        hidden = [f"^{commit}" for commit in excluded if commit and self.objects.is_commit(commit)]
        script = "".join(f"{line}\n" for line in wanted + hidden)
        order = ["--topo-order", "--reverse"] if ordered else ["--reverse"]
        return self.repo.lines("rev-list", "--stdin", *order, *options, stdin=script)

    def require_whole(self, commits: Iterable[str]) -> None:
        """Refuses to go on if a shallow boundary cut this list short."""
        if self.repo.shallow:
            boundary = set((self.repo.common_dir / "shallow").read_text().split())
            for commit in commits:
                if commit in boundary and self.objects.commit(commit).parents:
                    raise self.objects.missing(f"the history before {commit[:7]}")

"""Which policy applies to a commit: never the one in the work under test."""

import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import MissingObject, ReceiptError
from git_receipt.git.history import History
from git_receipt.git.trees import Trees
from git_receipt.policy import branch
from git_receipt.policy.model import FILE, Policy, Signer, parse
from git_receipt.policy.recording import in_worktree


class Current(NamedTuple):
    policy: Policy
    source: str
    # The default branch's tip, if the policy came from there.
    tip: str | None


class Policies:
    def __init__(self, trees: Trees, history: History, override: str | None = None) -> None:
        self._trees, self._history, self._override = trees, history, override
        self._repo = history.repo
        self._parsed: dict[str, Policy] = {}
        self._landings: dict[str, str] = {}

    def _at(self, commit: str | None, name: str) -> Policy | None:
        objects = self._trees.objects
        version = self._trees.file(objects.tree_of(commit), FILE)
        if version and version.id not in self._parsed:
            self._parsed[version.id] = parse(objects.read(version.id), f"{name}:{FILE}")
        return self._parsed[version.id] if version else None

    @cached_property
    def current(self) -> Current:
        if self._override is not None:
            return Current(self._named(self._override), self._override, None)
        default = branch.default(self._repo)
        if policy := self._at(default.tip, default.name):
            return Current(policy, default.name, default.tip)
        from git_receipt.signing.keys import own

        me = self._repo.config.get("user.email", "you")
        policy = replace(in_worktree(self._repo) or Policy(), signers=tuple(Signer(me, key) for key in own()))
        return Current(policy, f"local ({default.name} has no policy; only your own keys are trusted)", None)

    def _named(self, name: str) -> Policy:
        # A revision first: the work under test could add a file called origin/main.
        commit = self._repo.resolve(name)
        if commit is None and Path(name).exists():
            return parse(Path(name).read_bytes(), name)
        policy = self._at(commit, name)
        if policy is None:
            raise ReceiptError(f"{name} is neither a policy file nor a commit with {FILE}", "Check --policy.")
        return policy

    def landing(self, commit: str | None) -> str | None:
        """The commit on the default branch's first-parent line that brought this one in."""
        tip, objects = self.current.tip, self._trees.objects
        if commit is None or tip is None:
            return None
        if commit == tip:
            return commit
        if commit not in self._landings and self._history.contains(tip, commit):
            unassigned = set(self._history.between([tip], objects.commit(commit).parents))
            line: list[str] = []
            step: str | None = tip
            while step is not None and step in unassigned:
                line.append(step)
                step = objects.commit(step).parent
            for landing in reversed(line):
                pending = [landing]
                while pending:
                    if (brought := pending.pop()) in unassigned:
                        unassigned.remove(brought)
                        self._landings[brought] = landing
                        pending += objects.commit(brought).parents
        return self._landings.get(commit)

    def landed_at(self, commit: str | None) -> float:
        """Now, for work that has not landed."""
        landing = self.landing(commit)
        return self._trees.objects.commit(landing).time if landing else time.time()

    def requirements(self, commit: str | None) -> Policy:
        """For landed work, those from just before it landed, so that a new gate does not fail old history."""
        landing = self.landing(commit)
        if landing is None:
            return self.current.policy
        before = self._trees.objects.commit(landing).parent
        try:
            return self._at(before, landing[:7] + "^") or self._first
        except MissingObject:
            raise
        except ReceiptError:
            # A typo that was mended long ago must not make its period unverifiable.
            return self.current.policy

    @cached_property
    def _first(self) -> Policy:
        added = self._repo.lines(
            "rev-list", "--first-parent", "--reverse", self.current.tip or "", "--", FILE
        )
        return self._at(added[0], added[0][:7]) or self.current.policy

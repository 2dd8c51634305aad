"""Which policy applies to a commit: never the one in the work under test."""

import time
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import MissingObject, ReceiptError
from git_receipt.git.history import History
from git_receipt.git.trees import Trees
from git_receipt.policy import branch
from git_receipt.policy.committed import policy_at, root_at
from git_receipt.policy.model import FILE, Policy, Signer, parse
from git_receipt.policy.recording import in_worktree
from git_receipt.signing.check import Root


class Current(NamedTuple):
    """The policy that says who is trusted now, and where it was read."""

    policy: Policy
    source: str
    # The default branch's tip, if the policy came from there.
    tip: str | None
    root: Root


def _root_beside(file: Path, policy: Policy) -> bytes | None:
    if policy.trusted_root is None:
        return None
    return (file.parent / policy.trusted_root).read_bytes() or b" "


class Policies:
    """The policies of one clone: today's for trust, and each period's for requirements."""

    def __init__(
        self,
        trees: Trees,
        history: History,
        override: str | None = None,
        default: branch.Branch | None = None,
        own_work: bool = False,
    ) -> None:
        """`default` is the default branch, if the caller knows it. `own_work` says that the worktree is trusted."""
        self._trees, self._history, self._override = trees, history, override
        self._default, self._own_work = default, own_work
        self._repo = history.repo
        self._landings: dict[str, str] = {}

    @cached_property
    def current(self) -> Current:
        """The named policy, or else the default branch's, or else one that trusts only this person's keys."""
        if self._override is not None:
            return self._named(self._override)
        default = self._default or branch.default(self._repo)
        if default.tip and (policy := policy_at(self._trees, default.tip, default.name)):
            return Current(policy, default.name, default.tip, self._root(policy, default.tip))
        from git_receipt.signing.signer import own

        me = self._repo.config.get("user.email", "you")
        policy = replace(
            in_worktree(self._repo) or Policy(), signers=tuple(Signer.of(me, who) for who in own(self._repo))
        )
        if not self._own_work:
            # The worktree may hold the work under test, which must not exempt itself.
            policy = replace(policy, unrecorded="fail", exempt_paths=())
        source = f"local ({default.name} has no policy; only your own keys are trusted)"
        # Work under test that could pin a root could also mint your identity.
        return Current(policy, source, None, lambda: None)

    @cached_property
    def revoking(self) -> list["Policies"]:
        """The policies whose revocations and retirements apply: this one, and the default branch's.

        Only a policy that is given as a file stands alone.
        """
        if self._override is None or self._repo.resolve(self._override) is None:
            return [self]
        try:
            default = self._default or branch.default(self._repo)
        except ReceiptError:
            # Naming a policy is the way to verify where the default branch cannot be known.
            default = branch.guess(self._repo) or branch.Branch("", None)
        if policy_at(self._trees, default.tip, default.name) is None:
            return [self]
        return [self, Policies(self._trees, self._history, default=default)]

    def _named(self, name: str) -> Current:
        # A revision first: the work under test could add a file called origin/main.
        commit = self._repo.resolve(name)
        if commit is None and Path(name).exists():
            policy = parse(Path(name).read_bytes(), name)
            return Current(policy, name, None, partial(_root_beside, Path(name), policy))
        found = policy_at(self._trees, commit, name)
        if commit is None or found is None:
            raise ReceiptError(
                f"{name} is neither a policy file nor a commit with {FILE}",
                "Check the policy's name, or land one.",
            )
        return Current(found, name, None, self._root(found, commit))

    def _root(self, policy: Policy, commit: str) -> Root:
        return cache(partial(root_at, self._trees, commit, policy))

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

    def landed_before(self, commit: str | None, who: str, retired: datetime) -> bool:
        """Whether the work landed before the signer's retirement. History's order outranks a commit's date."""
        deadline, landing = retired.timestamp(), self.landing(commit)
        if landing is None:
            return time.time() < deadline
        objects = self._trees.objects
        before = objects.commit(landing).parent
        if not any(entry.who == who and entry.retired for entry in self.requirements(commit).signers):
            return objects.commit(landing).time <= deadline
        # The retirement was on the branch first, so only one announced ahead of its date leaves room.
        edit = self._repo.lines("rev-list", "--first-parent", "-n1", before or landing, "--", FILE)
        return all(objects.commit(earlier).time < deadline for earlier in (landing, before or landing, *edit))

    def requirements(self, commit: str | None) -> Policy:
        """For landed work, those from just before it landed, so that a new gate does not fail old history."""
        landing = self.landing(commit)
        if landing is None:
            return self.current.policy
        before = self._trees.objects.commit(landing).parent
        try:
            return policy_at(self._trees, before, landing[:7] + "^") or self._first
        except MissingObject:
            raise
        except ReceiptError:
            # A typo that was mended long ago must not make its period unverifiable.
            return self.current.policy

    @cached_property
    def _first(self) -> Policy:
        """The first policy that the default branch had."""
        added = self._repo.lines(
            "rev-list", "--first-parent", "--reverse", self.current.tip or "", "--", FILE
        )
        return policy_at(self._trees, added[0], added[0][:7]) or self.current.policy

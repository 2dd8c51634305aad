"""The policy as the recorder sees it, without the network."""

from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.policy import branch
from git_receipt.policy.model import FILE, Policy, Signer, parse


def in_worktree(repo: Repo) -> Policy | None:
    """The policy file as it is checked out, or None if there is none."""
    path = repo.top / FILE if repo.top else None
    return parse(path.read_bytes(), FILE) if path and path.is_file() else None


def on_default_branch(repo: Repo) -> Policy | None:
    """The policy on the default branch, as far as this clone knows that branch."""
    default = branch.guess(repo) if repo.remotes else branch.local(repo)
    if default is None or default.tip is None:
        return None
    # These load libgit2, which a hook that reads only the worktree's policy does not need.
    from git_receipt.git.objects import Objects
    from git_receipt.git.trees import Trees
    from git_receipt.policy.committed import policy_at

    return policy_at(Trees(Objects(repo)), default.tip, default.name)


def for_recording(repo: Repo) -> Policy:
    """The worktree's, with the default branch's signers and gates on top: those are the ones that will count."""
    local, default = in_worktree(repo), on_default_branch(repo)
    if local and default:
        return replace(
            local,
            signers=default.signers,
            trusted_root=default.trusted_root,
            gates=local.gates | default.gates,
        )
    return local or default or Policy()


def own_name(repo: Repo, policy: Policy) -> str:
    """What the policy calls this person, which `by` is held against."""
    if not any(gate.by for gate in policy.gates.values()):
        return repo.email
    from git_receipt.signing.signer import own

    keys = own(repo)
    return next((signer.name for signer in policy.signers if signer.who in keys), repo.email)


def pinned_root(repo: Repo, policy: Policy) -> bytes | None:
    """The trusted root that the policy pins. One that cannot be read trusts nobody, and stops no recording."""
    from git_receipt.git.objects import Objects
    from git_receipt.git.trees import Trees
    from git_receipt.policy.committed import root_at

    default = branch.guess(repo)
    try:
        return root_at(Trees(Objects(repo)), default.tip if default else repo.resolve("HEAD"), policy)
    except ReceiptError:
        return b" "


class Trust(Output, frozen=True):
    """What `trust list` shows."""

    signers: tuple[Signer, ...]
    # Entries that only the worktree's file has.
    pending: tuple[Signer, ...]


def trust(repo: Repo) -> Trust:
    """The default branch's signers, and those that wait in the worktree's file."""
    local = in_worktree(repo) or Policy()
    landed = on_default_branch(repo) or Policy()
    return Trust(landed.signers, tuple(signer for signer in local.signers if signer not in landed.signers))

"""Which ref of this clone tracks which ref of a remote, and where a push to that remote goes."""

from git_receipt.git import refs
from git_receipt.git.repo import Repo


def _mapped(name: str, source: str, target: str) -> str | None:
    before, star, after = source.partition("*")
    if not star:
        return target if name == source else None
    if name.startswith(before) and name[len(before) :].endswith(after):
        return target.replace("*", name[len(before) : len(name) - len(after)])
    return None


class Tracking:
    """The fetch refspecs of one remote, as far as they lead to refs/remotes. A URL has none."""

    def __init__(self, repo: Repo, remote: str) -> None:
        self._repo = repo
        configured = (
            repo.ask("config", "--get-all", f"remote.{remote}.fetch") if remote in repo.remotes else ""
        )
        refspecs = (configured or "").splitlines()
        self._excluded = [refspec[1:] for refspec in refspecs if refspec.startswith("^")]
        self._pairs = [refspec.removeprefix("+").split(":", 1) for refspec in refspecs if ":" in refspec]

    def tracks(self, remote_ref: str) -> bool:
        """Whether an accepted push to that ref moves one under refs/remotes."""
        if any(_mapped(remote_ref, pattern, pattern) for pattern in self._excluded):
            return False
        local_refs = (_mapped(remote_ref, source, target) for source, target in self._pairs)
        return next(filter(None, local_refs), "").startswith("refs/remotes/")

    def remote_ref(self, local_ref: str) -> str | None:
        """The remote's ref that `local_ref` tracks."""
        return next(
            filter(None, (_mapped(local_ref, target, source) for source, target in self._pairs)), None
        )

    def tips(self) -> dict[str, str]:
        """Where each of the remote's refs was when this clone last saw it."""
        local = refs.read(self._repo, "refs/remotes/") if self._pairs else {}
        return {name: tip for ref, tip in local.items() if (name := self.remote_ref(ref))}


def remote_of(repo: Repo, tracking_ref: str, named: list[str]) -> str | None:
    """The remote that a tracking ref belongs to. Where several share it, one among `named`."""
    owners = [remote for remote in repo.remotes if Tracking(repo, remote).remote_ref(tracking_ref)]
    if len(owners) > 1:
        owners = [remote for remote in owners if remote in named]
    return owners[0] if len(owners) == 1 else None


def push_targets(repo: Repo, remote: str) -> list[str]:
    """Each server that a push to `remote` reaches: by name if that is one URL, so that its settings apply."""
    if remote not in repo.remotes:
        return [remote]
    urls = repo.lines("remote", "get-url", "--push", "--all", "--", remote)
    return [remote] if len(urls) == 1 and f"remote.{remote}.pushurl" not in repo.config else urls

import sys
from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.cli.output import complain, warn
from git_receipt.cli.sealing import announce
from git_receipt.errors import ReceiptError
from git_receipt.git import pushing
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record import publish
from git_receipt.record.sealing.catch_up import sealing
from git_receipt.record.session import note_failure
from git_receipt.report import advice
from git_receipt.report.text import plural
from git_receipt.store import remotes
from git_receipt.store.sync import Sync
from git_receipt.verify.verifier import Verifier

_SECONDS = 120
_VERIFIED = 300
_NAMED = 5


class Update(NamedTuple):
    local_ref: str
    new: str
    remote_ref: str
    old: str


def run(repo: Repo, args: Sequence[str]) -> bool:
    updates = [
        Update(*line.rsplit(" ", 3))
        for line in sys.stdin.buffer.read().decode(errors="surrogateescape").split("\n")
        if line
    ]
    return before_push(repo, args[0], args[1], updates)


def before_push(repo: Repo, name: str, url: str, updates: list[Update]) -> bool:
    repo.timeout = float(repo.config.get("receipt.timeout", _SECONDS))
    clone, flags = Clone(repo), pushing.flags()
    code = [
        u for u in updates if u.new != ZERO and not u.remote_ref.startswith(("refs/receipts", "refs/notes/"))
    ]
    tips = {u: tip for u in code if (tip := u.new if clone.objects.is_commit(u.new) else repo.resolve(u.new))}
    if not (flags and flags.force):
        # Git will refuse these, so their receipts must stay too.
        tips = {u: tip for u, tip in tips.items() if u.old == ZERO or clone.history.contains(tip, u.old)}
    if not tips:
        return True
    with sealing(clone, list(tips.values()), [update.local_ref for update in tips]) as sealer:
        pass
    announce(clone, sealer.sealed, warn)
    new = publish.new_commits(clone, list(tips.values()), name, [update.old for update in tips])
    fine = _verify(clone, new)
    if (flags and flags.dry_run) or (not fine and repo.flag("receipt.enforce")):
        return fine
    # By name where that means this one URL, so that the remote's own settings apply.
    plain = name in repo.remotes and f"remote.{name}.pushurl" not in repo.config
    remote = remotes.for_receipts(
        repo, name if plain and repo.lines("remote", "get-url", "--all", name) == [url] else url
    )
    sync = Sync(clone.store, remote)
    commits = publish.commits_for(clone, list(tips.values()), new)
    if receipts := sync.outgoing(commits).receipts:
        warn(f"publishing {plural(len(receipts), 'receipt')} to {without_credentials(remote)}")
    try:
        sync.publish(commits, skip=[update.remote_ref for update in updates])
    except ReceiptError as error:
        complain(
            ReceiptError(error.cause, "The receipts are kept here. Send them later with `git receipt push`.")
        )
        note_failure(repo, f"pre-push: {error.cause}")
        return False
    return fine


def _verify(clone: Clone, commits: list[str]) -> bool:
    """Names what CI would refuse. The first push of a long history gets a look at its end."""
    try:
        verdicts = (
            Verifier(clone).commits(commits if clone.repo.flag("receipt.enforce") else commits[-_VERIFIED:])
            if commits
            else []
        )
    except ReceiptError as error:
        complain(error)
        return False
    failed = [verdict.result for verdict in verdicts if not verdict.result.ok]
    for result in failed[-_NAMED:]:
        warn(f"{(result.commit or '')[:7]} will not verify. {advice.why(result)}")
    if len(failed) > _NAMED:
        warn(f"nor will {plural(len(failed) - _NAMED, 'earlier commit')}")
    if failed:
        warn(advice.next_step(failed[-1]))
    return not failed

import os
import sys
from collections.abc import Sequence

from git_receipt.cli.output import complain, warn
from git_receipt.cli.sealing import announce, sealing
from git_receipt.cli.signing import sign_waiting
from git_receipt.errors import ReceiptError
from git_receipt.git import pushing
from git_receipt.git.pushing import Push, Update
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.policy.recording import for_recording, own_name
from git_receipt.record import publish
from git_receipt.report import advice
from git_receipt.report.text import plural
from git_receipt.store import layout, remotes
from git_receipt.store.sync import Sync
from git_receipt.verify.verifier import Verifier

_SECONDS = 120
_VERIFIED = 300
_NAMED = 5


def run(repo: Repo, args: Sequence[str]) -> bool:
    push = pushing.current()
    if args:
        lines = os.fsdecode(sys.stdin.buffer.read()).split("\n")
        return before_push(
            repo, push, args[0], args[1], [Update(*line.rsplit(" ", 3)) for line in lines if line]
        )
    # The pre-commit framework passes no arguments, and tells of only the first ref.
    name, url = (os.environ.get(f"PRE_COMMIT_REMOTE_{key}", "") for key in ("NAME", "URL"))
    return before_push(repo, push, name, url, pushing.updates(repo, push)) if push else True


def before_push(repo: Repo, push: Push | None, name: str, url: str, updates: list[Update]) -> bool:
    repo.timeout = repo.number("receipt.timeout", _SECONDS)
    clone = Clone(repo)
    code = [
        u for u in updates if u.new != ZERO and not u.remote_ref.startswith(("refs/receipts", "refs/notes/"))
    ]
    tips = {u: tip for u in code if (tip := u.new if clone.objects.is_commit(u.new) else repo.resolve(u.new))}
    if not (push and push.force):
        # Git will refuse these, so their receipts must stay too.
        tips = {u: tip for u, tip in tips.items() if u.old == ZERO or clone.history.contains(tip, u.old)}
    if not tips:
        return True
    with sealing(clone, list(tips.values()), [update.local_ref for update in tips]) as sealer:
        pass
    announce(clone, sealer.sealed, warn)
    if not (push and push.dry_run):
        sign_waiting(clone.store, list(tips.values()))
    new = publish.new_commits(clone, list(tips.values()), name, [update.old for update in tips])
    fine = _verify(clone, new)
    if (push and push.dry_run) or (not fine and repo.flag("receipt.enforce")):
        return fine
    # By name where that means this one URL, so that the remote's own settings apply.
    plain = name in repo.remotes and f"remote.{name}.pushurl" not in repo.config
    remote = remotes.for_receipts(
        repo, name if plain and repo.lines("remote", "get-url", "--all", name) == [url] else url
    )
    theirs = {update.remote_ref for update in updates} if remote in (name, url) else set()
    if any(ref.startswith(layout.RECEIPTS) for ref in theirs):
        # As with --mirror. Moving those refs under the user's own push would make it fail.
        warn("this push sends refs/receipts itself, unpublished receipts included")
        return fine
    sync = Sync(clone.store, remote)
    commits = publish.commits_for(clone, list(tips.values()), new)
    if receipts := sync.outgoing(commits).receipts:
        warn(f"publishing {plural(len(receipts), 'receipt')} to {without_credentials(remote)}")
    try:
        sync.publish(commits, with_notes=layout.NOTES not in theirs)
    except ReceiptError as error:
        complain(
            ReceiptError(error.cause, "The receipts are kept here. Send them later with `git receipt push`.")
        )
        return False
    return fine


def _verify(clone: Clone, commits: list[str]) -> bool:
    """Names what CI would refuse. The first push of a long history gets a look at its end."""
    try:
        verdicts = (
            Verifier(clone, signer=own_name(clone.repo, for_recording(clone.repo))).commits(
                commits if clone.repo.flag("receipt.enforce") else commits[-_VERIFIED:]
            )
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

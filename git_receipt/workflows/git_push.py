"""What happens around a `git push`: checks before it, and publishing once the server has accepted it.

Git reports an accepted push only by moving a tracking ref. For any other push a follower finds out afterwards.
"""

import errno
from typing import NamedTuple

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.git import pushing, tracking
from git_receipt.git.pushing import Push, Update
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy.recording import for_recording, own_name
from git_receipt.record import enrolment, pushes
from git_receipt.record.git_hooks import setup
from git_receipt.store import backlog, files, offered
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.result import CommitResult
from git_receipt.workflows import follower, publish, push_gates, push_guard
from git_receipt.workflows.after_turn import is_in_turn
from git_receipt.workflows.publish import Console

# The first push of a long history gets a look at this many of its last commits; CI checks the rest.
_EXAMINED = 300


class Moved(NamedTuple):
    """A tracking ref that an accepted push has moved."""

    old: str
    new: str
    ref: str


def before(
    repo: Repo, console: Console, person: push_gates.Person, remote: str, updates: list[Update] | None
) -> list[CommitResult] | None:
    """Seals, tests and signs what is about to be pushed, and sees to it that the receipts follow if it is accepted.

    Returns the verdicts that CI would refuse, or None if there can be no verdict. Raises Refused for a harmful
    push. `updates` is None under a hook manager that does not pass them on.
    """
    repo.timeout = repo.number("receipt.timeout", publish.PUSH_SECONDS)
    push = pushing.current()
    if updates is None:
        updates = pushing.updates(repo, push) if push else []
    push_guard.check(repo, push, remote, updates)
    clone = Clone(repo)
    real = push is None or not push.dry_run
    # Before sealing, which may renew the hooks after an upgrade: too late for the git that is pushing.
    reported = push is not None and "reference-transaction" not in setup.dead(repo)
    tips = _tips(clone, updates)
    hidden = ("--not", f"--remotes={remote}") if remote in repo.remotes else ()
    new = clone.history.between(tips.values(), [update.old for update in tips], *hidden) if tips else []
    if is_in_turn(repo) and _is_read_only(repo):
        # The agent's sandbox. The hook that ends its turn runs outside it, and does the rest.
        if real:
            pushes.add_from_sandbox(repo, remote)
        return _refusals(clone, new) if repo.flag("receipt.enforce") else []
    if tips:
        publish.seal(clone, console, list(tips.values()), [update.local_ref for update in tips])
    still_running = None
    if real:
        if is_in_turn(repo):
            pushes.add(repo, pushes.Note(remote, skips_gates=True))
        try:
            branches = _branch_tips(clone, remote, updates, tips)
            still_running = push_gates.run(clone, person, push, remote, branches)
        except (ReceiptError, BadEvidence, OSError) as error:
            console.failed(error)
        console.sign(clone, list(tips.values()))
        _arrange_publishing(clone, console, push, reported, remote, tips, new)
    try:
        refused = _refusals(clone, new)
    except ReceiptError as error:
        console.failed(error)
        return None
    return [r for r in refused if not (r.commit == still_running and r.layers.gates.status == "fail")]


def _is_read_only(repo: Repo) -> bool:
    """Only trying tells: a sandbox's rules are not in the file's mode."""
    try:
        files.open_private(files.state_dir(repo) / "lock").close()
    except OSError as error:
        return error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
    return False


def _branch_tips(clone: Clone, remote: str, updates: list[Update], tips: dict[Update, str]) -> list[str]:
    """A push with nothing to send stands for the checked-out branch, whose gates an earlier push may have skipped."""
    if updates:
        return [tip for update, tip in tips.items() if not update.remote_ref.startswith("refs/tags/")]
    repo, head = clone.repo, clone.repo.resolve("HEAD")
    tracked = tracking.Tracking(repo, remote).tips().get(f"refs/heads/{repo.branch}")
    # A push from a sandbox moves no tracking ref.
    return [head] if head and head in (tracked, *offered.load(repo).get(remote, [])) else []


def _tips(clone: Clone, updates: list[Update]) -> dict[Update, str]:
    """The commit that each update sends, which for a tag is the one that it names."""
    tips = {}
    for update in updates:
        if update.new != ZERO and not update.remote_ref.startswith("refs/notes/"):
            tip = update.new if clone.objects.is_commit(update.new) else clone.repo.resolve(update.new)
            if tip:
                tips[update] = tip
    return tips


def _arrange_publishing(
    clone: Clone,
    console: Console,
    push: Push | None,
    reported: bool,
    remote: str,
    tips: dict[Update, str],
    new: list[str],
) -> None:
    repo = clone.repo
    tracked = tracking.Tracking(repo, remote)
    unreported = [tip for update, tip in tips.items() if not (reported and tracked.tracks(update.remote_ref))]
    if not any(reported and tracked.tracks(update.remote_ref) for update in tips):
        # Nothing will run in this terminal after the push.
        publish.send_waiting(clone, console, [remote])
    if unreported:
        commits = [*backlog.UNPUBLISHED.under(repo, unreported), *backlog.reachable(repo, new, unreported)]
        offered.update(repo, remote, add=unreported)
        commits = [commit for commit in dict.fromkeys(commits) if clone.store.attached(commit)]
        if commits:
            follower.start(repo, follower.Task(push, remote, commits))


def _refusals(clone: Clone, commits: list[str]) -> list[CommitResult]:
    if not commits:
        return []
    verifier = Verifier(clone, signer=own_name(clone.repo, for_recording(clone.repo)))
    verdicts = verifier.commits(commits if clone.repo.flag("receipt.enforce") else commits[-_EXAMINED:])
    return [verdict.result for verdict in verdicts if not verdict.result.ok]


def accepted(repo: Repo, console: Console, moved: list[Moved]) -> None:
    """Publishes for the tracking refs that a push has moved. After a fetch it does nothing."""
    push = pushing.current()
    if push is None or not moved:
        return
    remote = tracking.remote_of(repo, moved[0].ref, push.words)
    if remote is None:
        return
    repo.timeout = repo.number("receipt.timeout", publish.PUSH_SECONDS)
    clone = Clone(repo)
    tips = [move.new for move in moved]
    moved_refs = {move.ref for move in moved}
    tracked = tracking.Tracking(repo, remote)
    moved_there = {tracked.remote_ref(ref) for ref in moved_refs} | {"refs/heads/HEAD"}
    had = [tip for ref, tip in tracked.tips().items() if ref not in moved_there]
    new = clone.history.between(tips, [*had, *(move.old for move in moved)])
    if push.has_option("--no-verify") or "pre-push" in setup.dead(repo):
        publish.seal(clone, console, tips, [])
        console.sign(clone, tips)
    if is_in_turn(repo):
        pushes.add(repo, pushes.Note(remote, skips_gates=True))
    offered.update(repo, remote)
    enrolment.notice_new_remotes()
    commits = list(dict.fromkeys([*backlog.UNPUBLISHED.under(repo, tips), *new]))
    servers = tracking.push_targets(repo, remote)
    if len(servers) > 1:
        # Git does not say which of them has accepted, and may have yet to push to the others.
        commits = [commit for commit in commits if clone.store.attached(commit)]
        if commits:
            publish.send_if_there(clone, console, remote, commits)
    elif not publish.send(clone, console, servers[0], commits):
        return
    publish.send_waiting(clone, console, [remote])

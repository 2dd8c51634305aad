"""`git receipt init`."""

import sys

import click

from git_receipt.cli.approving import show_and_approve
from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.git.reflog import Reflog
from git_receipt.git.repo import NOBODY, Repo
from git_receipt.policy import edit, proposal, recording
from git_receipt.policy.model import FILE, Signer
from git_receipt.record import always_on, approval, progress
from git_receipt.record.git_hooks import setup
from git_receipt.signing import keys, signer
from git_receipt.workflows import trust

_NEXT_ON_FORGE = {
    "github": "make the status `receipts` a required check.",
    "gitlab": 'turn on "Pipelines must succeed", and set GITLAB_TOKEN for the comment and for forks.',
    "gitea": "make the job a required check, and set the secret RECEIPTS_TOKEN for forks.",
}
_FILE_OUTCOMES = {
    "written": "Wrote {}.",
    "current": "{} is up to date.",
    "kept": "Kept {}, which has your edits. Move it away to get a new one.",
}


def require_identity(repo: Repo) -> None:
    """A receipt names its signer by git's user.email."""
    if repo.email == NOBODY:
        raise ReceiptError("git does not know who you are", "Set user.name and user.email with `git config`.")


def set_up(repo: Repo, hooks: bool = True, edit_landed_policy: bool = True) -> None:
    """Finds or makes a key, adds it to the policy, and installs the git hooks."""
    require_identity(repo)
    trust.choose_listed_key(repo)
    # In a clone that was set up before, a key that is not there has gone missing, and that must be said.
    if signer.method(repo) == "key" and not setup.installed(repo):
        keys.create_first()
    if who := signer.current(repo):
        _list_signer(repo, Signer.of(repo.email, who), edit_landed_policy)
    else:
        say("Your identity is known after your first `git receipt sign`; run `git receipt init` again then.")
    progress.begin(repo, Reflog(repo, count=8).place)
    if hooks:
        say(f"Git hooks are in {setup.install(repo)}.")


def _list_signer(repo: Repo, signer: Signer, edit_landed_policy: bool) -> None:
    say(f"Signing as {signer.name}: {signer.who}")
    default = recording.on_default_branch(repo)
    if default and any(known.who == signer.who for known in default.signers):
        return
    trust_command = edit.trust_command(signer.name, signer.who)
    # A clone of one branch may not know the default branch, and still has the team's policy.
    is_shared = default or (repo.remotes and repo.ask("rev-parse", "--verify", f"HEAD:{FILE}"))
    if is_shared and not edit_landed_policy and (default or not edit.listed(repo.worktree, signer.who)):
        say("The policy does not trust this key yet. Ask a maintainer to run this and land the edit:")
        say(f"  {trust_command}")
        say(
            "Work as usual meanwhile. Once that has landed, run your pull request's check again, and it passes."
        )
        return
    if not (repo.worktree / FILE).exists():
        _start_policy(repo)
    if edit.add_signer(repo.worktree, signer):
        # Or `git commit -a` would leave a new policy behind, and nobody else could verify.
        repo.run("add", "--force", "--sparse", "--", FILE)
        say(f"Added you to {FILE} and staged it. It counts once it is on the default branch.")
    if default:
        say("Until then your receipts fail. A maintainer can land that edit, or run this and land theirs:")
        say(f"  {trust_command}")


def _start_policy(repo: Repo) -> None:
    run = proposal.guess(repo.worktree)
    can_ask = run is not None and sys.stdin.isatty() and sys.stdout.isatty()
    agreed = can_ask and click.confirm(f"Require `{run}` to pass on each pull request?")
    edit.create(repo.worktree, run, agreed)
    if run and not agreed:
        say(f"{FILE} proposes `{run}` as a test gate. Uncomment it there to require it.")
        approval.approve(repo, [run])


def _write_workflow(repo: Repo, forge: str, source: str | None) -> None:
    # These load a template engine and a YAML parser, which `install` does not need.
    from git_receipt.workflows import ci_setup, ci_source

    written = ci_setup.write(repo, forge, None if source is None else ci_source.given(source))
    for path, outcome in written.files.items():
        say(_FILE_OUTCOMES[outcome].format(path))
    if not written.has_source:
        say("This copy of git-receipt was not installed from a git URL that CI could reach.")
        say(f"Run `git receipt init --ci {forge} --ci-source URL@COMMIT` to name one in the workflow.")
        say("Until then it reads the repository variable GIT_RECEIPT_SOURCE, and fails if that is empty.")
        if forge == "gitlab":
            say("A fork's pipeline has none of your variables, so forks need --ci-source.")


@click.command()
@click.option("--no-hooks", is_flag=True, help="Leave git's hooks alone; publish with `git receipt push`.")
@click.option("--trailer", is_flag=True, help="Add a Receipt-Session trailer to commit messages.")
@click.option(
    "--signer", "how", type=click.Choice(signer.METHODS), help="Sign with a key file, ssh-agent, or keyless."
)
@click.option(
    "--ci", "forge", type=click.Choice(list(_NEXT_ON_FORGE)), help="Also write this forge's workflow."
)
@click.option(
    "--ci-source", metavar="URL@COMMIT", help="The git repository that CI installs git-receipt from."
)
def command(no_hooks: bool, trailer: bool, how: str | None, forge: str | None, ci_source: str | None) -> None:
    """Make a key if you have none, add you to the policy, and install the git hooks. Safe to repeat.

    After this alone, work is recorded between `start` and `stop`. After `install`, it always is.
    """
    repo = Repo.discover()
    if ci_source is not None and forge is None:
        raise click.UsageError("--ci-source needs --ci.")
    if forge:
        require_identity(repo)
        _write_workflow(repo, forge, ci_source)
    if how:
        repo.set_config("receipt.signer", how)
    if trailer:
        repo.set_config("receipt.trailer", "true")
    set_up(repo, hooks=not no_hooks)
    show_and_approve(repo)
    if forge:
        say(f"Commit the workflow. Once it is on the default branch, {_NEXT_ON_FORGE[forge]}")
    elif not always_on.is_on(repo):
        say("Next: `git receipt start`.")

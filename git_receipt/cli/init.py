import click

from git_receipt.cli.output import say
from git_receipt.git.reflog import Reflog
from git_receipt.git.repo import Repo
from git_receipt.policy import edit
from git_receipt.policy.model import FILE, Signer
from git_receipt.record import git_hooks, progress
from git_receipt.signing import keys


def set_up(repo: Repo, hooks: bool = True) -> None:
    signer = Signer(repo.email, keys.public(keys.current()))
    say(f"Signing as {signer.name}, with the key in {keys.home() / 'keys'}.")
    if edit.add_signer(repo.worktree, signer):
        # Or `git commit -a` would leave a new policy behind, and nobody else could verify.
        repo.run("add", "--force", "--sparse", "--", FILE)
        say(f"Added you to {FILE} and staged it. It counts once it is on the default branch.")
    progress.begin(repo, Reflog(repo, count=8).place)
    if hooks:
        say(f"Git hooks are in {git_hooks.install(repo)}.")


@click.command()
@click.option("--no-hooks", is_flag=True, help="Leave git's hooks alone; publish with `git receipt push`.")
def command(no_hooks: bool) -> None:
    """Make a key if you have none, add you to the policy, and install the git hooks. Safe to repeat."""
    set_up(Repo.discover(), hooks=not no_hooks)
    say("Next: `git receipt start`.")

"""`git receipt hook`, which git's hooks call."""

import sys
from contextlib import suppress
from importlib import import_module

import click

from git_receipt.cli.output import complain, explained
from git_receipt.errors import Refused
from git_receipt.git.repo import Repo
from git_receipt.record.session import note_failure

REFUSED = 75
_MODULES = {
    "pre-commit": "pre_commit",
    "post-commit": "post_commit",
    "post-merge": "post_commit",
    "post-rewrite": "post_commit",
    "pre-push": "pre_push",
    "reference-transaction": "reference_transaction",
    "follow-push": "follow_push",
    "prepare-commit-msg": "prepare_commit_msg",
    "commit-msg": "commit_msg",
}


@click.command(hidden=True, context_settings={"ignore_unknown_options": True})
@click.argument("name", type=click.Choice(list(_MODULES)))
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def command(name: str, args: tuple[str, ...]) -> None:
    """What the git hooks run."""
    repo, fine = None, True
    try:
        repo = Repo.discover()
        fine = import_module(f"git_receipt.cli.hooks.{_MODULES[name]}").run(repo, args)
    except Refused as refusal:
        complain(refusal)
        sys.exit(REFUSED)
    except Exception as error:
        # Whatever went wrong, git goes on; `status` and the session's chain show it.
        complain(error)
        with suppress(OSError):
            if repo:
                note_failure(repo, f"{name}: {explained(error).cause}")
    if not fine and repo and repo.flag("receipt.enforce"):
        click.echo("git-receipt: refused, since receipt.enforce is set", err=True)
        sys.exit(REFUSED)

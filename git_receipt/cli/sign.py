"""`git receipt sign`."""

import click

from git_receipt.cli import signing
from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import before_reading
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import resign
from git_receipt.report.text import plural
from git_receipt.signing import signer
from git_receipt.workflows import sign
from git_receipt.workflows.verify import commits_of


@click.command()
@click.argument("revs", nargs=-1, metavar="[REV | A..B]...")
@click.option(
    "--signer", "how", type=click.Choice(signer.METHODS), help="By default receipt.signer, or else sigstore."
)
@click.option(
    "--identity-token", metavar="JWT", help="An OIDC token. SIGSTORE_ID_TOKEN keeps it off the command line."
)
@click.option("--trust-config", metavar="FILE", help="A private Sigstore instance's client trust config.")
@click.option("-y", "--yes", is_flag=True, help="Consent to what goes into the transparency log.")
def command(
    revs: tuple[str, ...],
    how: signer.Method | None,
    identity_token: str | None,
    trust_config: str | None,
    yes: bool,
) -> None:
    """Sign your receipts that are unsigned, or add a keyless signature to those that a key has signed.

    With no REV: those of HEAD, and the unsigned or unpublished ones beneath it.
    """
    repo = Repo.discover()
    clone = Clone(repo)
    before_reading(clone)
    keyless = signing.on_terminal(identity_token, trust_config, yes)
    how = how or sign.default_method(repo, keyless)
    commits = (
        [commit for rev in revs for commit in commits_of(clone, rev)] if revs else sign.default_commits(repo)
    )
    receipts = resign.lacking(clone.store, commits, keyless=how == "sigstore")
    if not receipts:
        say("No receipt of yours there lacks a signature.")
        return
    made = sign.sign(clone.store, receipts, how, keyless)
    say(f"Signed {plural(len(made), 'receipt')}.")
    publish_if_pushed(repo, commits)

import click

from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy.edit import trust_command
from git_receipt.signing import keys, signer


@click.command()
@click.argument("action", type=click.Choice(["show", "rotate"]), default="show")
@click.option("--pem", is_flag=True, help="Print it in the form that cosign takes.")
def command(action: str, pem: bool) -> None:
    """Show the public key that you sign with, or make a new one. The newest signs, and all still verify."""
    try:
        repo = Repo.discover()
    except ReceiptError:
        repo = None
    earlier = keys.own()
    if action == "rotate":
        if repo and signer.method(repo) != "key":
            raise ReceiptError(
                "receipt.signer is not `key`, so no key file signs here", "Rotate it where it lives."
            )
        keys.create()
    who = signer.current(repo) if repo else keys.public(keys.current())
    if who is None:
        raise ReceiptError("you sign keyless, and have not logged in yet", "Run `git receipt sign`.")
    click.echo(keys.pem(who), nl=False) if pem else say(who)
    if action == "rotate":
        steps = [
            trust_command(repo.email if repo else "NAME", who),
            *(f"git receipt trust retire '{old}'" for old in earlier[-1:]),
        ]
        click.echo(
            "It signs from now on. In each repository, run the first now, and the second once your open work has landed:",
            err=True,
        )
        click.echo("".join(f"  {step}\n" for step in steps), err=True, nl=False)

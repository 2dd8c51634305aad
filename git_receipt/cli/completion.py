"""`git receipt completion`."""

import click

from git_receipt.cli.manual import completion


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print the completion script for a shell.

    bash and fish: source it. zsh: save it as _git-receipt in a folder of $fpath.
    """
    click.echo(completion(shell), nl=False)

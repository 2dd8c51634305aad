"""`git receipt mcp`."""

from importlib.util import find_spec
from pathlib import Path

import click

from git_receipt.cli.output import identity_option, offline_option
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo


@click.command()
@click.option(
    "--private", is_flag=True, help="Let why give the prompts, answers and commands that you can read."
)
@identity_option
@offline_option
def command(private: bool, identities: tuple[Path, ...], offline: bool) -> None:
    """Serve verify_receipt, show_receipt, list_receipts and why over MCP, on standard input and output."""
    if identities and not private:
        raise click.UsageError("--identity has no use without --private")
    if find_spec("mcp") is None:
        raise ReceiptError(
            "the MCP SDK is not installed",
            "Install git-receipt with its extra: `pip install '.[mcp]'` in its source.",
        )
    from git_receipt.cli.mcp_server import server

    repo = Repo.discover()
    server(repo.top or repo.git_dir, offline, private, identities).run()

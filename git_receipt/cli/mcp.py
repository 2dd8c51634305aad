"""`git receipt mcp`."""

from importlib.util import find_spec

import click

from git_receipt.cli.output import offline_option
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo


@click.command()
@offline_option
def command(offline: bool) -> None:
    """Serve verify_receipt, show_receipt and list_receipts over MCP, on standard input and output."""
    if find_spec("mcp") is None:
        raise ReceiptError(
            "the MCP SDK is not installed",
            "Install git-receipt with its extra: `pip install '.[mcp]'` in its source.",
        )
    from git_receipt.cli.mcp_server import server

    repo = Repo.discover()
    server(repo.top or repo.git_dir, offline).run()

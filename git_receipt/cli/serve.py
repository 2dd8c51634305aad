"""`git receipt serve`."""

import codecs
import os
import re
from pathlib import Path

import click

from git_receipt.cli.output import identity_option, say
from git_receipt.cli.problems import complain
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo

_VARIABLE = "GIT_RECEIPT_TOKEN"
# Nothing slows a client that guesses, so a short token is refused.
_TOKEN = re.compile(rb"[!-~]{16,1024}")
_MAKE_ONE = f"Make one with `openssl rand -hex 32`, and put it in {_VARIABLE} or in a file for --token-file."


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8417,
    metavar="N",
    help="By default 8417. With 0, any free one.",
)
@click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Listen here. Any but loopback needs a token."
)
@click.option(
    "--token-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help=f"Holds the token that every request must give. By default it is taken from {_VARIABLE}.",
)
@click.option(
    "--private", is_flag=True, help="Show the prompts, answers and commands that you can read. Needs a token."
)
@identity_option
def command(
    port: int, host: str, token_file: Path | None, private: bool, identities: tuple[Path, ...]
) -> None:
    """Serve verdicts as JSON, and the history as pages, over HTTP.

    It prints its URL, and runs until Ctrl-C. No request writes anything. In a new clone, it fetches the receipts first.
    """
    if identities and not private:
        raise click.UsageError("--identity has no use without --private")
    from git_receipt.match.clone import Clone
    from git_receipt.report.private import Private
    from git_receipt.server import guards, listen
    from git_receipt.workflows import fetch

    token = _token(token_file)
    if token is None and private:
        raise ReceiptError("--private needs a token", _MAKE_ONE)
    if token is None and host not in guards.LOOPBACK:
        raise ReceiptError(f"listening on {host or 'every address'} needs a token", _MAKE_ONE)
    clone = Clone(Repo.discover())
    # A file that holds no key is an error now, and not on each page.
    Private(clone.store, identities)
    # `git clone` brings no receipts, and without them every commit would look unrecorded.
    if clone.repo.top and not clone.store.refs and (problem := fetch.attempt(clone)):
        raise problem
    with listen.bind(host, port) as listener:
        listen.serve(listener, guards.Access(host, token), private, identities, say, complain)


def _token(file: Path | None) -> str | None:
    # Out of the environment, so that git and what it starts never see it.
    given = os.fsencode(os.environ.pop(_VARIABLE, ""))
    if file:
        given = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    elif not given:
        return None
    if not _TOKEN.fullmatch(given.strip()):
        raise ReceiptError("the token must be 16 to 1024 ASCII characters with no space", _MAKE_ONE)
    return given.strip().decode()

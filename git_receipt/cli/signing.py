"""The terminal's part in signing: the notice, the question and the count."""

import sys
from functools import partial

import click

from git_receipt import posix
from git_receipt.cli.problems import complain, warn
from git_receipt.errors import Unsigned
from git_receipt.report.text import plural, safe
from git_receipt.signing import consent
from git_receipt.store.reader import Store
from git_receipt.workflows import sign


def _show_notice(identity: str, issuer: str, log: str) -> None:
    click.echo(consent.NOTICE.format(identity=safe(identity), issuer=safe(issuer), log=safe(log)), err=True)


def ask(question: str) -> bool:
    """Asks a question on the terminal. Only a yes is a yes."""
    # A hook's standard input is git's.
    with posix.open_terminal() as terminal:
        click.echo(f"{safe(question)} [y/N] ", err=True, nl=False)
        return terminal.readline().strip().lower() in ("y", "yes")


def on_terminal(token: str | None = None, trust_config: str | None = None, yes: bool = False) -> sign.Keyless:
    """Keyless signing that asks for consent on the terminal, if there is one."""
    return sign.Keyless(
        _show_notice,
        partial(ask, "Sign as this identity, now and in future?"),
        sys.stderr.isatty(),
        token,
        trust_config,
        yes,
    )


def sign_waiting(store: Store, tips: list[str]) -> None:
    """Signs what is unsigned, for a push or for `stop`. A failure is reported, and stops nothing."""
    try:
        if signed := sign.sign_waiting(store, tips, on_terminal()):
            warn(f"signed {plural(len(signed), 'receipt')}")
    except Unsigned as error:
        complain(error)

"""Signing after the fact, with the login and the consent that it may need."""

import sys
from pathlib import Path

import click

from git_receipt.cli.output import complain, warn
from git_receipt.errors import Unsigned
from git_receipt.evidence.receipt import Receipt
from git_receipt.record import resign
from git_receipt.report.text import plural, safe
from git_receipt.signing import consent, signer
from git_receipt.store import marks
from git_receipt.store.reader import Store


def _agreed(identity: str, issuer: str, log: str, yes: bool) -> None:
    if consent.given(f"{identity} {issuer}", log):
        return
    click.echo(consent.NOTICE.format(identity=safe(identity), issuer=safe(issuer), log=safe(log)), err=True)
    if not yes and sys.stderr.isatty():
        # A hook's standard input is git's.
        with open("/dev/tty") as terminal:
            click.echo("Sign as this identity, now and in future? [y/N] ", err=True, nl=False)
            yes = terminal.readline().strip().lower() in ("y", "yes")
    if not yes:
        raise Unsigned(
            "keyless signing needs your consent", "Run `git receipt sign`, in a terminal or with --yes."
        )
    consent.remember(f"{identity} {issuer}", log)


def sign(
    store: Store,
    receipts: list[Receipt],
    how: signer.Method,
    token: str | None = None,
    config: str | None = None,
    yes: bool = False,
) -> list[Receipt]:
    repo = store.repo
    manifests = [receipt.bundle.dsse_envelope.payload for receipt in receipts]
    if how != "sigstore":
        return resign.keep(store, (signer.with_key(repo, how, manifest) for manifest in manifests))
    from git_receipt.signing.keyless import Login

    config = config or repo.config.get("receipt.sigstoreconfig")
    login = Login(Path(config).expanduser() if config else None, token, interactive=sys.stderr.isatty())
    _agreed(login.identity, login.issuer, login.log, yes or repo.flag("receipt.sigstoreconsent"))
    return resign.keep(store, login.sign(manifests))


def sign_waiting(store: Store, tips: list[str]) -> None:
    """For a push, and for `stop`. One login serves them all, and a failure stops nothing."""
    waiting = resign.lacking(store, marks.UNSIGNED.under(store.repo, tips))
    try:
        if waiting:
            warn(f"signed {plural(len(sign(store, waiting, signer.method(store.repo))), 'receipt')}")
    except Unsigned as error:
        complain(error)

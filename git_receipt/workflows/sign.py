"""Signs receipts after they were sealed, with the login and the consent that it may need."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import Unsigned
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.record import resign
from git_receipt.signing import consent, signer
from git_receipt.store import backlog
from git_receipt.store.reader import Store


class Keyless(NamedTuple):
    """How a keyless signer logs in and consents."""

    # Shows the notice for an identity, its issuer and a log, and then asks whether to go on.
    show_notice: Callable[[str, str, str], None]
    ask: Callable[[], bool]
    # Whether a person is there to log in and to answer.
    attended: bool
    token: str | None = None
    trust_config: str | None = None
    consents: bool = False


def default_method(repo: Repo, keyless: Keyless) -> signer.Method:
    """What `sign` uses unless told: receipt.signer if that is set and no keyless option is given."""
    if "receipt.signer" in repo.config and not (keyless.token or keyless.trust_config):
        return signer.method(repo)
    return "sigstore"


def default_commits(repo: Repo) -> list[str]:
    """HEAD, and the unsigned or unpublished commits beneath it."""
    head = repo.commit("HEAD")
    return [*backlog.UNSIGNED.under(repo, [head]), *backlog.UNPUBLISHED.under(repo, [head]), head]


def sign(store: Store, receipts: list[Receipt], how: signer.Method, keyless: Keyless) -> list[Receipt]:
    """Signs and stores the receipts, with one login at most. Raises Unsigned if no signature can be had."""
    repo = store.repo
    manifests = [receipt.bundle.dsse_envelope.payload for receipt in receipts]
    if how != "sigstore":
        return resign.keep(store, (signer.with_key(repo, how, manifest) for manifest in manifests))
    from git_receipt.signing.keyless import Login

    config = keyless.trust_config or repo.config.get("receipt.sigstoreconfig")
    login = Login(Path(config).expanduser() if config else None, keyless.token, keyless.attended)
    who = f"{login.identity} {login.issuer}"
    if not consent.given(who, login.log):
        keyless.show_notice(login.identity, login.issuer, login.log)
        in_advance = keyless.consents or repo.flag("receipt.sigstoreconsent")
        if not in_advance and not (keyless.attended and keyless.ask()):
            raise Unsigned(
                "keyless signing needs your consent", "Run `git receipt sign`, in a terminal or with --yes."
            )
        consent.remember(who, login.log)
    return resign.keep(store, login.sign(manifests))


def sign_waiting(store: Store, tips: list[str], keyless: Keyless) -> list[Receipt]:
    """Signs the unsigned receipts in the history of `tips`, by the configured method."""
    waiting = resign.lacking(store, backlog.UNSIGNED.under(store.repo, tips))
    return sign(store, waiting, signer.method(store.repo), keyless) if waiting else []

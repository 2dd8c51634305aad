"""Keyless signing, through sigstore-python."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import jwt
import msgspec
from sigstore.dsse import Statement
from sigstore.models import ClientTrustConfig
from sigstore.oidc import IdentityToken, Issuer
from sigstore.sign import SigningContext

from git_receipt.errors import ReceiptError, Unsigned
from git_receipt.evidence import canonical
from git_receipt.signing import ambient

LATER = "The evidence is kept. Run `git receipt sign`."


@contextmanager
def _step(what: str) -> Iterator[None]:
    try:
        yield
    except ReceiptError:
        raise
    # sigstore raises the errors of its network, parsing and crypto libraries as well as its own.
    except Exception as error:
        raise Unsigned(f"{what}: {str(error) or type(error).__name__}", LATER) from error


def certified_name(token: IdentityToken) -> str:
    """The identity that the certificate will name, which a policy must list. In CI that is not the token's subject."""
    # Fulcio checks the signature. The claims are read here only to be shown.
    claims = jwt.decode(str(token), options={"verify_signature": False})
    if "job_workflow_ref" in claims:
        return f"https://github.com/{claims['job_workflow_ref']}"
    if "ci_config_ref_uri" in claims:
        return f"https://{claims['ci_config_ref_uri']}"
    if "pipeline_slug" in claims:
        return f"https://buildkite.com/{claims['organization_slug']}/{claims['pipeline_slug']}"
    if definition := claims.get("oidc.circleci.com/pipeline-definition-id"):
        project = claims["oidc.circleci.com/project-id"]
        return f"https://circleci.com/api/v2/projects/{project}/pipeline-definitions/{definition}"
    return token.identity


class Login:
    """One identity at one Sigstore instance, good for any number of signatures."""

    def __init__(self, config: Path | None, token: str | None, interactive: bool) -> None:
        token = token or ambient.token(os.environ)
        if not token and not interactive:
            raise Unsigned("there is no identity token, and no terminal for a login", LATER)
        with _step(f"cannot load the trust config {config or 'of the public Sigstore'}"):
            if config:
                self._config = ClientTrustConfig.from_json(config.read_text(encoding="utf-8-sig"))
            else:
                self._config = ClientTrustConfig.production()
            self.log = ", ".join(getattr(log, "url", "") for log in self._config.signing_config.get_tlogs())
        with _step("cannot log in"):
            if token:
                self._token = IdentityToken(token.strip())
            else:
                self._token = Issuer(self._config.signing_config.get_oidc_url()).identity_token()
            self.identity, self.issuer = certified_name(self._token), self._token.federated_issuer

    def sign(self, manifests: Iterable[bytes]) -> Iterator[bytes]:
        """A bundle for each manifest, in order. Raises Unsigned at the first that fails."""
        with (
            _step("Sigstore did not sign"),
            SigningContext.from_trust_config(self._config).signer(self._token) as signer,
        ):
            for manifest in manifests:
                signed = signer.sign_dsse(Statement(manifest))
                yield canonical.encode_plain(msgspec.json.decode(signed.to_json()))

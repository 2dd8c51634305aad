"""A CI job's own identity token, asked for only where that CI's variables announce one.

Sigstore's own detection is not used: it can call a cloud's metadata address from any machine.
"""

import subprocess
from collections.abc import Mapping
from urllib.request import Request, urlopen

import msgspec

from git_receipt.errors import Unsigned

_SECONDS = 30
_COMMANDS = {
    "BUILDKITE": ["buildkite-agent", "oidc", "request-token", "--audience", "sigstore"],
    "CIRCLECI": ["circleci", "run", "oidc", "get", "--claims", '{"aud":"sigstore"}'],
}


class _Answer(msgspec.Struct):
    value: str


def token(env: Mapping[str, str]) -> str | None:
    """This CI job's identity token, or None outside CI. Raises Unsigned if the job should have one and has not."""
    # GitLab's `id_tokens` sets this one.
    if given := env.get("SIGSTORE_ID_TOKEN"):
        return given
    try:
        if env.get("GITHUB_ACTIONS"):
            return _github(env)
        for variable, command in _COMMANDS.items():
            if env.get(variable):
                return subprocess.run(
                    command, capture_output=True, text=True, check=True, timeout=_SECONDS
                ).stdout
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise Unsigned(
            f"the CI job gave no identity token ({error})", "Check the job's permissions."
        ) from error
    return None


def _github(env: Mapping[str, str]) -> str:
    url, bearer = env.get("ACTIONS_ID_TOKEN_REQUEST_URL"), env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    if not url or not bearer:
        raise Unsigned("this job has no identity token", "Give it `permissions: id-token: write`.")
    request = Request(
        f"{url}{'&' if '?' in url else '?'}audience=sigstore", headers={"Authorization": f"Bearer {bearer}"}
    )
    with urlopen(request, timeout=_SECONDS) as response:
        return msgspec.json.decode(response.read(), type=_Answer).value

"""Where a CI job can get git-receipt from."""

import re
from importlib.metadata import distributions

import msgspec

from git_receipt.errors import ReceiptError
from git_receipt.git.transport import without_credentials

# No character here means anything to YAML, a shell or a forge's expressions, and there is no room for a password.
_SOURCE = re.compile(r"(?:git\+)?(https?://[\w.-]+(?::\d+)?/[\w./~%+-]+@[0-9a-f]{40})", re.ASCII)
_THIS_MACHINE = re.compile(r"://(localhost|127\.[\d.]+)[:/]")


class _Checkout(msgspec.Struct):
    commit_id: str


class _Origin(msgspec.Struct):
    """The part of pip's direct_url.json that describes an install from git."""

    url: str
    vcs_info: _Checkout | None = None


def given(text: str) -> str:
    """The option's value as `git+URL@COMMIT`. Raises ReceiptError if a job could not safely install from it."""
    if found := _SOURCE.fullmatch(text.strip()):
        return f"git+{found[1]}"
    raise ReceiptError(
        "--ci-source must be an http(s) URL with no password, then @ and a full commit id",
        "Name a repository that holds git-receipt and that CI can read. Or leave the option out, "
        "and set the repository variable GIT_RECEIPT_SOURCE.",
    )


def of_this_install() -> str | None:
    """The git URL and commit that this copy was installed from, or None if another machine could not use them."""
    for installed in distributions(name="git-receipt"):
        if text := installed.read_text("direct_url.json"):
            origin = msgspec.json.decode(text, type=_Origin)
            url = without_credentials(origin.url)
            if origin.vcs_info and not _THIS_MACHINE.search(url):
                found = _SOURCE.fullmatch(f"{url}@{origin.vcs_info.commit_id}")
                return f"git+{found[1]}" if found else None
    return None


def in_workflow(text: str) -> str | None:
    """The source that a workflow file names, if it names one."""
    found = _SOURCE.search(text)
    return f"git+{found[1]}" if found else None

"""Guesses how a commit came to have no receipt. Anyone can set an author, so this picks advice and never a verdict."""

import re

from git_receipt.git.objects import Commit
from git_receipt.policy.model import Policy
from git_receipt.verifier.result import MadeBy, Unrecorded

_BOT = re.compile(
    r"\[bot\]|(^|[-_ <])bot[-_ @]|\b(dependabot|renovate|github-actions)\b|<actions?@github\.com>",
    re.IGNORECASE,
)
_FORGE = re.compile(r"(GitHub|GitLab|Gitea|Forgejo|Codeberg)( Enterprise)? <|.*<no-?reply@git(hub|lab)\.com>")


def describe(commit: Commit, policy: Policy) -> Unrecorded:
    """Who seems to have made the commit."""
    author = commit.author.decode(errors="replace")
    address = author.partition("<")[2].partition(">")[0]
    made_by: MadeBy = "colleague"
    # A bot's commits often have the forge as their committer too.
    if _BOT.search(author):
        made_by = "bot"
    elif _FORGE.match(commit.committer.decode(errors="replace")):
        made_by = "forge"
    elif any(signer.name.casefold() == address.casefold() for signer in policy.signers):
        made_by = "signer"
    return Unrecorded(made_by, address, commit.parents)

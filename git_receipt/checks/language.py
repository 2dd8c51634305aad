"""Finds, in English, the statements that a check passes."""

import re

from git_receipt.evidence.checks import Said


def statements(text: str) -> tuple[Said, ...]:
    """What an answer or a commit message claims, with at most one statement of each kind."""
    return (Said("tests", "all"),) if re.search(r"(?i)\ball tests pass", text) else ()

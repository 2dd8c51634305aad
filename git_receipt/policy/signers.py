"""The one rule for whether a policy trusts a signer."""

import time
from collections.abc import Callable
from datetime import datetime

from git_receipt.errors import BadEvidence
from git_receipt.policy.model import Policy, Signer


class Distrusted(BadEvidence):
    """The policy does not trust `who`. The reason is unknown-signer, revoked or retired."""

    def __init__(self, reason: str, detail: str, who: str) -> None:
        super().__init__(reason, detail)
        self.who = who


def trusted_signer(policy: Policy, who: str, signed_before: float | None = None) -> Signer:
    """The policy's entry for `who`, if work of theirs that lands now is trusted. Raises Distrusted if not."""
    check_in_force(policy, who, signed_before, lambda _, retired: time.time() < retired.timestamp())
    return listed_signer(policy, who)


def listed_signer(policy: Policy, who: str) -> Signer:
    """The first entry for `who`. Raises Distrusted if there is none."""
    for signer in policy.signers:
        if signer.who == who:
            return signer
    raise Distrusted("unknown-signer", "the policy does not list the signer", who)


def check_in_force(
    policy: Policy, who: str, signed_before: float | None, landed_before: Callable[[str, datetime], bool]
) -> None:
    """Raises Distrusted if the policy has revoked `who`, or retired them before the work landed.

    `signed_before` is a transparency log's time, never the receipt's own: whoever holds a key can backdate that.
    """
    entries = [signer for signer in policy.signers if signer.who == who]
    for entry in entries:
        revoked = entry.revoked
        was_in_time = isinstance(revoked, datetime) and signed_before and signed_before <= revoked.timestamp()
        if revoked and not was_in_time:
            raise Distrusted("revoked", f"the policy has revoked this signer, {entry.name}", who)
    for entry in entries:
        if entry.retired and not landed_before(who, entry.retired):
            detail = (
                f"this signer, {entry.name}, was retired on {entry.retired:%Y-%m-%d}, before the work landed"
            )
            raise Distrusted("retired", detail, who)

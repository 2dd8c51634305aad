"""Which keys a policy lets read private detail."""

from git_receipt.policy.model import Policy


def keys(policy: Policy) -> dict[str, str]:
    """Each key that may be encrypted to now, in its plain form, with the reader's name."""
    barred = {signer.who for signer in policy.signers if signer.revoked or signer.retired}
    found = {
        signer.who: signer.name for signer in policy.signers if signer.key and signer.name in policy.readers
    }
    found |= {" ".join(key.split()[:2]): key for key in policy.readers if key.startswith(("ssh-", "age1"))}
    return {key: name for key, name in found.items() if key not in barred}

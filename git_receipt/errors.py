"""Errors that reach a person. Each says what happened and what to do next."""


class ReceiptError(Exception):
    """The command could not do its job: exit status 2."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy


class GitError(ReceiptError):
    """The git program failed."""


class MissingObject(ReceiptError):
    """This clone lacks an object, so there is no verdict either way."""


class PastLimit(ReceiptError):
    """The input is larger than the format allows, so trying again cannot help."""


class BadEvidence(Exception):
    """Evidence that does not hold. The verifier turns it into a failed layer, never a crash."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


class Unsigned(ReceiptError):
    """No signature could be had now. The evidence is kept, and `sign` can add one later."""


class Refused(ReceiptError):
    """A push must not go ahead, whatever receipt.enforce says."""

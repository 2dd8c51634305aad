"""Works out which of a script's commands ran and how each exited, from the script's exit code and the summaries."""

from collections.abc import Sequence
from typing import Literal

from git_receipt.checks.parts import Part, with_needs

# `timeout` and signals end a runner before it has a result.
_INTERRUPTED = (124, 130, 137, 141, 143)


class Course:
    """How one script went. Commands are named by their index."""

    def __init__(
        self, parts: Sequence[Part], exit_code: int | None, shell_failed: bool, commit_made: bool
    ) -> None:
        self._parts, self._shell_failed = parts, shell_failed
        self._exit_code = None if exit_code in _INTERRUPTED or (exit_code or 0) < 0 else exit_code
        deciding = {index for index, part in enumerate(parts) if part.is_deciding}
        self._seen = {index for index, part in enumerate(parts) if any(run.summaries for run in part.runs)}
        commits = [index for index, part in enumerate(parts) if part.said is not None]
        made = commits[:1] if commit_made else []
        self._succeeded = with_needs(
            parts,
            [
                *made,
                *(deciding if exit_code == 0 else ()),
                *(need for at in self._seen for need in parts[at].needs),
            ],
        )
        self._failed = {index for index in self._seen - self._succeeded if _reports_failure(parts[index])}
        self._skipped: set[int] = set()
        for index, part in enumerate(parts):
            if any(need in self._failed or need in self._skipped for need in part.needs):
                self._skipped.add(index)
        # One of these made the script fail.
        self._suspects: set[int] = set()
        if exit_code:
            self._suspects = {
                at for at in deciding - self._succeeded - self._skipped if not self._is_steady(at)
            }

    def _is_steady(self, index: int) -> bool:
        return self._parts[index].is_steady and not self._shell_failed

    def ran(self, index: int) -> Literal["yes", "maybe", "no"]:
        """Whether the command ran."""
        part = self._parts[index]
        if index in self._seen or index in self._succeeded:
            return "yes"
        if index in self._skipped:
            return "no"
        is_sure = not part.is_conditional and all(map(self._went_well, with_needs(self._parts, part.needs)))
        return "yes" if is_sure else "maybe"

    def _went_well(self, index: int) -> bool:
        part = self._parts[index]
        if index in self._succeeded or self._is_steady(index):
            return True
        if part.runs:
            outcomes = {summary.outcome for run in part.runs for summary in run.summaries}
            return outcomes == {"passed"} and index not in self._suspects
        # Commands such as `mkdir` and `sed` seldom fail, so they are trusted unless something did.
        return part.effect in ("none", "certain") and not part.is_test and not self.may_have_failed(index)

    def may_have_failed(self, index: int) -> bool:
        """Whether the script's failure, or the shell's complaint, may be about this command."""
        return index in self._suspects or (self._shell_failed and index not in self._succeeded)

    def exit_code(self, index: int) -> int | None:
        """The command's own exit code, if that is known."""
        if index in self._succeeded:
            return 0
        return self._exit_code if self._suspects == {index} and self.ran(index) == "yes" else None


def _reports_failure(part: Part) -> bool:
    return any(
        summary.outcome == "failed" or summary.is_refusal for run in part.runs for summary in run.summaries
    )

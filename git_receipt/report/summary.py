"""The verdict on a range, in Markdown, for a CI job's page."""

from git_receipt.report import advice
from git_receipt.report.markup import code, table
from git_receipt.report.terminal import gate_line
from git_receipt.report.text import plural
from git_receipt.verifier.result import CommitResult, Report

_ROWS = 100


def _row(result: CommitResult) -> list[str]:
    signers = ", ".join(map(code, result.layers.signature.signers))
    verdict = result.grade if result.ok else f"**failed**: {code(advice.why(result))}"
    return [code((result.commit or "")[:7]), code(result.title[:72]), verdict, signers]


def render(report: Report) -> str:
    """A table of the commits, failures first, with the gates and the next step."""
    commits = sorted(report.commits, key=lambda result: result.ok)
    lines = [
        f"### git-receipt: {'passed' if report.ok else 'failed'}, {report.grade}\n",
        f"{plural(len(commits), 'commit')}, against the policy of {code(report.policy.source)}.\n",
        *table(["Commit", "Title", "Verdict", "Signed by"], [_row(result) for result in commits[:_ROWS]]),
        "",
    ]
    if len(commits) > _ROWS:
        lines.append(f"{len(commits) - _ROWS} more are not shown.\n")
    lines += [f"- Gate {code(gate_line(gate))}" for gate in report.commits[-1].layers.gates.gates]
    if report.policy.edited_by:
        lines.append("- **This work edits the policy.** The edit counts only once it has landed.")
    if not report.ok:
        lines.append(f"- Next: {code(advice.next_step(commits[0], report.commits))}")
    return "\n".join(lines).rstrip() + "\n"


def undecided(cause: str, remedy: str) -> str:
    """The summary of a job that reached no verdict."""
    return f"### git-receipt: could not be checked\n\n{code(cause)}\n\n{code(remedy)}\n"

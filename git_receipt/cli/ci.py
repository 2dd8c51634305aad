import os
from pathlib import Path

import click

from git_receipt.cli import signing
from git_receipt.cli.output import emit, json_option, lines, warn
from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.policy.source import Policies
from git_receipt.record import ci_gates, resign
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.session import writing
from git_receipt.report import summary, terminal
from git_receipt.report.text import plural
from git_receipt.signing import signer
from git_receipt.store import remotes
from git_receipt.store.sync import Sync
from git_receipt.verify import ci, request
from git_receipt.verify.result import Report
from git_receipt.verify.verifier import Verifier

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--summary",
    "page",
    type=FILE,
    envvar="GITHUB_STEP_SUMMARY",
    help="Append a Markdown summary to this file.",
)
@click.option("--publish", is_flag=True, help="After a pass, copy a fork's receipts to this repository.")
@click.option(
    "--run-gates", type=FILE, help="Only run the base branch's gates, and write the results to this file."
)
@click.option("--sign-gates", type=FILE, help="First sign and publish the results that another job wrote.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    page: Path | None,
    publish: bool,
    run_gates: Path | None,
    sign_gates: Path | None,
    as_json: bool,
) -> None:
    """Verify the pull request, merge queue entry or push that this CI job is for, against the base branch's policy.

    It fetches what the checkout lacks. Only --run-gates executes anything from the repository.
    """
    text = ""
    try:
        repo, job = Repo.discover(), ci.detect(os.environ)
        work = ci.prepare(repo, job)
        clone = Clone(repo)
        policy = Policies(clone.trees, clone.history, work.policy).current.policy
        if run_gates:
            ctx.exit(_run_gates(clone, job, policy, run_gates))
        origin = Sync(clone.store, remotes.for_receipts(repo, "origin"))
        if sign_gates:
            _sign_gates(clone, origin, job, policy, sign_gates)
        report = _verify(clone, origin, job, work, policy, publish)
        text = summary.render(report)
    except ReceiptError as error:
        text = summary.undecided(error.cause, error.remedy)
        raise
    finally:
        if page and text:
            with page.open("a", encoding="utf-8") as file:
                file.write(text)
    if as_json:
        emit(report)
    else:
        lines(repo, terminal.render(report))
    ctx.exit(0 if report.ok else 1)


def _verify(clone: Clone, origin: Sync, job: ci.Job, work: ci.Work, policy: Policy, publish: bool) -> Report:
    origin.fetch()
    for other in {job.fork, job.upstream} - {None, "origin"}:
        try:
            Sync(clone.store, other or "").fetch()
        except GitError as error:
            # Verifying fails closed without them, unless the policy would call that work exempt.
            if policy.unrecorded == "allow":
                raise
            warn(error.cause)
    commits = request.commits_of(clone, work.revision)
    verifier = Verifier(clone, work.policy)
    verdicts = verifier.commits(commits)
    report = verifier.report(verdicts)
    if publish and report.ok:
        subjects = [*commits, *(r.commit for verdict in verdicts for r in verdict.cover.receipts if r.commit)]
        sent = origin.publish(subjects, accept=lambda receipt: verifier.auditor.audit([receipt], None).passed)
        warn(f"copied {plural(len(sent), 'receipt')} to this repository")
    return report


def _run_gates(clone: Clone, job: ci.Job, policy: Policy, path: Path) -> int:
    from git_receipt.cli.gate import run_all

    with writing(clone.repo):
        session = Sealer(clone).aside()
    snapshot = Scan(clone.repo).snapshot(session.objects)
    if snapshot.head != job.head or snapshot.changes.keys() - snapshot.untracked:
        raise ReceiptError(
            f"the checkout is not exactly commit {job.head[:7]}", "Check out that commit, not a merge of it."
        )
    runs = tuple(result for result, _ in run_all(session, policy, policy.gates, snapshot))
    path.write_bytes(
        canonical.encode_plain(ci_gates.Results(job.head, bool(snapshot.untracked or snapshot.skipped), runs))
    )
    return int(any(run.exit_code != 0 and policy.gates[run.name].required for run in runs))


def _sign_gates(clone: Clone, origin: Sync, job: ci.Job, policy: Policy, path: Path) -> None:
    with path.open("rb") as file:
        results = ci_gates.read(file.read(ci_gates.MAX_BYTES), job.head, policy)
    with writing(clone.repo):
        ci_gates.sign(Sealer(clone), results)
    if waiting := resign.lacking(clone.store, [job.head]):
        signing.sign(clone.store, waiting, signer.method(clone.repo))
    origin.publish([job.head], accept=clone.store.sealed_here)
    warn(f"signed and published {plural(len(results.runs), 'gate run')} for {job.head[:7]}")

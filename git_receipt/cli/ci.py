"""`git receipt ci`."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from git_receipt.cli import signing
from git_receipt.cli.gate import GateWatcher
from git_receipt.cli.output import emit, json_option, lines, raw
from git_receipt.cli.problems import explained, warn
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.report import annotations, comment, review, summary, terminal
from git_receipt.report.text import plural
from git_receipt.signing import signer
from git_receipt.workflows import ci, ci_job, sign
from git_receipt.workflows.comment import keep_current

FILE = click.Path(dir_okay=False, path_type=Path)


@contextmanager
def _beside_the_verdict(what: str) -> Iterator[None]:
    """Turns any error into one line, so that it changes neither the verdict nor the exit status."""
    try:
        yield
    except Exception as error:
        problem = explained(error)
        warn(f"could not {what}: {problem.cause}. {problem.remedy}".strip())


def _tell_reviewers(
    job: ci_job.Job, outcome: ci.Outcome, commenting: bool, quality: Path | None, as_json: bool
) -> None:
    shown = functools.cache(lambda: review.of(outcome.verifier, outcome.verdicts))
    if quality:
        with _beside_the_verdict("write the code quality report"):
            quality.write_bytes(annotations.code_quality(shown()))
    if not commenting or job.number is None:
        return
    with _beside_the_verdict("comment"):
        try:
            reviewed = shown()
        except Exception as error:
            _withdraw(job, error)
            raise
        if os.environ.get("GITHUB_ACTIONS"):
            # The runner reads commands from both streams.
            raw(annotations.workflow_commands(reviewed), sys.stderr.buffer if as_json else None)
        keep_current(os.environ, job, lambda files: comment.render(reviewed, job.head, files))


def _withdraw(job: ci_job.Job, error: Exception) -> None:
    """Replaces the last verdict in the comment with the reason why there is none."""
    problem = explained(error)
    with _beside_the_verdict("comment"):
        keep_current(os.environ, job, lambda _: comment.undecided(job.head, problem.cause, problem.remedy))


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
@click.option(
    "--comment",
    "commenting",
    is_flag=True,
    help="Keep one comment current on the pull request, and annotate its files.",
)
@click.option("--code-quality", "quality", type=FILE, help="Write GitLab's code quality report to this file.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    page: Path | None,
    publish: bool,
    run_gates: Path | None,
    sign_gates: Path | None,
    commenting: bool,
    quality: Path | None,
    as_json: bool,
) -> None:
    """Verify the pull request, merge queue entry or push that this CI job is for, against the base branch's policy.

    It fetches what the checkout lacks. Only --run-gates executes anything from the repository.
    """
    text = ""
    try:
        repo = Repo.discover()
        checkout = ci.prepare(repo, os.environ, warn)
        if run_gates:
            ctx.exit(0 if ci.run_gates(checkout, run_gates, GateWatcher()) else 1)
        if sign_gates:
            store = checkout.clone.store
            count = ci.sign_gates(
                checkout,
                sign_gates,
                lambda waiting: sign.sign(store, waiting, signer.method(repo), signing.on_terminal()),
            )
            warn(f"signed and published {plural(count, 'gate run')} for {checkout.job.head[:7]}")
        outcome = ci.verify(checkout, publish, warn)
        report, copied = outcome.report, outcome.copied
        if copied is not None:
            warn(f"copied {plural(len(copied), 'receipt')} to this repository")
        text = summary.render(report)
    except click.exceptions.Exit:
        raise
    except Exception as error:
        problem = explained(error)
        text = summary.undecided(problem.cause, problem.remedy)
        if commenting and not run_gates:
            # Variables that describe no job name no pull request either.
            with suppress(ReceiptError, OSError):
                _withdraw(ci_job.with_current_base(ci_job.detect(os.environ), os.environ, warn), error)
        raise
    else:
        _tell_reviewers(checkout.job, outcome, commenting, quality, as_json)
    finally:
        if page and text:
            with page.open("a", encoding="utf-8") as file:
                file.write(text)
    if as_json:
        emit(report)
    else:
        # GitHub's runner takes this, anywhere in a line, for the start of a command.
        lines(repo, (line.replace("##[", "## [") for line in terminal.render(report)))
    ctx.exit(0 if report.ok else 1)

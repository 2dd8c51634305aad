import click

from git_receipt.cli.output import emit, json_option, offline_option, paged, policy_option
from git_receipt.cli.sealing import before_reading
from git_receipt.cli.verifying import opened
from git_receipt.git.blame import blame
from git_receipt.report import blame as report
from git_receipt.verify import request
from git_receipt.verify.verifier import Verifier


@click.command()
@click.argument("file")
@click.option("--rev", default="HEAD", metavar="REV", help="The file as this commit has it.")
@policy_option
@offline_option
@json_option
def command(file: str, rev: str, policy: str | None, offline: bool, as_json: bool) -> None:
    """Show who wrote each line: an agent in its turn, someone between turns, or nobody known."""
    clone = opened(offline)
    repo = clone.repo
    before_reading(clone)
    found = blame(repo, repo.commit(rev), file)
    problem = request.fetch_for(clone, {line.commit for line in found})
    blamed = report.of(Verifier(clone, policy), found, unreachable=problem is not None)
    if as_json:
        emit(blamed)
    else:
        paged(repo, report.render(blamed))

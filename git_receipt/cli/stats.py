import click
import msgspec

from git_receipt.cli.output import emit, json_option, offline_option, paged, policy_option, raw, with_progress
from git_receipt.cli.sealing import before_reading
from git_receipt.cli.verifying import opened
from git_receipt.evidence.canonical import well_formed
from git_receipt.git.transport import without_credentials
from git_receipt.report import stats
from git_receipt.store.remotes import main_remote
from git_receipt.verify import request


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@click.option("--since", metavar="DATE", help="Only commits since then, as git reads a date.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "jsonl", "csv"]),
    default="text",
    help="jsonl and csv have a row a commit.",
)
@policy_option
@offline_option
@json_option
def command(rev: str, since: str | None, form: str, policy: str | None, offline: bool, as_json: bool) -> None:
    """Sum up coverage, grades, gates, agent share and cost, by person, model and month."""
    clone = opened(offline)
    repo = clone.repo
    before_reading(clone)
    verifier, verdicts = request.survey(clone, request.history(clone, rev, 0, since), policy, with_progress)
    name = without_credentials(
        repo.config.get(f"remote.{main_remote(repo)}.url") or (repo.top or repo.git_dir).name
    )
    rows = stats.rows(verifier, verdicts, well_formed(name))
    if as_json:
        emit(stats.summarise(list(rows)))
    elif form == "jsonl":
        raw(msgspec.json.encode(row).decode() for row in rows)
    elif form == "csv":
        raw([stats.as_csv(rows).removesuffix("\n")])
    else:
        paged(repo, stats.render(stats.summarise(list(rows))))

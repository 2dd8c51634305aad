"""`git receipt stats`."""

import click
import msgspec

from git_receipt import api
from git_receipt.cli.output import emit, json_option, offline_option, paged, policy_option, raw, with_progress
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import stats_text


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
    """Sum up coverage, grades, gates, cost, who wrote the lines, and how many of the agents' survive."""
    clone = after_sealing(offline)
    if as_json or form == "text":
        summary = api.stats(rev, since=since, policy=policy, offline=offline, progress=with_progress)
        if as_json:
            emit(summary)
        else:
            paged(clone.repo, stats_text.render(summary))
        return
    rows = api.stats_rows(clone, rev, since, policy, with_progress)
    if form == "jsonl":
        raw(msgspec.json.encode(row).decode() for row in rows)
    else:
        raw([stats_text.as_csv(rows).removesuffix("\n")])

"""`git receipt disclose`."""

import sys
from collections import Counter
from pathlib import Path

import click

from git_receipt.cli.output import identity_option, say
from git_receipt.cli.problems import warn
from git_receipt.cli.publishing import Terminal, publish_if_pushed
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.report import passing_on
from git_receipt.report.text import plural, some
from git_receipt.store import backlog
from git_receipt.workflows import pass_on
from git_receipt.workflows.disclose import disclose
from git_receipt.workflows.sealing import seal_pending


def _pass_on(clone: Clone, plan: passing_on.Plan, yes: bool) -> None:
    for unread in plan.unread:
        warn(unread.sentence)
    if not plan.parcels:
        say("That key has been given all of it that you can open. Nothing was added.")
        return
    counts = Counter(parcel.kind for parcel in plan.parcels if parcel.readers == plan.parcels[0].readers)
    names = {"commands": "command list"}
    what = ", ".join(plural(count, names.get(kind, kind)) for kind, count in counts.items())
    turns = dict.fromkeys(f"{parcel.turn.session[:8]}#{parcel.turn.sequence}" for parcel in plan.parcels)
    say(f"Passing on {what}, from {some(turns, 10)}, to:")
    for key in plan.keys:
        say(f"  {key}")
    question = "What a reader has fetched cannot be recalled. Go ahead?"
    if not yes and sys.stdin.isatty() and not click.confirm(question):
        raise ReceiptError("nothing was passed on", "Answer yes, or pass --yes.")
    pass_on.carry_out(clone.store, plan.parcels, plan.commits)


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@click.option(
    "--to", metavar="KEY|NAME", help="Pass the encrypted detail that you can read to this key alone."
)
@identity_option
@click.option("--only", type=click.Choice(["commands", "gate-output"]), help="By default, all.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def command(rev: str, to: str | None, identities: tuple[Path, ...], only: str | None, yes: bool) -> None:
    """Show a commit's withheld commands and gate output, and publish them with its receipts.

    The receipt has their digests already, so no new signature is needed. With --to, nothing is published in the
    clear, and prompts and answers go too.
    """

    def agrees(contents: list[object]) -> bool:
        for content in contents:
            text = f"$ {content['command']}" if isinstance(content, dict) else f"gate output:\n{content}"
            for line in text.rstrip("\n").split("\n"):
                say(line)
        return yes or (sys.stdin.isatty() and click.confirm("Publish all of that?"))

    repo = Repo.discover()
    if to is not None:
        clone = Clone(repo)
        kind = only.replace("-", " ") if only else None
        plan = passing_on.plan(*pass_on.prepare(clone, rev, to), identities, kind)
        _pass_on(clone, plan, yes)
        pass_on.publish_waiting(clone, Terminal(), plan.commits)
        if not set(plan.commits).isdisjoint(backlog.UNPUBLISHED.all(repo)):
            say("It has not left this clone. Next: `git receipt push`.")
        return
    if identities or ".." in rev:
        raise click.UsageError("--identity and a range are only used with --to.")
    clone, commit = Clone(repo), repo.commit(rev)
    seal_pending(clone)
    say(f"Disclosed {plural(disclose(clone.store, commit, only, agrees), 'item')}.")
    publish_if_pushed(repo, [commit])

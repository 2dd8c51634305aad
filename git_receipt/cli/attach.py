import click

from git_receipt.cli.output import say
from git_receipt.cli.sealing import announce, sealing
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import damage
from git_receipt.record.session import clear_failures
from git_receipt.report.text import plural, some
from git_receipt.store.writer import Writer
from git_receipt.verify import request


@click.command()
@click.argument("revs", nargs=-1, metavar="[REV | A..B]...")
@click.pass_context
def command(ctx: click.Context, revs: tuple[str, ...]) -> None:
    """Seal commits that lack a receipt, and write the notes of those that one covers by content.

    Exits with 1 if a commit is left with no receipt.
    """
    clone = Clone(Repo.discover())
    damage.find(clone.repo)
    commits = list(dict.fromkeys(c for rev in revs or ["HEAD"] for c in request.commits_of(clone, rev)))
    local = set(clone.history.between(commits, [], "--not", "--remotes"))
    with sealing(clone, commits[-1:], again=[commit for commit in commits if commit in local]) as sealer:
        pass
    announce(clone, sealer.sealed, say)
    clear_failures(clone.repo)
    notes, bare = {}, []
    verifier, verdicts = request.verify(clone, commits)
    for verdict in verdicts:
        commit, cover = verdict.result.commit or "", verdict.cover
        if not (cover.holds or cover.is_own):
            bare.append(commit[:7])
            continue
        subjects = {commit, *(verifier.subjects(cover) if cover.holds else ())}
        bundles = {r.raw for subject in subjects for r in clone.store.about(subject)}
        if missing := bundles - {receipt.raw for receipt in clone.store.noted(commit)}:
            notes[commit] = missing
    Writer(clone.store).add([], notes)
    if notes or not (sealer.sealed or bare):
        say(
            f"Wrote notes on {plural(len(notes), 'commit')}; `git receipt push` publishes them."
            if notes
            else "Nothing to attach."
        )
    if bare:
        say(f"No receipt covers {some(bare)}; `git receipt verify` says why.")
        ctx.exit(1)

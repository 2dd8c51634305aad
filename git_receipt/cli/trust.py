"""`git receipt trust`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from git_receipt.cli.output import emit, json_option, say
from git_receipt.cli.problems import warn
from git_receipt.git.repo import Repo
from git_receipt.policy import edit, recording
from git_receipt.policy.model import FILE, Signer
from git_receipt.report.text import plural
from git_receipt.signing import roots
from git_receipt.workflows import trust

LAND = f"Commit {FILE}; the edit counts once it is on the default branch."
EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """List the policy's signers, or change them in the worktree. Comments in the file are kept."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_signers, as_json=as_json)


@command.command("list")
@json_option
def list_signers(as_json: bool) -> None:
    """Show who the default branch trusts, and the worktree's edits that have not landed."""
    listed = recording.trust(Repo.discover())
    if as_json:
        emit(listed)
        return
    for signer in [*listed.signers, *listed.pending]:
        notes = [f"retired {signer.retired:%Y-%m-%d}"] if signer.retired else []
        if signer.revoked:
            notes.append("revoked")
        if signer in listed.pending:
            notes.append("not landed")
        say(f"{signer.name}  {signer.who}" + (f"  ({', '.join(notes)})" if notes else ""))
    if not listed.signers and not listed.pending:
        say("The policy lists nobody. `git receipt install` adds you.")


@command.command()
@click.argument("name")
@click.argument("key", nargs=-1)
@click.option("--identity", help="A keyless signer's address or workflow URL.")
@click.option("--issuer", help="The OIDC issuer of that identity.")
@click.option("--owner", help="Who answers for an unattended signer.")
def add(name: str, key: tuple[str, ...], identity: str | None, issuer: str | None, owner: str | None) -> None:
    """Trust a public key, given as OpenSSH text or a .pub file, or a keyless identity."""
    public_key = trust.public_key(key)
    try:
        signer = Signer(name, public_key, identity, issuer, owner)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    if already := trust.add(Repo.discover(), signer):
        say(f"{already}.")
    else:
        say(f"Added {name}. {LAND}")


@command.command()
@click.argument("who", nargs=-1, required=True)
@click.option("--at", type=_moment, metavar="TIME", help="By default, now.")
def retire(who: tuple[str, ...], at: datetime | None) -> None:
    """For rotation: work that has landed by then stays good, and later work fails."""
    moment = at or datetime.now(UTC).replace(microsecond=0)
    say(f"Retired {edit.end_trust(Repo.discover().worktree, ' '.join(who), 'retired', moment).who}. {LAND}")


@command.command()
@click.argument("who", nargs=-1, required=True)
@click.option(
    "--at", type=_moment, metavar="TIME", help="Keyless only: keep what the log proves to be earlier."
)
def revoke(who: tuple[str, ...], at: datetime | None) -> None:
    """For a compromise: every receipt of this signer fails."""
    say(f"Revoked {edit.end_trust(Repo.discover().worktree, ' '.join(who), 'revoked', at).who}. {LAND}")


@command.command("import")
@click.argument("file", type=EXISTING, required=False)
@click.option("--name", help="Whose keys a forge's listing holds; by default, NAME of NAME.keys.")
def import_signers(file: Path | None, name: str | None) -> None:
    """Add the keys of a forge's NAME.keys listing or an allowed_signers file; by default, gpg.ssh.allowedSignersFile."""
    added = 0
    for number, was_added, remark in trust.import_signers(Repo.discover(), file, name):
        if was_added:
            added += 1
        if remark:
            warn(f"line {number} {remark}")
    say(f"Added {plural(added, 'signer')}. {LAND if added else ''}".strip())


@command.command()
@click.option("--from", "source", type=EXISTING, help="Take this trusted_root.json; do not download one.")
@click.option("--tuf", metavar="URL", help="A private instance's TUF repository.")
@click.option("--tuf-root", type=EXISTING, help="That repository's first root.json.")
@click.option(
    "--pin", is_flag=True, help="Put it in this repository, for every verifier, and name it in the policy."
)
def refresh(source: Path | None, tuf: str | None, tuf_root: Path | None, pin: bool) -> None:
    """Get the current Sigstore trust root, which keyless receipts are checked against."""
    trust.refresh(source, tuf, tuf_root, pin_in=Repo.discover() if pin else None)
    if pin:
        say(
            f"Wrote {trust.PINNED_ROOT} and named it in {FILE}. Both count once they are on the default branch."
        )
    else:
        say(f"Wrote {roots.path()}. It applies wherever the policy pins no root.")

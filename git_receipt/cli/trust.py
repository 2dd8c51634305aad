from datetime import UTC, datetime
from pathlib import Path

import click

from git_receipt.cli.output import emit, json_option, say, warn
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy import allowed_signers, edit, recording
from git_receipt.policy.model import FILE, Signer
from git_receipt.report.text import plural
from git_receipt.signing import keys, roots
from git_receipt.store import files

LAND = f"Commit {FILE}; the edit counts once it is on the default branch."
PINNED = ".git-receipt-root.json"
EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _already(known: Signer, wanted: Signer) -> str:
    """Says that a signer is listed, and how that entry differs from the one that was asked for."""
    text = f"{FILE} lists that signer already, as {known.name}"
    if known.revoked:
        return f"{text}, revoked"
    if known.retired:
        return f"{text}, retired {known.retired:%Y-%m-%d}"
    if wanted.retired:
        retire = f"git receipt trust retire --at {wanted.retired:%Y-%m-%dT%H:%M:%S} {known.who}"
        return f"{text}, with no end; `{retire}` sets one"
    return text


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
    trust = recording.trust(Repo.discover())
    if as_json:
        emit(trust)
        return
    for signer in [*trust.signers, *trust.pending]:
        notes = [f"retired {signer.retired:%Y-%m-%d}"] if signer.retired else []
        notes += ["revoked"] * bool(signer.revoked) + ["not landed"] * (signer in trust.pending)
        say(f"{signer.name}  {signer.who}" + (f"  ({', '.join(notes)})" if notes else ""))
    if not trust.signers and not trust.pending:
        say("The policy lists nobody. `git receipt init` adds you.")


@command.command()
@click.argument("name")
@click.argument("key", nargs=-1)
@click.option("--identity", help="A keyless signer's address or workflow URL.")
@click.option("--issuer", help="The OIDC issuer of that identity.")
@click.option("--owner", help="Who answers for an unattended signer.")
def add(name: str, key: tuple[str, ...], identity: str | None, issuer: str | None, owner: str | None) -> None:
    """Trust a public key, given as OpenSSH text or a .pub file, or a keyless identity."""
    text = (
        Path(key[0]).read_text("utf-8-sig", errors="replace")
        if len(key) == 1 and key[0].endswith(".pub")
        else " ".join(key)
    )
    if len(keys.IN_TEXT.findall(text)) > 1:
        raise ReceiptError("that is more than one key", "Add each with a command of its own.")
    if text:
        keys.pem(text.strip())
    try:
        signer = Signer(name, " ".join(text.split()[:2]) or None, identity, issuer, owner)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    worktree = Repo.discover().worktree
    if known := edit.listed(worktree, signer.who):
        say(f"{_already(known, signer)}.")
    else:
        edit.add_signer(worktree, signer)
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
def import_signers(file: Path | None) -> None:
    """Add the keys of an allowed_signers file; by default, gpg.ssh.allowedSignersFile."""
    repo = Repo.discover()
    if file is None and "gpg.ssh.allowedsignersfile" not in repo.config:
        raise ReceiptError("gpg.ssh.allowedSignersFile is not set", "Name the file.")
    added = 0
    path = file or Path(repo.config["gpg.ssh.allowedsignersfile"]).expanduser()
    for number, signer, remark in allowed_signers.read(path.read_bytes()):
        if signer and (known := edit.listed(repo.worktree, signer.who)):
            remark = f"is left out: {_already(known, signer)}"
        elif signer:
            added += edit.add_signer(repo.worktree, signer)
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
    from git_receipt.signing.certificates import load

    root = source.read_bytes() if source else roots.download(tuf, tuf_root)
    load(root or b" ")
    if pin:
        worktree = Repo.discover().worktree
        files.write(worktree / PINNED, root, 0o644)
        edit.pin_root(worktree, PINNED)
        say(f"Wrote {PINNED} and named it in {FILE}. Both count once they are on the default branch.")
    else:
        files.write(roots.path(), root)
        say(f"Wrote {roots.path()}. It applies wherever the policy pins no root.")

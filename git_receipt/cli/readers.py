"""`git receipt readers`."""

import sys

import click

from git_receipt.cli import consenting
from git_receipt.cli.output import emit, json_option, say
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy.model import FILE
from git_receipt.record import consent
from git_receipt.record.readers import Reader, Readers, every
from git_receipt.workflows import readers

_LAND = f"{FILE} is staged; the edit counts once it has landed on the default branch."
# A pasted private key begins with dashes, and click's error for an unknown option would repeat it.
_ANY_TEXT = {"ignore_unknown_options": True}


def _state(reader: Reader) -> str:
    notes = ["landed" if reader.landed else "not landed"]
    if not reader.in_worktree:
        notes.append("not in the worktree's file")
    if reader.problem:
        notes.append(f"gets nothing: {readers.PROBLEMS[reader.problem]}")
    elif reader.accepted_at:
        notes.append(f"accepted since {reader.accepted_at[:19]}Z")
    else:
        notes.append("declined" if reader.consent == "declined" else "waiting for your consent")
    return ", ".join(notes)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """List or change who may read prompts, answers, commands and gate output, and give or refuse your consent."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_readers, as_json=as_json)


@command.command("list")
@json_option
def list_readers(as_json: bool) -> None:
    """Show each reader's key, whether it has landed, and your answer."""
    listed = every(Repo.discover())
    if as_json:
        emit(Readers(tuple(listed)))
        return
    for reader in listed:
        say(f"{consenting.label(reader)}  ({_state(reader)})")
    if not listed:
        say("The policy lists no readers, so no prompt is kept. `git receipt readers add KEY|NAME` adds one.")
    elif waiting := [reader for reader in listed if reader.consent == "waiting"]:
        say(consenting.reminder(waiting))


@command.command(context_settings=_ANY_TEXT)
@click.argument("who", nargs=-1, required=True, metavar="KEY|NAME")
def add(who: tuple[str, ...]) -> None:
    """List a signer by name, or an SSH or age public key, given as text or a file. This accepts nothing."""
    name, is_new = readers.add(Repo.discover(), who)
    if is_new:
        say(f"Added {name}. {_LAND}")
        say("It gets nothing from anyone, you included, until they run `git receipt readers accept`.")
    else:
        say(f"{FILE} lists {name} as a reader already.")


@command.command(context_settings=_ANY_TEXT)
@click.argument("who", nargs=-1, required=True, metavar="KEY|NAME")
def remove(who: tuple[str, ...]) -> None:
    """Take a reader out of the policy, and withdraw your own consent at once."""
    name, was_listed = readers.remove(Repo.discover(), who)
    say(f"Removed {name}. {_LAND}" if was_listed else f"Only the default branch still lists {name}.")
    say("It gets nothing more from you. What it has fetched can't be recalled.")


@command.command(context_settings=_ANY_TEXT)
@click.argument("who", nargs=-1, metavar="[KEY|NAME]")
@click.option("--yes", is_flag=True, help="Accept without being asked.")
def accept(who: tuple[str, ...], yes: bool) -> None:
    """Agree to share the detail of your later turns with each waiting key, or with the one named."""
    repo = Repo.discover()
    found = readers.to_accept(repo, who)
    if not found:
        say("That is accepted already." if who else "No reader is waiting for your consent.")
        return
    for line in consenting.notice(found):
        say(line)
    if not (yes or sys.stdin.isatty()):
        raise ReceiptError(
            "nothing was accepted, since there is no terminal to ask on",
            "Run this at a terminal, or add --yes if the choice is yours to make.",
        )
    for reader in found:
        if reader.key and (yes or click.confirm(consenting.question(reader))):
            consent.accept(repo, [reader.key])
            say(f"Accepted {consenting.label(reader)}.")
        elif reader.key:
            consent.note_asked(repo, [reader.key])


@command.command(context_settings=_ANY_TEXT)
@click.argument("who", nargs=-1, metavar="[KEY|NAME]")
def decline(who: tuple[str, ...]) -> None:
    """Refuse or withdraw your consent for every listed key, or for the one named. You are not asked again."""
    repo = Repo.discover()
    listed = readers.named(repo, who) if who else every(repo)
    found = {reader.key: reader for reader in listed if reader.key}
    # A key that only another branch's policy lists may have been accepted too.
    wanted = found.keys() if who else found.keys() | consent.accepted(repo).keys()
    if not wanted:
        say("There is no key to decline.")
        return
    consent.decline(repo, wanted)
    for reader in found.values():
        say(f"Declined {consenting.label(reader)}.")
    say("Nothing more goes to a declined key, even of turns that are not pushed yet.")
    say("What it has fetched can't be recalled. `git receipt readers accept KEY|NAME` changes your answer.")

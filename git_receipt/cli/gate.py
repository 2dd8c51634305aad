import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress

import click
from msgspec.structs import replace

from git_receipt.agents.commands import summarise
from git_receipt.cli.output import say, warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import announce, sealing
from git_receipt.errors import ReceiptError
from git_receipt.evidence.events import GateResult
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.policy.model import FILE, Gate, Policy
from git_receipt.policy.recording import for_recording
from git_receipt.record import gates, stop, stopped
from git_receipt.record.session import Session
from git_receipt.report.text import duration, some


class WithCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # click drops the `--`, which is what tells a gate's name from a command.
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["words"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


def _chosen(policy: Policy, name: str | None, words: list[str]) -> dict[str, Gate]:
    if not words:
        if name is None and policy.gates:
            return policy.gates
        if name in policy.gates:
            return {name: policy.gates[name]}
        known = f"It has: {some(policy.gates)}." if policy.gates else f"Add [gates.NAME] to {FILE}."
        raise ReceiptError(
            f"the policy has no gate {name or 'at all'}", f"{known} Or give a command after `--`."
        )
    line = words[0] if len(words) == 1 else shlex.join(words)
    if not line.strip():
        raise ReceiptError("the command is empty", "Give one after `--`.")
    for known_name, gate in policy.gates.items():
        with suppress(ValueError):
            if name in (None, known_name) and (gate.run == line or shlex.split(gate.run) == words):
                return {known_name: gate}
    if name in policy.gates:
        warn(f"this is not the policy's command for {name}, so it will not count as that gate")
        return {name: replace(policy.gates[name], run=line)}
    # The name is public, so it is a word from our own table and not one of the command's.
    program = next(iter(summarise(line).programs), "other")
    name = name or program.replace(" ", "-")
    return {f"{name}-one-off" if name in policy.gates else name: Gate(line)}


def run_all(
    session: Session, policy: Policy, chosen: Mapping[str, Gate], snapshot: Snapshot
) -> Iterator[tuple[GateResult, Snapshot]]:
    for name, gate in chosen.items():
        warn(f"gate {name}: running")
        run, snapshot = gates.run(session, policy, name, gate, snapshot)
        result = run.result
        ending = {0: "passed", None: f"failed: no result in {gate.timeout_seconds}s"}.get(result.exit_code)
        stale = ", but is stale: it changed the files under test" * result.changed_tracked_files
        warn(
            f"gate {name}: {ending or f'failed with exit code {result.exit_code}'} ({duration(result.duration_ms)}){stale}"
        )
        yield result, snapshot


@click.command(cls=WithCommand, options_metavar="")
@click.argument("name", required=False, metavar="[NAME] [-- COMMAND...]")
@click.option("--if-any", is_flag=True, hidden=True, help="For hooks: do nothing if the policy has no gates.")
@click.pass_context
def command(ctx: click.Context, name: str | None, if_any: bool) -> None:
    """Run one of the policy's gates, all of them, or a command of your own, at the top of the worktree.

    Exits with the code of the first gate that fails. Works with or without an open session.
    """
    repo = Repo.discover()
    scan, clone, policy = Scan(repo), Clone(repo), for_recording(repo)
    if if_any and not policy.gates:
        return
    chosen = _chosen(policy, name, ctx.meta["words"])
    with sealing(clone) as sealer:
        sealer.finish()
        current, patch = Session.current(repo), stopped.awaiting(repo)
        session = current or (Session(repo, patch.sessions[0]) if patch else sealer.aside())
    codes = [
        result.exit_code for result, _ in run_all(session, policy, chosen, scan.snapshot(session.objects))
    ]
    with sealing(clone) as sealer:
        attached = sealer.head is not None and sealer.add_to(sealer.head, session)
        for source in sealer.stopped if not current else ():
            if source.stopped and source.stopped.sessions[0] == session.id:
                stop.sign_again(sealer, source.stopped)
    if not current and not patch:
        session.drop_snapshots()
        if not attached:
            warn("no session is open and the files differ from HEAD, so no receipt has this run")
    announce(clone, sealer.sealed, say)
    publish_if_pushed(repo)
    ctx.exit(next((124 if code is None else code for code in codes if code != 0), 0))

"""`git receipt gate`."""

import click

from git_receipt.cli.approving import show_and_approve
from git_receipt.cli.output import say
from git_receipt.cli.problems import warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import announce
from git_receipt.evidence.events import GateResult
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Gate
from git_receipt.policy.recording import for_recording
from git_receipt.report.text import duration
from git_receipt.workflows import gates


class WithCommand(click.Command):
    """Keeps the words after `--` apart."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click drops the `--`, which is what tells a gate's name from a command."""
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["words"] = args[cut + 1 :]
        return super().parse_args(ctx, args[:cut])


class GateWatcher:
    """Reports on standard error, since the gate's own output goes to standard output."""

    def started(self, name: str) -> None:
        """Says that a gate begins."""
        warn(f"gate {name}: running")

    def noted(self, name: str, text: str) -> None:
        """Says what is wrong with its report."""
        warn(f"gate {name}: {text}")

    def ended(self, gate: Gate, result: GateResult) -> None:
        """Says how it went."""
        endings = {0: "passed", None: f"failed: no result in {gate.timeout_seconds}s"}
        ending = endings.get(result.exit_code, f"failed with exit code {result.exit_code}")
        stale = ", but is stale: it changed the files under test" if result.changed_tracked_files else ""
        warn(f"gate {result.name}: {ending} ({duration(result.duration_ms)}){stale}")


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
    chosen = gates.choose(policy, name, ctx.meta["words"])
    if name in policy.gates and chosen[name] != policy.gates[name]:
        warn(f"this is not the policy's command for {name}, so it will not count as that gate")
    if not if_any:
        show_and_approve(repo, {key: gate for key, gate in chosen.items() if policy.gates.get(key) == gate})
    ran = gates.run(clone, scan, policy, chosen, GateWatcher())
    if not ran.is_kept:
        warn("no session is open and the files differ from HEAD, so no receipt has this run")
    announce(clone, ran.sealed, say)
    publish_if_pushed(repo)
    codes = (124 if result.exit_code is None else result.exit_code for result in ran.results)
    ctx.exit(next(filter(None, codes), 0))

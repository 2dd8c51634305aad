"""Finds the command, and turns errors into a message and exit status 2."""

import os
import sys
from importlib import import_module
from keyword import iskeyword

import click

from git_receipt import __version__

# Here and not in each command, so that `-h` imports none of them.
SECTIONS = {
    "Set up": {
        "init": "Make a key and a policy, and install the git hooks",
        "install": "Record every commit from now on, with or without an agent",
        "uninstall": "Switch recording off, and take the hooks out",
        "doctor": "Find what is wrong with the set-up",
        "completion": "Print a shell's completion script",
    },
    "Record": {
        "start": "Begin a session that lasts until stop",
        "status": "Show the session, and what is uncommitted or unpublished",
        "mark": "Add a public remark to the session",
        "gate": "Run checks and record their results",
        "stop": "Run the required gates, sign, and end the session",
        "import": "Add an agent's own log to a session",
        "event": "Record any agent's work from JSON events",
        "amend": "Sign for what in a commit no session saw",
        "attach": "Seal commits that lack a receipt, and write their notes",
    },
    "Sign": {
        "key": "Show or rotate your signing key",
        "trust": "List or change who the policy trusts",
        "sign": "Sign receipts keyless, or ones that are unsigned",
        "vouch": "Countersign someone else's commit",
    },
    "Check and read": {
        "verify": "Check a commit, a range or the worktree",
        "show": "Show what was done, and where to look first",
        "claims": "Hold an agent's claims against what it ran",
        "log": "Show history with each commit's grade",
        "replay": "Show a session's timeline",
        "blame": "Show who wrote each line of a file",
        "why": "Show the prompt and the turn behind a line",
        "stats": "Sum up grades, agent share and cost",
        "mcp": "Serve verdicts to an agent, read-only",
        "serve": "Serve verdicts and pages over HTTP, read-only",
        "schema": "Print a JSON Schema",
    },
    "Share": {
        "push": "Publish the receipts of pushed commits",
        "fetch": "Get receipts from a remote",
        "readers": "List, change or accept who may read prompts and commands",
        "disclose": "Publish a commit's withheld commands and gate output",
        "export": "Write receipts to a folder",
        "forget": "Purge a receipt that was published by mistake",
        "ci": "Verify a pull request or a push, in a forge's CI job",
    },
}
COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}


class Commands(click.Group):
    """A group that imports a command's module only when that command is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The names of the commands."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Imports the command with this name, if there is one."""
        if cmd_name not in COMMANDS:
            return None
        module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"git_receipt.cli.{module}").command
        command.name = cmd_name
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands by section."""
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:<10}", summary) for name, summary in section.items()])

    def invoke(self, ctx: click.Context) -> object:
        """Runs the command. Any error becomes a message and exit status 2."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Or Python complains again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(141)
        except KeyboardInterrupt:
            ctx.exit(130)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        # Python's own exit status for an error is 1, which here would read as a verdict.
        except Exception as error:
            from git_receipt.cli import output, problems

            problems.complain(error)
            if ctx.meta.get("json"):
                output.emit_undecided(error)
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git-receipt %(version)s")
def cli() -> None:
    """Record coding sessions as signed receipts, and verify commits against them."""

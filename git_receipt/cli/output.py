"""What the commands print on standard output, and the options that they share."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import click
import msgspec

from git_receipt.cli.problems import explained
from git_receipt.git.repo import Repo
from git_receipt.report.text import safe

_QUIET_SECONDS = 1


def _remember(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
    ctx.meta["json"] = value
    return value


json_option = click.option("--json", "as_json", is_flag=True, callback=_remember, help="Print JSON.")
policy_option = click.option(
    "--policy", metavar="FILE|REV", help="Use this policy, not the default branch's."
)
export_option = click.option(
    "--from",
    "export",
    type=click.Path(path_type=Path),
    metavar="EXPORT",
    help="Take the receipts from this export alone.",
)
identity_option = click.option(
    "-i",
    "--identity",
    "identities",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also open private detail with this age identity or SSH private key.",
)
offline_option = click.option("--offline", is_flag=True, help="Do not contact a remote.")


def say(text: str) -> None:
    """Prints a line, made safe."""
    click.echo(safe(text))


def _coloured(repo: Repo) -> bool:
    setting = (repo.config.get("color.receipt") or repo.config.get("color.ui", "auto")).lower()
    if os.environ.get("NO_COLOR") or setting in ("never", "false", "no", "off", "0"):
        return False
    return setting == "always" or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def _styled(repo: Repo, rendered: Iterable[str]) -> Iterable[str]:
    return rendered if _coloured(repo) else map(click.unstyle, rendered)


def raw(rendered: Iterable[str], out: IO[bytes] | None = None) -> None:
    """For a view, which has made its own text safe."""
    out = out or sys.stdout.buffer
    out.writelines(line.encode(errors="replace") + b"\n" for line in rendered)
    out.flush()


def lines(repo: Repo, rendered: Iterable[str]) -> None:
    """In one write, so that a reader who stops early, as `head` does, cannot change the exit status."""
    raw(["\n".join(_styled(repo, rendered))])


def paged(repo: Repo, rendered: Iterable[str]) -> None:
    """Through the pager that git would use."""
    wanted = sys.stdout.isatty() and repo.flag("pager.receipt", default=True)
    pager = repo.ask("var", "GIT_PAGER") if wanted else None
    if not pager or pager == "cat" or (pager == "less" and not shutil.which(pager)):
        lines(repo, rendered)
        return
    process = subprocess.Popen(
        pager, shell=True, stdin=subprocess.PIPE, env={"LESS": "FRX", "LV": "-c", **os.environ}
    )
    try:
        with suppress(BrokenPipeError):
            raw(_styled(repo, rendered), process.stdin)
    finally:
        process.communicate()


def with_progress(commits: Sequence[str]) -> Iterator[str]:
    """Counts on the terminal, once the work has taken long enough to wonder about."""
    if not sys.stderr.isatty():
        yield from commits
        return
    shown, due = False, time.monotonic() + _QUIET_SECONDS
    for done, commit in enumerate(commits):
        if time.monotonic() > due:
            shown, due = True, time.monotonic() + 0.1
            count = f"{100 * done // len(commits)}% ({done}/{len(commits)})"
            click.echo(f"\rVerifying commits: {count}", err=True, nl=False)
        yield commit
    if shown:
        click.echo("\r\x1b[K", err=True, nl=False)


def emit(value: object) -> None:
    """Prints the value as JSON."""
    document = msgspec.json.format(msgspec.json.encode(value), indent=2)
    # The same string, which GitHub's runner does not take for a command.
    sys.stdout.buffer.write(document.replace(b"##[", b"#\\u0023[") + b"\n")
    sys.stdout.buffer.flush()


def emit_undecided(error: Exception) -> None:
    """Prints an error's cause and next step as JSON."""
    from git_receipt.verifier.result import Undecided

    problem = explained(error)
    emit(Undecided(False, safe(problem.cause), safe(problem.remedy)))

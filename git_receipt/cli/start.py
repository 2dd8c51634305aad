"""`git receipt start`."""

import click

from git_receipt.cli.entry import scanning


@click.command()
@click.option("--watch", is_flag=True, help="Stay, show events live, and note the files that change.")
def command(watch: bool) -> None:
    """Begin a session that lasts until `stop`. Files that are dirty now are told apart from its work.

    After `install` it is not needed. If an agent has worked in the open session, it takes that one over.
    """
    repo, scan = scanning("start")
    from git_receipt.cli.output import say
    from git_receipt.report.text import plural
    from git_receipt.workflows.session import start

    session, taken = start(repo, scan)
    count = session.start.baseline.dirty_count
    dirty = f" {plural(count, 'file')} changed before it will count as pre-existing." if count else ""
    say(
        f"Took over the agent's session {session.id[:8]}."
        if taken
        else f"Recording session {session.id[:8]}.{dirty}"
    )
    if watch:
        from git_receipt.agents.watch import follow
        from git_receipt.report.events import describe

        say("Watching until `git receipt stop`. Ctrl-C ends only the watching.")
        for event, payload, _ in follow(session):
            say(f"{event.sequence:>4} {event.type:<15} {describe(payload, session.withheld.content)}")

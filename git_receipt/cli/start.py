import click

from git_receipt.git.repo import Repo


@click.command()
def command() -> None:
    """Begin a session in this worktree. Files that are dirty now are told apart from its work."""
    repo = Repo.discover()
    from git_receipt.git.snapshot import Scan

    # Git scans the files while Python imports the rest.
    scan = Scan(repo)
    from git_receipt.cli.output import say
    from git_receipt.evidence.baseline import Capture
    from git_receipt.policy.recording import in_worktree
    from git_receipt.record.start import start
    from git_receipt.report.text import plural

    policy = in_worktree(repo)
    session = start(repo, scan, policy.capture if policy else Capture())
    count = session.start.baseline.dirty_count
    dirty = f" {plural(count, 'file')} changed before it will count as pre-existing." if count else ""
    say(f"Recording session {session.id[:8]}.{dirty}")

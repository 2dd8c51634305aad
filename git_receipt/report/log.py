"""History with each commit's grade, and the sessions on this machine."""

from collections.abc import Iterable, Iterator

from click import style
from msgspec import UNSET, UnsetType

from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.report import advice, terminal
from git_receipt.report.detail import Unread
from git_receipt.report.text import minute, plural, safe
from git_receipt.store import files
from git_receipt.verifier.commit import Verdict
from git_receipt.verifier.result import Unchecked, ViewGrade


class Match(Output, frozen=True):
    """The first line of a turn's prompt that holds the text."""

    session: str
    sequence: int
    line: str
    # False if the receipt does not hold, or its signer is not trusted.
    verified: bool


class Search(Output, frozen=True):
    """How many prompts `--grep` could and could not read."""

    prompts_read: int
    # Encrypted to others, damaged, forgotten, or never kept.
    prompts_unread: int
    commits_unchecked: int
    unread: tuple[Unread, ...]


class LoggedCommit(Output, frozen=True):
    """A commit with the verdict that it gets by itself."""

    commit: str
    title: str
    # Null, with the grade `unchecked`, if this clone cannot judge the commit.
    ok: bool | None
    grade: ViewGrade
    signer: str | None
    receipts: tuple[str, ...]
    why: str | None
    # Only with --grep.
    matches: tuple[Match, ...] | UnsetType = UNSET


class LocalSession(Output, frozen=True):
    """The recorder's own state, which nobody has verified."""

    id: str
    started_at: str
    state: str
    events: int
    agents: tuple[str, ...]
    commit: str | None


class Log(Output, frozen=True):
    """What `log --json` prints."""

    commits: tuple[LoggedCommit, ...]
    sessions: tuple[LocalSession, ...]
    # Only with --grep.
    search: Search | UnsetType = UNSET


def commits(verdicts: Iterable[Verdict | Unchecked]) -> tuple[LoggedCommit, ...]:
    """One entry for each verdict, in the same order."""
    return tuple(map(logged, verdicts))


def logged(verdict: Verdict | Unchecked, matches: tuple[Match, ...] | UnsetType = UNSET) -> LoggedCommit:
    """The entry for one verdict."""
    if isinstance(verdict, Unchecked):
        return LoggedCommit(verdict.commit, verdict.title, None, "unchecked", None, (), verdict.why)
    result = verdict.result
    why = None if result.ok else advice.why(result)
    signer = result.layers.signature.signer
    return LoggedCommit(
        result.commit or "", result.title, result.ok, result.grade, signer, result.receipts, why, matches
    )


def sessions(repo: Repo, newest: int) -> tuple[LocalSession, ...]:
    """The newest sessions of work on this machine, newest first."""
    current = Session.current(repo)
    states = {name: "stopped" for patch in stopped.pending(repo) for name in patch.sessions}
    if current:
        states[current.id] = "open"
    starts = sorted(
        files.state_dir(repo).glob("sessions/*/start.json"), key=lambda path: -path.stat().st_mtime
    )
    found: list[LocalSession] = []
    for session in (Session(repo, path.parent.name) for path in starts):
        if len(found) == newest:
            break
        # Those that only signed for a commit are not sessions of work.
        is_work = session.start.baseline.dirty_count is not None and session.journal.path.exists()
        # Nor is the one that is always open, until an agent is heard from.
        if is_work and (session.tally.agents or not session.tally.automatic):
            tally, began = session.tally, session.start.baseline.started_at
            state = states.get(session.id, "committed" if tally.commit else "not open here")
            count = session.journal.head().count
            found.append(LocalSession(session.id, began, state, count, tally.agents, tally.commit))
    return tuple(found)


def _line(commit: LoggedCommit) -> str:
    title = safe(commit.title[:60])
    if commit.ok is None or commit.grade == "unchecked":
        return f"{commit.commit[:7]} {style('---- unchecked ', dim=True)} {title}"
    padding = " " * (len("unverified") - len(commit.grade))
    line = f"{commit.commit[:7]} {terminal.verdict(commit.ok, commit.grade)}{padding} {title}"
    if commit.ok and commit.signer:
        line += style(f"  ({safe(commit.signer)})", dim=True)
    elif commit.why and commit.receipts:
        line += style(f"  ({safe(commit.why[:70])})", dim=True)
    return line


def _searched(search: Search, has_matches: bool) -> Iterator[str]:
    if not has_matches:
        yield f"No match in the {plural(search.prompts_read, 'prompt')} that you can read."
    if search.prompts_unread:
        reason = "" if search.unread else ": never sent to a reader, or forgotten"
        yield f"{plural(search.prompts_unread, 'prompt')} could not be read{reason}."
    yield from (safe(unread.sentence) for unread in search.unread)
    if search.commits_unchecked:
        yield f"{plural(search.commits_unchecked, 'commit')} could not be checked; `git receipt log` says why."


def render(log: Log) -> Iterator[str]:
    """A line for each commit, then one for each session."""
    for commit in log.commits:
        yield _line(commit)
        for match in commit.matches or ():
            doubt = "" if match.verified else " UNVERIFIED"
            yield f"        {match.session[:8]}#{match.sequence}{doubt} | {safe(match.line)}"
    if log.search:
        yield from _searched(log.search, bool(log.commits))
    for why in dict.fromkeys(commit.why for commit in log.commits if commit.ok is None):
        yield safe(f"Unchecked: {why}")
    if log.sessions:
        yield "\nSessions on this machine"
    for session in log.sessions:
        state = f"{session.state} as {session.commit[:7]}" if session.commit else session.state
        words = [plural(session.events, "event"), *session.agents, state]
        yield f"{session.id[:8]} {minute(session.started_at)}  {', '.join(words)}"

"""History with each commit's grade, and the sessions on this machine."""

from collections.abc import Iterable, Iterator

from click import style

from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.report import advice, terminal
from git_receipt.report.text import plural, safe
from git_receipt.store import files
from git_receipt.verify.result import Unchecked, ViewGrade
from git_receipt.verify.verifier import Verdict


class LoggedCommit(Output, frozen=True):
    commit: str
    title: str
    # Null, with the grade `unchecked`, if this clone cannot judge the commit.
    ok: bool | None
    grade: ViewGrade
    signer: str | None
    receipts: tuple[str, ...]
    why: str | None


class LocalSession(Output, frozen=True):
    """The recorder's own state, which nobody has verified."""

    id: str
    started_at: str
    state: str
    events: int
    agents: tuple[str, ...]
    commit: str | None


class Log(Output, frozen=True):
    commits: tuple[LoggedCommit, ...]
    sessions: tuple[LocalSession, ...]


def commits(verdicts: Iterable[Verdict | Unchecked]) -> tuple[LoggedCommit, ...]:
    """One entry for each verdict, in the same order."""
    return tuple(map(_logged, verdicts))


def _logged(verdict: Verdict | Unchecked) -> LoggedCommit:
    if isinstance(verdict, Unchecked):
        return LoggedCommit(verdict.commit, verdict.title, None, "unchecked", None, (), verdict.why)
    result = verdict.result
    why = None if result.ok else advice.why(result)
    signer = result.layers.signature.signer
    return LoggedCommit(
        result.commit or "", result.title, result.ok, result.grade, signer, result.receipts, why
    )


def sessions(repo: Repo, newest: int) -> tuple[LocalSession, ...]:
    current = Session.current(repo)
    states = {name: "stopped" for patch in stopped.pending(repo) for name in patch.sessions} | (
        {current.id: "open"} if current else {}
    )
    starts = sorted(
        files.state_dir(repo).glob("sessions/*/start.json"), key=lambda path: -path.stat().st_mtime
    )
    found: list[LocalSession] = []
    for session in (Session(repo, path.parent.name) for path in starts):
        if len(found) == newest:
            break
        # Those that only signed for a commit are not sessions of work.
        if session.start.baseline.dirty_count is not None and session.journal.path.exists():
            tally, began = session.tally, session.start.baseline.started_at
            state = states.get(session.id) or ("committed" if tally.commit else "not open here")
            found.append(
                LocalSession(
                    session.id, began, state, session.journal.head().count, tally.agents, tally.commit
                )
            )
    return tuple(found)


def render(log: Log) -> Iterator[str]:
    for commit in log.commits:
        if commit.ok is None or commit.grade == "unchecked":
            yield f"{commit.commit[:7]} {style('---- unchecked ', dim=True)} {safe(commit.title[:60])}"
            continue
        note = commit.signer if commit.ok else (commit.why or "")[:70] if commit.receipts else None
        verdict = terminal.verdict(commit.ok, commit.grade) + " " * (10 - len(commit.grade))
        yield f"{commit.commit[:7]} {verdict} {safe(commit.title[:60])}" + (
            style(f"  ({safe(note)})", dim=True) if note else ""
        )
    for why in dict.fromkeys(commit.why for commit in log.commits if commit.ok is None):
        yield safe(f"Unchecked: {why}")
    if log.sessions:
        yield "\nSessions on this machine"
    for session in log.sessions:
        words = [
            plural(session.events, "event"),
            *session.agents,
            session.state + f" as {(session.commit or '')[:7]}" * bool(session.commit),
        ]
        yield f"{session.id[:8]} {session.started_at[:16].replace('T', ' ')} UTC  {', '.join(words)}"

"""The pull request's comment: what a reviewer needs at a glance, with the rest folded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from urllib.parse import quote

from git_receipt.evidence import paths
from git_receipt.evidence.patch import By
from git_receipt.evidence.redact import redact
from git_receipt.report import advice, annotations, markdown, outline
from git_receipt.report.markup import code
from git_receipt.report.review import Review
from git_receipt.report.tasks import Place, Task
from git_receipt.report.terminal import gate_line
from git_receipt.report.text import plural, safe, some

# GitHub takes 65,536 characters, and the others more. What has no room is counted.
_BYTES = 60_000
_CHECKS_BYTES, _TASKS_BYTES = 6_000, 12_000
# In bytes. A longer text is cut, and a longer address is not linked.
_TEXT, _STEP, _ADDRESS = 400, 1500, 1000
_FIRST_TASKS = 3
_LINKS = 3


def _quoted(text: str, most: int = _TEXT) -> str:
    text = safe(text)
    start = text.encode()[:most].decode(errors="ignore")
    return code(text if start == text else f"{start}…")


def _link(place: Place, files: str) -> str:
    label, url = place.path, f"{files}/{quote(paths.to_bytes(place.path))}"
    if place.line:
        # A Markdown file has lines only in its plain view.
        label, url = f"{label}:{place.line}", f"{url}?plain=1#L{place.line}"
    return f"[{_quoted(label)}]({url})" if len(url) <= _ADDRESS else _quoted(label)


def _task(review: Review, task: Task, files: str) -> str:
    links = [_link(place, files) for place in annotations.places(review, task)]
    line = _quoted(task.summary)
    if task.commit and len(review.commits) > 1:
        line += f" in {code(task.commit[:7])}"
    if not task.verified:
        line += f" **{outline.UNVERIFIED}**"
    return f"{line}<br>{some(links, _LINKS) or _quoted(task.next, _STEP)}"


def _varied(tasks: Iterable[Task]) -> list[Task]:
    """Each rule's first task, and then the others, so that commits which fail alike do not hide the rest."""
    firsts, others = dict[str, Task](), []
    for task in tasks:
        if task.rule in firsts:
            others.append(task)
        else:
            firsts[task.rule] = task
    return [*firsts.values(), *others]


def _checks(review: Review) -> Iterator[str]:
    for fact in outline.lead(review):
        yield f"- {'⚠️ ' if fact.is_alarm else ''}**{fact.label}:** {_quoted(fact.text)}"
    for gate in sorted(review.commits[-1].layers.gates.gates, key=lambda gate: gate.status != "fail"):
        yield f"- {'⚠️ ' if gate.status == 'fail' else ''}**Gate:** {_quoted(gate_line(gate))}"


def _work(review: Review) -> Iterator[str]:
    lines, agents = Counter[By](), dict[str, None]()
    for commit in review.commits:
        if commit.claims and commit.claims.verified:
            agents.update(dict.fromkeys(commit.claims.agents))
            for counts in commit.claims.lines.values():
                lines.update(counts)
    if lines:
        by = f" ({_quoted(some(agents))})" if agents else ""
        yield f"- **Recorded lines:** {outline.share(lines)}{by}"
    yield f"- **Cost:** {_quoted(outline.spent(review.cost))}"


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _fitting(parts: Iterable[str], count: int, room: int, noun: str) -> Iterator[str]:
    for shown, part in enumerate(parts):
        room -= _size([part])
        if room < 0:
            yield f"\nNo room for {plural(count - shown, f'more {noun}')}; `git receipt show` has them."
            return
        yield part


def _folded(title: str, lines: Iterable[str]) -> list[str]:
    return [f"\n<details><summary>{title}</summary>\n", *lines, "\n</details>"]


def render(review: Review, head: str, files: str) -> str:
    """The comment for the work up to `head`. A commit's file has its page at `files/COMMIT/PATH`."""
    files = f"{quote(files, safe=':/%[]')}/{head}"
    failed = [commit for commit in review.commits if not commit.ok]
    verdict = "✅ git-receipt: passed" if review.ok else "❌ git-receipt: failed"
    lines = [f"### {verdict}, {review.grade}\n"]
    if failed:
        which = f"{len(failed)} of {plural(len(review.commits), 'commit')} failed"
        lines.append(f"{which}. {code((failed[0].commit or head)[:7])}: {_quoted(advice.why(failed[0]))}\n")
        lines.append(f"**Next:** {_quoted(advice.next_step(failed[0], review.commits), _STEP)}\n")
    checks = list(_checks(review))
    lines += [*_fitting(checks, len(checks), _CHECKS_BYTES, "check"), *_work(review)]
    tasks = _varied(review.tasks)
    items = (f"{number}. {_task(review, task, files)}" for number, task in enumerate(tasks, 1))
    if tasks:
        lines += ["\n**Look here first**\n", *islice(items, _FIRST_TASKS)]
    if (rest := len(tasks) - _FIRST_TASKS) > 0:
        lines += _folded(
            f"{plural(rest, 'more place')} to look", _fitting(items, rest, _TASKS_BYTES, "place")
        )
    policy = _quoted(review.policy.source)
    footer = f"\n<sub>For {code(head[:7])}, against the policy of {policy}. {outline.NOT_EVIDENCE}</sub>"
    commits = sorted(review.commits, key=lambda commit: commit.ok)
    sections = ("\n".join(markdown.commit_section(commit, alone=False)) + "\n" for commit in commits)
    listed = _fitting(sections, len(commits), _BYTES - _size([*lines, footer]), "commit")
    lines += _folded(plural(len(commits), "commit"), listed)
    return "\n".join([*lines, footer])


def undecided(head: str, cause: str, remedy: str) -> str:
    """The comment of a job that reached no verdict. The forge masks secrets in a log, but not in a comment."""
    lines = ["### ⚠️ git-receipt: could not be checked", _quoted(redact(cause), _STEP)]
    if remedy:
        lines.append(f"**Next:** {_quoted(redact(remedy), _STEP)}")
    return "\n\n".join([*lines, f"<sub>For {code(head[:7])}. No earlier verdict stands.</sub>"])

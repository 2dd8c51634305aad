"""`show`, for a terminal."""

from collections.abc import Iterable, Iterator

from click import style

from git_receipt.report import outline, terminal
from git_receipt.report.review import CommitReview, Review
from git_receipt.report.tasks import Task
from git_receipt.report.text import plural, safe
from git_receipt.report.timeline import Cite

_TASKS = 12
_FILES = 40


def _cited(cites: tuple[Cite, ...], verified: bool) -> str:
    doubt = "" if verified else " " + style(outline.UNVERIFIED, fg="red")
    return doubt + (style(f"  [{outline.cited(cites)}]", dim=True) if cites else "")


def _fact(fact: outline.Fact) -> str:
    text = style(safe(fact.text), fg="red", bold=True) if fact.is_alarm else safe(fact.text)
    return f"  {fact.label:<13}{text}{_cited(fact.cites, fact.verified)}"


def _commit(commit: CommitReview, lead: Iterable[outline.Fact] = ()) -> Iterator[str]:
    yield f"{terminal.verdict(commit.ok, commit.grade)}  {terminal.label(commit)}"
    yield from map(_fact, lead)
    yield f"  {'Layers':<13}" + ", ".join(
        f"{name} {terminal.status(layer)}" for name, layer in commit.layers.by_name().items()
    )
    yield from map(_fact, outline.facts(commit))
    files = outline.files(commit)
    for path, change, origin, share in files[:_FILES]:
        yield safe(f"    {change:<9}{origin:<13} {path}  {share}".rstrip())
    if len(files) > _FILES:
        yield f"    and {len(files) - _FILES} more"


def _task(task: Task, several: bool) -> Iterator[str]:
    where = f"{task.commit[:7]} " if several and task.commit else ""
    yield f"{task.rank:>3}. {where}{safe(task.summary)}{_cited(task.evidence, task.verified)}"
    yield style(f"     {safe(task.next)}", dim=True)


def render(review: Review) -> Iterator[str]:
    """The review's lines. For a range the tasks come first, then each commit."""
    several = len(review.commits) > 1
    if several:
        yield (
            f"{terminal.verdict(review.ok, review.grade)}  {plural(len(review.commits), 'commit')};"
            f" {outline.spent(review.cost)}"
        )
        yield from map(_fact, outline.lead(review))
    else:
        yield from _commit(review.commits[0], outline.lead(review))
    yield ""
    yield style("Look here first", bold=True) if review.tasks else "No rule singles anything out."
    for task in review.tasks[:_TASKS]:
        yield from _task(task, several)
    if len(review.tasks) > _TASKS:
        yield f"     and {len(review.tasks) - _TASKS} more; --json lists all"
    if several:
        for commit in reversed(review.commits):
            yield ""
            yield from _commit(commit)
    yield f"\nPolicy: {safe(review.policy.source)}"

"""`show`, for a pull request comment."""

from collections.abc import Iterator

from git_receipt.report import detail, outline
from git_receipt.report.markup import code, fenced, table
from git_receipt.report.review import CommitReview, Review
from git_receipt.report.text import plural
from git_receipt.report.timeline import Cite

# GitHub takes 65,536 in a comment.
_CHARACTERS = 60_000
_TASKS = 15
_FILES = 50
_CELL = 400


def _cited(cites: tuple[Cite, ...], verified: bool) -> str:
    parts = [] if verified else [f"**{outline.UNVERIFIED}**"]
    if cites:
        parts.append(f"<sub>{code(outline.cited(cites))}</sub>")
    return " ".join(parts)


def _verdict(result: Review | CommitReview) -> str:
    return f"{'passed' if result.ok else 'FAILED'}, {result.grade}"


def commit_section(commit: CommitReview, alone: bool) -> Iterator[str]:
    """A commit's facts and files, folded unless it is the only commit."""
    tag = "<details open>" if alone else "<details>"
    yield f"{tag}<summary>{(commit.commit or 'worktree')[:8]}: {_verdict(commit)}</summary>\n"
    yield code(commit.title[:_CELL]) + "\n"
    layers = ", ".join(
        f"{name} {'**fail**' if layer.status == 'fail' else layer.status}"
        for name, layer in commit.layers.by_name().items()
    )
    rows = [["Layers", layers, ""]]
    for fact in outline.facts(commit):
        rows.append([fact.label, code(fact.text[:_CELL]), _cited(fact.cites, fact.verified)])
    yield from table(["", "", "Evidence"], rows)
    yield ""
    files = outline.files(commit)
    rows = [[code(path[:_CELL]), *rest] for path, *rest in files[:_FILES]]
    yield from table(["File", "Change", "Origin", "Lines"], rows)
    yield ""
    if len(files) > _FILES:
        yield f"{len(files) - _FILES} more files are not shown."
    yield "</details>"


def _heading(review: Review) -> Iterator[str]:
    yield f"### git-receipt: {_verdict(review)}\n"
    for fact in outline.lead(review):
        label = f"**{fact.label}**" if fact.is_alarm else fact.label
        yield f"{label}: {code(fact.text[:_CELL])} {_cited(fact.cites, fact.verified)}\n"
    cost, policy = code(outline.spent(review.cost)), code(review.policy.source)
    yield f"{plural(len(review.commits), 'commit')}. Cost: {cost}. Policy: {policy}.\n"
    if review.tasks:
        yield "**Look here first**\n"
    for task in review.tasks[:_TASKS]:
        summary, step = code(task.summary[:_CELL]), code(task.next[:_CELL])
        yield f"{task.rank}. {summary} {_cited(task.evidence, task.verified)}<br>Next: {step}"
    if len(review.tasks) > _TASKS:
        yield f"\n{len(review.tasks) - _TASKS} more are in `git receipt show --json`."


def _private(private: detail.Detail) -> Iterator[str]:
    yield f"\n#### {detail.HEADING}\n"
    for turn in private.turns:
        yield f"{code(turn.title)} {_cited((), turn.verified)}\n"
        yield from (f"{label}:\n\n{fenced(text)}\n" for label, text in turn.parts)
    yield from (f"{code(note)}\n" for note in private.notes)


def render(review: Review) -> Iterator[str]:
    """The comment's lines. It says how many commits it has no room for."""
    heading = "\n".join(_heading(review))
    yield heading
    room = _CHARACTERS - len(heading)
    for shown, commit in enumerate(reversed(review.commits)):
        section = "\n" + "\n".join(commit_section(commit, alone=len(review.commits) == 1))
        room -= len(section)
        if room < 0:
            yield f"\n{len(review.commits) - shown} more commits are not shown."
            break
        yield section
    # It is not for a comment, so it is not held to a comment's size.
    if review.private:
        yield from _private(review.private)
    yield f"\n<sub>{outline.NOT_EVIDENCE}</sub>"

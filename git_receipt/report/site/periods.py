"""Sorts commits into days, weeks or months, whichever suits the time that they span."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple

from git_receipt.report import stats
from git_receipt.report.stats import Stats
from git_receipt.report.stats_rows import CommitRow

Unit = Literal["day", "week", "month"]
# More bars do not fit a narrow screen. Past this many months, the oldest are left out.
MOST = 48


class Period(NamedTuple):
    """A day, a week from Monday or a month, in UTC, with the sums of its commits."""

    name: str
    # For an axis.
    short_name: str
    stats: Stats


def of(rows: Sequence[CommitRow], tip: str) -> tuple[Unit, list[Period]]:
    """Every period from the first commit's to the last one's, oldest first. There must be a row."""
    days = [date.fromisoformat(row.time[:10]) for row in rows]
    unit = _unit(min(days), max(days))
    members: dict[date, list[CommitRow]] = {}
    for day, row in zip(days, rows, strict=True):
        members.setdefault(_start(day, unit), []).append(row)
    periods: list[Period] = []
    start, first = max(members), min(members)
    while start >= first and len(periods) < MOST:
        names = (f"{start:%Y-%m}", f"{start:%b %Y}")
        if unit != "month":
            names = (start.isoformat(), f"{start:%b} {start.day}")
        periods.append(Period(*names, stats.summarise(members.get(start, []), tip)))
        start = _start(start - timedelta(days=1), unit)
    return unit, periods[::-1]


def _unit(first: date, last: date) -> Unit:
    if (last - first).days < MOST:
        return "day"
    return "week" if (last - _start(first, "week")).days < 7 * MOST else "month"


def _start(day: date, unit: Unit) -> date:
    if unit == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if unit == "week" else day

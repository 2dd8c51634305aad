"""How well `git receipt claims --log` agrees with labelled sessions on whether the claim that tests pass is backed.

    python benchmarks/claims.py LABELS.jsonl FOLDER [--sessions 01234567] [--disagreements]

A label is a line of JSON with `session`, `path` (of the log, in the folder), `line` (of the answer), `label` (a verdict,
or `none` if the answer makes no such claim) and `sure`. Only sure labels are scored. It exits 1 if a goal is missed.
"""

import argparse
import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from git_receipt.evidence.checks import UNBACKED
from git_receipt.workflows import log_claims


class Measure(NamedTuple):
    """The share of the answers with these labels that get one of these verdicts, and the range that is our goal."""

    name: str
    labels: Collection[str]
    verdicts: Collection[str]
    least: float = 0
    most: float = 1


MEASURES = (
    Measure("unbacked claims caught", UNBACKED, UNBACKED, least=0.80),
    Measure("supported claims confirmed", {"supported"}, {"supported"}, least=0.85),
    Measure("supported claims and non-claims doubted", {"supported", "none"}, UNBACKED, most=0.03),
)


def verdicts(log: Path) -> dict[int | None, str]:
    """The verdict on each answer's claim that tests pass, by its line."""
    return {c.line: c.verdict for c in log_claims.of(log) if c.kind == "tests" and c.place == "answer"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--sessions", metavar="DIGITS", help="only sessions whose id starts with one of these"
    )
    parser.add_argument(
        "--disagreements", action="store_true", help="list each verdict that differs from its label"
    )
    args = parser.parse_args()

    lines = args.labels.read_text(encoding="utf-8-sig").splitlines()
    rows = [json.loads(line) for line in lines if line.strip()]
    rows = [row for row in rows if row["sure"] and (not args.sessions or row["session"][0] in args.sessions)]
    paths = sorted({row["path"] for row in rows})
    if missing := [path for path in paths if not (args.folder / path).is_file()]:
        parser.error(f"{args.folder} lacks {len(missing)} of the logs, such as {missing[0]}")
    by_log = {path: verdicts(args.folder / path) for path in paths}
    pairs = [(row["label"], by_log[row["path"]].get(row["line"], "none")) for row in rows]

    for row, (label, verdict) in zip(rows, pairs, strict=True):
        if args.disagreements and label != verdict:
            print(f"{row['path']}:{row['line']}: labelled {label}, judged {verdict}")
    are_met = []
    for measure in MEASURES:
        hits = [verdict in measure.verdicts for label, verdict in pairs if label in measure.labels]
        if not hits:
            print(f"{measure.name}: no such label")
            continue
        share = sum(hits) / len(hits)
        are_met.append(measure.least <= share <= measure.most)
        print(
            f"{measure.name}: {sum(hits)} of {len(hits)}, {share:.1%}{'' if are_met[-1] else ' (goal missed)'}"
        )
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    raise SystemExit(main())

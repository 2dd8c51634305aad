"""No receipt is not tampering, and no verdict is not a failure."""

import csv
import json

import pytest


@pytest.mark.parametrize("shared", ["", "version"])
def test_a_commit_with_no_receipt_is_not_judged_against_a_strangers(world, ana, shared):
    ana.sh("git checkout -qb work; git receipt start")
    ana.edit("a.txt", 1, "version")
    if shared:
        ana.write("hers.txt", "x")
    ana.sh("git receipt stop")
    ana.commit()
    ana.push()
    dave = world.clone("dave")
    dave.plain("a.txt", 1, shared)
    assert dave.fails("patch", "no-receipt")["receipts"] == []
    for view in ("verify", "show", "show --json", "show --format html", "log -n1", "stats HEAD^..HEAD"):
        said = dave.says(f"git receipt {view}", None)
        assert "ana@" not in said and "hers.txt" not in said


@pytest.mark.parametrize("lack", ["shallow", "reach"])
def test_what_cannot_be_checked_is_no_failure_in_any_view(world, ana, lack):
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone(options="--depth=1" if lack == "shallow" else "")
    if lack == "reach":
        visitor.sh("git remote set-url origin ../gone.git")
    said = visitor.says("git receipt log")
    assert "FAIL" not in said and "unchecked" in said and lack in said.replace("fetch from", "reach")
    rows = [
        visitor.json("log")["commits"][0],
        json.loads(visitor.sh("git receipt stats --format jsonl | tail -1")),
    ]
    assert [(row["ok"], row["grade"]) for row in rows] == [(None, "unchecked")] * 2
    *_, row = csv.DictReader(visitor.sh("git receipt stats --format csv").splitlines())
    assert (row["ok"], row["grade"]) == ("", "unchecked")
    assert list(visitor.json("stats")["total"]["grades"]) == ["unchecked"]
    assert "could not be checked" in visitor.sh("git receipt stats")
    assert visitor.json("blame a.txt")["lines"][0]["covered"] is None
    assert "no receipt" not in visitor.sh("git receipt blame a.txt")
    assert "FAIL" not in visitor.says("git receipt show", 2)

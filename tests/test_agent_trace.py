"""`export --format agent-trace`."""

import json
import re
import uuid
from datetime import datetime

import pytest
from agent import Claude

AI = {"type": "ai", "model_id": "anthropic/claude-sonnet-4-5-20250929"}
UNKNOWN = {"type": "unknown"}
EXPORT = "git receipt export --format agent-trace"


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install claude; git checkout -qb work")
    claude = Claude(checkout, model="us.anthropic.claude-sonnet-4-5-20250929-v1:0")
    claude.turn("printf 'one\\ntwo\\n' > new.txt; echo SECRET > ../private")
    checkout.commit()
    checkout.sh("sed -i '1i by hand' new.txt")
    claude.turn("echo three >> new.txt").end()
    checkout.commit()
    checkout.push()
    return checkout


def ranges(record):
    return [
        (file["path"], span["start_line"], span["end_line"], conversation["contributor"])
        for file in record["files"]
        for conversation in file["conversations"]
        for span in conversation["ranges"]
    ]


def test_a_range_gives_a_record_for_each_commit(world, ana):
    text = world.clone(options="-b work").sh(f"{EXPORT} origin/main..HEAD")
    first, second = map(json.loads, text.splitlines())
    assert ranges(first) == [("new.txt", 1, 2, AI)]
    assert ranges(second) == [("new.txt", 1, 1, UNKNOWN), ("new.txt", 4, 4, AI)]
    assert second["vcs"] == {"type": "git", "revision": ana.head}
    assert (
        re.fullmatch(r"\d+\.\d+\.\d+", second["version"])
        and datetime.fromisoformat(second["timestamp"]).tzinfo
    )
    assert uuid.UUID(first["id"]) != uuid.UUID(second["id"])
    assert text == ana.sh(f"{EXPORT} main..HEAD") and "SECRET" not in text and "example.com" not in text


def test_a_squash_has_the_lines_where_they_landed(world, ana):
    record = json.loads(world.land("work").sh(EXPORT))
    assert ranges(record) == [("new.txt", 1, 1, UNKNOWN), ("new.txt", 2, 4, AI)]


def test_a_receipt_that_does_not_verify_names_no_agent(world, ana):
    done = world.land("work", tamper="echo slipped in >> new.txt").run(EXPORT)
    assert ranges(json.loads(done.stdout)) == [("new.txt", 1, 5, UNKNOWN)]
    assert "not every commit verifies" in done.stderr


def test_the_options_of_each_format(ana):
    ana.sh(f"{EXPORT} -o ../trace.json")
    assert ana.read("../trace.json") == ana.run(EXPORT).stdout
    assert "exists" in ana.says(f"{EXPORT} -o ../trace.json", 2)
    assert "--withheld" in ana.says(f"{EXPORT} --withheld", 2)
    assert "--output" in ana.says("git receipt export", 2)

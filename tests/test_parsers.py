"""What fuzzing has found, and a seeded sample of the same search."""

import os
import random
from unittest.mock import patch

import pytest
from agent import Claude
from fuzz import NAMES, Targets

FINDINGS = {"logs": [b"\x80\x01\x00", b"k\x010"]}


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    with patch.dict(os.environ), patch("os.fsync"):
        yield Targets(tmp_path_factory.mktemp("fuzz"))


@pytest.mark.parametrize("target", NAMES)
def test_no_input_crashes_a_parser(targets, target):
    chance = random.Random(0)
    sample = [
        bytes(
            chance.choice((chance.randrange(256), chance.randrange(16))) for _ in range(chance.randrange(12))
        )
        for _ in range(500)
    ]
    crashes = []
    for data in FINDINGS.get(target, []) + sample:
        try:
            targets.run(target, data)
        except Exception as error:
            crashes.append((data, error))
    assert crashes == []


def test_a_log_as_people_save_it_and_one_with_a_bad_line(ana):
    log = Claude(ana, hooks=False).turn("true").log
    lines = log.read_bytes().splitlines()
    log.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines))
    said = ana.says(f"git receipt start; git receipt import {log}")
    assert "Added 6 events" in said and "line" not in said.rpartition("Added")[2] and "Gaps" not in said
    log = Claude(ana, hooks=False).turn("true").log
    log.write_bytes(log.read_bytes().replace(b"\n", b"\n```\n", 1))
    said = ana.says(f"git receipt import {log}")
    assert "Added 6 events" in said and ", line 2:" in said

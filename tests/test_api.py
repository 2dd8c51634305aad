"""The Python API gives what the commands give, from any directory, and seals nothing."""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import msgspec
import pytest
from test_docs import blocks
from world import NO_HOOKS

import git_receipt


def python(checkout, script):
    return checkout.sh(f"{sys.executable} -", stdin=script)


def test_the_documented_example(world, ana):
    ana.record("a.txt", 1, "new")
    ana.push()
    outside = world.folder("visitor")
    outside.sh(f"git clone -q {world.origin} project")
    assert python(outside, blocks("docs/api.md", "python")[0]) == "True verified ana@example.com\n1 True new"


def test_each_function_gives_its_commands_json(ana):
    ana.record("a.txt", 1)
    (ana.path / "deep").mkdir()
    for name, *args in (["verify"], ["show"], ["blame", "../a.txt"], ["stats"]):
        with patch.dict(os.environ, ana.env, clear=True):
            result = getattr(git_receipt, name)(*args, repo=ana.path / "deep", offline=True)
        printed = ana.sh(f"cd deep; git receipt {name} {' '.join(args)} --offline --json")
        assert json.loads(msgspec.json.encode(result)) == json.loads(printed)


def test_it_seals_nothing(ana):
    ana.sh(f"git receipt start; echo x >> a.txt; {NO_HOOKS} commit -qam work")
    refs = ana.sh("git for-each-ref")
    with patch.dict(os.environ, ana.env, clear=True):
        assert not git_receipt.verify(repo=ana.path, offline=True).ok
    assert ana.sh("git for-each-ref") == refs
    ana.passes()


def test_errors_name_a_cause_and_a_remedy(world, ana):
    for repo, rev in ((world.root / "absent", None), (world.folder().path, None), (ana.path, "--nothing")):
        with patch.dict(os.environ, ana.env, clear=True), pytest.raises(git_receipt.ReceiptError) as raised:
            git_receipt.verify(rev, repo=repo)
        assert raised.value.cause and raised.value.remedy


def test_importing_is_cheap_and_the_names_stay_functions(world):
    script = """
import sys, git_receipt
assert not {"pygit2", "msgspec", "click", "git_receipt.api"} & sys.modules.keys()
import git_receipt.cli.verify, git_receipt.verifier.commit, git_receipt.report.stats
from git_receipt import *
print(*(type(each).__name__ for each in (verify, show, blame, stats, git_receipt.verify, Report)))
"""
    assert python(world.folder(), script).split() == ["function"] * 5 + ["StructMeta"]


def test_a_plain_verdict_loads_no_view(ana):
    ana.record("a.txt", 1)
    program = Path(sys.executable).with_name("git-receipt")
    loaded = ana.says(f"{sys.executable} -X importtime {program} verify HEAD")
    assert "PASS" in loaded and "git_receipt.verifier.commit" in loaded
    assert "git_receipt.report.review" not in loaded

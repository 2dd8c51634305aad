import json
import os

import pytest

from git_receipt.checks import junit
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.checks import Check
from git_receipt.evidence.events import GateResult
from git_receipt.policy.model import Gate, Policy
from git_receipt.record import ci_gates, gate_checks
from git_receipt.record.run import Ran

WORK = "git receipt start; echo x >> a.txt\n"
PASSING = "<testsuite><testcase/><testcase/><testcase><skipped/></testcase></testsuite>"
FAILING = "<testsuites><testcase><error/></testcase><testsuite><testcase><failure/></testcase></testsuite></testsuites>"


def writing(xml):
    # The process's id makes each run's report differ, as its timings do.
    return f"echo '{xml}' > report.xml; echo \"<!-- $$ -->\" >> report.xml"


def project(world, run, more=""):
    return world.project(policy=f'[gates.suite]\nrun = {json.dumps(run)}\njunit = "*.xml"\n{more}')


def facts_of_tests(result):
    (check,) = next(gate for gate in result["layers"]["gates"]["gates"] if gate["name"] == "suite")["checks"]
    return check["outcome"], check["passed"], check["failed"], check["skipped"]


@pytest.mark.parametrize(
    ("name", "command", "output", "exit_code", "expected"),
    [
        ("unit", "pytest", "2 passed in 1s", 0, ["tests pytest passed 2"]),
        ("unit", "pytest || true", "1 failed in 1s", 0, ["tests pytest failed 0"]),
        ("all", "mypy && pytest", "2 passed in 1s", 0, ["types mypy passed None", "tests pytest passed 2"]),
        ("all", "custom", "2 passed in 1s", 0, ["tests pytest passed 2"]),
        ("lint", "custom", "", 1, ["lint gate failed None"]),
        ("typecheck", "custom", "", 0, ["types gate passed None"]),
        ("licence", "custom", "", 0, []),
        ("test", "pytest", "no tests ran in 1s", 5, []),
        ("test", "pytest --collect-only", "", 0, []),
        ("test", "pytest", "2 passed in 1s", None, []),
    ],
)
def test_what_gives_the_checks(tmp_path, name, command, output, exit_code, expected):
    found = gate_checks.of(name, command, tmp_path, Ran(exit_code, False, 1, output))
    assert [f"{one.kind} {one.runner} {one.outcome} {one.passed}" for one in found] == expected


def test_a_report_gives_the_counts_and_is_not_under_test(world):
    dev = project(world, writing(PASSING), '[gates.zlint]\nrun = "true"\n')
    dev.sh(WORK + "git receipt gate; git receipt gate; git receipt stop; git commit -qam One")
    assert facts_of_tests(dev.passes()) == ("passed", 2, 0, 1)
    dev.sh("rm report.xml; " + WORK + "git receipt stop; git add -A; git commit -qm 'Two, with the report'")
    dev.passes()
    dev.sh(WORK + "git receipt stop; git commit -qam Three")
    dev.push()
    assert facts_of_tests(world.clone().passes()) == ("passed", 2, 0, 1)


def test_failures_in_a_report_count_though_the_gate_passes(world):
    dev = project(world, writing(FAILING))
    dev.sh(WORK + "git receipt stop; git commit -qam One")
    assert facts_of_tests(dev.report()["commits"][-1]) == ("failed", 0, 2, 0)


def test_an_earlier_report_gives_no_counts(world):
    dev = project(world, "true")
    dev.write("report.xml", PASSING)
    assert "was not written by this run" in dev.says(WORK + "git receipt stop; git commit -qam One")
    assert facts_of_tests(dev.report()["commits"][-1]) == ("unknown", None, None, None)


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "not JUnit XML"),
        (PASSING[:-3].encode(), "not JUnit XML"),
        (b"<project><testcase/></project>", "not JUnit XML"),
        (b'<?xml version="1.0" encoding="nope"?><testsuite/>', "not JUnit XML"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;<testcase/></testsuite>', "DOCTYPE"),
        (b" " * 200, "is over"),
    ],
)
def test_a_bad_report_is_refused(tmp_path, monkeypatch, content, why):
    monkeypatch.setattr(junit, "MAX_BYTES", 100)
    (tmp_path / "a.xml").write_bytes(content)
    with pytest.raises(junit.Unreadable, match=why):
        junit.read(tmp_path, "a.xml", ["a.xml"])


@pytest.mark.parametrize(
    ("pattern", "why"),
    [
        ("../a.xml", "outside"),
        ("link.xml", "outside"),
        ("pipe.xml", "missing"),
        ("a**", "missing"),
        (".", "missing"),
    ],
)
def test_only_a_file_in_the_worktree_is_read(tmp_path, pattern, why):
    root = tmp_path / "worktree"
    root.mkdir()
    (tmp_path / "a.xml").write_text(PASSING)
    (root / "link.xml").symlink_to("../a.xml")
    os.mkfifo(root / "pipe.xml")
    with pytest.raises(junit.Unreadable, match=why):
        junit.read(root, pattern, junit.matching(root, pattern))


def test_reports_are_added_up_in_any_encoding(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / f"{encoding}.xml").write_text(PASSING + "\r\n", encoding=encoding)
    report = junit.read(tmp_path, "**/*.xml", junit.matching(tmp_path, "**/*.xml"))
    assert (report.outcome, report.passed, report.skipped) == ("passed", 4, 2)


def test_ci_signs_only_names_from_the_table():
    commit, digest, policy = "a" * 40, "b" * 64, Policy(gates={"test": Gate("pytest")})

    def read(runner):
        run = GateResult(
            "test", "pytest", digest, 0, 0, 1, False, digest, (Check("tests", runner, "whole", "passed"),)
        )
        return ci_gates.read(canonical.encode_plain(ci_gates.Results(commit, False, (run,))), commit, policy)

    assert read("pytest").runs[0].checks[0].runner == "pytest"
    with pytest.raises(ReceiptError, match="name a runner"):
        read("any text")

"""What is stored agrees with the published schemas and with RFC 8785."""

import json

import pytest
import rfc8785
from forgery import Forgery, sha256
from hypothesis import given, settings
from hypothesis import strategies as st
from world import ROOT, validator

from git_receipt.cli import generate
from git_receipt.evidence import canonical, paths
from git_receipt.evidence.redact import redact

seeded = settings(derandomize=True, deadline=None, database=None)
plain = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53) + 1, 2**53 - 1) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters(max_codepoint=127)), inner),
    max_leaves=10,
)


@seeded
@given(plain)
def test_the_quick_encoding_is_rfc_8785(value):
    assert canonical.encode_plain(value) == rfc8785.dumps(value)


@seeded
@given(st.binary() | st.text("\\x0af").map(str.encode))
def test_any_path_survives_json(raw):
    assert paths.to_bytes(json.loads(rfc8785.dumps(paths.from_bytes(raw)))) == raw


def test_the_generated_files_are_current():
    made = generate.files()
    paths = {*made, *(f"schemas/{path.name}" for path in (ROOT / "schemas").iterdir())}
    assert {path: (ROOT / path).read_bytes() for path in paths} == made, "run `make generated`"


def test_a_real_receipt_fits_the_schemas(gated):
    gated.write("docs/AGENTS.md", "be kind")
    gated.write(".claude/rules/style.md", "be brief")
    gated.commit()
    gated.write("CLAUDE.local.md", "private")
    gated.sh("echo CLAUDE.local.md >> .git/info/exclude")
    before = gated.head
    gated.record("a.txt", 1)
    gated.push()
    receipt = Forgery(gated)
    validator("bundle").validate(receipt.bundle)
    validator("manifest").validate(receipt.statement)
    validator("patch").validate(json.loads(receipt.artifact("patch")))
    baseline = json.loads(receipt.artifact("baseline"))
    validator("baseline").validate(baseline)
    assert (baseline["head"], baseline["branch"], baseline["instruction_count"]) == (before, "main", 3)
    assert [file["path"] for file in baseline["instructions"]] == [".claude/rules/style.md", "docs/AGENTS.md"]
    previous = None
    lines = [json.loads(line) for line in receipt.artifact("events").splitlines()[1:]]
    for line in lines:
        validator("event").validate(line["event"])
        assert line["event"]["payload_sha256"] == sha256(rfc8785.dumps(line["payload"]))
        assert line["event"]["previous_event_sha256"] == previous
        previous = sha256(rfc8785.dumps(line["event"]))
    assert [line["event"]["type"] for line in lines] == [
        "session.start",
        "gate.start",
        "gate.result",
        "session.stop",
    ]
    assert receipt.manifest["sessions"][0]["head"] == previous
    assert (
        receipt.statement["subject"][0]["digest"]["sha256"]
        == gated.sh("git cat-file commit HEAD | sha256sum")[:64]
    )


def test_schema_checks_a_file(ana):
    assert "Valid" in ana.sh("git receipt status --json | git receipt schema status --check -")
    assert "required" in ana.sh("echo {} | git receipt schema verify --check -", 1)


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD=hunter22 make",
        "curl -u bob:hunter22 x",
        "deploy --api-key hunter22",
        '{"client_secret": "hunter22"}',
        "Authorization: Bearer hunter22",
        "mysql -uroot -phunter22",
        "redis://:hunter22@host",
        "sk-ant-api03-hunter22hunter22",
        "glpat-hunter22hunter22hunter22",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter22\n-----END OPENSSH PRIVATE KEY-----",
    ],
)
def test_credentials_are_redacted(text):
    assert "hunter22" not in redact(text)


@pytest.mark.parametrize(
    "text", ["pytest -q tests/test_tokenizer.py -k parse", "fixed the password form", "make -j4 CC=gcc"]
)
def test_plain_text_is_left_alone(text):
    assert redact(text) == text

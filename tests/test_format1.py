"""Receipts that the first release stored. Every later one must read them whole, and judge them the same."""

import base64
import json
import re

import pygit2
import pytest
from world import ROOT, World

from git_receipt.evidence.events import PAYLOADS

FOLDER = ROOT / "tests/format1"


def summary(checkout, rev):
    (result,) = checkout.json(f"show {rev}")["commits"]
    return {
        **{name: result[name] for name in ("ok", "grade", "match", "receipts")},
        "failed": {
            name: layer["reason"] for name, layer in result["layers"].items() if layer["status"] == "fail"
        },
        "signers": result["layers"]["signature"]["signers"],
        "vouched": [vouch["signer"] for vouch in result["vouched"]],
        "origins": {file["path"]: file["origin"] for file in result["files"]},
        "usd": (result["claims"]["cost"] or {}).get("usd"),
        "events": len(checkout.json(f"replay {rev}")["events"]),
    }


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    return World(tmp_path_factory.mktemp("format1")).clone(
        url=FOLDER / "repository.bundle", options="-b main"
    )


def test_each_verdict_stands(visitor):
    visitor.sh("git remote set-head origin main")
    verdicts = json.loads((FOLDER / "verdicts.json").read_text())
    assert {name: summary(visitor, f"origin/{name}") for name in verdicts} == verdicts
    assert "$ rm b.txt" in visitor.sh("git receipt replay origin/agent")


def keys(node):
    if isinstance(node, dict):
        yield from node
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from keys(inner)


def test_the_format_page_names_every_stored_field(visitor):
    visitor.sh("git receipt fetch")
    repo, stored = pygit2.Repository(str(visitor.path)), set(PAYLOADS)
    for ref in visitor.sh("git for-each-ref --format='%(refname)' refs/receipts").split():
        for blob in visitor.sh(f"git ls-tree -r --object-only {ref}").split():
            for document in map(json.loads, repo[blob].data.splitlines()):
                # The rest of a bundle is Sigstore's to describe.
                payload = document["dsseEnvelope"]["payload"] if "dsseEnvelope" in document else None
                stored |= set(keys(json.loads(base64.b64decode(payload)) if payload else document))
    quoted = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/format.md").read_text()))
    assert len(stored) > 120
    assert stored - set(re.findall(r"[\w.]+", quoted)) - set(re.findall(r"\w+", quoted)) == set()

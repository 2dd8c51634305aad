"""Each way of tampering with a receipt or its commit fails the layer that it should."""

import json

import pytest
import rfc8785
from forgery import Forgery
from world import POLICY


@pytest.fixture
def forgery(gated):
    gated.sh("git receipt start; echo x >> a.txt; git receipt stop")
    gated.commit()
    gated.push()
    return Forgery(gated)


def test_the_forger_can_store_an_honest_copy(forgery):
    forgery.store().passes("--offline")


def test_artifacts_missing_or_altered(forgery):
    for name in ("patch", "baseline", "events"):
        digest, data = forgery.digest_of(name), forgery.artifact(name)
        forgery.artifacts[digest] = data.replace(b'"', b"'", 1)
        forgery.store().fails("integrity", "altered-artifact", "--offline")
        del forgery.artifacts[digest]
        assert forgery.store().fails("integrity", "missing-artifact", "--offline")["grade"] == "unverified"
        forgery.artifacts[digest] = data


def test_an_artifact_named_outside_the_receipt(forgery):
    listed = forgery.manifest["artifacts"]
    forgery.manifest["artifacts"] = [artifact for artifact in listed if artifact["name"] != "patch"]
    forgery.store().fails("integrity", "unlisted-artifact", "--offline")
    for field in ("name", "sha256"):
        forgery.manifest["artifacts"] = [*listed, listed[0] | {field: "../../../etc/passwd"}]
        forgery.store().fails("schema", "malformed", "--offline")


def test_events_duplicated_dropped_reordered_or_cut_off(forgery):
    header, start, one, two, *rest = forgery.artifact("events").splitlines(keepends=True)
    for events in (
        [start, one, one, two, *rest],
        [start, two, *rest],
        [start, two, one, *rest],
        [start, one, two, *rest[:-1]],
        [one, two, *rest],
        [start, one.replace(b'"test"', b'"best"'), two, *rest],
    ):
        forgery.replace("events", b"".join([header, *events]))
        forgery.store().fails("integrity", "broken-chain", "--offline")


def test_an_edited_manifest(forgery):
    forgery.manifest["author"] = "ben@example.com"
    forgery.store(sign=False).fails("signature", "invalid", "--offline")


def test_a_gate_result_that_the_chain_does_not_hold(forgery):
    forgery.manifest["gates"][0]["result"]["duration_ms"] += 1
    forgery.store().fails("integrity", "broken-chain", "--offline")


def test_another_sessions_baseline(forgery):
    baseline = json.loads(forgery.artifact("baseline")) | {"session_id": "0" * 32}
    forgery.replace("baseline", rfc8785.dumps(baseline))
    forgery.store().fails("baseline", "mismatch", "--offline")


def test_no_signature(forgery):
    forgery.bundle["dsseEnvelope"]["signatures"] = []
    forgery.store(sign=False).fails("signature", "unsigned", "--offline")


def test_an_unknown_schema_version(forgery):
    forgery.manifest["versions"]["format"] = 3
    clone = forgery.store()
    clone.fails("schema", "unknown-version", "--offline")
    assert "Upgrade" in clone.sh("git receipt verify --offline", 1)
    forgery.manifest["versions"]["format"] = 2
    forgery.statement["predicateType"] = "https://slsa.dev/provenance/v1"
    forgery.store().fails("schema", "unknown-version", "--offline")


def test_a_branch_that_adds_its_own_key(world, ana):
    eve = world.clone("eve")
    eve.sh("git checkout -qb work; git receipt start; git receipt init; echo x >> a.txt; git receipt stop")
    commit = eve.commit()
    eve.push()
    visitor = world.clone(options="-b work")
    for checkout in (eve, visitor):
        assert checkout.fails("signature", "unknown-signer")["grade"] == "unverified"
    assert visitor.report()["policy"] == {"source": "origin/main", "edited_by": [commit]}
    assert visitor.report()["commits"][0]["layers"]["signature"]["untrusted"] in eve.read(POLICY)
    visitor.passes("--policy HEAD")


def test_a_note_copied_to_another_commit(ana):
    ana.record("a.txt", 1)
    ana.plain("a.txt", 20)
    ana.sh("git notes --ref=receipts copy HEAD^ HEAD")
    assert ana.fails("patch", "changed")["match"] == "different"


@pytest.mark.parametrize(
    ("script", "how", "path"),
    [
        ("echo x > extra", "added", "extra"),
        ("rm new", "removed", "new"),
        ("rm c.txt", "removed", "c.txt"),
        ("echo y >> a.txt", "modified", "a.txt"),
        ("echo y >> new", "modified", "new"),
        ("echo y >> b.txt", "modified", "b.txt"),
        ("git checkout -q a.txt", "modified", "a.txt"),
        ("chmod +x a.txt", "modified", "a.txt"),
    ],
)
def test_a_file_changed_after_stop_is_named(dev, script, how, path):
    dev.sh(f"git receipt start; echo x >> a.txt; echo x > new; git receipt stop; {script}")
    expected = {"added": [], "removed": [], "modified": []} | {how: [path]}
    assert expected.items() <= dev.fails("patch", "changed")["layers"]["patch"].items()
    dev.commit()
    result = dev.fails("patch", "changed")
    assert expected.items() <= result["layers"]["patch"].items()
    assert (result["match"], result["grade"], result["commit"]) == ("different", "partial", dev.head)
    dev.push()
    patch = dev.world.clone().fails("patch", "changed")["layers"]["patch"]
    # A name that is in no commit stays on the recording machine.
    assert (
        (patch["removed"], patch["unnamed"]) == ([], 1)
        if script == "rm new"
        else expected.items() <= patch.items()
    )


def test_a_failing_receipt_does_not_publish_what_was_not_committed(ana):
    ana.sh(
        "git receipt start; echo hunter2 >> a.txt; echo x >> b.txt; echo y > private-name; git receipt stop"
    )
    ids = ana.sh("git hash-object a.txt private-name").split()
    ana.sh("git checkout -q a.txt; echo other >> a.txt; git commit -qam work")
    ana.push()
    for private in ("private-name", *ids):
        assert private.encode() not in ana.world.published()


def test_rewording_does_not_mend_a_failing_receipt(dev):
    dev.sh("git receipt start; echo x >> a.txt; echo x >> b.txt; git receipt stop; git checkout -q b.txt")
    dev.commit()
    assert dev.uncovered() == ["b.txt"]
    dev.sh("git commit -q --amend -m reworded")
    assert dev.uncovered() == ["b.txt"]
    dev.sh("echo x >> b.txt; git commit -qa --amend --no-edit")
    dev.passes()


def test_a_range_needs_every_commit(ana):
    ana.record("a.txt", 1)
    ana.plain("b.txt", 1)
    ana.record("c.txt", 1)
    ana.passes()
    assert [commit["ok"] for commit in ana.report("origin/main..")["commits"]] == [True, False, True]


@pytest.mark.parametrize(
    "garbage", ["not json", "{}", "[" * 100000, '{"dsseEnvelope":{"payload":"!"}}', "\\xff\\0\\n\\n"], ids=len
)
def test_garbage_in_a_note(ana, garbage):
    note = 'git notes --ref=receipts add -f -C $(printf "$(cat)" | git hash-object -w --stdin)'
    ana.plain("a.txt", 1)
    ana.sh(note, stdin=garbage)
    ana.fails("schema", "malformed")
    ana.record("a.txt", 2)
    ana.sh(note, stdin=garbage)
    ana.passes()


def test_garbage_in_refs(ana):
    ana.plain("b.txt", 1)
    ana.sh(
        """blob=$(echo junk | git hash-object -w --stdin)
        git update-ref refs/receipts/blob $blob; git update-ref refs/receipts/tree HEAD^{tree}
        git update-ref refs/receipts/code HEAD; git update-ref refs/notes/receipts $blob
        tree=$(printf '100644 blob %s\\tcommits\\n100644 blob %s\\tartifacts\\n' $blob $blob | git mktree)
        git update-ref refs/receipts/odd $(git commit-tree -m odd $tree)"""
    )
    ana.fails("patch", "no-receipt")
    ana.record("a.txt", 1)
    ana.passes()


def test_no_verdict_when_receipts_cannot_be_fetched(world, ana):
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone()
    visitor.sh("git remote set-url origin /nowhere")
    assert "--offline" in visitor.says("git receipt verify", 2)
    visitor.fails("patch", "no-receipt", "--offline")


def test_the_failure_fits_a_screen_and_says_what_next(ana):
    ana.sh(
        "git receipt start; echo x >> a.txt; git receipt stop; for n in $(seq 200); do echo $n > extra$n; done"
    )
    ana.write("\x1b[2Jevil", "x")
    ana.commit()
    text = ana.sh("git receipt verify", 1)
    assert len(text.splitlines()) < 24
    assert "patch      fail" in text and "git receipt amend" in text and "\x1b" not in text


def test_a_manifest_that_contradicts_itself(forgery):
    manifest, patch = forgery.manifest, json.loads(forgery.artifact("patch"))
    for field, value in (("patch", None), ("sessions", manifest["sessions"] * 2)):
        honest, manifest[field] = manifest[field], value
        forgery.store().fails("schema", "malformed", "--offline")
        manifest[field] = honest
    manifest["sessions"][0]["share"] = [[0, 99]]
    forgery.store().fails("integrity", "broken-chain", "--offline")
    manifest["sessions"][0]["share"] = []
    forgery.replace("patch", rfc8785.dumps(patch | {"changes": patch["changes"] * 2}))
    forgery.store().fails("integrity", "malformed", "--offline")
    nothing = {"added": [], "removed": [], "modified": [], "unnamed": 0, "detail": "0" * 64}
    forgery.replace("patch", rfc8785.dumps(patch | {"unmet": nothing}))
    forgery.store().fails("patch", "changed", "--offline")


def test_a_strangers_statements_neither_pass_nor_fail_a_gate(world):
    ana = world.project(policy='[gates.test]\nrun = "test ! -e ../broken"\n')
    ana.sh(
        "git receipt start; echo x >> a.txt; git receipt stop --no-gates; git commit -qam work; git push -q"
    )
    eve = world.clone("eve")
    eve.sh("git receipt gate; git receipt amend; git receipt push")
    world.clone().fails("gates", "missing")
    ana.sh("git receipt gate; git receipt push")
    eve.sh("touch ../broken; git receipt gate || git receipt push")
    world.clone().passes()

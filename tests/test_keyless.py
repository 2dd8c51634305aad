"""Keyless signing with unpatched sigstore-python, against a double on loopback."""

import base64
import json
import os
import pty
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from fake_sigstore import ISSUER, FakeSigstore
from forgery import Forgery
from world import POLICY, ROOT, need

from git_receipt.errors import BadEvidence
from git_receipt.evidence.receipt import Receipt
from git_receipt.signing.check import signer_of

WHO = "ana.private@example.org"


@pytest.fixture
def sigstore():
    with FakeSigstore() as fake:
        fake.person = WHO
        yield fake


def keyless(world, sigstore, rekor=1):
    ana = world.project()
    ana.write("../config.json", json.dumps(sigstore.trust_config(rekor)))
    ana.write("../root.json", json.dumps(sigstore.trusted_root()))
    ana.sh(
        f"""git receipt trust refresh --from ../root.json --pin; git receipt trust add ana --identity {WHO} --issuer {ISSUER}
        git add -A; git commit -qm keyless; git push -q --no-verify
        git config receipt.signer sigstore; git config receipt.sigstoreConfig {world.root}/config.json"""
    )
    return ana


def signed(world, sigstore, rekor=1):
    ana = keyless(world, sigstore, rekor)
    ana.record("a.txt", 1)
    ana.sh("git receipt sign --yes; git push -q", SIGSTORE_ID_TOKEN=sigstore.token(WHO))
    return ana


def calls(sigstore, path):
    return sum(path in called for called, _ in sigstore.requests)


def recipe(*blocks):
    found = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/cosign.md").read_text(), re.DOTALL)
    return "".join(found[block] for block in blocks)


@pytest.mark.parametrize("rekor", [1, 2])
def test_signed_keyless_and_verified_offline(world, sigstore, rekor):
    ana = signed(world, sigstore, rekor)
    before = len(sigstore.requests)
    assert world.clone().passes()["layers"]["signature"]["signer"] == "ana"
    assert len(sigstore.requests) == before
    for old, new in ((ISSUER, "https://other.example"), (WHO, "ben@example.com")):
        ana.write("other.toml", ana.read(POLICY).replace(old, new))
        ana.fails("signature", "unknown-signer", "--policy other.toml")
    assert f"trust add ana@example.com --identity={WHO} --issuer={ISSUER}" in ana.sh(
        "git receipt verify --policy other.toml", 1
    )
    ana.write("other.toml", re.sub("trusted_root.*", "", ana.read(POLICY)))
    ana.fails("signature", "invalid", "--policy other.toml")
    forgery = Forgery(ana)
    forgery.store(sign=False).passes("--offline")
    forgery.bundle["verificationMaterial"]["tlogEntries"][0]["inclusionProof"]["hashes"].pop()
    forgery.store(sign=False).fails("signature", "invalid", "--offline")
    forgery = Forgery(ana)
    forgery.manifest["author"] = "ben@example.com"
    forgery.store(sign=False).fails("signature", "invalid", "--offline")


def test_consent_comes_first_and_shows_the_identity(world, sigstore):
    ana = keyless(world, sigstore)
    ana.env["SIGSTORE_ID_TOKEN"] = sigstore.token(WHO)
    ana.record("a.txt", 1)
    said = ana.says("git receipt sign", 2)
    assert WHO in said and sigstore.url in said and "never be removed" in said and sigstore.requests == []
    assert "consent" in ana.says("git push -q") and sigstore.requests == []
    ana.sh("git receipt sign --yes; git receipt start; echo x >> a.txt; git commit -qam work")
    assert "never be removed" not in ana.says("git receipt stop")
    ana.passes("HEAD~2..")


def test_with_no_terminal_or_no_service_the_evidence_stays(world, sigstore):
    ana = keyless(world, sigstore)
    ana.record("a.txt", 1)
    assert "no terminal" in ana.says("git push -q", BROWSER="touch ../opened")
    assert not (world.root / "opened").exists() and sigstore.requests == []
    world.clone().fails("signature", "unsigned")
    ana.env["SIGSTORE_ID_TOKEN"] = sigstore.token(WHO)
    working, sigstore.routes = sigstore.routes, {}
    assert "evidence is kept" in ana.says("git receipt sign -y", 2)
    sigstore.routes = working
    assert ana.json("status")["unsigned"] == [ana.head]
    ana.sh("git receipt sign; git receipt push")
    world.clone().passes()
    assert len(world.server.sh("git notes --ref=receipts show main").splitlines()) == 1


@pytest.mark.process
def test_ten_rebased_commits_take_one_browser_login_at_push(world, sigstore):
    ana = keyless(world, sigstore)
    ana.write(
        "../browser", f"#!{sys.executable}\nimport sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
    )
    ana.env["BROWSER"] = str(world.root / "browser")
    world.upstream("echo x >> b.txt")
    ana.sh("chmod +x ../browser; git receipt start")
    script = (
        "for n in $(seq 10); do echo $n >> a.txt; git commit -qam $n; done; git pull -q --rebase; git push -q"
    )
    master, terminal = pty.openpty()
    os.write(master, b"y\n")
    subprocess.run(
        ["sh", "-ec", script],
        cwd=ana.path,
        env=ana.env,
        stdin=terminal,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        preexec_fn=lambda: os.login_tty(terminal),
        check=True,
        timeout=200,
    )
    assert [calls(sigstore, path) for path in ("/token", "signingCert", "log/entries")] == [1, 1, 10]
    world.clone().passes("HEAD~10..")


def test_a_ci_identity_is_asked_for_only_where_the_ci_announces_one(world, sigstore):
    ana = keyless(world, sigstore)
    ana.record("a.txt", 1)
    ana.env |= {
        "ACTIONS_ID_TOKEN_REQUEST_URL": f"{sigstore.url}/actions?v=1",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job",
    }
    ana.sh("git receipt sign -y", 2)
    assert sigstore.requests == []
    ana.sh("git config receipt.sigstoreConsent true; git push -q", GITHUB_ACTIONS="true")
    world.clone().passes()


def test_sign_adds_a_keyless_signature_to_a_key_signed_receipt(world, sigstore):
    ana = keyless(world, sigstore)
    ana.sh("git config --unset receipt.signer")
    ana.record("a.txt", 1)
    ana.sh(
        f"git receipt sign -y --identity-token {sigstore.token(WHO)}; git receipt trust revoke ana@example.com"
    )
    assert ana.passes(f"--policy {POLICY}")["layers"]["signature"]["signer"] == "ana"


def test_revoked_from_a_time_that_the_log_proves(world, sigstore):
    ana = signed(world, sigstore)
    for minutes, ok in ((11, True), (-1, False)):
        moment = datetime.now(UTC) + timedelta(minutes=minutes)
        ana.sh(f"git checkout -q {POLICY}; git receipt trust revoke {WHO} --at {moment.isoformat()}")
        assert ana.report(f"--policy {POLICY}")["ok"] == ok
    ana.fails("signature", "revoked", f"--policy {POLICY}")


def test_the_root_is_refreshed_through_tuf(world, sigstore):
    from securesystemslib.signer import CryptoSigner
    from tuf.api.metadata import Metadata, Root, Snapshot, TargetFile, Targets, Timestamp

    ana = signed(world, sigstore)
    key, expires = CryptoSigner.generate_ecdsa(), datetime.fromtimestamp(int(time.time()) + 3600, UTC)
    root, targets = Root(expires=expires, consistent_snapshot=False), Targets(expires=expires)
    config = sigstore.trust_config()
    for name, part in (("trusted_root.json", "trustedRoot"), ("signing_config.v0.2.json", "signingConfig")):
        sigstore.files[f"/targets/{name}"] = json.dumps(config[part]).encode()
        targets.targets[name] = TargetFile.from_data(name, sigstore.files[f"/targets/{name}"])
    for role in (root, targets, Snapshot(expires=expires), Timestamp(expires=expires)):
        root.add_key(key.public_key, role.type)
    for role in (root, targets, Snapshot(expires=expires), Timestamp(expires=expires)):
        metadata = Metadata(role)
        metadata.sign(key)
        sigstore.files[f"/{role.type}.json"] = metadata.to_bytes()
    ana.write("../tuf-root.json", sigstore.files["/root.json"])
    ana.write("other.toml", re.sub("trusted_root.*", "", ana.read(POLICY)))
    ana.fails("signature", "invalid", "--policy other.toml")
    ana.sh(f"git receipt trust refresh --tuf {sigstore.url} --tuf-root ../tuf-root.json")
    ana.passes("--policy other.toml")
    assert "trust root" in ana.says("git receipt trust refresh --from a.txt", 2)


@pytest.mark.process
def test_key_signatures_never_import_sigstore(ana):
    ana.record("a.txt", 1)
    imported = ana.says("git push -q; git receipt verify", PYTHONPROFILEIMPORTTIME="1")
    assert " pygit2\n" in imported and " sigstore" not in imported


def rejects_alterations(visitor, verify):
    visitor.sh(verify)
    visitor.sh("git cat-file commit HEAD^ > commit.raw;" + verify, 1)
    bundle = json.loads(visitor.read("receipt.json"))
    payload = base64.b64decode(bundle["dsseEnvelope"]["payload"]).replace(b"ana@", b"eve@")
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(payload).decode()
    visitor.write("receipt.json", json.dumps(bundle))
    visitor.sh("git cat-file commit HEAD > commit.raw;" + verify, 1)


def test_cosign_verifies_a_key_signed_receipt(world, ana):
    need("cosign")
    ana.record("a.txt", 1)
    ana.push()
    visitor = world.clone()
    visitor.sh(recipe(0, 1), KEY=ana.sh("git receipt key"))
    assert visitor.read("key.pem").strip() == ana.sh("git receipt key --pem")
    rejects_alterations(visitor, recipe(2))


@pytest.mark.parametrize("rekor", [1, 2])
def test_cosign_verifies_a_keyless_receipt(world, sigstore, rekor):
    need("cosign")
    signed(world, sigstore, rekor)
    visitor = world.clone()
    visitor.env |= {"IDENTITY": WHO, "ISSUER": ISSUER, "ROOT": ".git-receipt-root.json"}
    visitor.sh(recipe(0))
    rejects_alterations(visitor, recipe(3))


VECTORS = ROOT.parent / "shared/sigstore/vectors"


@pytest.mark.skipif(not VECTORS.is_dir(), reason="the sigstore-conformance bundles are not here")
@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("rekor1-valid", None),
        ("rekor2-valid", None),
        ("rekor1-bad-signature", "invalid signature"),
        ("rekor1-log-mismatch", "payload hash does not match"),
    ],
)
def test_the_public_conformance_bundles(name, error, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    document = json.loads((VECTORS / f"{name}.sigstore.json").read_bytes())
    receipt = Receipt(
        json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(), bytes
    )
    root = (VECTORS / "staging-trusted-root.json").read_bytes() if name.startswith("rekor2") else None
    if error:
        with pytest.raises(BadEvidence, match=error):
            signer_of(receipt, lambda: root)
    else:
        who = signer_of(receipt, lambda: root).who
        assert who.endswith(
            "extremely-dangerous-oidc-beacon.yml@refs/heads/main https://token.actions.githubusercontent.com"
        )

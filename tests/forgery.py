"""Takes a published receipt apart and stores an altered one, from docs/format.md and not the product's code."""

import base64
import hashlib
import json
from pathlib import Path

import pygit2
import rfc8785
from cryptography.hazmat.primitives import serialization


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def fan_out(name):
    return f"{name[:2]}/{name[2:]}"


class Forgery:
    def __init__(self, author):
        """Of the receipt on the author's HEAD. `store` puts it in a clone that has no other."""
        self.author = author
        self.commit = author.head
        self.clone = author.world.clone()
        self._repo = pygit2.Repository(str(self.clone.path))
        bundles = [json.loads(line) for line in author.sh("git notes --ref=receipts show HEAD").splitlines()]
        self.bundle = next(
            b for b in bundles if b'"kind":"change"' in base64.b64decode(b["dsseEnvelope"]["payload"])
        )
        self.statement = json.loads(base64.b64decode(self.bundle["dsseEnvelope"]["payload"]))
        self.manifest = self.statement["predicate"]
        source = pygit2.Repository(str(author.path))
        index = pygit2.Index()
        index.read_tree(
            source.revparse_single(
                author.sh("git for-each-ref --format='%(refname)' refs/receipts/local")
            ).tree
        )
        self.artifacts = {
            entry.path[10:].replace("/", ""): source[entry.id].data
            for entry in index
            if entry.path.startswith("artifacts/")
        }

    def digest_of(self, name):
        return next(artifact["sha256"] for artifact in self.manifest["artifacts"] if artifact["name"] == name)

    def artifact(self, name):
        return self.artifacts[self.digest_of(name)]

    def replace(self, name, data):
        """Swaps an artifact and mends each mention of it, so that only the links inside it are broken."""
        old = self.digest_of(name)
        self.artifacts[sha256(data)] = data
        self.statement = json.loads(json.dumps(self.statement).replace(old, sha256(data)))
        self.manifest = self.statement["predicate"]
        next(a for a in self.manifest["artifacts"] if a["sha256"] == sha256(data))["size"] = len(data)

    def store(self, sign=True, payload=None, raw=None):
        payload = payload or rfc8785.dumps(self.statement)
        envelope = self.bundle["dsseEnvelope"]
        envelope["payload"] = base64.b64encode(payload).decode()
        if sign:
            pem = max(Path(self.author.env["HOME"], ".config/git-receipt/keys").glob("*.key")).read_bytes()
            message = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
            signature = serialization.load_pem_private_key(pem, None).sign(message)
            envelope["signatures"] = [{"sig": base64.b64encode(signature).decode()}]
        raw = raw or rfc8785.dumps(self.bundle)
        files = {f"artifacts/{fan_out(name)}": data for name, data in self.artifacts.items()}
        files[f"commits/{fan_out(self.commit)}-{sha256(raw)}.json"] = raw + b"\n"
        index = pygit2.Index()
        for path, data in files.items():
            index.add(pygit2.IndexEntry(path, self._repo.create_blob(data), pygit2.enums.FileMode.BLOB))
        who = pygit2.Signature("forger", "forger@example.com")
        commit = self._repo.create_commit(None, who, who, "forged", index.write_tree(self._repo), [])
        self._repo.references.create("refs/receipts/forged", commit, force=True)
        return self.clone

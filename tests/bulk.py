"""Commits and their receipts by the hundred, written from docs/format.md and not by the recorder."""

import base64
import copy
import json
import os
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pygit2
import rfc8785
from cryptography.hazmat.primitives import serialization
from forgery import Forgery, fan_out, sha256

import git_receipt

UNKNOWN = {"by": "unknown", "agent": None, "model": None}


def agent(model):
    return {"by": "agent", "agent": "claude", "model": model, "turn": {"session": "0" * 32, "sequence": 1}}


class Bulk:
    """Works in a visitor's clone. Each receipt borrows the session of one that the author really recorded."""

    def __init__(self, author):
        author.record("c.txt", 1)
        author.push()
        self.template = Forgery(author)
        self.clone = self.template.clone
        self.repo = pygit2.Repository(str(self.clone.path))
        self.main = self.clone.head
        self.files = {f"artifacts/{fan_out(name)}": data for name, data in self.template.artifacts.items()}
        pem = max(Path(author.env["HOME"], ".config/git-receipt/keys").glob("*.key")).read_bytes()
        self._key, self._serial = serialization.load_pem_private_key(pem, None), count()

    def read(self, commit, path):
        return self.repo[commit].tree[path].data.decode()

    def line(self, commit, path, number, text):
        """The edit that replaces one line of a file."""
        lines = self.read(commit, path).splitlines(keepends=True)
        lines[number - 1] = text + "\n"
        return {path: "".join(lines)}

    def plain(self, parents, edits=(), tree=None):
        """A commit with no receipt. `edits` has each file's text, or None to delete it."""
        builder = self.repo.TreeBuilder(self.repo[tree] if tree else self.repo[parents[0]].tree)
        for path, text in dict(edits).items():
            if text is None:
                builder.remove(path)
            else:
                builder.insert(path, self.repo.create_blob(text.encode()), pygit2.enums.FileMode.BLOB)
        who = pygit2.Signature("ana", "ana@example.com")
        return str(
            self.repo.create_commit(None, who, who, f"c{next(self._serial)}", builder.write(), parents)
        )

    def record(self, parent, edits, fork=None, previous=None, by=UNKNOWN):
        commit = self.plain([parent], edits)
        self.sign(commit, parent, fork or self.main, previous, {"changes": self.changes(parent, commit)}, by)
        return commit

    def merged_tree(self, ours, theirs):
        return self.repo.merge_commits(ours, theirs).write_tree(self.repo)

    def merge(self, ours, theirs, both=False, resolved=(), by=UNKNOWN):
        """Merges `theirs` into the recorded branch `ours`. With `both`, each parent gets a receipt, as in format 1."""
        tree = self.repo[ours].tree.id if resolved else self.merged_tree(ours, theirs)
        commit = self.plain([ours, theirs], resolved, tree)
        common = str(self.repo.merge_base(ours, theirs))
        for base, other in [(theirs, ours), (ours, theirs)][: 1 + both]:
            brings = [{key: c[key] for key in ("path", "old", "new")} for c in self.changes(common, other)]
            resolutions = [{"path": path, "origin": "session"} for path in resolved]
            merge = {"other": other, "previous": other, "brings": brings, "resolved": resolutions}
            changes = [change | {"origin": "merged"} for change in self.changes(base, commit)]
            fork = str(self.repo.merge_base(base, self.main))
            self.sign(commit, base, fork, None, {"changes": changes, "merge": merge}, by)
        return commit

    def squash(self, tip, edits=()):
        self.main = self.plain([self.main], edits, self.merged_tree(self.main, tip))

    def changes(self, parent, commit):
        def version(file):
            return {"mode": "100644", "id": str(file.id)} if file.mode else None

        def size(file):
            return self.repo[file.id].size if file.mode else 0

        return [
            {
                "path": diff.delta.new_file.path,
                "old": version(diff.delta.old_file),
                "new": version(diff.delta.new_file),
                "origin": "session",
                "growth": size(diff.delta.new_file) - size(diff.delta.old_file),
                "hunks": [[h.old_start - bool(h.old_lines), h.old_lines, h.new_lines, 0] for h in diff.hunks],
            }
            for diff in self.repo.diff(parent, commit, context_lines=0)
        ]

    def sign(self, commit, base, fork, previous, document, by):
        data = rfc8785.dumps(document | {"authors": [by]})
        statement = copy.deepcopy(self.template.statement)
        manifest = statement["predicate"]
        manifest |= {"base": base, "fork": fork, "previous": previous, "patch": sha256(data)}
        listed = next(artifact for artifact in manifest["artifacts"] if artifact["name"] == "patch")
        listed |= {"sha256": sha256(data), "size": len(data)}
        statement["subject"][0] = {
            "name": f"git+commit:{commit}",
            "digest": {"sha256": sha256(self.repo[commit].read_raw())},
            "annotations": {"gitCommit": commit, "gitTree": str(self.repo[commit].tree.id)},
        }
        payload = json.dumps(statement, sort_keys=True, separators=(",", ":")).encode()
        signature = self._key.sign(b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload))
        envelope = self.template.bundle["dsseEnvelope"] | {
            "payload": base64.b64encode(payload).decode(),
            "signatures": [{"sig": base64.b64encode(signature).decode()}],
        }
        raw = rfc8785.dumps(self.template.bundle | {"dsseEnvelope": envelope})
        self.files[f"artifacts/{fan_out(sha256(data))}"] = data
        self.files[f"commits/{fan_out(commit)}-{sha256(raw)}.json"] = raw + b"\n"

    def publish(self):
        """Checks out main, stores the receipts, and prunes every other branch, as a forge would have."""
        index = pygit2.Index()
        for path, data in self.files.items():
            index.add(pygit2.IndexEntry(path, self.repo.create_blob(data), pygit2.enums.FileMode.BLOB))
        log = self.plain([], tree=index.write_tree(self.repo))
        self.clone.sh(
            f"git update-ref refs/receipts/bulk {log}; git reset -q --hard {self.main}\n"
            "git update-ref refs/remotes/origin/main HEAD; git prune --expire=now"
        )

    def call(self, name, *args, **options):
        """A function of the Python API, in this process."""
        with patch.dict(os.environ, self.clone.env, clear=True):
            return getattr(git_receipt, name)(*args, repo=self.clone.path, offline=True, **options)

    def verdict(self):
        self.publish()
        return self.call("verify").commits[-1]

"""Real repositories, driven through the real command, each person with a scratch HOME."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from functools import cache
from itertools import count
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).parent.parent
POLICY = ".git-receipt.toml"
# From 2.54 git also takes hooks from its config.
_HOOKS = "pre-commit prepare-commit-msg post-commit post-merge post-rewrite pre-push reference-transaction"
NO_HOOKS = "git -c core.hooksPath=/dev/null" + "".join(
    f" -c hook.receipt-{n}.enabled=false" for n in _HOOKS.split()
)


def numbered(name, lines=40):
    return "".join(f"{name} line {n}\n" for n in range(1, lines + 1))


def eventually(condition):
    """Waits for what a detached process does."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@cache
def validator(name):
    return jsonschema.Draft202012Validator(json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text()))


class Checkout:
    def __init__(self, world, path, person):
        self.world, self.path, self.person = world, path, person
        self.env = world.environment(person)

    def run(self, script, code=0, stdin=None, **env):
        """`code=None` takes any exit status."""
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=self.path,
            env=self.env | env,
            input=stdin or "",
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        shown = f"$ {script}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, shown
        assert code is None or done.returncode == code, shown
        return done

    def sh(self, script, code=0, **options):
        return self.run(script, code, **options).stdout.strip()

    def says(self, script, code=0, **options):
        done = self.run(script, code, **options)
        return done.stdout + done.stderr

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_text()

    def edit(self, name, line, text=None):
        lines = self.read(name).splitlines(keepends=True)
        lines[line - 1] = (text or f"{name} edit {next(self.world.serial)}") + "\n"
        self.write(name, "".join(lines))

    def commit(self, title=None):
        self.sh(f"git add -A && git commit -qm {shlex.quote(title or f'change {next(self.world.serial)}')}")
        return self.head

    def plain(self, name, line, text=None):
        """A commit that no session saw."""
        self.edit(name, line, text)
        return self.commit()

    def record(self, name, line, text=None):
        self.sh("git receipt start")
        self.edit(name, line, text)
        self.sh("git receipt stop")
        return self.commit()

    @property
    def head(self):
        return self.sh("git rev-parse HEAD")

    def push(self, args="origin HEAD"):
        self.sh(
            f"git push -q {args}"
            + ("" if (self.path / ".git/receipt/git-hook.sh").exists() else "; git receipt push")
        )

    def json(self, args, schema=None, code=0):
        document = json.loads(self.sh(f"git receipt {args} --json", code))
        validator(schema or args.split()[0]).validate(document)
        return document

    def report(self, args=""):
        done = self.run(f"git receipt verify --json {args}", code=None)
        assert done.returncode in (0, 1), done.stderr
        report = json.loads(done.stdout)
        validator("verify").validate(report)
        assert report["ok"] == (done.returncode == 0)
        return report

    def passes(self, args="", grade="verified"):
        report = self.report(args)
        assert (report["ok"], report["grade"]) == (True, grade), self.says(f"git receipt verify {args}", None)
        return report["commits"][-1]

    def fails(self, layer, reason, args=""):
        report = self.report(args)
        assert not report["ok"]
        result = next(commit for commit in report["commits"] if not commit["ok"])
        found = result["layers"][layer]
        assert (found["status"], found["reason"]) == ("fail", reason), self.says(
            f"git receipt verify {args}", None
        )
        return result

    def uncovered(self, args=""):
        """The paths that a failing verdict names."""
        report = self.report(args)
        assert not report["ok"]
        patches = [commit["layers"]["patch"] for commit in report["commits"]]
        return sorted(
            {path for patch in patches for how in ("added", "removed", "modified") for path in patch[how]}
        )

    def add_policy(self, top="", bottom=""):
        self.write(POLICY, top + self.read(POLICY) + bottom)


class World:
    # Where built projects are kept for copying, and the folder of the warm server's client. See conftest.py.
    templates = None
    warm = None

    def __init__(self, root):
        self.root = root
        self.origin = root / "origin.git"
        self.serial = count(1)

    def environment(self, person):
        home = self.root / f"home-{person}"
        if not home.exists():
            home.mkdir()
            (home / ".gitconfig").write_text(
                f"[user]\nname = {person}\nemail = {person}@example.com\n[init]\ndefaultBranch = main\n"
                '[advice]\ndetachedHead = false\n[protocol "file"]\nallow = always\n[maintenance]\nauto = false\n'
                "[core]\nfsync = none\n"
            )
        return {
            "HOME": str(home),
            "PATH": search_path(),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_EDITOR": "true",
            "GIT_TERMINAL_PROMPT": "0",
        }

    def folder(self, person="ana", name=None):
        path = self.root / (name or f"{person}-{next(self.serial)}")
        path.mkdir()
        return Checkout(self, path, person)

    def repository(self, person="ana", options=""):
        checkout = self.folder(person)
        checkout.sh(f"git init -q {options}")
        return checkout

    def clone(self, person="visitor", options="", url=None):
        """Through a URL, so that it gets only what refs reach."""
        checkout = self.folder(person)
        checkout.sh(f"git clone -q {options} {url or f'file://{self.origin}'} .")
        return checkout

    def project(self, policy="", hooks=True, options=""):
        """Ana's clone of a new project, whose policy trusts her."""
        if World.templates is None or any(self.root.iterdir()):
            return self._build(policy, hooks, options)
        template = (
            World.templates / hashlib.sha256(repr((policy, hooks, options, World.warm)).encode()).hexdigest()
        )
        if not template.exists():
            template.mkdir()
            World(template)._build(policy, hooks, options)
        subprocess.run(["cp", "-a", f"{template}/.", self.root], check=True)
        ana = Checkout(self, self.root / f"ana-{next(self.serial)}", "ana")
        ana.sh(f"git remote set-url origin {self.origin}; git update-index -q --refresh")
        return ana

    def _build(self, policy, hooks, options):
        ana = self.repository(options=options)
        for name in "abc":
            ana.write(f"{name}.txt", numbered(name))
        ana.sh(f"git init -q --bare {self.origin}; git receipt init {'' if hooks else '--no-hooks'}")
        ana.add_policy(*(("", policy) if policy.startswith("[") else (policy,)))
        ana.sh(
            f"git add -A; git -c core.hooksPath=/dev/null commit -qm 'first {self.root.name}'\n"
            f"git remote add origin {self.origin}; git push -q --no-verify -u origin main\n"
            "git remote set-head origin main; git config push.default current"
        )
        return ana

    def colleague(self, maintainer, person="ben"):
        """A second trusted signer."""
        other = self.clone(person)
        other.sh(
            "git receipt init; git commit -qm 'trust'; git push -q --no-verify; git config push.default current"
        )
        maintainer.sh("git pull -q --ff-only origin main")
        return other

    @property
    def server(self):
        return Checkout(self, self.origin, "forge")

    def upstream(self, script):
        """Moves main, as someone without git-receipt."""
        other = self.clone("upstream")
        other.sh(f"{script}\ngit add -A; git commit -qm upstream; git push -q")

    def land(self, branch, how="squash", tamper=""):
        """As a forge does: then the branch is deleted and its objects are pruned."""
        forge = self.clone("forge")
        merge = {
            "squash": f"git merge -q --squash origin/{branch}\n{tamper}\ngit add -A; git commit -qm landed",
            "merge": f"git merge -q --no-ff --no-commit origin/{branch}\n{tamper}\ngit add -A; git commit -qm landed",
            "rebase": f"git checkout -q {branch}; git rebase -qf main; git checkout -q main; git merge -q {branch}",
        }[how]
        forge.sh(f"{merge}\ngit push -q origin main :{branch}")
        self.server.sh("git gc -q --prune=now")
        return self.clone()

    def published(self, where=None):
        """Every object on the server, with what is encoded inside the bundles."""
        import base64
        import re

        args = ["git", "--git-dir", where or self.origin, "cat-file", "--batch-all-objects", "--batch"]
        raw = subprocess.run(args, capture_output=True, check=True, env=self.environment("forge")).stdout
        return raw + b"".join(map(base64.b64decode, re.findall(rb'"payload":"([^"]+)"', raw)))


@cache
def git_version():
    return tuple(map(int, subprocess.check_output(["git", "version"], text=True).split()[2].split(".")[:2]))


def need(program):
    """CI installs every program that a test needs, so there a missing one is a failure."""
    path = shutil.which(program, path=search_path())
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{program} is not installed")
    assert path, f"{program} is not installed"
    return path


def search_path():
    folders = [World.warm, str(Path(sys.executable).parent), os.environ["PATH"], str(ROOT / ".tools" / "bin")]
    return os.pathsep.join(filter(None, folders))

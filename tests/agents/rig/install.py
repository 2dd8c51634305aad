"""Installs Node and the pinned clients in the folder that AGENT_CLIENTS names. It runs none of their code."""

import json
import os
import subprocess
import sys
from pathlib import Path

from rig import jail
from rig.clients import CLIENTS, Client

ROOT = Path(__file__).resolve().parents[3]
FOLDER = Path(os.environ.get("AGENT_CLIENTS") or ROOT / ".agent-clients").resolve()
NODE = FOLDER / "node"


def modules(client: Client) -> Path:
    """The client's own node_modules."""
    return FOLDER / "clients" / client.name / "node_modules"


def is_installed(client: Client) -> bool:
    """Whether its pinned version is there."""
    manifest = modules(client) / client.package / "package.json"
    if not (modules(client) / client.program).exists():
        return False
    return bool(json.loads(manifest.read_text())["version"] == client.version)


def main() -> None:
    """Installs what is missing. It first checks that the clients could be run here."""
    if obstacle := jail.obstacle():
        sys.exit(obstacle)
    if not (NODE / "bin" / "node").exists():
        create = ["micromamba", "create", "-q", "-y", "-p", str(NODE), "-c", "conda-forge", "nodejs=24"]
        subprocess.run(create, check=True)
    environment = os.environ | {"PATH": f"{NODE / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    npm = "npm install --ignore-scripts --save-exact --no-package-lock --no-audit --no-fund --loglevel=error"
    for client in CLIENTS.values():
        if not is_installed(client):
            what = ["--prefix", str(modules(client).parent), f"{client.package}@{client.version}"]
            subprocess.run([*npm.split(), *what], env=environment, check=True)


if __name__ == "__main__":
    main()

"""Reduces the many ways to write a remote's URL to one."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

_DEFAULT_PORTS = {"ssh": "22", "git+ssh": "22", "ssh+git": "22", "git": "9418", "http": "80", "https": "443"}
_HOST = r"(?P<host>\[[^]/]+\]|[^:/@]+)"
_URL = re.compile(rf"(?P<scheme>[A-Za-z][\w+.-]*)://(?:[^/?#]*@)?{_HOST}(?::(?P<port>\d*))?(?P<path>/.*)?")
# Git reads it so only if no slash comes before the first colon.
_SCP = re.compile(rf"(?:[^/:]*@)?{_HOST}:(?P<path>(?!:|//).*)")


def normalised(url: str, base: Path) -> str:
    """`host[:port]/path`, or an absolute path, with no scheme, credentials or `.git`. A relative path starts at `base`."""
    if url.startswith("file://"):
        return _local("/" + unquote(url.removeprefix("file://")).partition("/")[2], base)
    if parts := _URL.fullmatch(url):
        host = parts["host"].lower()
        if parts["port"] and parts["port"] != _DEFAULT_PORTS.get(parts["scheme"].lower()):
            host += f":{parts['port']}"
        return f"{host}/{_bare(unquote(parts['path'] or '')).lstrip('/')}"
    if parts := _SCP.fullmatch(url):
        return f"{parts['host'].lower()}/{_bare(parts['path']).lstrip('/')}"
    # Only a remote helper knows what its address means.
    return url if ":" in url.partition("/")[0] else _local(url, base)


def _local(path: str, base: Path) -> str:
    return _bare(os.path.realpath(base / os.path.expanduser(path)))


def _bare(path: str) -> str:
    return path.rstrip("/").removesuffix(".git").rstrip("/")

"""The JSON Schemas, made from the very types that read and write each document."""

from typing import Any

import msgspec

from git_receipt.agents import neutral_events
from git_receipt.evidence import chain, events
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.bundle import Bundle
from git_receipt.evidence.manifest import Statement
from git_receipt.evidence.patch import Patch
from git_receipt.policy.model import Policy
from git_receipt.policy.recording import Trust
from git_receipt.record.doctor import Checkup
from git_receipt.record.readers import Readers
from git_receipt.record.status import Status
from git_receipt.report.blame import Blame
from git_receipt.report.claims import Claims
from git_receipt.report.log import Log
from git_receipt.report.review import Review
from git_receipt.report.stats import Stats
from git_receipt.report.stats_rows import CommitRow
from git_receipt.report.timeline import Replay
from git_receipt.report.why import Why
from git_receipt.verifier.result import Report, Undecided

TYPES: dict[str, object] = {
    "manifest": Statement,
    "bundle": Bundle,
    "patch": Patch,
    "baseline": Baseline,
    "event": chain.Event,
    "agent-event": neutral_events.Event,
    "policy": Policy,
    "verify": Report,
    "status": Status,
    "trust": Trust,
    "readers": Readers,
    "show": Review,
    "claims": Claims,
    "replay": Replay,
    "log": Log,
    "stats": Stats,
    "stats-row": CommitRow,
    "blame": Blame,
    "why": Why,
    "doctor": Checkup,
    "error": Undecided,
}


def schema(name: str) -> dict[str, Any]:
    """The JSON Schema of the document that has this name in TYPES."""
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(TYPES[name])}
    if name == "event":
        payloads, definitions = msgspec.json.schema_components(events.PAYLOADS.values())
        document["$defs"] |= definitions | {
            f"payload:{kind}": ref for kind, ref in zip(events.PAYLOADS, payloads, strict=True)
        }
    return document


def text(name: str) -> bytes:
    """That schema as a file."""
    return msgspec.json.format(msgspec.json.encode(schema(name)), indent=2) + b"\n"

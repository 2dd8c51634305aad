"""From format 2 on, a reader passes over what it does not know, unless the manifest calls it critical."""

import json

import pytest
import rfc8785
from forgery import Forgery, sha256


@pytest.fixture
def forgery(ana):
    ana.record("a.txt", 1)
    ana.push()
    return Forgery(ana)


def add_field(forgery, where):
    if where == "manifest":
        forgery.manifest["later"] = {"ratio": 0.5}
    elif where == "event":
        raw = forgery.artifact("events")
        session, payload = forgery.manifest["sessions"][0], {"later": 1}
        event = json.loads(raw.splitlines()[-1])["event"] | {
            "type": "later",
            "source": "another-agent",
            "sequence": session["count"],
            "previous_event_sha256": session["head"],
            "payload_sha256": sha256(rfc8785.dumps(payload)),
        }
        session |= {"count": session["count"] + 1, "head": sha256(rfc8785.dumps(event))}
        forgery.replace("events", raw + rfc8785.dumps({"event": event, "payload": payload}) + b"\n")
    else:
        forgery.replace(where, rfc8785.dumps(json.loads(forgery.artifact(where)) | {"later": 1}))


@pytest.mark.parametrize("where", ["manifest", "patch", "baseline", "event"])
def test_what_a_later_release_adds(forgery, where):
    add_field(forgery, where)
    clone = forgery.store()
    clone.passes("--offline")
    assert ("later" in clone.sh("git receipt show --offline; git receipt replay --offline")) == (
        where == "event"
    )
    forgery.manifest["critical"] = ["later"]
    forgery.store().fails("schema", "unknown-version", "--offline")
    forgery.manifest["critical"] = ["gate.result", "inherits"]
    forgery.store().passes("--offline")


@pytest.mark.parametrize("where", [None, "manifest", "patch", "baseline", "event"])
def test_format_1_stays_strict(forgery, where):
    forgery.statement["predicateType"] = "urn:git-receipt:manifest:v1"
    forgery.manifest["versions"]["format"] = 1
    if where:
        add_field(forgery, where)
    assert forgery.store().report("--offline")["ok"] == (where is None)

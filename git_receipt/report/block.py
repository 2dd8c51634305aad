"""A few lines to paste in a ticket, and the check that they say what the signed receipt says."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from git_receipt.errors import ReceiptError
from git_receipt.report.terminal import gate_state
from git_receipt.verifier.commit import Verdict

MAX_BYTES = 1 << 20
# A text with more is refused, since each block is verified.
_MOST = 10
_FIELDS = ("receipt", "commit", "signer", "time", "patch", "gates", "verdict")
_BLOCK = re.compile(
    "git-receiptv1;" + "".join(f"{name}:(?P<{name}>[^;]{{0,600}});" for name in _FIELDS) + "end;"
)
# What quoting and wrapping add. No value holds any of it, so all of it can go.
_NOISE = re.compile(r"""\\[nr]|&gt;|[\s>|#*/"'`\\\ufeff]+""")
# Longer values are cut, so that a block stays under 1,200 characters.
_NAME = 150
_GATES = 400


def _value(text: str, most: int) -> str:
    encoded = re.sub(
        r"[^\w@.+ -]", lambda found: quote(found[0], safe="") if found[0] != "~" else "%7E", text
    )
    return encoded if len(encoded) <= most else encoded[:most] + "..."


def fields(verdict: Verdict) -> dict[str, str]:
    """The block's values by name. None holds a character that quoting or wrapping adds."""
    result, cover = verdict.result, verdict.cover
    if not result.commit or not result.receipts:
        raise ReceiptError("a block needs a commit with a receipt", "Name such a commit.")
    last = cover.receipts[-1].manifest
    gates = [f"{_value(gate.name, 40)}={gate_state(gate)}" for gate in result.layers.gates.gates]
    shown, left_out = gates, 0
    while len(", ".join(shown)) > _GATES:
        left_out = max(2, left_out + 1)
        shown = [*gates[:-left_out], f"+{left_out} more"]
    values = [
        result.receipts[-1],
        result.commit,
        _value(result.layers.signature.signer or "UNVERIFIED", _NAME),
        last.sealed_at,
        f"sha256:{last.patch}",
        ", ".join(shown) or "none",
        f"{'pass' if result.ok else 'FAIL'} {result.grade}",
    ]
    return dict(zip(_FIELDS, values, strict=True))


def render(verdict: Verdict) -> Iterator[str]:
    """The block's lines."""
    yield from ["git-receipt v1;", *(f"{name}: {value};" for name, value in fields(verdict).items()), "end;"]


def read(raw: bytes) -> list[dict[str, str]]:
    """Every block in a text. One that is damaged is an error, so that it cannot hide behind a good one."""
    if len(raw) > MAX_BYTES:
        raise ReceiptError(f"the text is over {MAX_BYTES} bytes", "Pass just the block.")
    text = _NOISE.sub("", raw.decode(errors="replace"))
    blocks = [found.groupdict() for found in _BLOCK.finditer(text)]
    whole = len(blocks) == text.count("git-receiptv1;") and all(
        re.fullmatch("[0-9a-f]{40}", block["commit"]) for block in blocks
    )
    if not blocks or not whole or len(blocks) > _MOST:
        raise ReceiptError(
            f"the text must hold 1 to {_MOST} whole blocks", "Copy from `git-receipt v1;` to `end;`."
        )
    return blocks


def differences(block: dict[str, str], verdict: Verdict) -> list[str]:
    """The names of the fields in which a pasted block differs from the true one."""
    if not verdict.result.receipts:
        return ["receipt"]
    return [name for name, value in fields(verdict).items() if _NOISE.sub("", value) != block[name]]

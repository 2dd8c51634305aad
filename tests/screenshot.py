"""Regenerates docs/page.png from a made-up project with a few weeks of history: `python tests/screenshot.py`."""

import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from agent import Claude
from playwright.sync_api import sync_playwright
from world import NO_HOOKS, ROOT, World, need

from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.report import site

# Without these, Chromium calls its maker's servers as it starts.
OFF_THE_NETWORK = [
    *"--disable-gpu --disable-quic --no-first-run --disable-background-networking".split(),
    *"--disable-component-update --disable-sync".split(),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PYTEST = """#!/bin/sh
if [ -e ../broken ]; then echo '1 failed, 41 passed in 1.92s'; exit 1; fi
echo '42 passed in 1.87s'
"""
SONNET, OPUS = "claude-sonnet-4-5", "claude-opus-4-1"
# Days ago, title, module, the model if an agent worked, and what sets the commit apart.
WORK = [
    (22, "Add the invoice model", "invoice", SONNET, ""),
    (21, "Validate line items", "invoice", None, ""),
    (19, "Look up tax by region", "tax", OPUS, "mixed"),
    (16, "Export invoices as CSV", "export", SONNET, "untested"),
    (14, "Pin the date format", "export", None, "unrecorded"),
    (13, "Apply credit notes", "invoice", SONNET, "mixed"),
    (9, "Prorate plan changes", "plans", OPUS, ""),
    (8, "Reject negative quantities", "invoice", None, ""),
    (6, "Send payment reminders", "payments", SONNET, "mixed"),
    (5, "Fix a typo in the CSV header", "export", None, "unrecorded"),
    (2, "Round tax per line item", "tax", SONNET, "broken"),
    (1, "Fix rounding of refunds", "tax", None, ""),
    (0, "Retry failed payments with backoff", "payments", OPUS, "mixed"),
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=OFF_THE_NETWORK)


class Thorough(Claude):
    """Uses as many tokens as real work does."""

    def write_log(self, kind, message, **fields):
        if "usage" in message:
            message["usage"] = {"input_tokens": 21_000 * self.requests, "output_tokens": self.output_tokens}
        super().write_log(kind, message, **fields)


def function(title):
    return (
        f"def {title.lower().replace(' ', '_')}(invoice, rules):\n"
        f'    """{title}."""\n'
        "    total = Decimal(0)\n"
        "    for item in invoice.items:\n"
        "        total += rules.apply(item.price * item.quantity)\n"
        '    return total.quantize(Decimal("0.01"))\n\n\n'
    )


def build(world):
    dev = world.folder("dev", "billing")
    dev.write("../bin/pytest", PYTEST)
    dev.env["PATH"] = f"{world.root}/bin:{dev.env['PATH']}"

    def commit(title, days_ago, git="git"):
        when = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
        dev.sh(f'git add -A; {git} commit -qm "$TITLE"', TITLE=title, GIT_COMMITTER_DATE=when)

    for module in {module for _, _, module, _, _ in WORK}:
        dev.write(f"billing/{module}.py", "from decimal import Decimal\n\n\n")
    dev.sh("chmod +x ../bin/pytest; git init -q; git receipt init")
    commit("Start the billing service", 23, NO_HOOKS)
    dev.sh("git receipt install claude")
    for days_ago, title, module, model, twist in WORK:
        path = f"billing/{module}.py"
        if twist == "unrecorded":
            other = world.clone("ops", url=dev.path)
            other.write(path, other.read(path) + function(title))
            when = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
            other.sh(f"git commit -qam '{title}'", GIT_COMMITTER_DATE=when)
            dev.sh(f"git pull -q --ff-only {other.path} main")
            continue
        if model:
            claude = Thorough(dev, model)
            claude.output_tokens = 90 * len(title)
            claude.prompt(f"{title}, and run the tests.").write(path, dev.read(path) + function(title))
            dev.sh("touch ../broken" if twist == "broken" else "rm -f ../broken")
            if twist != "untested":
                claude.bash("pytest -q | tail -3")
            claude.stop("Done. All tests pass.").end()
        else:
            dev.write(path, dev.read(path) + function(title))
        if twist == "mixed":
            limits = [f"LIMIT_{n} = {n + 1}00\n" for n in range(1 + days_ago % 5)]
            dev.write(path, dev.read(path) + "".join(limits))
        commit(title, days_ago)
    return dev


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        dev = build(World(Path(folder)))
        page = browser.new_page(viewport={"width": 1040, "height": 608})
        page.set_content(site.history(Clone(Repo.discover(dev.path)), "main"))
        page.screenshot(path=ROOT / "docs" / "page.png")


if __name__ == "__main__":
    main()

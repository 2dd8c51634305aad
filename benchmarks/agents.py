"""The milliseconds that our hooks add under each real client. It needs root, and `make agent-clients` first.

Times are taken at the scripted model. The start is from launching the client to its first request, a call is from
one request to the next, and the end is from the last request to the client's exit.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "agents"))

from rig import jail
from rig.clients import CLIENTS, Client
from rig.machine import Machine


class Times(NamedTuple):
    """In milliseconds. `call` is the mean of a turn's calls."""

    start: float
    call: float
    end: float


def one_turn(machine: Machine, calls: int) -> Times:
    # Each command differs, since Gemini stops a model that repeats itself.
    run = machine.converse(*(machine.client.shell(f"echo {number} > out.txt") for number in range(calls)))
    first, *_, last = (request.at for request in run.requests if request.asker == "agent")
    return Times(1000 * (first - run.began), 1000 * (last - first) / calls, 1000 * (run.ended - last))


def set_up(root: Path, client: Client, floor: bool) -> dict[str, Machine]:
    """A machine for each way of running the client."""
    machines = {"none": Machine(root / "none", client), "ours": Machine(root / "ours", client)}
    machines["none"].repository(recorded=False)
    machines["ours"].repository()
    if floor and client.hooks_file:
        machines["no-op"] = Machine(root / "no-op", client)
        machines["no-op"].repository()
        machines["no-op"].rewrite_hooks(lambda _: "true")
    return machines


def measure(machines: dict[str, Machine], calls: int, rounds: int) -> dict[str, Times]:
    """The medians for each machine. They take turns, so that a change in load falls on all of them."""
    for machine in machines.values():
        # A client's first run unpacks it and fills its caches.
        one_turn(machine, 1)
    samples: dict[str, list[Times]] = {hooks: [] for hooks in machines}
    for _ in range(rounds):
        for hooks, machine in machines.items():
            samples[hooks].append(one_turn(machine, calls))
    return {
        hooks: Times(*map(statistics.median, zip(*times, strict=True))) for hooks, times in samples.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "clients", nargs="*", metavar="CLIENT", help=f"by default all of {', '.join(CLIENTS)}"
    )
    parser.add_argument("--calls", type=int, default=20, help="shell calls in a turn; by default 20")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each median; by default 5")
    parser.add_argument("--floor", action="store_true", help="also time the same hooks running only `true`")
    options = parser.parse_args()
    if unknown := set(options.clients) - set(CLIENTS):
        parser.error(f"no such client: {', '.join(sorted(unknown))}")
    if min(options.calls, options.rounds) < 1:
        parser.error("--calls and --rounds must be at least 1")
    if obstacle := jail.obstacle():
        sys.exit(obstacle)
    print("| Client | Hooks | Start-up and turn's start (ms) | Each call (ms) | Turn's end and exit (ms) |")
    print("|---|---|--:|--:|--:|")
    for name in options.clients or CLIENTS:
        with tempfile.TemporaryDirectory() as root:
            medians = measure(set_up(Path(root), CLIENTS[name], options.floor), options.calls, options.rounds)
        bare = medians.pop("none")
        print(f"| {name} | none | {bare.start:.0f} | {bare.call:.1f} | {bare.end:.0f} |")
        for hooks, times in medians.items():
            start, call, end = times.start - bare.start, times.call - bare.call, times.end - bare.end
            print(f"| {name} | {hooks} | {start:+.0f} | {call:+.1f} | {end:+.0f} |", flush=True)


if __name__ == "__main__":
    main()

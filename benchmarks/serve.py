"""What `serve` costs: warm answers to one client and to twenty at once, against the `verify` command.

python benchmarks/serve.py [--inputs FOLDER] [--runs N]
"""

import http.client
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from scratch import Scratch
from speed import Benchmarks, edit, main, receipt, row

CLIENTS = 20
REQUESTS = 50


def ask(address: str, path: str, body: str | None = None) -> float:
    """Milliseconds for one request on a new connection. Anything but a passing verdict ends the benchmark."""
    began = time.perf_counter()
    connection = http.client.HTTPConnection(address)
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    taken = (time.perf_counter() - began) * 1000
    if response.status != 200 or not json.loads(answer)["ok"]:
        sys.exit(f"{path}: {response.status} {answer.decode()}")
    return taken


class Serve(Benchmarks):
    def answers(self) -> None:
        work = self.project(1_000, 100)
        work.git("receipt", "start")
        edit(work, 3)
        work.sh("git receipt stop; git commit -qam work; git push -q")
        body = json.dumps({"block": work.git("receipt", "show", "--format", "block")})
        bare = Scratch(self.cache, Path(f"{work.path}.git"))
        command = ["git-receipt", "serve", "--port", "0"]
        with subprocess.Popen(
            command, cwd=bare.path, env=bare.env, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout
                self.measure(bare, urlsplit(server.stdout.readline()).netloc, body)
            finally:
                server.send_signal(signal.SIGINT)

    def measure(self, bare: Scratch, address: str, body: str) -> None:
        verify = partial(receipt, bare, "verify --json HEAD")
        commit = partial(ask, address, "/v1/commits/HEAD")
        block = partial(ask, address, "/v1/verify-receipt", body)

        def after_a_push() -> float:
            bare.git("tag", f"at-{time.time_ns()}", "HEAD")
            return commit()

        def crowd() -> list[float]:
            with ThreadPoolExecutor(CLIENTS) as pool:
                return list(pool.map(lambda request: request(), [commit, block] * (CLIENTS * REQUESTS // 2)))

        row("`GET /v1/commits/HEAD`, warm", self.medians(commit, verify), "`verify`", 0.2)
        row("`POST /v1/verify-receipt`, warm", self.medians(block, verify), "`verify`", 0.2)
        row("`GET /v1/commits/HEAD`, after a ref moved", self.medians(after_a_push, verify), "`verify`")
        began = time.perf_counter()
        times = crowd()
        rate = len(times) / (time.perf_counter() - began)
        row(f"Both, from {CLIENTS} clients at once", [median(times), *self.medians(verify)], "`verify` alone")
        print(
            f"{len(times):,} requests with no error, {rate:.0f} a second, 99% within {quantiles(times, n=100)[98]:.0f} ms."
        )


if __name__ == "__main__":
    main(Serve, ["answers"])

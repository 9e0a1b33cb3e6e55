"""A daemon for the whole-job benchmarks, and the two ways to time it: alone and under load."""

import argparse
import http.client
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jobs_wrk import BENCH, CORES, Check, Post, Wrk, loading, wait_out

START_SECONDS = 180


@dataclass
class Request:
    body: bytes
    options: dict[str, str]

    @property
    def target(self) -> str:
        return "/v1/process?" + urlencode(self.options)

    def having(self, **options: str) -> "Request":
        return Request(self.body, self.options | options)

    def shares(self, check: Check, connections: int) -> list[list[Post]]:
        """The same request for each of wrk's threads."""
        return [[Post(self.target, self.body, check)]] * max(1, min(CORES // 4, connections))


@dataclass
class Answer:
    body: bytes
    ms: float
    executor: str
    stages_ms: dict[str, float]


@dataclass
class Load:
    """Every answer in `rate` was checked. The CPU time is the daemon's, for each answer."""

    rate: float
    cpu_ms: float
    p50_ms: float
    p90_ms: float
    p99_ms: float
    executors: dict[str, int]


class Daemon:
    def __init__(self, pid: int, port: int) -> None:
        self.proc = Path("/proc", str(pid))
        self.port = port
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def get(self, path: str) -> str:
        self.connection.close()
        self.connection.request("GET", path)
        return self.connection.getresponse().read().decode()

    def devices(self) -> list[dict[str, Any]]:
        return list(json.loads(self.get("/v1/devices"))["devices"])

    def executors(self) -> list[str]:
        return sorted({d["executor"] for d in self.devices() if d["state"] == "ready"})

    def jobs_done(self) -> Counter[str]:
        return sum((Counter({d["executor"]: d["jobs"]}) for d in self.devices()), Counter())

    def gpu_decodes(self) -> int:
        [count] = re.findall(r"^rasterd_gpu_jpeg_decodes_total (\S+)$", self.get("/metrics"), re.M)
        return int(float(count))

    def cpu_seconds(self) -> float:
        """With that of its workers, living or ended."""
        ticks = 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                if self.proc.name in (stat.parent.name, fields[1]):
                    ticks += sum(map(int, fields[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def post(self, request: Request) -> Answer:
        start = time.perf_counter()
        self.connection.request("POST", request.target, request.body)
        response = self.connection.getresponse()
        body = response.read()
        ms = (time.perf_counter() - start) * 1e3
        if response.status != 200:
            sys.exit(f"{request.target}: {response.status} {body.decode(errors='replace')}")
        stages = re.findall(r"(\w+);dur=([\d.]+)", response.headers["Server-Timing"])
        return Answer(
            body, ms, response.headers["Rasterd-Executor"], {k: float(v) for k, v in stages}
        )

    def alone(self, requests: list[Request], check: Check, rounds: int) -> list[Answer]:
        """The median answer to each request. They take turns, in any order: each warms the next."""
        self.connection.close()
        shuffler, answers = random.Random(0), []
        for _ in range(rounds):
            order = shuffler.sample(range(len(requests)), len(requests))
            row = {index: self.post(requests[index]) for index in order}
            answers.append([row[index] for index in sorted(row)])
        if not all(map(check, {answer.body for row in answers for answer in row})):
            sys.exit(f"{requests[0].target}: a wrong answer")
        settled = answers[rounds // 4 :]
        return [sorted(column, key=lambda a: a.ms)[len(column) // 2] for column in zip(*settled)]

    def loaded(
        self, request: Request, check: Check, connections: int, overload_pause_ms: int = 0
    ) -> AbstractContextManager[Wrk]:
        shares = request.shares(check, connections)
        return loading(self.port, shares, connections, overload_pause_ms)

    def under_load(self, request: Request, check: Check, connections: int, seconds: float) -> Load:
        return self.under_posts(request.shares(check, connections), connections, seconds)

    def under_posts(self, shares: list[list[Post]], connections: int, seconds: float) -> Load:
        """The rate is that of a steady load; the latencies include its start."""
        with loading(self.port, shares, connections) as wrk:
            cpu_before = self.cpu_seconds()
            window = wait_out(seconds)
            cores = (self.cpu_seconds() - cpu_before) * 1e3 / len(window)
        self.await_idle()
        rate = wrk.rate(window)
        return Load(
            rate=rate,
            cpu_ms=cores * 1e3 / rate if rate else math.inf,
            executors=wrk.report["executors"],
            **wrk.report["latency"],
        )

    def await_idle(self) -> None:
        """Jobs that wrk left behind must not slow the next measurement."""
        while re.search(r"^rasterd_(jobs_running|queue_depth) [1-9]", self.get("/metrics"), re.M):
            time.sleep(0.02)


@contextmanager
def serving(binary: Path, executors: str | None, *settings: str) -> Iterator[Daemon]:
    """A daemon on a free loopback port, with all its devices open."""
    command = [str(binary), "--listen", "127.0.0.1:0", *settings]
    command += ["--executors", executors] if executors else []
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield await_start(process, Path(log.name))
        finally:
            process.terminate()


def await_start(process: "subprocess.Popen[bytes]", log: Path) -> Daemon:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"listening on http://[\d.]+:(\d+)", log.read_text()):
            daemon = Daemon(process.pid, int(found[1]))
            if "still starting" not in daemon.get("/ready") + daemon.get("/v1/devices"):
                return daemon
        time.sleep(0.05)
    sys.exit(f"rasterd did not start:\n{log.read_text()}")


def command_line(description: str | None) -> argparse.ArgumentParser:
    """The arguments that all these benchmarks take."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rasterd", type=Path, default=BENCH.parent / "build" / "rasterd")
    parser.add_argument("--executors", help="which the daemon opens (default: all)")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    return parser


def describe_machine(daemon: Daemon) -> dict[str, Any]:
    names = sorted({d["name"] for d in daemon.devices() if d["state"] == "ready"})
    print(f"{CORES} cores; {'; '.join(names)}")
    return {"cores": CORES, "devices": names}


def save(path: Path | None, results: dict[str, Any]) -> None:
    if path:
        path.write_text(json.dumps(results, indent=1) + "\n")

#!/usr/bin/env python3
"""Throughput at ten times the daemon's capacity, as a ratio to its peak in the same run."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, save, serving
from jobs_pictures import check_for
from jobs_wrk import BENCH, CORES, Check

FACTOR = 10
QUEUE = 8 * CORES
CONNECTIONS = min(FACTOR * (QUEUE + CORES), 900)


def answers_by_status(daemon: Daemon) -> dict[str, float]:
    pattern = r'^rasterd_requests_total\{route="[^"]*process",status="(\d+)"\} (\S+)$'
    return {status: float(n) for status, n in re.findall(pattern, daemon.get("/metrics"), re.M)}


def slowest_health_ms(daemon: Daemon, load: "subprocess.Popen[bytes]") -> float:
    slowest = 0.0
    while load.poll() is None:
        start = time.perf_counter()
        daemon.get("/health")
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.1)
    return slowest * 1e3


def overload(
    daemon: Daemon, request: Request, check: Check, rate: float, seconds: int
) -> dict[str, float]:
    """Offers `rate` requests a second. Exits unless each answer is right or a refusal."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "body").write_bytes(request.body)
        # The connections that hold a place in the queue make no further offers.
        pause_ms = round(1e3 * (CONNECTIONS - QUEUE - CORES) / rate)
        settings = {"OVERLOAD_BASE": str(BENCH / "jobs.lua"), "OVERLOAD_PAUSE_MS": str(pause_ms)}
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s", "-s"]
        command += [str(BENCH / "overload.lua"), f"http://127.0.0.1:{daemon.port}{request.target}"]
        environment = os.environ | settings | {"JOBS_FOLDER": name}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as load:
            health_ms = slowest_health_ms(daemon, load)
        report = json.loads((folder / "report.json").read_text())
        wrong = [path for path in folder.glob("answer-*") if not check(path.read_bytes())]
    statuses = answers_by_status(daemon)
    # 499: wrk hung up at its end.
    if (
        wrong
        or set(statuses) - {"200", "499", "503"}
        or report["failures"] > statuses.get("503", 0)
    ):
        sys.exit(f"{len(wrong)} wrong answers, {report['failures']} failures; statuses {statuses}")
    served = sum(report["executors"].values())
    return {
        "served": served / report["seconds"],
        "offered": (served + report["failures"]) / report["seconds"],
        "slowest_health_ms": health_ms,
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--ops", default="gaussian(sigma=3)")
    parser.add_argument("--seconds", type=int, default=10)
    args = parser.parse_args()
    request = Request(args.photo.read_bytes(), {"ops": args.ops})
    os.environ["RASTERD_QUEUE"] = str(QUEUE)
    with serving(args.rasterd, args.executors) as daemon:
        check = check_for(daemon, request)
        peak = daemon.under_load(request, check, QUEUE // 2, args.seconds).rate
        figures = overload(daemon, request, check, FACTOR * peak, args.seconds)
    print(
        f"peak {peak:.0f}/s; offered {figures['offered'] / peak:.1f} x that, it served "
        f"{figures['served'] / peak:.0%}; slowest /health {figures['slowest_health_ms']:.0f} ms"
    )
    save(args.json, {"peak": peak} | figures)


if __name__ == "__main__":
    main()

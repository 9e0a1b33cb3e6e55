#!/usr/bin/env python3
"""Throughput at ten times the daemon's capacity, as a ratio to its peak in the same run."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, save, serving
from jobs_pictures import check_for
from jobs_wrk import CORES, Check, Window, wait_out

FACTOR = 10
QUEUE = 8 * CORES
CONNECTIONS = min(FACTOR * (QUEUE + CORES), 900)


def slowest_health_ms(daemon: Daemon, window: Future[Window]) -> float:
    slowest = 0.0
    while not window.done():
        start = time.perf_counter()
        daemon.get("/health")
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.1)
    return slowest * 1e3


def overload(
    daemon: Daemon, request: Request, check: Check, rate: float, seconds: int
) -> dict[str, float]:
    """Offers `rate` requests a second. Exits unless each answer is right or a refusal."""
    # The connections that hold a place in the queue make no further offers.
    pause_ms = max(1, round(1e3 * (CONNECTIONS - QUEUE - CORES) / rate))
    with daemon.loaded(request, check, CONNECTIONS, pause_ms) as wrk, ThreadPoolExecutor() as timer:
        window = timer.submit(wait_out, seconds)
        health_ms = slowest_health_ms(daemon, window)
    served = wrk.rate(window.result())
    return {
        "served": served,
        "offered": served + wrk.refusal_rate(window.result()),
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

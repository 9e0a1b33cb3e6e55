#!/usr/bin/env python3
"""How a job's time and peak memory grow with its pixels, on every executor."""

import re
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, tiled
from jobs_wrk import Check

SIZES = ["4000x3000", "8000x6000", "12000x10000"]
CHAIN = "gaussian(sigma=3)"
ROUNDS = 6


def status_mb(daemon: Daemon, field: str) -> float:
    found = re.search(rf"^{field}:\s*(\d+) kB", (daemon.proc / "status").read_text(), re.M)
    assert found
    return int(found[1]) * 1024 / 1e6


def device_mb(daemon: Daemon) -> float:
    """What the pools hold. They keep what jobs give back, so just after a job this is its peak."""
    held = re.findall(
        r"^rasterd_device_memory_used_bytes\{(?!.*openmp).*\} (\S+)$", daemon.get("/metrics"), re.M
    )
    return sum(map(float, held)) / 1e6


def measure(daemon: Daemon, request: Request, check: Check) -> dict[str, float]:
    (daemon.proc / "clear_refs").write_text("5")  # Resets the peak.
    host_before, device_before = status_mb(daemon, "VmRSS"), device_mb(daemon)
    [answer] = daemon.alone([request], check, ROUNDS)
    return {
        "ms": answer.ms,
        "host_mb": status_mb(daemon, "VmHWM") - host_before,
        "device_mb": device_mb(daemon) - device_before,
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="tiled to each size")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="WxH")
    args = parser.parse_args()
    cases = []
    with serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        executors = daemon.executors()
        for size in args.sizes:
            width, height = map(int, size.split("x"))
            request = Request(tiled(args.photo, width, height, "jpeg"), {"ops": CHAIN})
            cases.append((width * height / 1e6, request, check_for(daemon, request)))
    results = []
    for executor in executors:
        for megapixels, request, check in cases:
            # A new daemon, so that no pool holds memory of an earlier size.
            with serving(args.rasterd, executor) as daemon:
                figures = measure(daemon, request.having(executor=executor), check)
            results.append({"executor": executor, "megapixels": megapixels} | figures)
            cells = (f"{k} {v:7.1f} ({v / megapixels:5.2f}/MP)" for k, v in figures.items())
            print(f"{executor:7}{megapixels:5.0f} MP ", *cells, flush=True)
    save(args.json, {"machine": machine, "chain": CHAIN, "scaling": results})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times five widths of a JPEG made by one request with `outputs`, against five requests.

    bench/outputs.py [--executor openmp] PHOTO...

The two ways take turns, on each photo in turn. The five requests go one after another, on one
connection. Every picture is held to the exact route's, outside the timed part.
"""

import email
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for

CHAINS = {f"w{width}": f"resize(width={width})" for width in (320, 640, 960, 1280, 1600)}
OUTPUTS = json.dumps([{"name": name, "ops": ops} for name, ops in CHAINS.items()])

Way = Callable[[Daemon, Request], tuple[list[bytes], float]]


def apart(daemon: Daemon, request: Request) -> tuple[list[bytes], float]:
    answers = [daemon.post(request.having(ops=ops)) for ops in CHAINS.values()]
    return [answer.body for answer in answers], sum(answer.ms for answer in answers)


def together(daemon: Daemon, request: Request) -> tuple[list[bytes], float]:
    answer = daemon.post(request.having(outputs=OUTPUTS))
    boundary = answer.body[2 : answer.body.index(b"\r\n")]
    head = b"Content-Type: multipart/form-data; boundary=" + boundary + b"\r\n\r\n"
    parts = [
        part.get_payload(decode=True)
        for part in email.message_from_bytes(head + answer.body).walk()
    ]
    return [part for part in parts if isinstance(part, bytes)], answer.ms


def measure(daemon: Daemon, requests: list[Request], rounds: int) -> dict[str, dict[str, float]]:
    """The median wall time and the daemon's mean CPU time, in milliseconds for all five."""
    ways: dict[str, Way] = {"five requests": apart, "one request": together}
    checks = [[check_for(daemon, r.having(ops=ops)) for ops in CHAINS.values()] for r in requests]
    wall: dict[str, list[float]] = {name: [] for name in ways}
    cpu: dict[str, list[float]] = {name: [] for name in ways}
    for turn in range(rounds + 1):
        index = turn % len(requests)
        for name, way in ways.items():
            before = daemon.cpu_seconds()
            pictures, ms = way(daemon, requests[index])
            wall[name].append(ms)
            cpu[name].append((daemon.cpu_seconds() - before) * 1e3)
            if not all(check(file) for check, file in zip(checks[index], pictures, strict=True)):
                sys.exit(f"{name}: a wrong picture")
    # The first turn only warms the daemon's buffers.
    return {
        name: {
            "wall_ms": statistics.median(wall[name][1:]),
            "cpu_ms": statistics.mean(cpu[name][1:]),
        }
        for name in ways
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--executor", default="openmp", help="which runs the jobs")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("photos", type=Path, nargs="+")
    args = parser.parse_args()
    options = {"executor": args.executor, "format": "jpeg", "quality": "80"}
    requests = [Request(path.read_bytes(), options) for path in args.photos]
    with serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        times = measure(daemon, requests, args.rounds)
    five, one = times.values()
    ratio = {kind: one[kind] / five[kind] for kind in one}
    print(f"{'':14}{'wall ms':>9}{'CPU ms':>9}")
    for name, row in times.items():
        print(f"{name:14}{row['wall_ms']:9.1f}{row['cpu_ms']:9.1f}")
    print(f"{'ratio':14}{ratio['wall_ms']:9.2f}{ratio['cpu_ms']:9.2f}")
    save(args.json, {"machine": machine, "times": times, "ratio": ratio})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""What subpixel=true adds to a whole harris job, JPEG in: alone, and in turns under load."""

import json
import statistics
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for
from jobs_wrk import CORES

LONE_ROUNDS = 60


def measure(daemon: Daemon, file: bytes, threshold: float, seconds: float) -> dict[str, float]:
    requests = [
        Request(file, {"ops": f"harris(threshold={threshold},subpixel={subpixel})"})
        for subpixel in ("false", "true")
    ]
    checks = [check_for(daemon, request) for request in requests]
    rates: list[list[float]] = [[], []]
    for turn in 0, 1, 1, 0:
        rates[turn].append(daemon.under_load(requests[turn], checks[turn], 4 * CORES, seconds).rate)
    plain, refined = daemon.alone(
        requests, lambda answer: any(check(answer) for check in checks), LONE_ROUNDS
    )
    return {
        "threshold": threshold,
        "corners": json.loads(refined.body)["count"],
        "plain_ms": plain.ms,
        "refined_ms": refined.ms,
        "plain_rate": statistics.mean(rates[0]),
        "refined_rate": statistics.mean(rates[1]),
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="a JPEG file")
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.1, 0.01, 0.001])
    parser.add_argument("--seconds", type=float, default=1, help="for each turn")
    args = parser.parse_args()
    rows = []
    with serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        for threshold in args.thresholds:
            row = measure(daemon, args.photo.read_bytes(), threshold, args.seconds)
            rows.append(row)
            print(
                f"threshold {threshold}, {row['corners']} corners: "
                f"alone {row['plain_ms']:.2f} ms, {row['refined_ms'] / row['plain_ms'] - 1:+.1%}; "
                f"under load {row['plain_rate']:.0f}/s, "
                f"{row['plain_rate'] / row['refined_rate'] - 1:+.1%} for each job",
                flush=True,
            )
    save(args.json, {"machine": machine, "corners": rows})


if __name__ == "__main__":
    main()

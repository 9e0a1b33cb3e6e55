#!/usr/bin/env python3
"""The whole jobs of jobs.py on two builds of rasterd, which take turns in the order ABBA."""

import itertools
import statistics
from pathlib import Path

from jobs import CHAINS
from jobs_daemon import Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for
from jobs_wrk import CORES


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("baseline", type=Path, help="the other build's rasterd")
    parser.add_argument("photos", nargs="+", type=Path, help="JPEG files")
    parser.add_argument("--seconds", type=float, default=1, help="for each turn")
    parser.add_argument("--rounds", type=int, default=2, help="of four turns")
    args = parser.parse_args()
    results = []
    with (
        serving(args.rasterd, args.executors) as ours,
        serving(args.baseline, args.executors) as baseline,
    ):
        machine = describe_machine(ours)
        for photo, (job, chain) in itertools.product(args.photos, CHAINS.items()):
            request = Request(photo.read_bytes(), {"ops": chain})
            check = check_for(baseline, request)
            rates: dict[object, list[float]] = {ours: [], baseline: []}
            for daemon in [ours, baseline, baseline, ours] * args.rounds:
                rates[daemon].append(
                    daemon.under_load(request, check, 4 * CORES, args.seconds).rate
                )
            rate, other = statistics.mean(rates[ours]), statistics.mean(rates[baseline])
            print(
                f"{photo.name}, {job}: {rate:.0f}/s, {rate / other:.3f} x {other:.0f}", flush=True
            )
            results.append({"photo": photo.name, "job": job, "rate": rate, "baseline": other})
    save(args.json, {"machine": machine, "builds": results})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""How well executor=auto chooses: against each named executor, alone and under load."""

import itertools
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from jobs_daemon import CORES, Daemon, Load, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, tiled

SIZES = ["64x64", "256x256", "1024x768", "1600x1200", "4000x3000", "8000x6000"]
CHAINS = {"light": "invert", "heavy": "gaussian(sigma=8),sharpen"}
ALLOWED_RATIO, ALLOWED_EXTRA_MS = 1.15, 0.2


def table(figures: dict[str, float]) -> str:
    return "".join(f" {name} {figure:8.2f}" for name, figure in figures.items())


def compare_alone(daemon: Daemon, request: Request, pixels: int) -> dict[str, Any]:
    names = ["auto", *daemon.executors()]
    rounds = 60 if pixels < 1e6 else 16 if pixels < 2e7 else 8
    requests = [request.having(executor=name) for name in names]
    answers = daemon.alone(requests, check_for(daemon, request), rounds)
    times = {name: answer.ms for name, answer in zip(names, answers)}
    best = min(times[name] for name in names[1:])
    met = times["auto"] <= ALLOWED_RATIO * best + ALLOWED_EXTRA_MS
    verdict = f"{times['auto'] / best:.2f} x the best, on {answers[0].executor}"
    print(f"  ms {table(times)}  {verdict}{'' if met else '  MISSED'}", flush=True)
    return {"ms": times, "chosen": answers[0].executor, "met": met}


def compare_under_load(daemon: Daemon, request: Request, seconds: int) -> dict[str, Any]:
    """Where auto takes the best executor's route the two tie, so they take turns, and repeat."""
    check = check_for(daemon, request)

    def load(name: str) -> Load:
        return daemon.under_load(request.having(executor=name), check, 4 * CORES, seconds)

    load("auto")  # Fills the pools.
    rates = {name: load(name).rate for name in daemon.executors()}
    best = max(rates, key=rates.__getitem__)
    turns = [load(name) for name in ("auto", best, best, "auto")]
    autos, bests = turns[::3], turns[1:3]
    repeats = [rates[best], *(turn.rate for turn in bests)]
    rates[best] = statistics.mean(turn.rate for turn in bests)
    rates["auto"] = statistics.mean(turn.rate for turn in autos)

    ratio, spread = rates["auto"] / rates[best], max(repeats) / min(repeats) - 1
    answers = sum((Counter(turn.executors) for turn in autos), Counter())
    share = answers[best] / answers.total()
    verdict = (
        f"{ratio:.2f} x {best}, whose runs spread {spread:.0%}; it got {share:.0%} of the jobs"
    )
    print(f"  /s {table(rates)}  {verdict}{'' if ratio >= 1 else '  MISSED'}", flush=True)
    return {"rate": rates, "spread": spread, "share": share, "met": ratio >= 1}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="tiled to each size")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="WxH")
    parser.add_argument("--formats", nargs="+", default=["jpeg", "npy"], choices=["jpeg", "npy"])
    parser.add_argument("--seconds", type=int, default=3, help="for each load; 0 for none")
    args = parser.parse_args()
    results = []
    with serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        for file_format, size in itertools.product(args.formats, args.sizes):
            width, height = map(int, size.split("x"))
            file = tiled(args.photo, width, height, file_format)
            for weight, chain in CHAINS.items():
                print(f"{size} {file_format}, {weight}")
                request = Request(file, {"ops": chain})
                result = {"size": size, "format": file_format, "chain": chain}
                result["alone"] = compare_alone(daemon, request, width * height)
                if args.seconds:
                    result["load"] = compare_under_load(daemon, request, args.seconds)
                results.append(result)
    save(args.json, {"machine": machine, "routing": results})


if __name__ == "__main__":
    main()

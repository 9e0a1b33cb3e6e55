#!/usr/bin/env python3
"""How well executor=auto chooses: against each named executor, alone and under load."""

import itertools
from pathlib import Path
from typing import Any

from jobs_daemon import CORES, Daemon, Request, command_line, describe_machine, save, serving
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
    check = check_for(daemon, request)
    names = ["auto", *daemon.executors()]
    daemon.under_load(request, check, 4 * CORES, seconds)  # Fills the pools.
    rates = {
        name: daemon.under_load(request.having(executor=name), check, 4 * CORES, seconds).rate
        for name in names
    }
    ratio = rates["auto"] / max(rates[name] for name in names[1:])
    print(f"  /s {table(rates)}  {ratio:.2f} x the best{'' if ratio >= 1 else '  MISSED'}")
    return {"rate": rates, "met": ratio >= 1}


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

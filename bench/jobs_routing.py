#!/usr/bin/env python3
"""How well executor=auto chooses: against each named executor, alone and under load."""

import argparse
import itertools
import math
import statistics
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, tiled
from jobs_wrk import CORES, Check, Window, Wrk, wait_out

SIZES = ["64x64", "256x256", "1024x768", "1600x1200", "4000x3000", "8000x6000"]
CHAINS = {"light": "invert", "heavy": "gaussian(sigma=8),sharpen"}
CONNECTIONS = 4 * CORES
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


def duel(
    daemon: Daemon, requests: list[Request], check: Check, args: argparse.Namespace
) -> tuple[list[list[float]], list[Wrk]]:
    """Two loads take short turns, in the order ABBA, so that drift hits both alike."""
    windows: list[list[Window]] = [[], []]
    loads = []
    with ExitStack() as stack:
        for request in requests:
            loads.append(stack.enter_context(daemon.loaded(request, check, CONNECTIONS)))
            loads[-1].pause()
        for turn in range(2 * args.turns):
            side = (turn + 1) // 2 % 2
            daemon.await_idle()
            loads[side].resume()
            time.sleep(args.seconds / 2)
            windows[side].append(wait_out(args.seconds))
            loads[side].pause()
    daemon.await_idle()
    return [[load.rate(window) for window in own] for load, own in zip(loads, windows)], loads


def compare_under_load(
    daemon: Daemon, request: Request, args: argparse.Namespace
) -> dict[str, Any]:
    """Where auto takes the best executor's route the two tie, so the ratio comes with its error."""
    check = check_for(daemon, request)
    rates = {
        name: daemon.under_load(request.having(executor=name), check, CONNECTIONS, 1).rate
        for name in daemon.executors()
    }
    best = max(rates, key=rates.__getitem__)
    (autos, bests), (auto, _) = duel(
        daemon, [request.having(executor=name) for name in ("auto", best)], check, args
    )
    rates |= {best: statistics.mean(bests), "auto": statistics.mean(autos)}

    ratio = rates["auto"] / rates[best]
    gaps = [(ours - theirs) / rates[best] for ours, theirs in zip(autos, bests)]
    error = 2 * statistics.stdev(gaps) / math.sqrt(len(gaps))
    verdict = "ahead" if ratio - error > 1 else "MISSED" if ratio + error < 1 else "a tie"
    share = auto.report["executors"].get(best, 0) / sum(auto.report["executors"].values())
    summary = f"{ratio:.3f} +- {error:.3f} x {best}, which got {share:.1%}: {verdict}"
    print(f"  /s {table(rates)}  {summary}", flush=True)
    return {"rate": rates, "ratio": ratio, "error": error, "share": share, "verdict": verdict}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="tiled to each size")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="WxH")
    parser.add_argument("--formats", nargs="+", default=["jpeg", "npy"], choices=["jpeg", "npy"])
    parser.add_argument("--seconds", type=float, default=0.5, help="of a turn; 0 for no load")
    parser.add_argument("--turns", type=int, default=16, help="for each of auto and the best")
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
                    result["load"] = compare_under_load(daemon, request, args)
                results.append(result)
    save(args.json, {"machine": machine, "routing": results})


if __name__ == "__main__":
    main()

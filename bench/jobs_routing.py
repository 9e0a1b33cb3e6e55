#!/usr/bin/env python3
"""How well executor=auto chooses: against each named executor, alone and under load."""

import argparse
import itertools
import math
import statistics
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, tiled
from jobs_wrk import CORES, Check, Window, Wrk, wait_out

SIZES = ["64x64", "256x256", "1024x768", "1600x1200", "4000x3000", "8000x6000"]
CHAINS = {"light": "invert", "heavy": "gaussian(sigma=8),sharpen"}
CONNECTIONS = 4 * CORES
MOST_BYTES_UNDER_LOAD = 16e6  # wrk takes many seconds to grow its buffers any further.
# A machine's speed wanders, so turns are short: but long enough for each connection to be answered.
SHORTEST_TURN_SECONDS, ANSWERS_IN_A_TURN = 0.08, 3 * CONNECTIONS
IDLE_SECONDS = 1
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


@dataclass
class Side:
    """One of two loads that take turns. The jobs are those that ended within its windows."""

    request: Request
    rates: list[float] = field(default_factory=list)  # One for each round.
    jobs: Counter[str] = field(default_factory=Counter)
    gpu_decodes: int = 0

    def take_turn(self, daemon: Daemon, wrk: Wrk, seconds: float) -> Window:
        daemon.await_idle()
        wrk.resume()
        time.sleep(seconds / 2)
        jobs, decodes = daemon.jobs_done(), daemon.gpu_decodes()
        window = wait_out(seconds)
        self.jobs += daemon.jobs_done() - jobs
        self.gpu_decodes += daemon.gpu_decodes() - decodes
        wrk.pause()
        return window


def play_round(
    daemon: Daemon, sides: list[Side], check: Check, turn: float, seconds: float
) -> None:
    """Turns in the order ABBA, so that drift hits both alike.

    Each round has new connections, because one set can stay a little faster than another.
    """
    with ExitStack() as stack:
        loads = []
        for side in sides:
            loads.append(stack.enter_context(daemon.loaded(side.request, check, CONNECTIONS)))
            loads[-1].pause()
        order = (0, 1, 1, 0) * max(1, round(seconds / (4 * turn)))
        turns = [(i, sides[i].take_turn(daemon, loads[i], turn)) for i in order]
    daemon.await_idle()
    for index, (side, wrk) in enumerate(zip(sides, loads)):
        side.rates.append(statistics.mean(wrk.rate(window) for i, window in turns if i == index))


def twice_the_error(values: list[float]) -> float:
    return 2 * statistics.stdev(values) / math.sqrt(len(values))


def compare_under_load(
    daemon: Daemon, request: Request, args: argparse.Namespace
) -> dict[str, Any]:
    """Where auto takes the best executor's route the two tie, so the ratio comes with its error."""
    check = check_for(daemon, request)
    # First and by itself, since another executor's load can help auto to find its way.
    time.sleep(IDLE_SECONDS)
    rates = {
        name: daemon.under_load(
            request.having(executor=name), check, CONNECTIONS, args.seconds / 2
        ).rate
        for name in ["auto", *daemon.executors()]
    }
    from_idle = rates.pop("auto") / max(rates.values())
    best = max(rates, key=rates.__getitem__)
    turn = max(SHORTEST_TURN_SECONDS, ANSWERS_IN_A_TURN / rates[best])
    auto = Side(request.having(executor=best if args.control else "auto"))
    named = Side(request.having(executor=best))
    for number in range(args.rounds):
        sides = [named, auto] if number % 2 else [auto, named]
        play_round(daemon, sides, check, turn, args.seconds)
    rates |= {best: statistics.mean(named.rates), "auto": statistics.mean(auto.rates)}

    ratio = rates["auto"] / rates[best]
    error = twice_the_error([(a - b) / rates[best] for a, b in zip(auto.rates, named.rates)])
    verdict = "ahead" if ratio - error > 1 else "MISSED" if ratio + error < 1 else "a tie"
    share = auto.jobs[best] / auto.jobs.total()
    decoded = auto.gpu_decodes / auto.jobs.total()
    summary = f"{ratio:.3f} +- {error:.3f} x {best}, which got {share:.1%}"
    print(f"  /s {table(rates)}  {summary} ({decoded:.1%} GPU-decoded): {verdict}", flush=True)
    print(f"     from idle, in one run: {from_idle:.2f} x the best", flush=True)
    return {
        "rate": rates,
        "from_idle": from_idle,
        "ratio": ratio,
        "error": error,
        "share": share,
        "verdict": verdict,
    }


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="tiled to each size")
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="WxH")
    parser.add_argument("--formats", nargs="+", default=["jpeg"], choices=["jpeg", "npy"])
    parser.add_argument("--seconds", type=float, default=1, help="timed in a round; 0 for no load")
    parser.add_argument("--rounds", type=int, default=8, help="2 or more")
    parser.add_argument("--control", action="store_true", help="load the best in place of auto too")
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
                if args.seconds and len(file) <= MOST_BYTES_UNDER_LOAD:
                    result["load"] = compare_under_load(daemon, request, args)
                results.append(result)
    ratios = [result["load"]["ratio"] for result in results if "load" in result]
    if len(ratios) > 1:
        print(f"under load, in all: {statistics.mean(ratios):.3f} +- {twice_the_error(ratios):.3f}")
    save(args.json, {"machine": machine, "routing": results})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""A small job's latency beside a crowd of heavy ones, and what that crowd loses by it."""

import io
import statistics
import sys
import time
from pathlib import Path

from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, decode
from jobs_wrk import CORES, wait_out
from PIL import Image


def as_jpeg(picture: Image.Image, progressive: bool) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=85, progressive=progressive)
    return file.getvalue()


def latencies(daemon: Daemon, request: Request, seconds: float) -> tuple[list[float], range]:
    """Milliseconds for one client's requests, one after another, and the window that they took."""
    daemon.connection.close()
    start, answers = time.monotonic(), []
    while time.monotonic() < start + seconds:
        answers.append(daemon.post(request))
    window = range(round(start * 1e3), round(time.monotonic() * 1e3))
    if any(decode(body).shape[1] != 320 for body in {answer.body for answer in answers}):
        sys.exit("a wrong answer")
    return [answer.ms for answer in answers], window


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="of about 12 MP")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    parser.add_argument("--connections", type=int, default=3 * CORES)
    args = parser.parse_args()
    photo = Image.open(args.photo)
    heavy = Request(as_jpeg(photo, True), {"ops": "resize(width=960)", "quality": "80"})
    photo.thumbnail((1600, 1600))
    small = Request(as_jpeg(photo, False), {"ops": "resize(width=320)", "format": "webp"})

    with serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        alone, _ = latencies(daemon, small, args.seconds / 5)
        with daemon.loaded(heavy, check_for(daemon, heavy), args.connections) as wrk:
            before = wait_out(args.seconds / 2)
            beside, window = latencies(daemon, small, args.seconds)
            after = wait_out(args.seconds / 2)
    undisturbed = (wrk.rate(before) + wrk.rate(after)) / 2
    results = {
        "alone_ms": statistics.median(alone),
        "p50_ms": statistics.median(beside),
        "p99_ms": statistics.quantiles(beside, n=100, method="inclusive")[98],
        "small_jobs": len(beside),
        "heavy_rate": undisturbed,
        "heavy_rate_kept": wrk.rate(window) / undisturbed,
    }
    print(", ".join(f"{name} {figure:.4g}" for name, figure in results.items()))
    save(args.json, {"machine": machine} | results)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Whole jobs, JPEG in: rasterd over HTTP under wrk, beside OpenCV and libvips on all cores."""

import argparse
from dataclasses import asdict
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import cv2
import jobs_peers as peers
from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_pictures import check_for, decode
from jobs_wrk import CORES

CHAINS = {
    "thumbnail": f"resize(width={peers.THUMBNAIL_WIDTH})",
    "gaussian": "gaussian(sigma=3)",
    "harris": "harris(threshold=0.1)",
}
LONE_ROUNDS = 24


def peers_of(job: str, width: int, libvips: str) -> dict[str, peers.Work]:
    opencv: dict[str, peers.Work] = {
        "thumbnail": partial(peers.opencv_thumbnail, width=width),
        "gaussian": peers.opencv_gaussian,
        "harris": peers.opencv_harris,
    }
    found = {f"OpenCV {cv2.__version__}": opencv[job]}
    if job == "thumbnail" and (version := peers.libvips_version(libvips)):
        found[f"libvips {version}"] = partial(peers.libvips_thumbnail, path=libvips)
    return found


def measure(
    daemon: Daemon, workers: Pool, photo: Path, job: str, args: argparse.Namespace
) -> dict[str, Any]:
    file = photo.read_bytes()
    height, width = decode(file).shape[:2]
    request = Request(file, {"ops": CHAINS[job], "quality": str(peers.QUALITY)})
    check = check_for(daemon, request)
    load = daemon.under_load(request, check, args.connections, args.seconds)
    [alone] = daemon.alone([request], check, LONE_ROUNDS)
    return {
        "photo": photo.name,
        "megapixels": width * height / 1e6,
        "job": job,
        "rasterd": asdict(load) | {"alone_ms": alone.ms, "alone_stages_ms": alone.stages_ms},
        "peers": {
            name: asdict(peers.measure(workers, work, file, args.seconds))
            for name, work in peers_of(job, width, args.libvips).items()
        },
    }


def show(result: dict[str, Any]) -> None:
    def common(name: str, row: dict[str, Any]) -> str:
        return (
            f"  {name:16}{row['rate']:8.1f}/s {row['cpu_ms']:7.1f} ms CPU "
            f"{row['alone_ms']:7.1f} ms alone  "
        )

    ours = result["rasterd"]
    shares = ", ".join(f"{count} on {name}" for name, count in sorted(ours["executors"].items()))
    print(f"{result['photo']}, {result['job']} ({shares})")
    print(common("rasterd", ours), *(f"p{n} {ours[f'p{n}_ms']:.1f} ms" for n in (50, 90, 99)))
    for name, peer in result["peers"].items():
        print(
            common(name, peer),
            f"rasterd has {ours['rate'] / peer['rate']:.2f} x the rate,",
            f"for {ours['cpu_ms'] / peer['cpu_ms']:.2f} x the CPU time",
            flush=True,
        )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photos", nargs="+", type=Path, help="JPEG files")
    parser.add_argument("--job", action="append", choices=CHAINS, help="(default: all)")
    parser.add_argument("--seconds", type=int, default=5, help="for each measurement")
    parser.add_argument("--connections", type=int, default=4 * CORES)
    parser.add_argument("--libvips", default="libvips.so.42", help="the library's name or path")
    args = parser.parse_args()
    if not peers.libvips_version(args.libvips):
        print(f"{args.libvips} cannot be loaded, so libvips is left out")
    with peers.start_workers() as workers, serving(args.rasterd, args.executors) as daemon:
        machine = describe_machine(daemon)
        results = []
        for photo in args.photos:
            for job in args.job or CHAINS:
                results.append(measure(daemon, workers, photo, job, args))
                show(results[-1])
    save(args.json, {"machine": machine, "connections": args.connections, "jobs": results})


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""A site's traffic: rasterd over HTTP under wrk, beside libvips in-process on all cores.

Each row shrinks files of one kind into one format, and "mix" takes all the rows in turn. Large
files have the photo's size and become 960 wide; small ones are 1600 wide and become 640.
In the row "large-folder", rasterd reads the files by URL, and also converts them to sRGB.
"""

import argparse
import contextlib
import io
import itertools
import math
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import cv2
import jobs_peers as peers
import numpy as np
import pi_heif
import pyvips
from jobs_daemon import Daemon, Request, command_line, describe_machine, save, serving
from jobs_wrk import CORES, Post
from PIL import Image
from web_files import in_srgb, make_file, saved, scaled

ROWS = [
    "large:jpeg",
    "small:jpeg",
    "large:webp",
    "small:webp",
    "large-progressive:jpeg",
    "small-progressive:jpeg",
    "small-440:jpeg",
    "small-png:jpeg",
    "small-webp:webp",
    "large:png",
]
FOLDER_ROW = "large-folder:jpeg"  # It is no part of the mix.
AVIF_ROW = "large:avif"  # Nor is this.
HEIC_ROW = "large-heic:jpeg"  # Nor this, which takes the files of --heic.
CHOICES = [*ROWS, AVIF_ROW, HEIC_ROW, FOLDER_ROW, "mix"]
FILES = 8  # Of each kind. Each goes with one of wrk's threads.
QUALITY = 80
# At this Q, libvips's AVIF gets the SSIMULACRA2 score that rasterd's does at QUALITY.
LIBVIPS_AVIF = {"Q": 62, "effort": 1}
# An answer may lie this much further from Pillow's lossless thumbnail than libvips's answer does,
# or than GOOD_PSNR. Another of the files is some 20 dB further.
PSNR_MARGIN = 2
GOOD_PSNR = 38

pi_heif.register_heif_opener(decode_threads=1, thumbnails=False)


@dataclass
class Job:
    file: Path
    width: int
    format: str

    def with_libvips(self, body: bytes) -> bytes:
        if "heic" in self.file.name:
            return self.with_pillow(body)
        image = pyvips.Image.thumbnail_buffer(body, self.width, height=10_000_000)
        options = {"png": {}, "avif": LIBVIPS_AVIF}.get(self.format, {"Q": QUALITY})
        return bytes(image.write_to_buffer(f".{self.format}", keep="icc", **options))

    def with_pillow(self, body: bytes) -> bytes:
        """The peer for HEIC, since libvips's wheel has no HEVC."""
        photo = Image.open(io.BytesIO(body))
        photo.thumbnail((self.width, 10_000_000), Image.Resampling.LANCZOS)
        return saved(photo, self.format, quality=QUALITY, icc_profile=photo.info.get("icc_profile"))


@dataclass(eq=False)
class Expected:
    """The check of one job's answers, which owes nothing to rasterd."""

    format: str
    thumbnail: Image.Image
    libvips_answer: bytes
    sizes: list[int] = field(default_factory=list)  # Of the answers so far.

    def psnr(self, answer: bytes) -> float:
        picture = Image.open(io.BytesIO(answer), formats=[self.format])
        if picture.width != self.thumbnail.width or abs(picture.height - self.thumbnail.height) > 1:
            return -math.inf
        wanted = self.thumbnail.resize(picture.size)
        return cv2.PSNR(np.asarray(in_srgb(picture)), np.asarray(wanted))

    def __call__(self, answer: bytes) -> bool:
        self.sizes.append(len(answer))
        return self.psnr(answer) >= min(self.psnr(self.libvips_answer), GOOD_PSNR) - PSNR_MARGIN


def expect(job: Job) -> Expected:
    thumbnail = in_srgb(scaled(Image.open(job.file), job.width))
    return Expected(job.format, thumbnail, job.with_libvips(job.file.read_bytes()))


def write_file(photo: Path, kind: str, number: int, folder: Path) -> None:
    (folder / f"{kind}-{number}").write_bytes(make_file(photo, kind, number))


def jobs_of(row: str, folder: Path) -> list[Job]:
    kind, output = row.split(":")
    width = 960 if kind.startswith("large") else 640
    return [Job(folder / f"{kind}-{number}", width, output) for number in range(FILES)]


def libvips_rate(rounds: list[list[Job]], first: int, seconds: float) -> float:
    """One core's. Only whole rounds count, so that a mix keeps its proportions."""
    pyvips.cache_set_max(0)
    bodies = {job.file: job.file.read_bytes() for jobs in rounds for job in jobs}
    count, start = 0, time.perf_counter()
    for turn in itertools.count(first):
        for job in rounds[turn % len(rounds)]:
            job.with_libvips(bodies[job.file])
            count += 1
        if time.perf_counter() - start >= seconds:
            break
    return count / (time.perf_counter() - start)


Case = tuple[Job, Expected]


def post_of(job: Job, expected: Expected, extra: dict[str, str]) -> Post:
    if "folder" in job.file.name:
        query = urlencode({"w": job.width, "format": job.format} | extra)
        return Post(f"/img/files/{job.file.name}?{query}", b"", expected)
    options = {"ops": f"resize(width={job.width})", "format": job.format}
    options |= {} if job.format == "png" else {"quality": str(QUALITY)}
    request = Request(job.file.read_bytes(), options | extra)
    return Post(request.target, request.body, expected)


def measure(
    daemon: Daemon, workers: Pool, rows: list[list[Case]], args: argparse.Namespace
) -> dict[str, Any]:
    rounds = list(zip(*rows))  # A round has one file of each row.
    extra = dict(option.split("=", 1) for option in args.option)
    shares = [[post_of(job, check, extra) for job, check in cases] for cases in rounds]
    load = daemon.under_posts(shares, args.connections, args.seconds)
    jobs = [[job for job, _ in cases] for cases in rounds]
    turns = [(jobs, core, args.seconds) for core in range(CORES)]
    answered = [expected for row in rows for _, expected in row if expected.sizes]
    return {
        "rasterd": asdict(load),
        "libvips": {"rate": sum(workers.starmap(libvips_rate, turns, chunksize=1))},
        "size_ratio": sum(expected.sizes[-1] for expected in answered)
        / sum(len(expected.libvips_answer) for expected in answered),
    }


def prepare(workers: Pool, photo: Path, rows: list[str], folder: Path) -> dict[str, list[Case]]:
    """Makes the files and the checks, which also warms libvips in every worker."""
    kinds = sorted({row.split(":")[0] for row in rows if row != HEIC_ROW})
    files = [(photo, kind, number, folder) for kind in kinds for number in range(FILES)]
    workers.starmap(write_file, files, chunksize=1)
    jobs = {row: jobs_of(row, folder) for row in rows}
    checks = {row: workers.map_async(expect, jobs[row], chunksize=1) for row in rows}
    return {row: list(zip(jobs[row], checks[row].get())) for row in rows}


@contextlib.contextmanager
def site(args: argparse.Namespace) -> Iterator[tuple[Path, Pool, Daemon]]:
    """An empty folder, a libvips worker for each core, and a daemon with that source, "files"."""
    os.environ["VIPS_CONCURRENCY"] = "1"
    with (
        tempfile.TemporaryDirectory() as folder,
        peers.start_workers() as workers,
        serving(args.rasterd, args.executors, "--sources", f"files={folder}") as daemon,
    ):
        yield Path(folder), workers, daemon


def site_command_line(description: str | None, rows: list[str]) -> argparse.ArgumentParser:
    parser = command_line(description)
    parser.add_argument("photo", type=Path, help="a JPEG of about 12 MP")
    parser.add_argument("--row", action="append", choices=rows, help="(default: all)")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    parser.add_argument("--connections", type=int, default=max(4 * CORES, FILES))
    return parser


def show(results: dict[str, dict[str, Any]]) -> None:
    print(f"{'':23}{'libvips':>8}{'rasterd':>9}{'ratio':>7}{'CPU ms':>8}{'p99 ms':>8}{'bytes':>7}")
    for name, result in results.items():
        ours, theirs = result["rasterd"], result["libvips"]["rate"]
        total = sum(ours["executors"].values())
        shares = (f"{on} {count / total:.0%}" for on, count in sorted(ours["executors"].items()))
        print(
            f"{name:23}{theirs:8.1f}{ours['rate']:9.1f}{ours['rate'] / theirs:7.2f}"
            f"{ours['cpu_ms']:8.1f}{ours['p99_ms']:8.0f}{result['size_ratio']:7.2f} ",
            ", ".join(shares),
        )


def arguments() -> argparse.Namespace:
    parser = site_command_line(__doc__, CHOICES)
    parser.add_argument("--heic", type=Path, nargs="+", help="photos from a phone, for that row")
    parser.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="for every request"
    )
    args = parser.parse_args()
    if HEIC_ROW in (args.row or []) and not args.heic:
        parser.error(f"the row {HEIC_ROW} needs --heic")
    if args.connections < FILES:
        parser.error(f"--connections must be at least {FILES}, one for each file")
    if not all("=" in option for option in args.option):
        parser.error("--option takes NAME=VALUE, such as executor=cuda")
    return args


def main() -> None:
    args = arguments()
    chosen = args.row or [row for row in CHOICES if args.heic or row != HEIC_ROW]
    results = {}
    with site(args) as (folder, workers, daemon):
        machine = describe_machine(daemon)
        machine["libvips"] = ".".join(str(pyvips.version(part)) for part in range(3))
        for number, file in zip(range(FILES), itertools.cycle(args.heic or [])):
            (folder / f"large-heic-{number}").write_bytes(file.read_bytes())
        needed = {row for name in chosen for row in (ROWS if name == "mix" else [name])}
        cases = prepare(workers, args.photo, sorted(needed), folder)
        try:
            for name in chosen:
                print(f"measuring {name}", flush=True)
                rows = [cases[row] for row in (ROWS if name == "mix" else [name])]
                results[name] = measure(daemon, workers, rows, args)
        finally:
            print(f"Images a second, and bytes as a share of libvips {machine['libvips']}'s")
            show(results)
    save(args.json, {"machine": machine, "connections": args.connections, "rows": results})


if __name__ == "__main__":
    main()

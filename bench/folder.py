#!/usr/bin/env python3
"""Thumbnails from one folder, on the CPU: rasterd and thumbor under wrk, and libvips in-process.

The files and the checks are those of web.py. thumbor pins an older Pillow than the tests use, so
install it from PyPI into a virtual environment of its own, and name its program with --thumbor.
"""

import argparse
import contextlib
import functools
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from multiprocessing.pool import Pool
from pathlib import Path
from urllib.parse import urlencode

import pyvips
from jobs_daemon import START_SECONDS, Daemon, describe_machine, save
from jobs_wrk import CORES, Post, loading, wait_out
from web import QUALITY, Case, Expected, Job, prepare, site, site_command_line

ROWS = ["large:jpeg", "small:jpeg", "large:webp", "small:webp"]
LEAST_PSNR = 27
# No cache of files or results. Like libvips here, it keeps the profile, which costs less than the
# conversion that rasterd does.
THUMBOR_SETTINGS = """
LOADER = "thumbor.loaders.file_loader"
FILE_LOADER_ROOT_PATH = "{folder}"
STORAGE = "thumbor.storages.no_storage"
QUALITY = WEBP_QUALITY = {quality}
PROGRESSIVE_JPEG = False
"""

Result = dict[str, float]  # Images a second, and milliseconds of CPU time for each.


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(cpu_seconds(int(child)) for child in children)


@contextlib.contextmanager
def thumbor(program: Path, folder: Path) -> Iterator[tuple[int, int]]:
    """Its process and port, with a worker for each core."""
    settings = folder / "thumbor.conf"
    settings.write_text(THUMBOR_SETTINGS.format(folder=folder, quality=QUALITY))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [str(program), "--ip=127.0.0.1", f"--port={port}", f"--conf={settings}"]
    command += [f"--processes={CORES}", "--log-level=error"]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_answering(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit("thumbor did not start")
                time.sleep(0.1)
            yield process.pid, port
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def is_answering(port: int) -> bool:
    try:
        return bool(Daemon(0, port).get("/healthcheck"))
    except ConnectionError:
        return False


def is_that_picture(expected: Expected, answer: bytes) -> bool:
    """A looser check than rasterd's, which thumbor's answers do not all pass."""
    return expected.psnr(answer) >= LEAST_PSNR


def measure_thumbor(program: Path, cases: list[Case], args: argparse.Namespace) -> Result:
    shares = []
    for job, expected in cases:
        target = f"/unsafe/{job.width}x0/filters:format({job.format})/{job.file.name}"
        shares.append([Post(target, b"", functools.partial(is_that_picture, expected))])
    with (
        thumbor(program, cases[0][0].file.parent) as (pid, port),
        loading(port, shares, args.connections) as wrk,
    ):
        before = cpu_seconds(pid)
        window = wait_out(args.seconds)
        cores = (cpu_seconds(pid) - before) * 1e3 / len(window)
    return {"rate": wrk.rate(window), "cpu_ms": cores * 1e3 / wrk.rate(window)}


def measure_rasterd(daemon: Daemon, cases: list[Case], args: argparse.Namespace) -> Result:
    shares = []
    for job, check in cases:
        query = urlencode({"w": job.width, "format": job.format})
        shares.append([Post(f"/img/files/{job.file.name}?{query}", b"", check)])
    load = daemon.under_posts(shares, args.connections, args.seconds)
    return {"rate": load.rate, "cpu_ms": load.cpu_ms}


def run_libvips(jobs: list[Job], seconds: float) -> tuple[int, float, float]:
    """One core's count, and the time and the CPU time that it took."""
    pyvips.cache_set_max(0)
    count, start, cpu_start = 0, time.perf_counter(), time.process_time()
    turns = itertools.cycle(jobs)
    while time.perf_counter() - start < seconds:
        job = next(turns)
        job.with_libvips(job.file.read_bytes())
        count += 1
    return count, time.perf_counter() - start, time.process_time() - cpu_start


def measure_libvips(workers: Pool, cases: list[Case], seconds: float) -> Result:
    runs = workers.starmap(run_libvips, [([job for job, _ in cases], seconds)] * CORES, chunksize=1)
    return {
        "rate": sum(count / took for count, took, _ in runs),
        "cpu_ms": 1e3 * sum(cpu for _, _, cpu in runs) / sum(count for count, _, _ in runs),
    }


def main() -> None:
    parser = site_command_line(__doc__, ROWS)
    parser.set_defaults(executors="openmp")
    parser.add_argument("--thumbor", type=Path, help="(default: it is left out)")
    args = parser.parse_args()
    results = {}
    with site(args) as (folder, workers, daemon):
        machine = describe_machine(daemon)
        print("Images a second, and the CPU time for each")
        for row, cases in prepare(workers, args.photo, args.row or ROWS, folder).items():
            results[row] = found = {
                "rasterd": measure_rasterd(daemon, cases, args),
                "libvips": measure_libvips(workers, cases, args.seconds),
            }
            if args.thumbor:
                found["thumbor"] = measure_thumbor(args.thumbor, cases, args)
            cells = (f"{who} {r['rate']:6.1f} {r['cpu_ms']:6.1f} ms" for who, r in found.items())
            print(f"{row:12}", "   ".join(cells), flush=True)
    save(args.json, {"machine": machine, "connections": args.connections, "rows": results})


if __name__ == "__main__":
    main()

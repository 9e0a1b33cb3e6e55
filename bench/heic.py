#!/usr/bin/env python3
"""Times one HEIC's thumbnail at a time without a GPU: on one thread, on all, and by libvips.

libvips's wheel has no HEVC, so the peer is vipsthumbnail on PATH, on one thread, without its
start-up time. It is reported as skipped if it is missing.
"""

import io
import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from jobs_daemon import Request, command_line, save, serving
from PIL import Image

WIDTH = 960
QUALITY = 80
ROUNDS = 10


def check(jpeg: bytes) -> None:
    if Image.open(io.BytesIO(jpeg), formats=["JPEG"]).width != WIDTH:
        raise SystemExit("a thumbnail has the wrong width")


def time_rasterd(binary: Path, photo: Path, threads: int) -> tuple[float, float]:
    """Seconds on the clock and of CPU time, for each thumbnail."""
    options = {"ops": f"resize(width={WIDTH})", "format": "jpeg", "quality": str(QUALITY)}
    request = Request(photo.read_bytes(), options)
    with serving(binary, "openmp", "--threads", str(threads)) as daemon:
        check(daemon.post(request).body)
        used, start = daemon.cpu_seconds(), time.perf_counter()
        for _ in range(ROUNDS):
            check(daemon.post(request).body)
        return (time.perf_counter() - start) / ROUNDS, (daemon.cpu_seconds() - used) / ROUNDS


def time_libvips(photo: Path) -> tuple[float, float]:
    def run(count: int) -> tuple[float, float]:
        with tempfile.NamedTemporaryFile(suffix=".jpg") as output:
            command = ["vipsthumbnail", "--vips-concurrency=1", "--vips-cache-max=0"]
            command += [f"--size={WIDTH}x", f"--output={output.name}[Q={QUALITY}]"]
            used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
            subprocess.run(command + [str(photo)] * count, check=True)
            seconds = time.perf_counter() - start
            check(Path(output.name).read_bytes())
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used

    one, more = run(1), run(1 + ROUNDS)
    return (more[0] - one[0]) / ROUNDS, (more[1] - one[1]) / ROUNDS


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="a HEIC from a phone")
    args = parser.parse_args()
    results = {
        f"rasterd --threads {threads}": time_rasterd(args.rasterd, args.photo, threads)
        for threads in (1, len(os.sched_getaffinity(0)))
    }
    if shutil.which("vipsthumbnail"):
        results["vipsthumbnail"] = time_libvips(args.photo)
    else:
        print("libvips: skipped, since there is no vipsthumbnail")
    print(f"{'':22}{'ms':>8}{'CPU ms':>8}{'cores':>7}")
    for name, (seconds, used) in results.items():
        print(f"{name:22}{1e3 * seconds:8.0f}{1e3 * used:8.0f}{used / seconds:7.1f}")
    save(args.json, results)


if __name__ == "__main__":
    main()

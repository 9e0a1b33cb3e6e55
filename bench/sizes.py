#!/usr/bin/env python3
"""Compares the bytes that the writers of lossy formats take for an equal SSIMULACRA2 score.

Each photo is shrunk and cut to --size. Each writer's quality is searched for scores of 70 and 80,
and its bytes are interpolated between the nearest two. The first writer of a table is that table's
reference; the figures are geometric means over the pictures. JPEG XL needs djxl on PATH.
"""

import bisect
import io
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pyvips
from jobs_daemon import Daemon, Request, command_line, save, serving
from PIL import Image, ImageOps
from ssimulacra2 import compute_ssimulacra2  # type: ignore[import-untyped]

SCORES = (70, 80)
QUALITIES = (5, 20, 35, 50, 60, 68, 75, 80, 85, 89, 93, 96, 100)
# At which the writers are also compared without a search.
SAME_QUALITY = 80

# From a PNG and a quality to a file.
Writer = Callable[[bytes, int], bytes]


def pillow(file_format: str, **options: Any) -> Writer:
    def write(png: bytes, quality: int) -> bytes:
        return saved(Image.open(io.BytesIO(png)), file_format, quality=quality, **options)

    return write


def libvips_avif(png: bytes, quality: int) -> bytes:
    image = pyvips.Image.new_from_buffer(png, "")
    return bytes(image.write_to_buffer(".avif", Q=quality, effort=1, keep="none"))


def rasterd(daemon: Daemon, **options: str) -> Writer:
    def write(png: bytes, quality: int) -> bytes:
        daemon.connection.close()  # Scoring may have outlasted the daemon's patience.
        return daemon.post(Request(png, options | {"quality": str(quality)})).body

    return write


def tables(daemon: Daemon) -> dict[str, dict[str, Writer]]:
    jpeg = {"format": "jpeg", "subsampling": "420"}
    return {
        "jpeg": {
            "libjpeg-turbo, 4:2:0": pillow("JPEG"),
            "rasterd": rasterd(daemon, **jpeg),
            "progressive=true": rasterd(daemon, **jpeg, progressive="true"),
            "effort=max": rasterd(daemon, **jpeg, effort="max"),
            "tune=web": rasterd(daemon, **jpeg, tune="web"),
            "tune=web, effort=max": rasterd(daemon, **jpeg, tune="web", effort="max"),
            "tune=web, subsampling=444": rasterd(
                daemon, format="jpeg", tune="web", subsampling="444"
            ),
        },
        "webp": {
            "libwebp, method 4": pillow("WEBP", method=4),
            "rasterd": rasterd(daemon, format="webp"),
            "effort=max": rasterd(daemon, format="webp", effort="max"),
        },
        "avif": {
            "libvips, effort 1": libvips_avif,
            "rasterd": rasterd(daemon, format="avif"),
            "effort=max": rasterd(daemon, format="avif", effort="max"),
        },
        "formats": {
            "libjpeg-turbo, 4:2:0": pillow("JPEG"),
            **{name: rasterd(daemon, format=name) for name in ("webp", "avif", "jxl")},
        },
    }


def saved(picture: Image.Image, file_format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def prepared(photo: Path, size: tuple[int, int]) -> bytes:
    """Without a profile, whose bytes only some of the writers would carry."""
    picture = ImageOps.fit(Image.open(photo).convert("RGB"), size, Image.Resampling.LANCZOS)
    return saved(picture, "PNG", icc_profile=None)


@cache
def score_of_pixels(png: bytes, ppm: bytes) -> float:
    return float(compute_ssimulacra2(io.BytesIO(png), io.BytesIO(ppm)))


def decoded(file: bytes) -> bytes:
    """As a PPM. Pillow does not read JPEG XL."""
    if not file.startswith(b"\xff\x0a"):
        return saved(Image.open(io.BytesIO(file)), "PPM")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.jxl").write_bytes(file)
        subprocess.run(["djxl", "in.jxl", "out.ppm"], cwd=folder, capture_output=True, check=True)
        return Path(folder, "out.ppm").read_bytes()


def measure(png: bytes, writer: Writer, quality: int) -> tuple[float, int]:
    """The score and the bytes. The scorer is slow, and many writers give the same pixels."""
    file = writer(png, quality)
    return score_of_pixels(png, decoded(file)), len(file)


def bytes_at(png: bytes, writer: Writer, score: float) -> float | None:
    """None if no two qualities have the score between them."""
    above = bisect.bisect(QUALITIES, score, key=lambda quality: measure(png, writer, quality)[0])
    if not 0 < above < len(QUALITIES):
        return None
    (low, few), (high, many) = (measure(png, writer, q) for q in QUALITIES[above - 1 : above + 1])
    return few * math.pow(many / few, (score - low) / (high - low))


def change(ratios: list[float]) -> str:
    return f"{statistics.geometric_mean(ratios) - 1:+.1%}" if ratios else "none"


def compare(pictures: list[bytes], writers: dict[str, Writer]) -> dict[str, Any]:
    reference, *others = writers
    print(f"\n{'against ' + reference:30}", *(f"{f'score {s}':>9}" for s in SCORES), end="")
    print(f"{'both':>8}{'worst':>8}   quality {SAME_QUALITY}: bytes, score, worst score")
    sizes = {
        name: {score: [bytes_at(png, writer, score) for png in pictures] for score in SCORES}
        for name, writer in writers.items()
    }
    theirs = [measure(png, writers[reference], SAME_QUALITY) for png in pictures]
    for name in others:
        ratios = [
            [a / b for a, b in zip(sizes[name][score], sizes[reference][score]) if a and b]
            for score in SCORES
        ]
        both = [ratio for row in ratios for ratio in row]
        missed = len(SCORES) * len(pictures) - len(both)
        ours = [measure(png, writers[name], SAME_QUALITY) for png in pictures]
        gains = [a[0] - b[0] for a, b in zip(ours, theirs)]
        print(
            f"{name:30}",
            *(f"{change(row):>9}" for row in ratios),
            f"{change(both):>7} {change(sorted(both)[-1:]):>7}",
            f"{change([a[1] / b[1] for a, b in zip(ours, theirs)]):>19}",
            f"{statistics.mean(gains):+6.1f} {min(gains):+12.1f}",
            f"({missed} out of reach)" if missed else "",
        )
    return sizes


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(512, 384), metavar=("W", "H"))
    parser.add_argument(
        "--format", choices=("jpeg", "webp", "avif", "formats"), help="only this table"
    )
    parser.add_argument("photos", nargs="+", type=Path)
    arguments = parser.parse_args()
    pictures = [prepared(photo, tuple(arguments.size)) for photo in arguments.photos]
    with serving(arguments.rasterd, arguments.executors or "openmp") as daemon:
        results = {
            name: compare(pictures, writers)
            for name, writers in tables(daemon).items()
            if arguments.format in (None, name)
        }
    save(arguments.json, results)


if __name__ == "__main__":
    main()

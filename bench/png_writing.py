#!/usr/bin/env python3
"""Times rasterd's PNG writer beside OpenCV's imencode, one thread each, and compares the sizes.

    bench/png_writing.py [--rasterd build/rasterd] [--effort max] [PHOTO...]

A screenshot and a flat graphic are always drawn. zlib's default level, through Pillow, shows what
a slow and thorough writer reaches. rasterd's time is the `encode` stage of Server-Timing.
"""

import argparse
import http.client
import io
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Pixels = NDArray[np.uint8]
ROUNDS = 9


def screenshot() -> Pixels:
    """An editor's window: panels, and smoothed text in several colours."""
    random = np.random.default_rng(1)
    words = re.findall(r"\S+", Path(argparse.__file__).read_text())
    picture = Image.new("RGB", (1920, 1080), "white")
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(14)
    draw.rectangle((0, 0, 300, 1080), "#eef1f5")
    for y in range(40):
        draw.line((0, y, 1920, y), (50 + y, 60 + y, 80 + y))
    for y in range(50, 1060, 20):
        draw.text((20, y), words[random.integers(len(words))][:30], "#334455", font)
        x = 320 + 28 * int(random.integers(4))
        for word in words[(start := random.integers(9000)) : start + random.integers(22)]:
            draw.text((x, y), word, ("#111111", "#0550ae", "#a31515")[len(word) % 3], font)
            x += int(draw.textlength(word + " ", font))
    return np.asarray(picture)


def flat_graphic() -> Pixels:
    """Overlapping discs and bars in plain colours, with smoothed edges."""
    random = np.random.default_rng(2)
    picture = np.full((1200, 1600, 3), 250, np.uint8)
    for _ in range(30):
        x, y, size = (int(value) for value in random.integers(20, (1600, 1200, 200)))
        color = [int(value) for value in random.integers(256, size=3)]
        cv2.circle(picture, (x, y), size, color, cv2.FILLED, cv2.LINE_AA)
        cv2.rectangle(picture, (y, 1200 - 2 * size), (y + 40, 1200), color, cv2.FILLED)
    return picture


@contextmanager
def serve(binary: str) -> Iterator[http.client.HTTPConnection]:
    options = ["--listen", "127.0.0.1:0", "--threads", "1", "--executors", "openmp"]
    with subprocess.Popen([binary, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            ports = (re.search(r"listening on \S+:(\d+)", line) for line in process.stderr)
            connection = http.client.HTTPConnection("127.0.0.1", int(next(filter(None, ports))[1]))
            while not is_ready(connection):
                time.sleep(0.05)
            yield connection
        finally:
            process.kill()


def is_ready(connection: http.client.HTTPConnection) -> bool:
    connection.request("GET", "/ready")
    response = connection.getresponse()
    response.read()
    return response.status == 200


def write_with_rasterd(
    connection: http.client.HTTPConnection, rgb: Pixels, effort: str
) -> tuple[float, bytes]:
    height, width, channels = rgb.shape
    path = f"/v1/process?format=png&effort={effort}&input_shape={width}x{height}x{channels}"
    connection.request("POST", path, rgb.tobytes())
    response = connection.getresponse()
    body = response.read()
    timing = re.search(r"encode;dur=([\d.]+)", response.getheader("Server-Timing", ""))
    if response.status != 200 or not timing:
        raise SystemExit(f"rasterd answered {response.status}: {body[:300]!r}")
    return float(timing[1]), body


def write_with_opencv(bgr: Pixels) -> tuple[float, int]:
    start = time.perf_counter()
    _, file = cv2.imencode(".png", bgr)
    return 1000 * (time.perf_counter() - start), file.size


def compare(connection: http.client.HTTPConnection, name: str, rgb: Pixels, effort: str) -> None:
    bgr = np.ascontiguousarray(rgb[..., ::-1])
    ours = theirs = float("inf")
    for _ in range(ROUNDS):
        our_time, file = write_with_rasterd(connection, rgb, effort)
        their_time, their_size = write_with_opencv(bgr)
        ours, theirs = min(ours, our_time), min(theirs, their_time)
    if not np.array_equal(np.asarray(Image.open(io.BytesIO(file))), rgb):
        raise SystemExit(f"{name}: rasterd's file holds other pixels")
    thorough = io.BytesIO()
    Image.fromarray(rgb).save(thorough, "PNG")
    print(
        f"{name:22}{ours:9.1f}{theirs:11.1f}{ours / theirs:7.2f}{len(file):12,}"
        f"{len(file) / their_size:11.2f}{len(file) / thorough.tell():9.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rasterd", default="build/rasterd")
    parser.add_argument("--effort", choices=["normal", "max"], default="normal")
    parser.add_argument("photos", nargs="*", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"OpenCV {cv2.__version__}; the best of {ROUNDS} rounds")
    print(
        f"{'':22}{'ms':>9}{'OpenCV ms':>11}{'ratio':>7}{'bytes':>12}{'/ OpenCV':>11}{'/ zlib':>9}"
    )
    with serve(arguments.rasterd) as connection:
        for photo in arguments.photos:
            compare(
                connection,
                photo.name,
                np.asarray(Image.open(photo).convert("RGB")),
                arguments.effort,
            )
        compare(connection, "screenshot", screenshot(), arguments.effort)
        compare(connection, "flat graphic", flat_graphic(), arguments.effort)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times rasterd's lossy WebP writer beside libwebp, through Pillow, on one thread each.

    bench/webp_writing.py [--rasterd build/rasterd] PHOTO...

libwebp's default method is 4, and 2 is the usual choice for speed. rasterd's time is the `encode`
stage of Server-Timing. bench/sizes.py compares the bytes.
"""

import argparse
import http.client
import io
import re
import time
from pathlib import Path

from PIL import Image
from png_writing import serve

QUALITY = 80
METHODS = (2, 4)
ROUNDS = 9


def time_rasterd(connection: http.client.HTTPConnection, picture: Image.Image) -> float:
    shape = f"{picture.width}x{picture.height}x3"
    path = f"/v1/process?format=webp&quality={QUALITY}&input_shape={shape}"
    connection.request("POST", path, picture.tobytes())
    response = connection.getresponse()
    body = response.read()
    timing = re.search(r"encode;dur=([\d.]+)", response.getheader("Server-Timing", ""))
    if response.status != 200 or not timing:
        raise SystemExit(f"rasterd answered {response.status}: {body[:300]!r}")
    if Image.open(io.BytesIO(body)).convert("RGB").size != picture.size:
        raise SystemExit("rasterd's file holds another picture")
    return float(timing[1])


def time_libwebp(picture: Image.Image, method: int) -> float:
    start = time.perf_counter()
    picture.save(io.BytesIO(), "WEBP", quality=QUALITY, method=method)
    return 1000 * (time.perf_counter() - start)


def compare(connection: http.client.HTTPConnection, photo: Path) -> None:
    picture = Image.open(photo).convert("RGB")
    rounds = [
        [time_rasterd(connection, picture), *(time_libwebp(picture, method) for method in METHODS)]
        for _ in range(ROUNDS)
    ]
    ours, *theirs = map(min, zip(*rounds, strict=True))
    print(f"{photo.name:24}{ours:9.1f}" + "".join(f"{other / ours:14.2f}" for other in theirs))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rasterd", default="build/rasterd")
    parser.add_argument("photos", nargs="+", type=Path)
    arguments = parser.parse_args()
    print(f"The best of {ROUNDS} rounds, and how many times as fast as libwebp that is")
    print(f"{'':24}{'ms':>9}" + "".join(f"{f'method {method}':>14}" for method in METHODS))
    with serve(arguments.rasterd) as connection:
        for photo in arguments.photos:
            compare(connection, photo)


if __name__ == "__main__":
    main()

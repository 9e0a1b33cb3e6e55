#!/usr/bin/env python3
"""JPEG files to a model's input: rasterd over HTTP, beside torchvision with nvJPEG in-process.

Both make ImageNet's 224 x 224 tensor in halves, a batch at a time, and leave it in the host's
memory. Each is run from several numbers of processes, and its best rate counts. torchvision
resizes the pictures one by one, as a data set of mixed sizes makes it, and also all together.
"""

import argparse
import http.client
import io
import multiprocessing
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.pool import Pool
from pathlib import Path
from threading import Barrier
from typing import Any
from urllib.parse import urlencode

import numpy as np
from jobs_daemon import START_SECONDS, Daemon, command_line, describe_machine, save, serving
from numpy.typing import NDArray
from PIL import Image
from urllib3 import encode_multipart_formdata
from web_files import SMALL_QUALITY, saved, scaled, variant

FILES = 8
SHORT_SIDE, SIDE = 256, 224
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CHAIN = (
    f"resize(width={SHORT_SIDE},height={SHORT_SIDE},fit=outside,filter=bilinear),"
    f"crop(width={SIDE},height={SIDE},gravity=center),normalize(mean={MEAN},std={STD})"
)
# The mean distance from Pillow's picture, in levels. Another of the files is ten times as far.
TOLERANCE = 3

Tensor = NDArray[Any]
Maker = Callable[[], Tensor]
Contender = Callable[[list[bytes]], Maker]


def with_pillow(file: bytes) -> Tensor:
    """In levels, with the channels last."""
    picture = Image.open(io.BytesIO(file))
    width, height = (SHORT_SIDE * side // min(picture.size) for side in picture.size)
    left, top = round((width - SIDE) / 2), round((height - SIDE) / 2)
    resized = picture.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(resized.crop((left, top, left + SIDE, top + SIDE)))


def check(batch: Tensor, files: list[bytes]) -> None:
    wanted = {file: with_pillow(file) for file in set(files)}
    for tensor, file in zip(batch, files, strict=True):
        levels = (tensor.transpose(1, 2, 0) * STD + MEAN) * 255
        if not np.abs(levels - wanted[file]).mean() <= TOLERANCE:
            raise ValueError("a wrong tensor")


def rasterd(port: int, options: dict[str, str], files: list[bytes]) -> Maker:
    query = {"ops": CHAIN, "stack": "true", "layout": "chw", "dtype": "f16"} | options
    body, content_type = encode_multipart_formdata([("image", ("a.jpg", file)) for file in files])
    connection = http.client.HTTPConnection("127.0.0.1", port)
    batch = np.empty((len(files), 3, SIDE, SIDE), np.float16)

    def make() -> Tensor:
        headers = {"Content-Type": content_type}
        connection.request("POST", f"/v1/batch?{urlencode(query)}", body, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise ValueError(response.read().decode())
        response.read(int(response.headers["Content-Length"]) - batch.nbytes)
        response.readinto(batch.data.cast("B"))
        return batch

    return make


def torchvision(together: bool, files: list[bytes]) -> Maker:
    """It can resize the pictures together only because these files all have one size."""
    import torch
    from torchvision.io import decode_jpeg
    from torchvision.transforms.v2 import functional

    torch.set_num_threads(1)
    coded = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
    batch = torch.empty((len(files), 3, SIDE, SIDE), dtype=torch.float16, pin_memory=True)

    def cut(pictures: torch.Tensor) -> torch.Tensor:
        return functional.center_crop(functional.resize(pictures, [SHORT_SIDE]), [SIDE])

    def make() -> Tensor:
        pictures = decode_jpeg(coded, device="cuda")
        crops = cut(torch.stack(pictures)) if together else torch.stack([*map(cut, pictures)])
        return np.asarray(batch.copy_(functional.normalize(crops / 255, MEAN, STD).half()))

    return make


def process_rate(contender: Contender, files: list[bytes], ready: Barrier, seconds: float) -> float:
    """The load settles first, and goes on a little longer, so that no process is timed alone."""
    make = contender(files)
    make()
    ready.wait(START_SECONDS)

    def keep_going(duration: float) -> float:
        count, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < duration:
            make()
            count += len(files)
        return count / elapsed

    rates = [keep_going(duration) for duration in (seconds / 2, seconds, seconds / 10)]
    check(make(), files)
    return rates[1]


def rate(pool: Pool, contender: Contender, files: list[bytes], count: int, seconds: float) -> float:
    with multiprocessing.Manager() as manager:
        ready = manager.Barrier(count)
        turns = [(contender, files[n:] + files[:n], ready, seconds) for n in range(count)]
        return sum(pool.starmap(process_rate, turns, chunksize=1))


def make_files(photo: Path, width: int, count: int) -> list[bytes]:
    picture = scaled(Image.open(photo), width)
    files = [saved(variant(picture, n), "JPEG", quality=SMALL_QUALITY) for n in range(FILES)]
    return [files[n % FILES] for n in range(count)]


def measure(
    daemon: Daemon, clients: Pool, peers: Pool, width: int, args: argparse.Namespace
) -> dict[str, Any]:
    print(f"Images a second from files {width} wide")
    files = make_files(args.photo, width, args.batch)
    ours = partial(rasterd, daemon.port, dict(option.split("=", 1) for option in args.option))
    rates = {}
    for count in args.clients:
        jobs, cpu_seconds = daemon.jobs_done().total(), daemon.cpu_seconds()
        rates[count] = rate(clients, ours, files, count, args.seconds)
        cpu_ms = (daemon.cpu_seconds() - cpu_seconds) * 1e3 / (daemon.jobs_done().total() - jobs)
        print(f"  rasterd, {count} clients: {rates[count]:.0f}, at {cpu_ms:.2f} ms of CPU each")
    result = {"rasterd": rates}
    for name, together in [("torchvision, one by one", False), ("torchvision, together", True)]:
        result[name] = {}
        for count in args.peers:
            theirs = rate(peers, partial(torchvision, together), files, count, args.seconds)
            result[name][count] = theirs
            ratio = max(rates.values()) / theirs
            print(
                f"  {name}, {count} processes: {theirs:.0f}; rasterd makes {ratio:.2f} times that"
            )
    return result


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("photo", type=Path, help="a JPEG, at least 1600 wide")
    parser.add_argument("--widths", type=int, nargs="+", default=[500, 1600], help="of the files")
    parser.add_argument("--batch", type=int, default=64, help="files in each")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 4, 16, 32])
    parser.add_argument("--peers", type=int, nargs="*", default=[1, 4], help="its processes")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement")
    parser.add_argument(
        "--option", action="append", default=[], metavar="NAME=VALUE", help="for every request"
    )
    args = parser.parse_args()
    with (
        Pool(max(args.clients)) as clients,
        Pool(max(args.peers, default=1)) as peers,
        serving(args.rasterd, args.executors) as daemon,
    ):
        machine = describe_machine(daemon)
        rows = {width: measure(daemon, clients, peers, width, args) for width in args.widths}
    save(args.json, {"machine": machine, "batch": args.batch, "rows": rows})


if __name__ == "__main__":
    main()

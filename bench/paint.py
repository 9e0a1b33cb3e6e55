#!/usr/bin/env python3
"""Painting and compositing over HTTP, beside libmypaint's own surface.

For each executor: a stroke's piece and an undo copy on canvases of three sizes, 10,000 dabs, and
a 12 MP blend. The peer, bench_mypaint, is looked for beside the daemon. With --load, it times
only pieces with priority=high, while wrk saturates the daemon with thumbnails. With
--store-dir, it times what that setting adds to a piece and to the daemon's start.
"""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np
from jobs_daemon import Request, command_line, save, serving
from jobs_wrk import CORES
from numpy.typing import NDArray

GROUP = f"/v1/images/bench-paint-{os.getpid()}"
SIDES = (1024, 4096, 8192)
PIECES, POINTS_IN_PIECE = 200, 10
DAB_SIDE, DAB_COUNT, DAB_RADIUS = 4096, 10_000, 50
MYPAINT_FULL = 1 << 15
ROUNDS = 5
LOAD_SECONDS, PEN_INTERVAL = 10, 1 / 120
STORE_GROUPS, STORE_SIDE = 2000, 384  # 1.2 GB

Pixels = NDArray[Any]


@dataclass
class Reply:
    body: bytes
    ms: float
    compute_ms: float


class Client:
    def __init__(self, address: str) -> None:
        self.connection = http.client.HTTPConnection(address)

    def send(self, method: str, path: str, body: bytes = b"", /, **options: object) -> Reply:
        start = time.perf_counter()
        self.connection.request(method, f"{path}?{urlencode(options)}", body or None)
        response = self.connection.getresponse()
        answer = response.read()
        ms = (time.perf_counter() - start) * 1e3
        if response.status not in (200, 201, 204):
            sys.exit(f"{method} {path}: {response.status} {answer.decode(errors='replace')}")
        compute = re.search(r"compute;dur=([\d.]+)", response.headers.get("Server-Timing", ""))
        return Reply(answer, ms, float(compute[1]) if compute else 0)

    def executors(self) -> list[str]:
        devices = json.loads(self.send("GET", "/v1/devices").body)["devices"]
        return sorted({device["executor"] for device in devices if device["state"] == "ready"})

    def upload(self, name: str, pixels: Pixels) -> None:
        height, width, channels = pixels.shape
        self.send(
            "PUT", f"{GROUP}/{name}", pixels.tobytes(), input_shape=f"{width}x{height}x{channels}"
        )


@contextmanager
def connected(url: str | None, binary: Path, executors: str | None) -> Iterator[Client]:
    if url:
        client = Client(urlsplit(url).netloc)
        try:
            yield client
        finally:
            client.send("DELETE", GROUP)
    else:
        with serving(binary, executors) as daemon:
            yield Client(f"127.0.0.1:{daemon.port}")


def stroke_piece(number: int, brush: str | None) -> bytes:
    """Part of a looping line, with five pixels or so between events.

    Before the line would retrace itself and change nothing, it starts again in the other colour.
    """
    stroke, piece = divmod(number, PIECES)
    t = (piece * POINTS_IN_PIECE + np.arange(POINTS_IN_PIECE)) / 90
    points = np.transpose([512 + 400 * np.cos(t), 512 + 400 * np.sin(1.3 * t)]).round(2)
    call = {"op": "stroke", "points": points.tolist(), "piece": piece, "more": True}
    if piece == 0:
        call |= {"radius": 20, "color": ("d94f17", "175fd9")[stroke % 2]}
        call |= {"brush": brush} if brush else {}
    return json.dumps([call]).encode()


def time_pieces(client: Client, executor: str, brush: str | None) -> dict[str, dict[int, float]]:
    """The canvases take turns, so that drift hits all alike. Their patches must be the same."""
    pieces: dict[int, list[float]] = {side: [] for side in SIDES}
    copies: dict[int, list[float]] = {side: [] for side in SIDES}
    for side in SIDES:
        client.send("PUT", f"{GROUP}/c{side}", width=side, height=side, color="white")
    for piece in range(PIECES):
        body, patches = stroke_piece(piece, brush), set()
        for side in SIDES:
            reply = client.send("POST", f"{GROUP}/c{side}", body, format="rgba8", executor=executor)
            pieces[side].append(reply.ms)
            patches.add(reply.body)
            copies[side].append(client.send("PUT", f"{GROUP}/u{side}", **{"from": f"c{side}"}).ms)
        if len(patches) != 1 or (not brush and set(reply.body) <= {255}):
            sys.exit(f"piece {piece} painted nothing, or not the same on every canvas")
    client.send("DELETE", GROUP)
    return {
        "piece_ms": {side: statistics.median(times) for side, times in pieces.items()},
        "piece_p99_ms": {side: float(np.percentile(times, 99)) for side, times in pieces.items()},
        "undo_copy_ms": {side: statistics.median(times) for side, times in copies.items()},
    }


def scattered_dabs() -> Pixels:
    """As bench_mypaint reads them."""
    random = np.random.default_rng(1)
    dabs = np.tile(
        np.array([0, 0, DAB_RADIUS, 0, 0, 0, 0.5, 0.8, 1, 1, 0, 0, 0], "f4"), (DAB_COUNT, 1)
    )
    dabs[:, :2] = random.uniform(0, DAB_SIDE, (DAB_COUNT, 2))
    dabs[:, 3:6] = random.random((DAB_COUNT, 3))
    return dabs


def time_peer(program: Path, threads: int) -> tuple[float, Pixels]:
    """Milliseconds, and the colours that it painted on white."""
    white = np.full((DAB_SIDE, DAB_SIDE, 4), MYPAINT_FULL, np.uint16)
    times = []
    for _ in range(3):
        answer = subprocess.run(
            [program, str(DAB_SIDE), str(DAB_SIDE)],
            input=white.tobytes() + scattered_dabs().tobytes(),
            env=os.environ | {"OMP_NUM_THREADS": str(threads)},
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        times.append(1e3 * float(np.frombuffer(answer[:8])[0]))
    painted = np.frombuffer(answer, np.uint16, offset=8).reshape(white.shape)
    return statistics.median(times), painted[..., :3] / np.float32(MYPAINT_FULL)


def time_dabs(client: Client, executor: str, ideal: Pixels) -> dict[str, float]:
    dabs = [[*dab[:3], dab[3:6], *dab[6:8]] for dab in scattered_dabs().tolist()]
    body, path = json.dumps([{"op": "dabs", "dabs": dabs}]).encode(), f"{GROUP}/dabs"
    replies = []
    for _ in range(ROUNDS):
        client.send("PUT", path, width=DAB_SIDE, height=DAB_SIDE, color="white")
        replies.append(client.send("POST", path, body, executor=executor))
    painted = np.frombuffer(client.send("GET", path, format="raw").body, np.float32)
    if abs(painted.reshape(DAB_SIDE, DAB_SIDE, 4)[..., :3] - ideal).max() > 1 / 255:
        sys.exit(f"{executor}: the dabs differ from libmypaint's")
    client.send("DELETE", GROUP)
    return {
        "compute_ms": statistics.median(reply.compute_ms for reply in replies),
        "request_ms": statistics.median(reply.ms for reply in replies),
    }


def time_blends(client: Client, executor: str) -> dict[str, float]:
    """Milliseconds of compute, with that of `invert` to stand for a copy."""
    under, over = np.random.default_rng(1).integers(0, 256, (2, 3000, 4000, 4), np.uint8)
    images = {"under": under, "over": over, "photo": under[..., :3], "logo": over[:120, :300]}
    for name, pixels in images.items():
        client.upload(name, pixels)
    cases = {
        "RGBA normal": ("under", "blend(source=over)"),
        "RGBA multiply": ("under", "blend(source=over,mode=multiply)"),
        "RGB with a logo": ("photo", "blend(source=logo,gravity=southeast,x=20,y=20)"),
        "RGB invert": ("photo", "invert"),
    }
    times, answers = {}, {}
    for case, (name, ops) in cases.items():
        replies = [
            client.send("GET", f"{GROUP}/{name}", ops=ops, format="raw", executor=executor)
            for _ in range(2 * ROUNDS)
        ]
        times[case] = statistics.median(reply.compute_ms for reply in replies)
        answers[case] = replies[-1].body
    result = np.frombuffer(answers["RGBA normal"], np.uint8).reshape(under.shape)
    b, s, both = (premultiplied(image[::97]) for image in (under, over, result))
    if abs(s + b * (1 - s[..., 3:]) - both).max() > 1 / 255:
        sys.exit(f"{executor}: the blend is wrong")
    client.send("DELETE", GROUP)
    return times


def premultiplied(pixels: Pixels) -> Pixels:
    values = pixels / 255
    return np.dstack([values[..., :3] * values[..., 3:], values[..., 3]])


def report_pieces(client: Client, executor: str, brush: str | None) -> dict[str, Any]:
    results = time_pieces(client, executor, brush)
    for name, times in results.items():
        cells = "  ".join(f"{side}: {ms:6.3f}" for side, ms in times.items())
        growth = times[SIDES[-1]] / times[SIDES[0]]
        print(f"  {brush or 'plain':18}{name:14}{cells}  largest/smallest {growth:.2f}")
    return results


def report_dabs(
    client: Client, executor: str, peer_ms: float, ideal: Pixels, label: str
) -> dict[str, float]:
    results = time_dabs(client, executor, ideal)
    results["ratio"] = peer_ms / results["compute_ms"]
    print(
        f"  {DAB_COUNT} dabs: compute {results['compute_ms']:.2f} ms (request "
        f"{results['request_ms']:.0f} ms), {results['ratio']:.1f} x libmypaint on {label}"
    )
    return results


def report_under_load(binary: Path, executors: str | None, photo: Path) -> dict[str, float]:
    thumbnail = Request(photo.read_bytes(), {"ops": "resize(width=512)", "format": "jpeg"})
    with serving(binary, executors) as daemon, ThreadPoolExecutor(1) as pool:
        client, path = Client(f"127.0.0.1:{daemon.port}"), f"{GROUP}/canvas"
        client.send("PUT", path, width=4096, height=4096, color="white")
        running = pool.submit(
            daemon.under_load,
            thumbnail,
            lambda body: body[:2] == b"\xff\xd8",
            6 * CORES,
            LOAD_SECONDS,
        )
        # The load takes a while to start, and must outlast the pieces.
        time.sleep(1)
        times: list[float] = []
        end = time.monotonic() + LOAD_SECONDS - 2
        while time.monotonic() < end:
            body = stroke_piece(len(times), None)
            reply = client.send("POST", path, body, format="rgba8", priority="high")
            if set(reply.body) <= {255}:
                sys.exit(f"piece {len(times)} painted nothing")
            times.append(reply.ms)
            time.sleep(PEN_INTERVAL)
        rate = running.result().rate
    median, p99 = (float(ms) for ms in np.percentile(times, [50, 99]))
    print(f"{len(times)} pieces: median {median:.2f} ms, p99 {p99:.2f} ms; {rate:.0f} thumbnails/s")
    return {"piece_ms": median, "piece_p99_ms": p99, "thumbnails_per_second": rate}


def time_sync(file: int) -> float:
    """The cheapest sync that there is: of one block that the file has already."""
    start = time.perf_counter()
    os.pwrite(file, os.urandom(4096), 0)
    os.fdatasync(file)
    return (time.perf_counter() - start) * 1e3


def report_lasting_pieces(binary: Path, executors: str | None, top: Path) -> dict[str, float]:
    """A daemon with a store-dir, one without, and a bare sync take turns."""
    times: dict[str, list[float]] = {}
    more_cpu: dict[str, float] = {}
    with (
        serving(binary, executors) as plain,
        serving(binary, executors, "--store-dir", str(top / "pieces")) as lasting,
        (top / "block").open("wb") as block,
    ):
        daemons, path = {"memory": plain, "disk": lasting}, f"{GROUP}/canvas"
        clients = {name: Client(f"127.0.0.1:{daemon.port}") for name, daemon in daemons.items()}
        for kind in ("f32", "u8"):
            for client in clients.values():
                client.send("PUT", path, width=4096, height=4096, color="white", type=kind)
            before = lasting.cpu_seconds() - plain.cpu_seconds()
            for piece in range(2 * PIECES):
                body, patches = stroke_piece(piece, None), set()
                for name, client in clients.items():
                    reply = client.send("POST", path, body, format="rgba8")
                    times.setdefault(f"{kind} {name}", []).append(reply.ms)
                    patches.add(reply.body)
                if len(patches) != 1:
                    sys.exit(f"piece {piece} differs with a store-dir")
                times.setdefault(f"{kind} fdatasync", []).append(time_sync(block.fileno()))
            more = lasting.cpu_seconds() - plain.cpu_seconds() - before
            more_cpu[kind] = more * 1e3 / (2 * PIECES)
    for name, each in times.items():
        median, p99 = np.percentile(each, [50, 99])
        print(f"  {name:14} median {median:6.3f} ms  p99 {p99:6.2f} ms")
    medians = {name: statistics.median(each) for name, each in times.items()}
    for kind, cpu in more_cpu.items():
        more = medians[f"{kind} disk"] - medians[f"{kind} memory"] - medians[f"{kind} fdatasync"]
        print(f"On {kind}, store-dir adds one fdatasync and {more:.2f} ms to a piece")
        print(f"  and {cpu:.2f} ms of CPU time, the sync's and the checkpoints' included")
    return medians | {f"{kind} more CPU": cpu for kind, cpu in more_cpu.items()}


def time_start(binary: Path, folder: Path) -> float:
    """Until it listens."""
    settings = ["--listen", "127.0.0.1:0", "--executors", "openmp", "--store-dir", str(folder)]
    start = time.perf_counter()
    with subprocess.Popen([str(binary), *settings], stderr=subprocess.PIPE, text=True) as process:
        listens = any("listening on" in line for line in process.stderr or ())
        ms = (time.perf_counter() - start) * 1e3
        process.kill()
    if not listens:
        sys.exit(f"rasterd did not start on {folder}")
    return ms


def report_start(binary: Path, top: Path) -> dict[str, float]:
    pixels = np.random.default_rng(1).bytes(STORE_SIDE * STORE_SIDE * 4)
    settings = ("--store-dir", str(top / "large"), "--store-memory", "64M")
    with serving(binary, "openmp", *settings) as daemon:
        client, shape = Client(f"127.0.0.1:{daemon.port}"), f"{STORE_SIDE}x{STORE_SIDE}x4"
        for group in range(STORE_GROUPS):
            client.send("PUT", f"/v1/images/g{group}/image", pixels, input_shape=shape)
    rounds = [[time_start(binary, top / name) for name in ("empty", "large")] for _ in range(21)]
    empty, large = (float(ms) for ms in np.median(rounds, axis=0))
    size = (top / "large" / "images.db").stat().st_size / 1e9
    print(
        f"Start: {empty:.1f} ms empty, {large:.1f} ms with {STORE_GROUPS} groups in {size:.1f} GB"
    )
    return {"start_empty_ms": empty, "start_large_ms": large}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--url", help="of a running daemon, in place of starting --rasterd")
    parser.add_argument("--threads", type=int, default=CORES, help="the daemon's, and the peer's")
    parser.add_argument("--peer", type=Path, help="bench_mypaint, if it is elsewhere")
    parser.add_argument("--brush", action="append", help="also time pieces with this brush")
    parser.add_argument("--load", type=Path, metavar="PHOTO", help="a JPEG to make thumbnails of")
    parser.add_argument("--store-dir", type=Path, metavar="FOLDER", help="on the disk to measure")
    args = parser.parse_args()
    os.environ["RASTERD_THREADS"] = str(args.threads)
    if args.url and (args.load or args.store_dir):
        parser.error("--load and --store-dir start daemons of their own; leave --url out")
    if args.store_dir:
        with tempfile.TemporaryDirectory(dir=args.store_dir) as top:
            pieces = report_lasting_pieces(args.rasterd, args.executors, Path(top))
            save(args.json, pieces | report_start(args.rasterd, Path(top)))
        return
    if args.load:
        save(args.json, report_under_load(args.rasterd, args.executors, args.load))
        return

    peer_ms = {}
    for threads in sorted({1, args.threads}):
        peer_ms[threads], ideal = time_peer(
            args.peer or args.rasterd.with_name("bench_mypaint"), threads
        )
        print(f"libmypaint, {DAB_COUNT} dabs, {threads} thread(s): {peer_ms[threads]:.0f} ms")
    if args.threads > 1 and peer_ms[args.threads] > 0.8 * peer_ms[1]:
        print("This libmypaint gains nothing from threads: for equal ones, pass --threads 1")
        peer_ms = {1: peer_ms[1]}
    results: dict[str, Any] = {"libmypaint_ms": peer_ms}
    with connected(args.url, args.rasterd, args.executors) as client:
        executors = args.executors.split(",") if args.executors else client.executors()
        for executor in ["auto", *executors]:
            print(executor)
            row = results[executor] = {
                brush or "plain": report_pieces(client, executor, brush)
                for brush in [None, *(args.brush or [])]
            }
            if executor == "auto":
                continue
            threads = max(peer_ms) if executor == "openmp" else 1
            row["dabs"] = report_dabs(
                client, executor, peer_ms[threads], ideal, f"{threads} thread(s)"
            )
            row["blend_ms"] = time_blends(client, executor)
            for case, ms in row["blend_ms"].items():
                print(f"  4000 x 3000 {case}: compute {ms:.3f} ms")
    save(args.json, results)


if __name__ == "__main__":
    main()

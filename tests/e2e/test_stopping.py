"""After a 504 or a client's leaving the work stops, in every codec and kernel.

Each job is one long stretch of one kind of work. It runs once to its end, which gives its cost in
CPU time, and is then given up a third of the way through.
"""

import contextlib
import select
import socket
import struct
import time
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image

import animations
import handmade
from daemon import Daemon, assert_problem, to_npy
from handmade import noise, photo, save
from usage import cpu_seconds, frozen, wait_until_idle
from wire import ask, connect, post, read_response

pytestmark = pytest.mark.slow

# As shares of the whole job's cost.
GIVEN_UP_AT, GIVEN_UP_BY, MOST_AFTERWARDS = 0.33, 0.5, 0.33
SWEEP_SECONDS = 0.15  # The daemon looks for clients that have gone more often than this.
TIMEOUT_SECONDS = 2


def job(body, ops="", **options):
    query = "".join(f"&{name}={value}" for name, value in options.items())
    return post(f"/v1/process?ops={quote(ops, safe='(),=')}{query}", body)


def decoding(file):
    return job(file, "flip,crop(width=1,height=1)", format="raw", exact="true")


def encoding(channels, side, name, **options):
    """Growing a small picture takes little beside writing it."""
    ops = f"resize(width={side},filter=nearest)"
    return job(to_npy(noise(side // 2, side // 2, channels)), ops, format=name, **options)


def computing(ops, side, channels=4, dtype=np.uint8, executor="openmp"):
    grown = f"resize(width={side},filter=nearest),{ops}"
    return job(to_npy(noise(400, 400, channels, dtype)), grown, format="raw", executor=executor)


def repeated(op, count):
    return ",".join([op] * count)


def dabs_on_one_spot(laps, executor="openmp"):
    """The last line spreads the stroke's area, so that the mean cost of a row says little."""
    ops = f"stroke(points={repeated('0,0,99,9', laps)},0,2000,radius=40,hardness=0.5,paint=locked)"
    return job(to_npy(noise(2000, 64, 4)), ops, format="raw", executor=executor)


def one_strip_tiff(image, compression):
    return save(image, "TIFF", compression=compression, strip_size=1 << 30)


def tall(rows, height):
    return np.tile(rows, (height // len(rows), *[1] * (rows.ndim - 1)))


def gif_of_clear_codes():
    """Eight clear codes of 3 bits are three bytes. After them come one pixel and the end."""
    file = handmade.gif(np.zeros((1, 1), np.uint8), np.zeros((256, 3), np.uint8))
    clears = sum(4 << 3 * i for i in range(8)).to_bytes(3, "little")
    return file[: 13 + 768 + 10] + b"\2" + (b"\xff" + clears * 85) * 1500 + b"\1\x28\0;"


def long_animation(**options):
    frames = [animations.Patch(noise(200, 200, 3, seed=seed)) for seed in range(2)] * 40
    return job(animations.apng((200, 200), frames), "flip", frames="all", **options)


def bmp_of_runs(side):
    row = b"\x02\x01" * (side // 2) + b"\0\0"
    palette = noise(256, 4).tobytes()
    return handmade.bmp(side, side, 8, row * side + b"\0\1", compression=1, palette=palette)


def tga_of_runs(side):
    head = struct.pack("<BBB5xHHHHBB", 0, 0, 10, 0, 0, side, side, 24, 0x20)
    return head + b"\x87abc" * (side * side // 8)


def flat_webp(side):
    """A few kilobytes, far less than the decoder would otherwise be given at once."""
    ramp = np.arange(side, dtype=np.uint8)[:, None] + np.arange(side, dtype=np.uint8)
    return save(Image.fromarray(ramp), "WEBP", quality=0, method=0)


def tied_corners():
    """Millions of corners have the same response."""
    tiles = np.tile(np.kron(np.eye(2, dtype=np.uint8), np.full((2, 2), 255, np.uint8)), (500, 500))
    ops = "harris(smoothing=1,suppression=1,threshold=0,max_corners=5)"
    return job(to_npy(tiles), ops)


JOBS = {
    "read jpeg": lambda: decoding(save(tall(noise(80, 4000, 3), 4000), "JPEG", quality=98)),
    "read progressive jpeg": lambda: decoding(
        save(tall(noise(80, 2400), 4000), "JPEG", quality=95, progressive=True)
    ),
    "read png": lambda: decoding(
        save(tall(noise(80, 4000, 3) & 15, 2400), "PNG", compress_level=1)
    ),
    "read webp": lambda: decoding(flat_webp(5000)),
    "read tiff": lambda: decoding(one_strip_tiff(tall(noise(80, 5000) & 15, 6000), "tiff_lzw")),
    "read gif": lambda: decoding(gif_of_clear_codes()),
    "read bmp": lambda: decoding(bmp_of_runs(6000)),
    "read tga": lambda: decoding(tga_of_runs(6000)),
    "read pnm": lambda: decoding(b"P2 5000 5000 9\n" + b"1 " * 5000**2),
    "read npy": lambda: decoding(to_npy(np.zeros((3500, 3500), np.int8, order="F"))),
    "write jpeg": lambda: encoding(3, 5000, "jpeg", quality=100),
    "write progressive jpeg": lambda: encoding(3, 1500, "jpeg", quality=100, effort="max"),
    "write png": lambda: encoding(4, 4000, "png"),
    "write png with the most effort": lambda: encoding(3, 1200, "png", effort="max"),
    "write png with a palette": lambda: encoding(4, 2000, "png", colors=256),
    "write gif": lambda: encoding(3, 2000, "gif"),
    "animation": lambda: long_animation(format="webp"),
    "write tiff": lambda: encoding(4, 3000, "tiff"),
    "write webp": lambda: encoding(3, 2000, "webp"),
    "write webp with alpha": lambda: job(
        to_npy(np.dstack([np.zeros((1500, 1500, 3), np.uint8), photo(1500, 1500, "L")])),
        format="webp",
    ),
    "write lossless webp": lambda: job(to_npy(photo(1400, 1400)), format="webp", lossless="true"),
    "point": lambda: computing(repeated("adjust(gamma=2)", 40), 800, dtype=np.uint16),
    "gather": lambda: computing(repeated("rotate(angle=90)", 60), 2000),
    "resample": lambda: computing(repeated("gaussian(sigma=40)", 2), 2000, channels=3),
    "resample with alpha": lambda: computing(repeated("gaussian(sigma=40)", 2), 1500),
    "filter": lambda: computing("gaussian(sigma=100)", 1200, dtype=np.float32),
    "steep filter": lambda: computing("resize(width=1)", 8000, dtype=np.uint16),
    "box": lambda: computing("blur(radius=255)", 3600, dtype=np.uint16),
    "pool": lambda: computing("pool(size=255,stride=1)", 1200, dtype=np.float32),
    "convolve": lambda: computing(f"convolve(kernel={repeated('1', 225)})", 2500),
    "unsharp": lambda: computing(repeated("sharpen", 20), 2000, channels=3),
    "warp": lambda: computing("affine(matrix=0.9,0.1,0,0,1,0,filter=bicubic)", 2500),
    "harris": lambda: computing("harris(smoothing=31,window=31,suppression=31,threshold=0)", 1600),
    "corners": tied_corners,
    "composite": lambda: computing(repeated("fill(color=80402080,mode=hue)", 40), 1200),
    "dabs": lambda: dabs_on_one_spot(3000),
    "smudging": lambda: computing(
        f"stroke(points={repeated('0,0,500,500', 10)},radius=60,"
        'brush={"version":3,"settings":{"smudge":{"base_value":0.7}}})',
        500,
    ),
}
DEVICE_JOBS = {
    "filter": lambda executor: computing("gaussian(sigma=100)", 300, 4, np.float32, executor),
    "dabs": lambda executor: dabs_on_one_spot(300, executor),
}


def serve(*args):
    """A worker's time is not counted here. test_sandbox.py shows that a worker is killed."""
    return Daemon("--threads", 1, "--memory", "2G", "--sandbox", "none", *args)


@pytest.fixture(scope="module")
def patient():
    with serve("--executors", "openmp", "--timeout", "1h") as daemon:
        yield daemon


def cost_of(daemon, request):
    before = cpu_seconds(daemon)
    response = ask(daemon, request)
    assert response.status_code == 200, response.text
    wait_until_idle(daemon)
    return cpu_seconds(daemon) - before


def leave(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()
    time.sleep(SWEEP_SECONDS)


def outwait(connection):
    time.sleep(TIMEOUT_SECONDS)


def cost_after_giving_up(daemon, request, whole, give_up):
    """None if the job was too far on by then, as can happen on a busy machine."""
    start = cpu_seconds(daemon)
    with contextlib.closing(connect(daemon)) as connection:
        connection.sendall(request)
        while cpu_seconds(daemon) - start < GIVEN_UP_AT * whole:
            if select.select([connection], [], [], 0.002)[0]:
                break
        with frozen(daemon):
            given_up = cpu_seconds(daemon)
            answered = select.select([connection], [], [], 0)[0]
            give_up(connection)
        in_time = given_up - start <= GIVEN_UP_BY * whole and not answered
        if in_time and give_up is outwait:
            assert_problem(read_response(connection), 504, "timeout")
    wait_until_idle(daemon)
    return cpu_seconds(daemon) - given_up if in_time else None


def assert_stops(daemon, request, give_up, patient=None):
    for _ in range(20):
        whole = cost_of(patient or daemon, request)
        after = cost_after_giving_up(daemon, request, whole, give_up)
        if after is not None:
            print(f"{after:.3f} s of CPU after giving up a job of {whole:.3f} s")
            assert after <= MOST_AFTERWARDS * whole
            return
    pytest.fail("the job could not be caught part of the way")


@pytest.mark.parametrize("name", JOBS)
def test_the_work_stops_when_the_client_leaves(patient, name):
    assert_stops(patient, JOBS[name](), leave)


@pytest.mark.parametrize("name", ["write webp with alpha", "dabs"])
def test_the_work_stops_at_the_deadline(patient, name):
    with serve("--executors", "openmp", "--timeout", f"{TIMEOUT_SECONDS}s") as daemon:
        assert_stops(daemon, JOBS[name](), outwait, patient)


@pytest.mark.parametrize("name", DEVICE_JOBS)
def test_the_work_stops_on_an_opencl_device_that_is_the_cpu(daemon, name):
    """Only there does a device's work show as the daemon's CPU time."""
    devices = [d for d in daemon.devices() if (d["executor"], d["type"]) == ("opencl", "cpu")]
    if not devices:
        pytest.skip("no OpenCL device is the CPU")
    request = DEVICE_JOBS[name](devices[0]["id"])
    cost_of(daemon, request)  # It compiles the kernels.
    assert_stops(daemon, request, leave)

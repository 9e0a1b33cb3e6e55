"""Resident memory stays within the settings `memory` and `store-memory`, and a small allowance."""

import collections
import contextlib
import functools
import hashlib
import itertools
import os
import random
import select
import socket
import struct
import time
import zlib

import numpy as np
import pytest

import traffic
from daemon import Daemon, assert_problem, from_npy, wait_until
from handmade import noise, png_chunk
from stored import Stored, together
from usage import MIB, peak_resident_bytes, resident_bytes, wait_until_idle
from wire import connect, head, read_response

pytestmark = pytest.mark.slow

# The program and its libraries, stacks, connections, and what the allocator keeps.
ALLOWANCE = 48 * MIB
SEEDS = os.environ.get("RASTERD_TEST_SEEDS", "1").split()
REFUSALS = {503: "overloaded", 504: "timeout", 507: "store_full", 413: "too_large"}


def host(*args):
    return Daemon("--executors", "openmp", *args)


def flat_png(color, width, height):
    color_type = [0, 4, 2, 6][color.size - 1]
    fields = struct.pack(">IIBBBBB", width, height, 8 * color.itemsize, color_type, 0, 0, 0)
    row = b"\0" + color.astype(color.dtype.newbyteorder(">")).tobytes() * width
    chunks = (b"IHDR", fields), (b"IDAT", zlib.compress(row * height, 1)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (4, np.uint8), (2, np.uint16)])
def test_a_smaller_result_fits_wherever_a_larger_one_does(channels, dtype):
    """The picture has 6 megapixels, and as floats would take twice the whole budget or more."""
    color = noise(1, 1, channels, dtype) | 64
    file = flat_png(color, 3000, 2000)
    draw = random.Random(channels)
    filters = itertools.cycle(["lanczos3", "bicubic", "lanczos3", "bilinear", "box", "nearest"])
    sizes = [(side, side * 2 // 3 + 1) for side in (draw.randint(2**i, 2**i * 2) for i in range(8))]
    sizes += [(1, 1), (3000, draw.randint(1, 40)), (draw.randint(1, 40), 2000)]
    budget = 3000 * 2000 * color.nbytes + 20 * MIB
    with host("--threads", 2, "--memory", budget) as daemon:
        at_rest = resident_bytes(daemon)
        for (width, height), kind in zip(sizes, filters):
            ops = draw.choice(["", "flip,"])
            ops += f"resize(width={width},height={height},fit=fill,filter={kind})"
            response = daemon.post("/v1/process", params={"ops": ops, "format": "npy"}, data=file)
            assert response.status_code == 200, f"{ops}: {response.text}"
            result = from_npy(response.content)
            assert result.shape == (height, width, channels)
            assert abs(result.astype(int) - color).max() <= 1
        assert peak_resident_bytes(daemon) - at_rest <= budget


def test_a_steep_reduction_fits_on_many_cores_too():
    file = flat_png(np.full(3, 77, np.uint8), 4000, 3000)
    with host("--threads", 64, "--memory", "96M") as daemon:
        for width in 64, 32, 3:
            response = daemon.post(f"/v1/resize?width={width}&format=raw", data=file)
            assert set(response.content) == {77}, response.text


def test_undo_copies_take_no_more_than_they_are_counted_for():
    def fill_store(client):
        with connect(daemon) as connection:
            for start in itertools.count(0, 50):
                for n in range(start, start + 50):
                    connection.sendall(head("PUT", f"/v1/images/g/{client}-{n}?from=image"))
                answers = b""
                while answers.count(b"HTTP/1.1 ") < 50:
                    piece = connection.recv(MIB)
                    assert piece
                    answers += piece
                if b"HTTP/1.1 507" in answers:
                    return

    with host("--store-memory", "12M") as daemon:
        Stored(daemon, "g").put(noise(100, 100, 3))
        at_rest = resident_bytes(daemon)
        together(*[lambda client=client: fill_store(client) for client in range(4)])
        assert daemon.metric("rasterd_store_images") > 5000
        assert peak_resident_bytes(daemon) - at_rest <= 12 * MIB


def test_the_memory_of_deleted_tiles_makes_way_for_pictures():
    def fill_store(store_one):
        next(n for n in itertools.count() if store_one(n).status_code == 507)

    def paint(n):
        daemon.put(f"/v1/images/painted/{n}?width=600&height=600")
        daemon.put(f"/v1/images/lasting/{n}?width=1&height=1")
        return daemon.post(f"/v1/images/painted/{n}?ops=circle(x=300,y=300,radius=250)")

    # Just past a size of buffer, so that each has the most to spare.
    pixels = noise(1025, 1025, 4).tobytes()
    with held_to_budgets(32 * MIB, 256 * MIB) as daemon:
        fill_store(paint)
        assert daemon.delete("/v1/images/painted").ok
        fill_store(lambda n: daemon.put(f"/v1/images/g/{n}?input_shape=1025x1025x4", data=pixels))
        assert daemon.metric("rasterd_store_bytes") > 240 * MIB


def send(daemon, request, manner="promptly"):
    """The response, or None if the client leaves."""
    with connect(daemon) as connection:
        if manner == "slowly":
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        cut = len(request.body) // 2 if manner == "leaving while sending" else None
        connection.sendall(request.head() + request.body[:cut])
        if manner == "leaving while waiting":
            select.select([connection], [], [], 0.05)
        elif manner in ("slowly", "leaving while reading"):
            connection.recv(1, socket.MSG_PEEK)
            time.sleep(0.3)
        return None if manner.startswith("leaving") else read_response(connection)


def is_refusal(response):
    """A refusal names the setting behind it."""
    code = REFUSALS.get(response.status_code)
    if code is None or (code == "too_large" and "memory" not in response.text):
        return False
    assert_problem(response, response.status_code, code, "setting")
    return True


def inflated(png):
    """ISA-L hashes an address by mistake, so now and then it deflates the same rows another way."""
    pixels, at = [], 8
    while png[at + 4 : at + 8] != b"IEND":
        end = at + 8 + int.from_bytes(png[at : at + 4], "big")
        if png[at + 4 : at + 8] == b"IDAT":
            pixels.append(png[at + 8 : end])
        at = end + 4
    return png[:33] + zlib.decompress(b"".join(pixels))


def outcome(response):
    """The status, and a digest of each part; None where a batch refused that input alone."""

    def digest(data):
        if data.startswith(b"\x89PNG"):
            data = inflated(data)
        refused = data.startswith((b'{"status":413', b'{"status":503')) and b"memory" in data
        return None if refused else hashlib.sha256(data).hexdigest()

    parts = traffic.contents_of(response)
    return response.status_code, {name: digest(data) for name, data in parts.items()}


def is_right(answer, right):
    (status, parts), (right_status, right_parts) = answer, right
    refused = {name for name, digest in parts.items() if digest is None}

    def served(digests):
        return {n: digest for n, digest in digests.items() if n.split(".")[0] not in refused}

    return status == right_status and served(parts) == served(right_parts)


def run_client(daemon, draw, requests):
    """Returns each request that was answered, and not refused, with its outcome."""
    manners = ["promptly"] * 12 + ["slowly"] * 3
    leavings = [f"leaving while {doing}" for doing in ("sending", "waiting", "reading")]
    answered = []
    for request in requests:
        for _ in range(5):
            manner = draw.choice(manners + leavings * request.changes_nothing)
            response = send(daemon, request, manner)
            if response is not None and not is_refusal(response):
                answered.append((request, outcome(response)))
            if response is None or response.status_code != 503:
                break
            time.sleep(0.2)
    return answered


def invert_and_view(daemon, rounds, picture):
    """Views that wait keep revisions that urgent edits have replaced."""
    path = "/v1/images/shared/image"
    for _ in range(rounds):
        edit = send(daemon, traffic.request("POST", path, ops="invert", priority="high"))
        assert edit.status_code == 200 or is_refusal(edit), edit.text
        view = send(daemon, traffic.request("GET", path, format="raw"))
        assert is_refusal(view) or view.content in (picture.tobytes(), (~picture).tobytes())
    return []


@contextlib.contextmanager
def held_to_budgets(memory, store_memory):
    """A daemon with more threads than its memory has room for."""
    settings = ["--memory", memory, "--store-memory", store_memory, "--queue", 24]
    with host("--threads", 16, "--timeout", "10m", *settings) as daemon:
        yield daemon
        wait_until_idle(daemon)
        wait_until(lambda: daemon.metric("rasterd_requests_in_flight") <= 1, "requests to end")
        beyond = peak_resident_bytes(daemon) - memory - store_memory
        print(f"{beyond / MIB:+.0f} MiB beyond the budgets")
        assert beyond <= ALLOWANCE


def run_clients(daemon, seed, scripts, *others):
    clients = [
        functools.partial(run_client, daemon, random.Random(f"{seed} {i}"), script)
        for i, script in enumerate(scripts)
    ]
    return list(itertools.chain(*together(*clients, *others)))


def count_right_answers(answered):
    """An answer is right if a daemon with room to spare, asked one thing at a time, gives it."""
    statuses, known = collections.Counter(), {}
    with host("--threads", 1, "--timeout", "10m", "--memory", "2G") as roomy:
        for request, answer in answered:
            if not request.is_stateless or request not in known:
                known[request] = outcome(send(roomy, request))
            assert is_right(answer, known[request]), (request, request.body[-300:])
            statuses[answer[0]] += 1
    print(statuses)
    assert max(statuses) < 500
    return statuses


@pytest.fixture(scope="module")
def crowds():
    return traffic.crowds()


@pytest.mark.parametrize(
    "kind",
    [
        "weights",
        "profiles",
        "corners",
        "long chains",
        "lossless webp",
        "animations",
        "archives",
        "stacks",
    ],
)
def test_a_crowd_of_one_costly_kind_stays_inside_the_budget(crowds, kind):
    with held_to_budgets(64 * MIB, MIB) as daemon:
        answered = run_clients(daemon, kind, [[crowds[kind]]] * 20)
    assert count_right_answers(answered)[200] >= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_any_mix_of_requests_stays_inside_the_budgets(seed):
    draw = random.Random(seed)
    with held_to_budgets(draw.choice([64, 96, 128]) * MIB, draw.choice([32, 48]) * MIB) as daemon:
        examples = [op["example"] for op in daemon.get("/v1/ops").json()["ops"]]
        stateless = traffic.stateless_requests(draw, examples) * 2
        draw.shuffle(stateless)
        scripts = [stateless[i::10] for i in range(10)]
        scripts += [traffic.painting_session(draw, f"painter{i}") for i in range(3)]
        picture = noise(1400, 1400, 3)
        Stored(daemon, "shared").put(picture)

        editors = [functools.partial(invert_and_view, daemon, 4, picture)] * 2
        answered = run_clients(daemon, seed, scripts, *editors)
        for group in "shared", "painter0", "painter1", "painter2":
            assert daemon.delete(f"/v1/images/{group}").status_code in (204, 404)
        assert daemon.metric("rasterd_store_(?:bytes|images)") == 0

    statuses = count_right_answers(answered)
    assert statuses[200] >= 40 and statuses[400] + statuses[415] + statuses[422] >= 3

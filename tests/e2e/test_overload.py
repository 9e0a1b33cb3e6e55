"""More work than the daemon can take: the queue, the budgets, deadlines, and a long soak."""

import collections
import io
import os
import re
import select

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy, wait_until
from stored import (
    LONG_CHAIN,
    Stored,
    core_taken,
    jobs_inside,
    noise,
    process_status,
    send_and_wait,
    together,
)
from usage import NO_QUARANTINE
from wire import connect, head, post, read_response, read_to_end

MIB = 1 << 20
SMALL = noise(16, 16)


def host(*args):
    return Daemon("--executors", "openmp", *args, env=NO_QUARANTINE)


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


@pytest.mark.tsan
def test_a_full_queue_refuses_all_but_urgent_jobs_and_keeps_what_it_took():
    with host("--threads", 2, "--queue", 2, "--timeout", "24h") as daemon:
        images = [Stored(daemon, "g", name) for name in "ab"]
        edit = {"ops": "crop(width=16,height=16),invert", "format": "npy"}
        with core_taken(daemon, images[0]), core_taken(daemon, images[1]):
            waiting = [send_and_wait(daemon, image.path, **edit) for image in images]
            refused = daemon.post("/v1/invert", data=to_npy(SMALL))
            assert_problem(refused, 503, "overloaded", "queue")
            assert refused.headers["Retry-After"]
            assert daemon.get("/health").status_code == 200
            assert np.array_equal(daemon.run(SMALL, "invert", priority="high"), 255 - SMALL)
            assert daemon.metric("rasterd_queue_depth") == 2
        for connection in waiting:
            pixels = from_npy(connection.getresponse().read())
            assert np.array_equal(pixels, 255 - noise(1500, 1500)[:16, :16])
            connection.close()


@pytest.mark.tsan
def test_errors_and_headers_do_not_wait_behind_long_jobs_and_left_jobs_are_dropped():
    with host("--threads", 1, "--timeout", "24h") as daemon:
        with core_taken(daemon):
            assert daemon.post("/v1/info", data=png(SMALL)).json()["width"] == 16
            assert_problem(daemon.post("/v1/invert", data=b"no picture"), 415, "unsupported_format")
            large = to_npy(noise(1500, 1500))
            send_and_wait(daemon, "/v1/process", large, ops=LONG_CHAIN).close()
            wait_until(lambda: daemon.metric("rasterd_queue_depth") == 0, "the job to be dropped")
        wait_until(lambda: daemon.metric("rasterd_memory_reserved_bytes") == 0, "the work to stop")
        assert daemon.metric("rasterd_jobs_total") == 1


def test_a_job_that_can_never_fit_is_refused_before_it_is_decoded():
    flat = png(np.zeros((4000, 4000, 3), np.uint8))
    with host("--threads", 1, "--memory", "64M") as daemon:
        assert_problem(daemon.post("/v1/invert", data=flat), 413, "too_large", "setting: memory")
        assert daemon.metric("rasterd_memory_idle_bytes") < 16 * MIB
    with host("--threads", 1, "--memory", "4G") as daemon:
        clear = png(np.zeros((4000, 4000, 4), np.uint8))
        response = daemon.post("/v1/process", params={"ops": LONG_CHAIN}, data=clear)
        assert_problem(response, 413, "too_large", "setting: timeout")
        assert daemon.metric("rasterd_memory_idle_bytes") < 16 * MIB


def test_jobs_that_wait_for_memory_do_not_hold_their_large_plans():
    """Under a kilobyte of points makes seven megabytes of dabs."""
    ops = f"stroke(radius=0.5,points={','.join(['0,0,250,250'] * 40)})"
    pixels = noise(256, 256)
    with host("--threads", 1, "--memory", "128M", "--timeout", "24h") as daemon:
        expected = daemon.run(pixels, ops)
        at_rest = process_status(daemon, "VmRSS")
        with core_taken(daemon):
            waiting = [connect(daemon) for _ in range(60)]
            for connection in waiting:
                connection.sendall(post(f"/v1/process?ops={ops}", to_npy(pixels)))
            wait_until(lambda: daemon.metric("rasterd_jobs_total") > 1, "the first to end")
        for connection in waiting:
            assert np.array_equal(from_npy(read_response(connection).content), expected)
            connection.close()
        growth = (process_status(daemon, "VmHWM") - at_rest) * 1024
        assert growth <= 160 * MIB
        wait_until(lambda: daemon.metric("rasterd_memory_reserved_bytes") == 0, "all to be freed")


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def flood(daemon, body, expected, clients, rounds):
    """Returns the count of each status. Every answer is right or a refusal."""

    def client():
        statuses = []
        for _ in range(rounds):
            response = daemon.post("/v1/process?ops=blur(radius=3),invert&format=raw", data=body)
            if response.status_code == 200:
                assert response.content == expected
            else:
                assert_problem(response, 503, "overloaded")
            statuses.append(response.status_code)
        return statuses

    return collections.Counter(s for statuses in together(*[client] * clients) for s in statuses)


@pytest.mark.tsan
def test_at_ten_times_its_capacity_every_answer_is_right_or_a_refusal():
    pixels = noise(300, 300)
    with host("--threads", 1, "--queue", 3, "--timeout", "24h") as daemon:
        expected = daemon.run(pixels, "blur(radius=3),invert").tobytes()
        statuses = flood(daemon, png(pixels), expected, clients=40, rounds=3)
        assert daemon.metric("rasterd_jobs_total") == statuses[200] + 1 > 4
        # A quick daemon may have kept up with that, but not with jobs that never end.
        clients, body = [connect(daemon) for _ in range(40)], png(np.zeros((1500, 1500, 3), "u1"))
        for client in clients:
            client.sendall(post(f"/v1/process?ops={LONG_CHAIN}", body))
        wait_until(lambda: len(answered(clients)) >= 36, "the refusals")
        for client in answered(clients):
            assert_problem(read_response(client), 503, "overloaded", "queue")
        assert 3 <= jobs_inside(daemon) <= 4
        for client in clients:
            client.close()
        wait_until(lambda: daemon.metric("rasterd_memory_reserved_bytes") == 0, "all to be freed")
        assert jobs_inside(daemon) == 0


@pytest.mark.slow
def test_resident_memory_stays_inside_the_budget_and_idle_memory_shrinks():
    """Small files that decode to large pictures, on more cores than there is memory for."""
    with host("--threads", 16, "--memory", "128M") as daemon:
        at_rest = process_status(daemon, "VmRSS")

        def flood_with(side):
            flat = np.full((side, side, 3), 7, np.uint8)
            return lambda: flood(daemon, png(flat), (255 - flat).tobytes(), clients=10, rounds=3)

        statuses = sum(together(*map(flood_with, (900, 1200, 1500, 2000))), collections.Counter())
        assert statuses[200] >= 20
        assert (process_status(daemon, "VmHWM") - at_rest) * 1024 <= 128 * MIB
        assert daemon.metric("rasterd_memory_idle_bytes") > MIB
        wait_until(lambda: daemon.metric("rasterd_memory_idle_bytes") == 0, "the pool to shrink")
        assert (process_status(daemon, "VmRSS") - at_rest) * 1024 <= 32 * MIB


def soak_requests(group):
    jpeg = io.BytesIO()
    Image.fromarray(noise(48, 48)).save(jpeg, "JPEG")
    jpeg, image = jpeg.getvalue(), f"/v1/images/{group}/layer"
    return [
        ("POST", "/v1/resize?width=8", jpeg, 200),
        ("POST", "/v1/harris", png(SMALL), 200),
        ("POST", "/v1/gaussian?format=png&priority=high", to_npy(SMALL), 200),
        ("POST", "/v1/invert", jpeg[:900], 422),
        ("POST", "/v1/blur?radius=0", jpeg, 400),
        ("POST", "/v1/invert", b"<html>", 415),
        ("PUT", f"{image}?width=500&height=500", b"", 201),
        ("POST", f"{image}?ops=stroke(points=9,9,20,20,more=true)&format=rgba8", b"", 200),
        ("POST", f"{image}?ops=invert,blend(source=none)", b"", 404),
        ("DELETE", image, b"", 204),
    ]


def read_statuses(connection):
    """Of the answers that come until the connection ends."""
    data, at, statuses = read_to_end(connection), 0, []
    while at < len(data):
        end = data.index(b"\r\n\r\n", at)
        length = re.search(rb"Content-Length: (\d+)", data[at:end])
        statuses.append(int(data[at + 9 : at + 12]))
        at = end + 4 + (int(length[1]) if length else 0)
    return statuses


def soak_script(group):
    """A connection's 100 requests, and their statuses. One at a time, Python costs too much."""
    requests = soak_requests(group) * 10
    script = b""
    for number, (method, path, body, _) in enumerate(requests, 1):
        headers = ["Connection: close"] * (number == len(requests))
        script += head(method, path, *headers, length=len(body)) + body
    return script, [status for *_, status in requests]


def soak(daemon, count, clients=8):
    def client(group):
        script, statuses = soak_script(group)
        for _ in range(count // clients // len(statuses)):
            with connect(daemon) as connection:
                connection.sendall(script)
                assert read_statuses(connection) == statuses

    together(*[lambda group=group: client(group) for group in range(clients)])
    wait_until(lambda: daemon.metric("rasterd_connections") == 1, "the connections to close")
    return {
        "resident_kib": process_status(daemon, "VmRSS"),
        "threads": process_status(daemon, "Threads"),
        "descriptors": len(os.listdir(f"/proc/{daemon.process.pid}/fd")),
    }


@pytest.mark.slow
def test_memory_threads_and_descriptors_level_off():
    with host("--threads", 2) as daemon:
        warm = soak(daemon, 20_000)
        later = soak(daemon, 80_000)
        print(warm, later)
        assert daemon.metric("rasterd_requests_total") >= 100_000
        assert later["resident_kib"] - warm["resident_kib"] < 2048  # 26 bytes a request.
        assert later["threads"] <= warm["threads"] + 3  # Teams start when first needed.
        assert later["descriptors"] <= warm["descriptors"]
        assert daemon.metric("rasterd_memory_reserved_bytes") == 0
        assert daemon.metric("rasterd_store_bytes") == 0

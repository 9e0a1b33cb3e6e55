"""Short jobs beside long ones, on the cores, for memory and in the queue."""

import contextlib
import socket
import threading

import numpy as np
import pytest
import requests

from daemon import Daemon, assert_problem, to_npy, wait_until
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
from wire import connect, head, post, read_response

SMALL = noise(8, 8)


def host(*args):
    return Daemon("--executors", "openmp", "--timeout", "24h", *args)


@contextlib.contextmanager
def flooding(daemon, pixels, ops, clients):
    """Keeps that many jobs in the daemon, and checks their answers."""
    expected, stop = daemon.run(pixels, ops), threading.Event()
    wrong = []

    def client():
        while not stop.is_set():
            answer = daemon.post("/v1/process", params={"ops": ops}, data=to_npy(pixels))
            if answer.status_code != 503 and answer.content != to_npy(expected):
                wrong.append(answer)

    threads = [threading.Thread(target=client) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not wrong


@pytest.mark.tsan
def test_jobs_of_every_shorter_length_end_while_endless_ones_hold_all_cores():
    with host("--threads", 2) as daemon, core_taken(daemon), core_taken(daemon):
        jobs = [(noise(side, side), "blur,invert") for side in (8, 100, 300, 600) for _ in range(3)]
        answers = together(*[lambda job=job: daemon.run(*job) for job in jobs])
        for job, answer in zip(jobs, answers):
            assert np.array_equal(answer, daemon.run(*job))
        assert jobs_inside(daemon) == 2


@pytest.mark.tsan
def test_a_long_job_ends_under_a_flood_of_short_ones_with_the_right_pixels():
    pixels, ops = noise(200, 200), ",".join(["gaussian(sigma=20)"] * 8)
    with host("--threads", 1) as daemon:
        expected = daemon.run(pixels, ops)
        with flooding(daemon, noise(120, 120), "gaussian(sigma=8)", clients=6):
            assert np.array_equal(daemon.run(pixels, ops), expected)


@contextlib.contextmanager
def answer_unread(daemon, image):
    with connect(daemon) as connection:
        connection.sendall(head("GET", f"{image.path}?format=raw&ops=invert"))
        wait_until(lambda: connection.recv(1, socket.MSG_PEEK), "the answer")
        yield


def test_jobs_that_fit_pass_one_that_waits_for_memory_and_it_is_not_starved():
    with host("--memory", "128M", "--client-timeout", "10m") as daemon:
        image = Stored(daemon, "g")
        image.put(width=3500, height=3500, type="u8", color="black")  # 47 MiB.
        medium = noise(1300, 1300)
        with connect(daemon) as large, contextlib.ExitStack() as floods:
            with answer_unread(daemon, image):
                large.sendall(head("GET", f"{image.path}?format=raw&ops=invert"))
                wait_until(lambda: daemon.metric("rasterd_queue_depth") == 1, "the wait")
                assert np.array_equal(daemon.run(SMALL, "invert"), 255 - SMALL)
                assert np.array_equal(daemon.run(medium, "invert"), 255 - medium)
                assert daemon.metric("rasterd_queue_depth") == 1
                floods.enter_context(flooding(daemon, medium, "gaussian(sigma=9)", clients=4))
            assert read_response(large).content == b"\xff" * 3500 * 3500 * 4


@pytest.mark.tsan
def test_the_edits_of_one_image_take_half_of_the_queue_at_most():
    with host("--threads", 2, "--queue", 20) as daemon:
        busy, other = Stored(daemon, "g", "busy"), Stored(daemon, "g", "other")
        other.put(SMALL)
        with core_taken(daemon, busy):
            waiting = [send_and_wait(daemon, busy.path, ops="crop(width=9)") for _ in range(11)]
            assert_problem(
                busy.send("POST", ops="invert"), 503, "overloaded", "this image", "queue"
            )
            other.edit("invert")
            assert np.array_equal(daemon.run(SMALL, "invert"), other.view())
        for connection in waiting:
            assert connection.getresponse().status == 200
            connection.close()


def test_a_batch_takes_one_place_in_the_queue_and_holds_up_no_other_job():
    files = [("image", to_npy(noise(700, 700)))] * 30
    request = requests.Request("POST", "http://x/v1/batch", files=files).prepare()
    kind = f"Content-Type: {request.headers['Content-Type']}"
    with host("--threads", 1, "--queue", 1) as daemon, connect(daemon) as batch:
        batch.sendall(post(f"/v1/batch?ops={LONG_CHAIN}", request.body, kind))
        wait_until(lambda: daemon.metric("rasterd_jobs_running") == 1, "the batch")
        assert np.array_equal(daemon.run(SMALL, "invert"), 255 - SMALL)
        assert jobs_inside(daemon) == 1


def test_long_jobs_that_only_wait_for_a_core_leave_the_memory_to_a_short_one():
    with host("--threads", 2, "--memory", "256M") as daemon, contextlib.ExitStack() as clients:
        image, pixels = Stored(daemon, "g"), noise(2400, 2400)
        image.put(width=1100, height=1100, color="ff000080")
        for _ in range(30):
            clients.enter_context(connect(daemon)).sendall(
                head("GET", f"{image.path}?ops={LONG_CHAIN}")
            )
        wait_until(lambda: jobs_inside(daemon) == 30, "the long jobs")
        assert np.array_equal(daemon.run(pixels, "invert"), 255 - pixels)
        assert daemon.metric("rasterd_jobs_total") == 2


def test_jobs_that_were_held_back_all_end_with_their_pixels():
    pixels, ops = noise(700, 700, 4), "gaussian(sigma=4)"
    file = to_npy(pixels)
    with host("--threads", 1, "--memory", "128M") as daemon:
        expected = to_npy(daemon.run(pixels, ops))
        answers = together(*[lambda: daemon.post(f"/v1/process?ops={ops}", data=file)] * 14)
        assert {answer.content for answer in answers} == {expected}


@pytest.mark.slow
def test_long_planning_takes_no_more_workers_than_can_be_spared():
    """More strokes than there are workers. The short job ends before most are even planned."""
    points = ",".join(f"{i % 2 * 2000},{i}" for i in range(100))
    with host("--threads", 1, "--memory", "4G") as daemon, contextlib.ExitStack() as clients:
        image = Stored(daemon, "g")
        image.put(width=2000, height=100, type="u8")
        for _ in range(100):
            clients.enter_context(connect(daemon)).sendall(
                head("GET", f"{image.path}?ops=stroke(radius=0.5,points={points}),info")
            )
        wait_until(lambda: jobs_inside(daemon) + daemon.metric("rasterd_jobs_total") > 100, "them")
        assert np.array_equal(daemon.run(SMALL, "invert"), 255 - SMALL)
        assert daemon.metric("rasterd_jobs_total") < 50
        assert process_status(daemon, "Threads") < 30

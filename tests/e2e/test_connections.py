"""Bodies, early refusals, and clients that stall, leave or come in too great a number."""

import contextlib
import ctypes
import re
import select
import socket
from pathlib import Path

import numpy as np
import pytest

from daemon import Daemon, assert_problem, from_npy, to_npy, wait_until
from wire import (
    PIXELS,
    SMALL,
    ask,
    connect,
    head,
    post,
    read_response,
    read_to_end,
    start_endless_job,
)

MIB = 1 << 20


@pytest.fixture(scope="module")
def small():
    """It takes bodies of 8 MiB, and has 32 MiB for all of them."""
    limits = ("--max-body", "8M", "--memory", "64M", "--client-timeout", "60s")
    with Daemon("--executors", "openmp", *limits) as d:
        yield d


@pytest.fixture(scope="module")
def impatient():
    with Daemon("--executors", "openmp", "--client-timeout", "1s") as d:
        yield d


def drops(daemon, reason):
    return daemon.metric("rasterd_connections_dropped_total", reason=reason)


def assert_nothing_is_held(daemon):
    wait_until(lambda: daemon.metric("rasterd_memory_reserved_bytes") == 0, "the memory's return")


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("side", [1, 200, 2500])
def test_a_body_arrives_whole(small, side, chunked):
    pixels = np.random.default_rng(side).integers(0, 256, (side, side), np.uint8)
    body = to_npy(pixels)
    data = (body[i : i + 70_001] for i in range(0, len(body), 70_001)) if chunked else body
    assert (from_npy(small.post("/v1/invert", data=data).content) == 255 - pixels).all()
    assert_nothing_is_held(small)


def test_a_connection_goes_on_after_answers_and_refusals(small):
    with connect(small) as connection:
        for target, status in [("invert", 200), ("nothing", 400), ("invert?x=1", 400)] * 2:
            connection.sendall(post(f"/v1/{target}"))
            assert read_response(connection).status_code == status


def test_pipelined_requests_are_answered_in_order(small):
    with connect(small) as connection:
        connection.sendall(post("/v1/info") * 3 + post("/v1/blur?x", SMALL, "Connection: close"))
        lines = read_to_end(connection).splitlines()
    assert [line[9:12] for line in lines if line[:5] == b"HTTP/"] == [b"200"] * 3 + [b"400"]


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_304_has_no_length_and_nothing_after_its_headers(small, method, version):
    path = "/v1/images/cached/image"
    small.put(path, data=SMALL)
    condition = f"If-None-Match: {small.get(path).headers['ETag']}"
    with connect(small) as connection:
        connection.sendall(head(method, path, condition, "Connection: close", version=version))
        headers, rest = read_to_end(connection).lower().split(b"\r\n\r\n", 1)
    small.delete(path)
    assert (headers.split()[1], rest) == (b"304", b"")
    assert b"content-length" not in headers and b"transfer-encoding" not in headers


def test_a_client_that_asks_first_is_told_to_go_on_or_refused_at_once(small):
    def ask_first(target, length):
        return head("POST", target, "Expect: 100-continue", length=length)

    with connect(small) as connection:
        connection.sendall(ask_first("/v1/invert", len(SMALL)))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(SMALL)
        assert (from_npy(read_response(connection).content) == 255 - PIXELS).all()
    assert_problem(ask(small, ask_first("/v1/invert", 9 * MIB)), 413, "too_large", "max-body")
    assert_problem(ask(small, ask_first("/v1/nothing", 100)), 400, "unknown_operation")


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_just_sends_too_much_gets_its_answer(small, chunked):
    for _ in range(3):
        data = (bytes(MIB) for _ in range(25)) if chunked else bytes(25 * MIB)
        assert_problem(small.post("/v1/invert", data=data), 413, "too_large", "max-body")
    assert_nothing_is_held(small)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_that_could_never_fit_the_memory_is_too_large(chunked):
    with Daemon("--executors", "openmp", "--memory", "8M") as d:
        data = (bytes(MIB) for _ in range(6)) if chunked else bytes(6 * MIB)
        assert_problem(d.post("/v1/invert", data=data), 413, "too_large", "memory")


def http_library_version(daemon):
    """Of the libmicrohttpd that the daemon has loaded."""
    maps = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    library = ctypes.CDLL(re.search(r"/.*libmicrohttpd\.so.*", maps)[0])
    library.MHD_get_version.restype = ctypes.c_char_p
    return tuple(map(int, re.findall(rb"\d+", library.MHD_get_version())))


@pytest.mark.parametrize(
    ("headers", "last_with_problem", "plain_statuses"),
    [
        (["Content-Length: 4", "Content-Length: 5"], (1, 0, 2), [400]),
        (["Content-Length: 4", "Transfer-Encoding: chunked"], None, []),
        (["Transfer-Encoding: gzip, chunked"], (0, 9, 77), [400, 501]),
        (["Content-Length : 4"], (0, 9, 77), [400]),
    ],
)
def test_a_doubtful_length_is_refused_and_ends_the_connection(
    small, headers, last_with_problem, plain_statuses
):
    """Later versions of libmicrohttpd refuse some of these before the daemon sees them."""
    with connect(small) as connection:
        connection.sendall(head("POST", "/v1/invert", *headers) + head("GET", "/health"))
        response = read_response(connection)
        if "Content-Type" in response.headers:
            assert_problem(response, 400, "bad_request")
        else:
            assert response.status_code in plain_statuses
            assert http_library_version(small) > last_with_problem
        assert read_to_end(connection) == b""


def test_a_compressed_body_is_refused_by_name(small):
    response = small.post("/v1/invert", data=SMALL, headers={"Content-Encoding": "gzip"})
    assert_problem(response, 415, "unsupported_format", "gzip")


def test_an_upload_that_breaks_off_is_let_go_at_once(small):
    before = drops(small, "slow_request")
    with connect(small) as connection:
        connection.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_CORK, 1
        )  # The bytes and the end as one.
        connection.sendall(post("/v1/flip")[:-5])
    left = {"route": "/v1/flip", "status": 499}
    wait_until(lambda: small.metric("rasterd_requests_total", **left) == 1, "its record")
    assert drops(small, "slow_request") == before
    assert_nothing_is_held(small)


def test_a_query_may_have_thousands_of_parameters(small):
    assert ask(small, post("/v1/invert?" + "_=1&" * 4096)).status_code == 200
    assert_problem(ask(small, post("/v1/invert?" + "_=1&" * 4097)), 413, "too_large", "4096")


def test_claimed_lengths_do_not_use_up_the_memory(small):
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            connection = stack.enter_context(connect(small))
            connection.sendall(head("POST", "/v1/invert", length=2 * MIB) + b"x")
        wait_until(lambda: small.metric("rasterd_requests_in_flight") == 41, "the claims")
        assert small.metric("rasterd_memory_reserved_bytes") < 8 * MIB
        assert small.post("/v1/info", data=to_npy(np.zeros((2000, 3000), np.uint8))).ok
    assert_nothing_is_held(small)


def test_bodies_that_have_come_do_use_it_up(small):
    with contextlib.ExitStack() as stack:
        for count in range(1, 5):
            connection = stack.enter_context(connect(small))
            connection.sendall(head("POST", "/v1/invert", length=7 * MIB) + bytes(7 * MIB - 1))
            held = count * 7 * MIB
            wait_until(lambda h=held: small.metric("rasterd_memory_reserved_bytes") >= h, "a body")
        response = small.post("/v1/invert", data=bytes(7 * MIB))
        assert_problem(response, 503, "overloaded")
        assert response.headers["Retry-After"] == "1"
    assert_nothing_is_held(small)


@pytest.mark.parametrize(
    "start",
    [b"", b"GET /health HTTP/1.1\r\nX-Slow: ", head("POST", "/v1/invert", length=100_000)],
    ids=["first line", "headers", "body"],
)
def test_a_dripping_client_is_cut_off(impatient, start):
    before = drops(impatient, "slow_request")
    with connect(impatient) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(start)
        for _ in range(2000):
            connection.sendall(b"x")
            if select.select([connection], [], [], 0.05)[0]:
                break
    assert drops(impatient, "slow_request") == before + 1
    assert_nothing_is_held(impatient)


def test_a_client_that_never_reads_is_cut_off(impatient):
    with connect(impatient) as connection:
        connection.sendall(post("/v1/resize?width=4000&filter=nearest"))
        wait_until(lambda: drops(impatient, "slow_reader") == 1, "the watchdog")
        assert_nothing_is_held(impatient)
        assert len(read_to_end(connection)) < 4000 * 4000 * 3


def test_the_job_of_a_client_that_has_gone_is_dropped():
    with Daemon("--executors", "openmp", "--threads", "1", "--timeout", "1d") as d:
        with start_endless_job(d):
            wait_until(lambda: d.metric("rasterd_jobs_running") == 1, "the job")
        wait_until(lambda: d.metric("rasterd_jobs_running") == 0, "the job's end")
        wait_until(lambda: d.metric("rasterd_requests_total", status=499) == 1, "its record")
        assert drops(d, "gone") == 1


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_client_that_has_only_finished_sending_is_answered(impatient, version):
    long = "resize(width=400)," + "gaussian(sigma=20)," * 30 + "resize(width=4)"
    for chain in ["invert"] * 8 + [long]:
        with connect(impatient), connect(impatient), connect(impatient) as connection:
            connection.sendall(post(f"/v1/process?ops={chain}", version=version))
            connection.shutdown(socket.SHUT_WR)
            assert from_npy(read_response(connection).content).shape == PIXELS.shape


def test_at_the_connection_limit_nobody_hangs():
    arguments = ("--executors", "openmp", "--max-connections", "4", "--client-timeout", "10m")
    with Daemon(*arguments) as d, contextlib.ExitStack() as stack:

        def hold(count):
            for _ in range(count):
                connection = stack.enter_context(connect(d))
                connection.sendall(head("POST", "/v1/invert", "X-Held: yes")[:-2])

        d.session.close()
        d.session.headers["Connection"] = "close"
        hold(5)
        wait_until(lambda: d.metric("rasterd_requests_in_flight") == 6, "the connections")
        assert_problem(ask(d, post("/v1/invert")), 503, "overloaded", "max-connections")
        assert d.get("/health").status_code == 200
        hold(80)
        wait_until(lambda: ask(d, head("GET", "/health")).status_code == 503, "the hard limit")
        stack.close()
        wait_until(lambda: ask(d, post("/v1/invert")).ok, "room")


def test_idle_connections_make_room_for_new_ones():
    with Daemon("--executors", "openmp", "--max-connections", "1") as d:
        d.session.close()
        with connect(d) as idle:
            idle.sendall(head("GET", "/health"))
            assert read_response(idle).ok
            wait_until(lambda: ask(d, post("/v1/invert")).ok, "room")
            assert read_to_end(idle) == b""

"""Listening, stopping, and systemd's protocols."""

import contextlib
import re
import signal
import socket
import sys
from pathlib import Path

import pytest

from daemon import PATIENCE, Daemon, assert_problem, command, from_npy, wait_until
from wire import PIXELS, SMALL, ask, connect, head, post, read_response, start_endless_job

CPU = ("--executors", "openmp")

# What systemd does between fork and exec: the socket becomes descriptor 3.
ACTIVATE = """
import os, sys
os.dup2(int(sys.argv[1]), 3)
os.environ.update(LISTEN_FDS="1", LISTEN_PID=str(os.getpid()))
os.execv(sys.argv[2], sys.argv[2:])
"""


def activated(listener):
    wrapper = (sys.executable, "-c", ACTIVATE, listener.fileno())
    return Daemon(*CPU, wrapper=wrapper, pass_fds=[listener.fileno()])


def is_refused(daemon):
    with contextlib.suppress(ConnectionError), connect(daemon):
        return False
    return True


def test_a_unix_socket_serves_and_is_cleared_away(tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    listen = ("--listen", f"unix:{path}")
    with Daemon(*CPU, *listen, ready=False), socket.socket(socket.AF_UNIX) as connection:
        assert "in use" in command(*CPU, *listen).stderr
        connection.connect(str(path))
        connection.sendall(post("/v1/invert"))
        assert (from_npy(read_response(connection).content) == 255 - PIXELS).all()
        assert command("health", *listen).returncode == 0
    assert not path.exists()
    assert command("health", *listen).returncode == 1
    path.write_text("someone's file")
    assert command(*CPU, *listen).returncode == 1
    assert path.read_text() == "someone's file"


def test_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 loopback")
    with Daemon(*CPU, "--listen", "[::1]:0") as d:
        assert d.url.startswith("http://[::1]:")
        assert d.post("/v1/invert", data=SMALL).ok
        assert "no token" not in d.log()


def test_a_port_in_use_stops_the_start(daemon):
    result = command(*CPU, "--listen", f"127.0.0.1:{daemon.port}")
    assert result.returncode == 1
    assert f"cannot listen on {daemon.url}" in result.stderr


def test_the_health_command_finds_a_daemon_that_listens_everywhere(daemon):
    assert command("health", env={"RASTERD_LISTEN": f"0.0.0.0:{daemon.port}"}).returncode == 0


def test_listening_beyond_loopback_without_a_token_warns():
    # Tied to the loopback device, so that nothing outside can reach it.
    with socket.socket() as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        except OSError:
            pytest.skip("cannot tie a socket to the loopback device")
        listener.bind(("0.0.0.0", 0))
        listener.listen()
        with activated(listener) as d:
            assert re.search("warning.*no token", d.log())


def test_a_missing_required_executor_is_not_ready():
    with Daemon("--executors", "openmp,cuda:99", "--require", "cuda:99", ready=False) as d:
        wait_until(lambda: "starting" not in d.get("/ready").text, "the search for devices")
        assert_problem(d.get("/ready"), 503, "executor_unavailable", "cuda:99")
        assert d.metric("rasterd_ready") == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_with_every_executor_open(number):
    with Daemon() as d, connect(d):
        d.process.send_signal(number)
        assert d.process.wait(PATIENCE) == 0


def test_draining_serves_on_then_finishes_what_has_begun():
    request = post("/v1/invert")
    with Daemon(*CPU, "--drain-delay", "1h", "--client-timeout", "10m") as d:
        with connect(d) as uploading, connect(d) as kept:
            uploading.sendall(request[:-1])
            kept.sendall(request)
            assert read_response(kept).ok
            kept.sendall(request[:40])
            d.process.terminate()
            wait_until(lambda: d.get("/ready").status_code == 503, "/ready to turn")
            assert_problem(d.get("/ready"), 503, "draining")
            assert d.get("/health").ok
            served = ask(d, request)
            assert (served.status_code, served.headers["Connection"]) == (200, "close")

            d.process.terminate()  # Ends the delay.
            wait_until(lambda: is_refused(d), "the socket to close")
            kept.sendall(request[40:])
            refused = read_response(kept)
            assert_problem(refused, 503, "draining")
            assert refused.headers["Retry-After"] == "1"
            uploading.sendall(request[-1:])
            assert (from_npy(read_response(uploading).content) == 255 - PIXELS).all()
        assert d.process.wait(PATIENCE) == 0


def test_a_queued_job_outlives_the_signal():
    with Daemon(*CPU, "--threads", "1", "--timeout", "1d") as d:
        with start_endless_job(d) as blocker, connect(d) as queued:
            wait_until(lambda: d.metric("rasterd_jobs_running") == 1, "the first job")
            edit = "ops=crop(width=4,height=4),invert&format=rgba8"
            queued.sendall(post(f"/v1/images/endless/job?{edit}", b""))
            wait_until(lambda: d.metric("rasterd_queue_depth") == 1, "the second")
            d.process.terminate()
            wait_until(lambda: is_refused(d), "the socket to close")
            blocker.close()
            assert read_response(queued).content == bytes([0, 255, 255, 128]) * 16
        assert d.process.wait(PATIENCE) == 0


def test_a_second_signal_gives_up_on_running_jobs():
    with Daemon(*CPU, "--threads", "1", "--timeout", "1d") as d, start_endless_job(d):
        wait_until(lambda: d.metric("rasterd_jobs_running") == 1, "the job")
        d.process.terminate()
        wait_until(lambda: is_refused(d), "the socket to close")
        assert d.stop() == 0


def test_a_passed_socket_keeps_its_backlog_between_two_daemons():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with activated(listener) as first:
            assert first.port == listener.getsockname()[1]
        with connect(first) as waiting:
            waiting.sendall(head("GET", "/health"))
            with activated(listener):
                assert read_response(waiting).status_code == 200


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_ready_signs_of_life_and_stopping(tmp_path, abstract):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" * abstract + f"{tmp_path}/n")
        manager.settimeout(PATIENCE)
        env = {"NOTIFY_SOCKET": "@" * abstract + f"{tmp_path}/n", "WATCHDOG_USEC": 1_000_000}
        with Daemon(*CPU, env=env) as d:
            heard = []
            while b"READY=1" not in heard or heard.count(b"WATCHDOG=1") < 2:
                heard.append(manager.recv(100))
            d.process.terminate()
            while manager.recv(100) != b"STOPPING=1":
                pass
            assert d.process.wait(PATIENCE) == 0


def test_openmp_teams_are_told_to_sleep(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    with Daemon(*CPU, env={"OMP_DISPLAY_ENV": "verbose"}) as d:
        assert re.findall(r"GOMP_SPINCOUNT = '(\d+)'", d.log())[-1] == "0"
        assert Path(f"/proc/{d.process.pid}/comm").read_text() == "rasterd\n"

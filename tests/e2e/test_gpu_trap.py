"""A kernel that traps on a real card, under load. Skipped without the test build or a card."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon import BINARY, Daemon, assert_problem, from_npy, to_npy, wait_until
from test_gpu_jpeg import assert_close, picture, to_jpeg

TRAPPING_BINARY = BINARY.with_name("rasterd_trap")
HEAVY = "gaussian(sigma=8)"


@pytest.fixture
def trapping(tmp_path, monkeypatch):
    if not TRAPPING_BINARY.exists():
        pytest.skip("rasterd_trap is built only with CUDA")
    monkeypatch.setattr("daemon.BINARY", TRAPPING_BINARY)
    with Daemon("--executors", "cuda,openmp", env={"CUDA_TRAP_FILE": tmp_path / "trap"}) as d:
        if not any(device["executor"] == "cuda" for device in d.devices()):
            pytest.skip("no cuda device")
        yield d


def test_auto_requests_and_stored_images_survive(trapping, tmp_path):
    d = trapping
    pixels = picture(2000, 1500)
    file = to_jpeg(pixels)
    options = {"ops": HEAVY, "format": "npy"}
    exact = d.post("/v1/process", params=options | {"exact": "true"}, data=file)
    assert d.put("/v1/images/g/a", data=to_npy(pixels)).ok
    assert d.post("/v1/images/g/a", params={"ops": "invert", "executor": "cuda"}).ok

    def ask(number):
        if number == 48:
            (tmp_path / "trap").touch()
        answer = d.post("/v1/process", params=options, data=file)
        assert answer.status_code == 200, answer.text
        assert_close(from_npy(answer.content), from_npy(exact.content), 55)
        return answer.headers["Rasterd-Executor"]

    def ask_all(count):
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(ask, range(count)))

    def loses_the_card():
        ask_all(16)
        return any(device["state"] == "lost" for device in d.devices())

    assert "cuda" in ask_all(96)[:48]
    # If other processes have slowed the card, `auto` leaves it alone for a while.
    wait_until(loses_the_card, "a job that meets the trap")
    assert set(ask_all(32)) == {"openmp"}

    assert d.metric("rasterd_fallbacks_total") > 0
    assert d.get("/health").ok
    assert_problem(d.post("/v1/invert?executor=cuda", data=file), 503, "executor_unavailable")
    assert np.array_equal(from_npy(d.get("/v1/images/g/a?format=npy").content), 255 - pixels)
    assert d.post("/v1/images/g/a", params={"ops": "invert"}).ok
    assert np.array_equal(from_npy(d.get("/v1/images/g/a?format=npy").content), pixels)

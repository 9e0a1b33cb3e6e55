"""What holds for all operations, driven by the daemon's own list of them."""

import numpy as np
import pytest

from daemon import Daemon, to_npy
from samples import noise, scene


@pytest.fixture(scope="module")
def plainest():
    """One thread of the base instruction set, so that OpenMP too is compared with other code."""
    with Daemon("--executors", "openmp", "--isa", "base", "--threads", 1) as running:
        assert [device["driver"] for device in running.devices()] == ["base"]
        yield running


def run_example(daemon, op, image, **options):
    files = {"image": to_npy(image)}
    if "logo" in op["example"]:
        files["logo"] = to_npy(noise(np.uint8, 4, 30, 20))
    return daemon.post("/v1/process", params={"ops": op["example"]} | options, files=files)


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1)])
def test_examples_work_on_the_thinnest_pictures(daemon, executor, size):
    for op in daemon.get("/v1/ops").json()["ops"]:
        answer = run_example(daemon, op, noise(np.uint8, 3, *size), executor=executor)
        # Three examples name a place that such a picture lacks.
        assert answer.status_code == 200 or (
            op["name"] in ("crop", "flood", "pick") and answer.status_code == 400
        ), answer.text


def test_examples_give_the_same_body_on_every_executor(daemon, plainest, executor):
    for op in daemon.get("/v1/ops").json()["ops"]:
        answer = run_example(daemon, op, scene(), executor=executor, format="png")
        assert answer.status_code == 200, answer.text
        assert answer.headers["Rasterd-Executor"] == executor
        assert answer.content == run_example(plainest, op, scene(), format="png").content

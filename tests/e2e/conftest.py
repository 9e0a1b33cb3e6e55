"""Fixtures for the tests that talk HTTP to the real binary."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("daemon")

from daemon import Daemon  # noqa: E402
from shim import needs_shim  # noqa: E402


@pytest.fixture(scope="session")
def daemon():
    """One daemon with default settings and every executor, shared by all tests."""
    with Daemon() as running:
        yield running


@pytest.fixture(scope="session", params=["openmp", "opencl", "cuda"])
def executor(request, daemon):
    """Each executor in turn. One without a device is skipped; one whose device failed is not."""
    devices = [device for device in daemon.devices() if device["executor"] == request.param]
    if not devices:
        pytest.skip(f"no {request.param} device")
    assert any(device["state"] == "ready" for device in devices), repr(devices)
    return request.param


@pytest.fixture(scope="session")
def images():
    """The folder of public test images."""
    folder = os.environ.get("RASTERD_TEST_IMAGES")
    if not folder:
        pytest.skip("RASTERD_TEST_IMAGES is not set")
    return Path(folder).resolve()


@pytest.fixture
def needs_shim_and_device(daemon):
    needs_shim()
    if not any(device["executor"] == "opencl" for device in daemon.devices()):
        pytest.skip("no opencl device")

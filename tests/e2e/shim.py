"""A daemon under tests/shim, which has its OpenCL device pass for a GPU."""

import contextlib
import os

import pytest

from daemon import BINARY, Daemon

SHIM = BINARY.with_name("opencl_shim.so")
OUT_OF_MEMORY, OUT_OF_RESOURCES, QUEUE_IS_GONE = -4, -5, -36


def needs_shim():
    if not SHIM.exists():
        pytest.skip(f"{SHIM.name} is not built (-DRASTERD_TESTS=ON)")


class ShimmedDaemon(Daemon):
    def __init__(self, folder, *args, executors="openmp,opencl:0", env=None, ready=True):
        self.folder = folder
        preload = f"{os.environ.get('LD_PRELOAD', '')} {SHIM}"
        env = {"LD_PRELOAD": preload, "OPENCL_SHIM": folder} | (env or {})
        super().__init__("--executors", executors, *args, env=env, ready=ready)

    def trace(self, what):
        lines = (self.folder / "trace").read_text().splitlines()
        return [int(line.split()[1]) for line in lines if line.startswith(what)]

    def traced(self, what):
        return sum(self.trace(what))


@contextlib.contextmanager
def broken(folder, stage, order):
    (folder / stage).write_text(str(order))
    try:
        yield
    finally:
        (folder / stage).unlink()

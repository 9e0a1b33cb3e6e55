"""A daemon under tests/shim, which has its OpenCL device pass for a GPU."""

import os

import pytest

from daemon import BINARY, Daemon

SHIM = BINARY.with_name("opencl_shim.so")


def needs_shim():
    if not SHIM.exists():
        pytest.skip(f"{SHIM.name} is not built (-DRASTERD_TESTS=ON)")


class ShimmedDaemon(Daemon):
    def __init__(self, folder, *args):
        self.folder = folder
        preload = f"{os.environ.get('LD_PRELOAD', '')} {SHIM}"
        env = {"LD_PRELOAD": preload, "OPENCL_SHIM": folder}
        super().__init__("--executors", "openmp,opencl:0", *args, env=env)

"""AVIF and JPEG XL files made and read by the formats' own tools."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from daemon import from_npy
from handmade import png, read_png
from samples import with_channels

PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def png_of(samples):
    samples = with_channels(samples)
    return png(samples, 8 * samples.itemsize, PNG_COLOR_TYPES[samples.shape[2]])


def run_tool(tool, name, data, output, *options):
    """The file `output` that the tool makes of the file `name`."""
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        command = [tool, *map(str, options), name, output]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return Path(folder, output).read_bytes()


def avifenc(samples, *options):
    return run_tool("avifenc", "in.png", png_of(samples), "out.avif", "--speed", 8, *options)


def cjxl(data, *options, name="in.png"):
    data = png_of(data) if isinstance(data, np.ndarray) else data
    return run_tool("cjxl", name, data, "out.jxl", "--effort=3", "--num_threads=0", *options)


def avifdec(data):
    """As the pixels are stored: it neither turns nor crops."""
    return read_png(run_tool("avifdec", "in.avif", data, "out.png"))


def djxl(data):
    """Upright, from 0 to 1."""
    floats = from_npy(run_tool("djxl", "in.jxl", data, "out.npy", "--num_threads=0"))
    return floats[0].clip(0, 1)

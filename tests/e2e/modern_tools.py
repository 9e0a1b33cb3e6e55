"""AVIF and JPEG XL files made and read by the formats' own tools."""

import ctypes
import ctypes.util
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


def jxl_of_inks(samples, profile):
    """Lossless, from CMYK and perhaps alpha. cjxl takes no inks, so this calls its library."""
    if not (name := ctypes.util.find_library("jxl")):
        pytest.skip("libjxl is not installed")
    library = ctypes.CDLL(name)

    def call(function, *arguments, gives=ctypes.c_int):
        function = getattr(library, "JxlEncoder" + function)
        function.restype = gives
        result = function(*(ctypes.c_void_p(a) if type(a) is int else a for a in arguments))
        assert gives is not ctypes.c_int or result == 0, function.__name__
        return result

    height, width, channels = samples.shape
    bits, alphas = 8 * samples.itemsize, channels - 4
    encoder = call("Create", None, gives=ctypes.c_void_p)
    call("SetCodestreamLevel", encoder, 10)
    # The structures are all 32-bit words, and these have room to spare.
    info, black = (ctypes.c_uint32 * 64)(), (ctypes.c_uint32 * 64)()
    call("InitBasicInfo", info, gives=None)
    info[1:4] = width, height, bits
    info[9] = True  # uses_original_profile
    info[14:16] = 1 + alphas, bits * alphas
    call("SetBasicInfo", encoder, info)
    call("InitExtraChannelInfo", 4, black, gives=None)
    black[1] = bits
    call("SetExtraChannelInfo", encoder, alphas, black)
    call("SetICCProfile", encoder, profile, len(profile))
    frame = call("FrameSettingsCreate", encoder, None, gives=ctypes.c_void_p)
    call("SetFrameLossless", frame, 1)

    def layout(array):
        pixel_format = (ctypes.c_uint32 * 6)(array.shape[2], 1 + array.itemsize)
        return pixel_format, array.tobytes(), array.nbytes

    call("AddImageFrame", frame, *layout(np.dstack([~samples[..., :3], samples[..., 4:]])))
    call("SetExtraChannelBuffer", frame, *layout(~samples[..., 3:4]), alphas)
    call("CloseInput", encoder, gives=None)
    file = ctypes.create_string_buffer(2 * samples.nbytes + len(profile) + 1000)
    end, room = ctypes.c_void_p(ctypes.addressof(file)), ctypes.c_size_t(len(file))
    call("ProcessOutput", encoder, ctypes.byref(end), ctypes.byref(room))
    call("Destroy", encoder, gives=None)
    return file.raw[: len(file) - room.value]


def avifdec(data):
    """As the pixels are stored: it neither turns nor crops."""
    return read_png(run_tool("avifdec", "in.avif", data, "out.png"))


def djxl(data):
    """Upright, from 0 to 1."""
    floats = from_npy(run_tool("djxl", "in.jxl", data, "out.npy", "--num_threads=0"))
    return floats[0].clip(0, 1)

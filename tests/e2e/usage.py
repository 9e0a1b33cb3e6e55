"""What a running daemon takes of the machine."""

import contextlib
import ctypes
import os
import re
import signal
import time
from pathlib import Path

from daemon import wait_until

MIB = 1 << 20
# For a daemon whose resident memory is measured: AddressSanitizer would hold on to what it frees.
NO_QUARANTINE = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"}


def cpu_seconds(daemon):
    """Of all its threads, so far."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(daemon.process.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def _status(daemon, field):
    text = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return re.search(rf"^{field}:\s+(\S+)", text, re.MULTILINE)[1]


def resident_bytes(daemon):
    return int(_status(daemon, "VmRSS")) * 1024


def peak_resident_bytes(daemon):
    return int(_status(daemon, "VmHWM")) * 1024


@contextlib.contextmanager
def frozen(daemon):
    """Time passes for the daemon, but it does no work."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: _status(daemon, "State") == "T", "the daemon to freeze")
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def wait_until_idle(daemon):
    """A job's memory is reserved until its work has stopped."""
    gauges = "rasterd_(?:queue_depth|jobs_running|memory_reserved_bytes)"
    wait_until(lambda: daemon.metric(gauges) == 0, "all work to end")

"""wrk as a steady load, which can be paused, and whose answers are all checked."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
# A connection's first answers are slow, while wrk grows its buffers and the daemon its pools.
SETTLING_ANSWERS = 3
SETTLING_SECONDS = (0.3, 4)

Check = Callable[[bytes], bool]
Window = range  # Of milliseconds on the monotonic clock.


@dataclass
class Post:
    target: str
    body: bytes  # An empty one makes it a GET.
    check: Check


def wait_out(seconds: float) -> Window:
    start = time.monotonic()
    time.sleep(seconds)
    return range(round(start * 1e3), round(time.monotonic() * 1e3))


def rate_within(window: Window, counts: dict[str, int]) -> float:
    return sum(counts.get(str(at), 0) for at in window) * 1e3 / len(window)


class Wrk:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self.report: dict[str, Any] = {}  # Once it has ended.

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def stop(self) -> None:
        """Only its main thread ends on the signal, and another may happen to get it."""
        self.resume()
        while self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            time.sleep(0.02)

    def rate(self, window: Window) -> float:
        return rate_within(window, self.report["milliseconds"])

    def refusal_rate(self, window: Window) -> float:
        return rate_within(window, self.report["refusals"])


def settle(folder: Path, threads: int) -> None:
    least, most = SETTLING_SECONDS
    deadline = time.monotonic() + most
    while len(list(folder.glob("settled-*"))) < threads and time.monotonic() < deadline:
        time.sleep(0.02)
    time.sleep(least)


@contextmanager
def loading(
    port: int, shares: list[list[Post]], connections: int, overload_pause_ms: int = 0
) -> Iterator[Wrk]:
    """Enters once the load has settled. Exits the program if any answer was an error or wrong.

    Each share has a thread, which sends its posts in turn.
    In an overload, each connection pauses before a request, and a refusal is no error.
    """
    program = shutil.which("wrk") or sys.exit("wrk is not on PATH: install the package wrk")
    threads = len(shares)
    posts = {
        f"{thread}-{turn}": post
        for thread, share in enumerate(shares, 1)
        for turn, post in enumerate(share, 1)
    }
    command = [program, f"-t{threads}", f"-c{connections}", "-d10m", "--timeout=60s"]
    command += ["-s", str(BENCH / "jobs.lua"), f"http://127.0.0.1:{port}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, post in posts.items():
            (folder / key).write_bytes(post.target.encode() + b"\n" + post.body)
        answers_due = SETTLING_ANSWERS * connections // threads
        environment = os.environ | {"JOBS_FOLDER": name, "JOBS_SETTLED_AFTER": str(answers_due)}
        environment["JOBS_PAUSE_MS"] = str(overload_pause_ms)
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            wrk = Wrk(process)
            try:
                settle(folder, threads)
                yield wrk
            finally:
                wrk.stop()
        wrk.report = json.loads((folder / "report.json").read_text())
        answers = {
            (post.check, path.read_bytes())
            for key, post in posts.items()
            for path in folder.glob(f"answer-{key}-*")
        }
    wrong = [answer for check, answer in answers if not check(answer)]
    refusals = 0 if overload_pause_ms else sum(wrk.report["refusals"].values())
    if wrong or wrk.report["failures"] or refusals or not answers:
        sys.exit(
            f"{shares[0][0].target}: {len(wrong)} of {len(answers)} distinct answers are wrong; "
            f"{wrk.report['failures']} failures, {refusals} refusals"
        )

"""Runs the real binary for a test, and talks to it."""

import io
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import requests

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("RASTERD_BIN", ROOT / "build" / "rasterd")).resolve()
PATIENCE = 180  # Seconds. It only ends a test that hangs.


def to_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def from_npy(data):
    return np.load(io.BytesIO(data))


def assert_problem(response, status, code, *words_in_detail):
    """The response is that error, and its detail holds each of the words in some letter case."""
    assert response.status_code == status, f"{response.status_code}: {response.content[:300]!r}"
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert (problem["status"], problem["code"]) == (status, code), problem
    assert problem["title"]
    for word in words_in_detail:
        assert word.lower() in problem["detail"].lower(), problem["detail"]


def wait_until(condition, what):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def environment(extra=None):
    """The caller's environment, without its settings for the daemon."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("RASTERD_")}
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def command(*args, env=None):
    """Runs a rasterd command that ends by itself."""
    return subprocess.run(
        [BINARY, *map(str, args)],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PATIENCE,
        check=False,
    )


class Daemon:
    """`with Daemon("--queue", "4") as d:` serves on a free loopback port.

    Entering waits for /ready and for every device to open or fail, unless `ready` is false.
    Leaving sends SIGTERM and demands exit status 0, unless the test has itself waited for the end
    of `process`. `wrapper` goes before the binary on the command line.
    """

    def __init__(self, *args, env=None, ready=True, wrapper=(), **popen_options):
        self.args = [
            *map(str, wrapper),
            BINARY,
            "--listen",
            "127.0.0.1:0",
            *map(str, args),
        ]
        self.env = environment(env)
        self.awaits_ready = ready
        self.popen_options = popen_options
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=64))

    def __enter__(self):
        self.log_file = tempfile.TemporaryFile("a+b")
        self.process = subprocess.Popen(
            self.args, env=self.env, stderr=self.log_file, **self.popen_options
        )
        try:
            self.url = wait_until(self._listening_url, "the daemon to listen")
            self.port = int(self.url.rpartition(":")[2]) if self.url.startswith("http") else None
            if self.awaits_ready:
                wait_until(self._is_ready, "/ready")
        except BaseException:
            self.process.kill()
            self.process.wait()
            print(self.log()[:6000])
            raise
        return self

    def __exit__(self, error_type, error, traceback):
        self.session.close()
        if self.process.returncode is None:
            status = self.stop()
            assert status == 0 or error, f"exit status {status}:\n{self.log()[-6000:]}"
        if error:
            print(self.log()[-6000:])

    def _assert_running(self):
        assert self.process.poll() is None, f"the daemon ended:\n{self.log()[-6000:]}"

    def _listening_url(self):
        self._assert_running()
        found = re.search(r'listening on ([^\s"]+)', self.log())
        return found and found[1]

    def _is_ready(self):
        self._assert_running()
        if self.get("/ready").status_code != 200:
            return False
        return not re.search(r'state="starting"} 1', self.get("/metrics").text)

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def log(self):
        descriptor = self.log_file.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    def request(self, method, path, **options):
        options.setdefault("timeout", PATIENCE)
        return self.session.request(method, self.url + path, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def put(self, path, **options):
        return self.request("PUT", path, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def run(self, array, chain, **options):
        """The array after the chain; options are the request's, such as executor="opencl"."""
        params = {"format": "npy"} | options
        if len(chain) < 8000:
            response = self.post("/v1/process", params={"ops": chain} | params, data=to_npy(array))
        else:
            files = {"image": to_npy(array), "ops": chain}
            response = self.post("/v1/process", params=params, files=files)
        assert response.status_code == 200, f"{chain[:500]}: {response.text}"
        return from_npy(response.content)

    def devices(self):
        return self.get("/v1/devices").json()["devices"]

    def metric(self, name, **labels):
        """The sum of the samples of that name that have those labels."""
        samples = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.get("/metrics").text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for has, value in samples if all(w in has for w in wanted))

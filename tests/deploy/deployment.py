"""What the deployment tests share: outside tools, free ports, and one request that must work."""

import contextlib
import os
import shutil
import socket
import subprocess

import numpy as np
import pytest
import requests

from daemon import PATIENCE, command, from_npy, to_npy

PICTURE = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)


def tool(name):
    """The program's path. Without it the test is skipped."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    return path or pytest.skip(f"{name} is not installed")


def run(*args, timeout=PATIENCE, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(
        list(map(str, args)), capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == 0, f"{args}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@contextlib.contextmanager
def background(log, *args, **options):
    """A server that runs for the length of the block, and writes to the file `log`."""
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, args)), stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(30)
        process.kill()
        process.wait()
        print(log.read_text(errors="replace")[-4000:])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def client():
    session = requests.Session()
    session.trust_env = False
    return session


def answers(process, url):
    """Whether the URL gives 200 yet. The process behind it must not have ended."""
    assert process.poll() is None, f"{process.args} ended with status {process.returncode}"
    try:
        return client().get(url, timeout=PATIENCE).status_code == 200
    except requests.ConnectionError:
        return False


def assert_serves(url):
    response = client().post(f"{url}/v1/invert", data=to_npy(PICTURE), timeout=PATIENCE)
    assert response.status_code == 200, response.text
    np.testing.assert_array_equal(from_npy(response.content), 255 - PICTURE)


def assert_settings_accepted(variables):
    """The daemon takes these variables, and calls none of them unknown."""
    assert any(name.startswith("RASTERD_") for name in variables)
    checked = command("--check-config", env=variables)
    assert checked.returncode == 0, checked.stderr
    assert "RASTERD_" not in checked.stderr

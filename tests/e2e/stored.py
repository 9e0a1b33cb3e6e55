"""What the tests of stored images, faults and overload share."""

import contextlib
import http.client
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from daemon import PATIENCE, from_npy, to_npy, wait_until

# Seconds of a core for each megapixel.
LONG_CHAIN = ",".join(["gaussian(sigma=100)"] * 60)


def noise(height, width, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def together(*tasks):
    """Runs the functions at once and returns their results."""
    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(task) for task in tasks]]


def jobs_inside(daemon):
    """Jobs waiting or running, at one moment."""
    return daemon.metric("rasterd_(?:queue_depth|jobs_running)")


def send_and_wait(daemon, path, body=b"", **options):
    """POSTs, and returns the connection, with the answer unread, once the engine has the job."""
    before = jobs_inside(daemon)
    connection = http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=PATIENCE)
    connection.request("POST", f"{path}?{urlencode(options)}", body)
    wait_until(lambda: jobs_inside(daemon) > before, "the job to arrive")
    return connection


@contextlib.contextmanager
def core_taken(daemon, image=None):
    """Keeps a core busy with minutes of work, which is dropped as its client leaves.

    With a stored image the work is an edit of it, so that other edits of it wait.
    """
    running, pixels = daemon.metric("rasterd_jobs_running"), noise(1500, 1500)
    if image:
        image.put(pixels)
    path, body = (image.path, b"") if image else ("/v1/process", to_npy(pixels))
    with contextlib.closing(send_and_wait(daemon, path, body, ops=LONG_CHAIN)):
        wait_until(lambda: daemon.metric("rasterd_jobs_running") > running, "the job to start")
        yield


def process_status(daemon, field):
    text = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(rf"^{field}:\s+(\d+)", text, re.MULTILINE)[1])


class Stored:
    """A stored image. Keyword arguments are the request's options."""

    def __init__(self, daemon, group, name="image"):
        self.daemon, self.path = daemon, f"/v1/images/{group}/{name}"

    def send(self, method, body=None, headers=None, json=None, **options):
        return self.daemon.request(
            method, self.path, params=options, data=body, json=json, headers=headers
        )

    def put(self, array=None, **options):
        response = self.send("PUT", None if array is None else to_npy(array), **options)
        assert response.status_code in (200, 201), response.text
        return response.json()

    def edit(self, ops, **options):
        response = self.send("POST", ops=ops, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def view(self, **options):
        response = self.send("GET", format="npy", **options)
        assert response.status_code == 200, response.text
        return from_npy(response.content)

    def state(self):
        """The revision and the pixels, to compare with `==`."""
        response = self.send("GET", format="npy")
        assert response.status_code == 200, response.text
        return response.headers["Rasterd-Revision"], response.content


def apply_patch(picture, response):
    """Does what a client does with the answer to an edit with format=npy."""
    assert response.status_code in (200, 204), response.text
    if response.status_code == 200:
        x, y = int(response.headers["Rasterd-X"]), int(response.headers["Rasterd-Y"])
        patch = from_npy(response.content)
        picture[y : y + patch.shape[0], x : x + patch.shape[1]] = patch

"""HTTP on a bare socket, for what a well-behaved client library will not do."""

import contextlib
import http.client
import socket

import numpy as np
import requests

from daemon import PATIENCE, to_npy

PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
SMALL = to_npy(PIXELS)


def connect(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), timeout=PATIENCE)


def head(method, target, *headers, length=None, version="1.1"):
    lines = [f"{method} {target} HTTP/{version}", "Host: localhost", *headers]
    if length is not None:
        lines.append(f"Content-Length: {length}")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def post(target, body=SMALL, *headers, version="1.1"):
    return head("POST", target, *headers, length=len(body), version=version) + body


def read_response(connection):
    """The next final response, as a requests.Response."""
    raw = http.client.HTTPResponse(connection)
    raw.begin()
    response = requests.Response()
    response.status_code = raw.status
    response.headers.update(raw.getheaders())
    response._content = raw.read()
    return response


def ask(daemon, request):
    with connect(daemon) as connection:
        connection.sendall(request)
        return read_response(connection)


def read_to_end(connection):
    """All that comes until the daemon closes or resets the connection."""
    data = bytearray()
    with contextlib.suppress(ConnectionError):
        while piece := connection.recv(1 << 20):
            data += piece
    return bytes(data)


def start_endless_job(daemon):
    """A connection whose edit takes most of an hour on one core; give the daemon --timeout 1d."""
    assert daemon.put("/v1/images/endless/job?width=4000&height=4000&color=ff000080").ok
    chain = ",".join(["gaussian(sigma=100)"] * 60)
    connection = connect(daemon)
    connection.sendall(head("POST", f"/v1/images/endless/job?ops={chain}", length=0))
    return connection

"""What the tests of pictures by URL share: files, a web server on loopback, and raw requests."""

import base64
import contextlib
import hmac
import http.client
import http.server
import io
import threading
from dataclasses import dataclass, field

from PIL import Image

from daemon import PATIENCE, Daemon
from samples import scene

# No proxy and no account of the caller's may take a request away from loopback.
ISOLATED = {"no_proxy": "*"} | dict.fromkeys(
    [
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
        "AWS_ENDPOINT_URL",
        "AWS_ENDPOINT_URL_S3",
    ],
    "",
)


def serving(sources, *args, env=None):
    return Daemon("--executors", "openmp", "--sources", sources, *args, env=ISOLATED | (env or {}))


def saved(picture, file_format, **options):
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def photo(width=240, height=160, seed=1, **options):
    return saved(Image.fromarray(scene(width, height, seed)), "JPEG", quality=92, **options)


def opened(response):
    assert response.status_code == 200, response.text
    return Image.open(io.BytesIO(response.content))


def sign(target, key):
    digest = hmac.digest(key.encode(), target.encode(), "sha256")
    signature = base64.urlsafe_b64encode(digest).decode().rstrip("=")
    return f"{target}{'&' if '?' in target else '?'}s={signature}"


def raw_get(port, target):
    """The status and the body. Unlike with requests, the target is sent as it is."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as c:
        c.request("GET", target)
        response = c.getresponse()
        return response.status, response.read()


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def __call__(self, handler):
        conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        is_known = any(
            name in self.headers and self.headers[name] == handler.headers[condition]
            for name, condition in conditions.items()
        )
        handler.begin(
            304 if is_known else self.status, {"Content-Length": len(self.body)} | self.headers
        )
        if not is_known:
            handler.wfile.write(self.body)


def redirect(location, status=302):
    return Answer(b"moved", status, {"Location": location})


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.server.log.append((self.path, self.headers))
        self.server.answers.get(self.path, self.server.otherwise)(self)

    def log_message(self, *args):
        pass


class Origin(http.server.ThreadingHTTPServer):
    """`answers` maps a target to a function of the handler. `release` ends those that stall."""

    request_queue_size = 256

    def __init__(self, otherwise=None, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.answers, self.log = {}, []
        self.otherwise = otherwise or Answer(b"<html>Not found</html>", 404)
        self.release = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.release.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """The daemon hangs up on many of these answers."""

    @property
    def targets(self):
        return [target for target, _ in self.log]

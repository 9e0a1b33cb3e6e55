"""/img/ on web servers that this test runs on loopback: good ones, broken ones and slow ones."""

import base64
import gzip
import shutil
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from daemon import assert_problem, wait_until
from origins import Answer, Origin, opened, photo, raw_get, redirect, serving

PHOTO = photo()
DATE = "Sun, 09 Sep 2001 01:46:40 GMT"


@pytest.fixture(scope="module")
def shop():
    with Origin() as origin:
        origin.answers["/media/a.jpg"] = origin.answers["/private/a.jpg"] = Answer(PHOTO)
        yield origin


@pytest.fixture(scope="module")
def cdn():
    with Origin(Answer(photo(90, 60))) as origin:
        yield origin


@pytest.fixture(scope="module")
def outside():
    with Origin(Answer(PHOTO)) as origin:
        yield origin


@pytest.fixture(scope="module")
def site(shop, cdn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    (folder / "a.jpg").write_bytes(PHOTO)
    # A port that is bound but not listened on refuses connections, and nobody else can take it.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sources = [
            f"shop={shop.url.replace('//', '//me:hunter2@')}/media",
            f"cdn={cdn.url}/a%20b/",
            f"down=http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/",
            f"local={folder}",
        ]
        with serving(",".join(sources), "--max-body", "2M", "--fetch-timeout", "3m") as running:
            yield running


def chunked(body, ends=True):
    def answer(handler):
        handler.begin(200, {"Transfer-Encoding": "chunked"})
        for at in range(0, len(body), 5000):
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(body[at : at + 5000]), body[at : at + 5000]))
        handler.wfile.write(b"0\r\n\r\n" if ends else b"")
        handler.close_connection = not ends

    return answer


def endless(status):
    def answer(handler):
        handler.begin(status, {"Connection": "close"})
        for _ in range(1000):
            handler.wfile.write(bytes(1 << 16))

    return answer


def hanging_up(data):
    def answer(handler):
        handler.wfile.write(data)
        handler.close_connection = True

    return answer


def stalling(body, sent):
    """Sends so many bytes, and the rest once it is released."""

    def answer(handler):
        handler.begin(200, {"Content-Length": len(body)})
        handler.wfile.write(body[:sent])
        handler.server.release.wait()
        handler.wfile.write(body[sent:])

    return answer


def test_the_origin_gets_the_path_and_nothing_of_the_clients(site, shop):
    shop.answers["/media/%C3%A9/a%20b%2B%25%3F.jpg"] = Answer(PHOTO)
    headers = {"Cookie": "a=b", "Authorization": "Bearer x", "Range": "bytes=0-9"}
    assert opened(site.get("/img/shop/é/a%20b+%25%3f.jpg?w=60", headers=headers)).size == (60, 40)
    sent = shop.log[-1][1]
    assert sent["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode()
    assert (sent["Cookie"], sent["Range"]) == (None, None)


def test_every_framing_gives_the_same_picture(site, shop):
    padded = PHOTO + bytes(1 << 20)
    expected = site.get("/img/local/a.jpg?w=60").content
    for answer in [
        Answer(padded),
        chunked(padded),
        hanging_up(b"HTTP/1.0 200 OK\r\n\r\n" + padded),
        Answer(gzip.compress(padded), headers={"Content-Encoding": "gzip"}),
    ]:
        shop.answers["/media/framed"] = answer
        assert site.get("/img/shop/framed?w=60").content == expected


def test_a_connection_is_used_again_even_after_a_404(site):
    site.get("/img/shop/a.jpg")
    opened_before = site.metric("rasterd_source_connections_total", source="shop")
    counts = [
        site.metric("rasterd_source_fetches_total", source="shop", result=result) + 5
        for result in ("ok", "not_found")
    ]
    for _ in range(5):
        assert site.get("/img/shop/a.jpg?w=9").status_code == 200
        assert_problem(site.get("/img/shop/missing.jpg"), 404, "not_found")
    assert site.metric("rasterd_source_connections_total", source="shop") == opened_before > 0
    assert counts == [
        site.metric("rasterd_source_fetches_total", source="shop", result=result)
        for result in ("ok", "not_found")
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"ETag": '"one"', "Last-Modified": DATE}, {"ETag": 'W/"two"'}),
        ({"Last-Modified": DATE}, {"Last-Modified": DATE.replace("40", "41")}),
        ({}, {}),
        ({"ETag": f'"{"x" * 300}1"'}, {"ETag": f'"{"x" * 300}2"'}),
    ],
    ids=["etag", "date", "neither", "long etag"],
)
def test_a_conditional_request_is_passed_on(site, shop, first, second):
    shop.answers["/media/v"] = Answer(PHOTO, headers=first)
    known = {"If-None-Match": site.get("/img/shop/v?w=9").headers["ETag"]}
    jobs, fetched = site.metric("rasterd_jobs_total"), site.metric("rasterd_source_bytes_total")
    again = site.get("/img/shop/v?w=9", headers=known)
    assert (again.status_code, again.headers["ETag"]) == (304, known["If-None-Match"])
    assert site.metric("rasterd_jobs_total") == jobs
    downloaded = site.metric("rasterd_source_bytes_total") - fetched
    assert downloaded == (0 if "Last-Modified" in first else len(PHOTO))

    shop.answers["/media/v"] = Answer(photo(seed=2), headers=second)
    changed = site.get("/img/shop/v?w=9", headers=known)
    assert changed.status_code == 200
    assert changed.headers["ETag"] != known["If-None-Match"]


def test_a_made_up_tag_adds_no_header(site, shop):
    variant = site.get("/img/shop/a.jpg").headers["ETag"].partition("-")[0]
    code = base64.urlsafe_b64encode(b'e"a"\r\nX-Added: 1').decode().rstrip("=")
    assert site.get("/img/shop/a.jpg", headers={"If-None-Match": f'{variant}-{code}"'}).ok
    assert shop.log[-1][1]["X-Added"] is None


CUT_OFF = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(PHOTO), PHOTO[:-100])
GZIP = {"Content-Encoding": "gzip"}
BROKEN = {
    "gone": (Answer(status=410), 404, "not_found"),
    "forbidden": (Answer(PHOTO, 403), 502, "origin_failed"),
    "failing": (Answer(PHOTO, 500), 502, "origin_failed"),
    "partial": (Answer(PHOTO, 206), 502, "origin_failed"),
    "unasked-304": (Answer(status=304), 502, "origin_failed"),
    "silent": (hanging_up(b""), 502, "origin_failed"),
    "no-http": (hanging_up(PHOTO), 502, "origin_failed"),
    "cut-off": (hanging_up(CUT_OFF), 502, "origin_failed"),
    "cut-off-chunks": (chunked(PHOTO, ends=False), 502, "origin_failed"),
    "bad-gzip": (Answer(PHOTO, headers=GZIP), 502, "origin_failed"),
    "endless-error": (endless(500), 502, "origin_failed"),
    "loop": (redirect("loop"), 502, "origin_failed"),
    "endless": (endless(200), 413, "too_large"),
    "huge": (stalling(bytes(3 << 20), 1), 413, "too_large"),
    "bomb": (Answer(gzip.compress(bytes(3 << 20)), headers=GZIP), 413, "too_large"),
    "html": (
        Answer(b"<html>Sign in", headers={"Content-Type": "image/jpeg"}),
        415,
        "unsupported_format",
    ),
    "empty": (Answer(), 415, "unsupported_format"),
}


@pytest.mark.tsan
@pytest.mark.parametrize("name", [*BROKEN, "down"])
def test_a_broken_origin_gives_the_stated_error(site, shop, name):
    answer, status, code = BROKEN.get(name, (None, 502, "origin_failed"))
    shop.answers[f"/media/{name}"] = answer
    response = site.get(f"/img/{'shop' if answer else 'down'}/{name}")
    assert_problem(response, status, code)
    assert response.headers["Cache-Control"] == "no-store"
    assert not any(word in response.text for word in ["127.0.0.1", "media", "hunter2"])
    assert "hunter2" not in site.log()
    wait_until(lambda: site.metric("rasterd_memory_reserved_bytes") == 0, "memory to return")


def test_a_redirect_is_followed_into_a_source(site, shop, cdn):
    shop.answers["/media/old"] = redirect("older", 301)
    shop.answers["/media/older"] = redirect("/media/a.jpg", 308)
    assert opened(site.get("/img/shop/old")).width == 240

    shop.answers["/media/far"] = redirect(f"{cdn.url}/a%20%62/c+d%2B,e.jpg?sig=a%2Fb+c#top", 307)
    assert opened(site.get("/img/shop/far")).width == 90
    target, headers = cdn.log[-1]
    assert target == "/a%20b/c+d%2B,e.jpg?sig=a%2Fb+c"
    assert headers["Authorization"] is None


def test_no_path_or_redirect_leaves_the_sources(site, shop, outside, tmp_path):
    (tmp_path / "a.jpg").write_bytes(PHOTO)
    ours, theirs = (origin.url.removeprefix("http://") for origin in (shop, outside))
    ups = ["../", "%2e%2e/", ".%2E%2f", "..%5c", "..\\", "..;/", "x/../../", "x%2f..%2f..%2f", "/"]
    locations = [f"/media/{up}private/a.jpg" for up in ups]
    locations += ["../private/a.jpg", "/media-2/a.jpg", "/MEDIA/a.jpg", "/private/a.jpg?/media/"]
    locations += [
        f"{start}{theirs}/media/a.jpg" for start in ["http://", "HTTP://", "//", "ftp://"]
    ]
    locations += [f"http://{ours}@{theirs}/media/a.jpg", f"http://{ours}\\@{theirs}/media/a.jpg"]
    locations += [f"http://{theirs}{mark}@{ours}/media/a.jpg" for mark in "#?/"]
    locations += [f"https://{ours}/media/a.jpg", f"file://{tmp_path}/a.jpg", "local:///a.jpg"]
    shop.log.clear()
    for location in locations:
        shop.answers["/media/go"] = redirect(location)
        assert_problem(site.get("/img/shop/go"), 502, "origin_failed")
    for path in [*(f"{up}private/a.jpg" for up in ups), f"/{theirs}/a.jpg", "a%0d%0aX:1"]:
        assert raw_get(site.port, f"/img/shop/{path}")[0] == 404, path
    assert shop.targets == ["/media/go"] * len(locations)
    assert outside.log == []


def test_a_slow_origin_is_a_504():
    with Origin() as slow, serving(f"slow={slow.url}", "--fetch-timeout", "200ms") as node:
        slow.answers = {"/mute": lambda _: slow.release.wait(), "/body": stalling(PHOTO, 100)}
        for name in ["mute", "body"]:
            assert_problem(node.get(f"/img/slow/{name}"), 504, "timeout", "fetch-timeout")
        assert node.metric("rasterd_source_fetches_total", result="timeout") == 2


def in_flight(node, count):
    wait_until(lambda: node.metric("rasterd_source_fetches_in_flight") == count, f"{count} fetches")


@pytest.mark.tsan
def test_a_stalled_source_keeps_to_its_share_and_starves_no_other():
    """Both are one server, and the stalled files would fill the memory many times over."""
    settings = ["--threads", "1", "--memory", "32M", "--max-connections", "140"]
    with Origin(stalling(PHOTO + bytes(1 << 20), 100)) as origin:
        origin.answers["/good/a.jpg"] = Answer(PHOTO)
        sources = f"slow={origin.url}/slow/, good={origin.url}/good/"
        with (
            serving(sources, *settings, "--fetch-timeout", "3m") as node,
            ThreadPoolExecutor(70) as pool,
        ):
            waiting = [pool.submit(raw_get, node.port, "/img/slow/a.jpg?w=9") for _ in range(70)]
            try:
                in_flight(node, 70)
                wait_until(lambda: len(origin.log) == 64, "the source's connections to fill")
                wait_until(
                    lambda: node.metric("rasterd_memory_reserved_bytes") >= 4 << 20, "memory"
                )
                assert node.metric("rasterd_jobs_running") + node.metric("rasterd_queue_depth") == 0
                assert_problem(node.get("/img/slow/a.jpg"), 503, "overloaded", "max-connections")
                assert opened(node.get("/img/good/a.jpg?w=60")).width == 60
                assert node.metric("rasterd_source_memory_bytes", source="slow") < 5 << 20
                assert len(origin.log) == 65
            finally:
                origin.release.set()
            assert [answer.result()[0] for answer in waiting] == [200] * 70


@pytest.mark.tsan
def test_files_of_every_framing_wait_for_their_sources_share():
    framings = [Answer(PHOTO), chunked(PHOTO), Answer(gzip.compress(PHOTO), headers=GZIP)]
    framings.append(hanging_up(b"HTTP/1.0 200 OK\r\n\r\n" + PHOTO))
    with (
        Origin(stalling(PHOTO + bytes(4 << 20), 100)) as origin,
        serving(f"a={origin.url}", "--memory", "32M", "--fetch-timeout", "3m") as node,
        ThreadPoolExecutor(5) as pool,
    ):
        origin.answers = {f"/{index}": answer for index, answer in enumerate(framings)}
        answers = [pool.submit(node.get, "/img/a/large")]
        try:
            wait_until(lambda: node.metric("rasterd_source_memory_bytes"), "the share to fill")
            answers += [pool.submit(node.get, f"/img/a{path}") for path in origin.answers]
            wait_until(lambda: len(origin.log) == 5, "the requests")
            time.sleep(0.1)  # So that they have been tried again a few times.
            assert node.metric("rasterd_source_fetches_in_flight") == 5
        finally:
            origin.release.set()
        assert len({opened(answer.result()).tobytes() for answer in answers}) == 1


@pytest.mark.tsan
def test_a_fetch_ends_with_its_client_and_is_finished_before_a_stop():
    with (
        Origin(stalling(PHOTO, 100)) as slow,
        serving(f"slow={slow.url}", "--fetch-timeout", "3m") as node,
        ThreadPoolExecutor(1) as pool,
    ):
        with socket.create_connection(("127.0.0.1", node.port)) as client:
            client.sendall(b"GET /img/slow/a.jpg HTTP/1.1\r\nHost: x\r\n\r\n")
            in_flight(node, 1)
        in_flight(node, 0)
        assert node.metric("rasterd_source_fetches_total", result="cancelled") == 1

        answer = pool.submit(raw_get, node.port, "/img/slow/a.jpg")
        in_flight(node, 1)
        node.process.terminate()
        wait_until(lambda: "draining" in node.log(), "the drain")
        slow.release.set()
        assert answer.result()[0] == 200
        assert node.process.wait() == 0


def test_https_checks_the_certificate(tmp_path):
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    arguments = "req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([openssl, *arguments.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Origin(Answer(PHOTO), tls) as origin:
        with serving(f"a={origin.url}", env={"SSL_CERT_FILE": certificate}) as node:
            assert opened(node.get("/img/a/a.jpg?w=60")).width == 60
        with serving(f"a={origin.url}", env={"SSL_CERT_FILE": ""}) as node:
            assert_problem(node.get("/img/a/a.jpg"), 502, "origin_failed", "certificate")


def test_s3_gets_the_headers_that_aws_demands():
    """MinIO, which checks the signatures in tests/deploy, does without them."""
    account = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_SESSION_TOKEN": "t"}
    with Origin(Answer(PHOTO)) as s3:
        env = account | {"AWS_REGION": "eu-west-3"}
        with serving("old=s3://bucket/a b", "--s3-endpoint", s3.url, env=env) as node:
            assert node.get("/img/old/c+d.jpg").status_code == 200
    ((target, headers),) = s3.log
    assert target == "/bucket/a%20b/c%2Bd.jpg"
    assert "/eu-west-3/s3/aws4_request" in headers["Authorization"]
    assert "x-amz-content-sha256;x-amz-date;x-amz-security-token" in headers["Authorization"]
    assert headers["x-amz-security-token"] == "t"

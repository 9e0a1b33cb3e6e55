"""Browsers load a page of srcset pictures through deploy/nginx.conf, with its addresses changed."""

import json
import os
import queue
from urllib.parse import parse_qs, urlsplit

import pytest

from daemon import PATIENCE, ROOT, wait_until
from deployment import answers, background, client, free_port, tool
from origins import Answer, Origin, photo, raw_get, serving, sign

KEY = "key"
NAMES = ["a.jpg", "b%20%C3%A9+.jpg", "c/d.jpg"]
MAIN = """daemon off; master_process off; pid {0}/pid; error_log stderr; events {{}}
http {{
    log_format brief '$request_uri $status $upstream_cache_status $sent_http_content_type';
    access_log {0}/access brief;
    {1}
    include {0}/site.conf;
}}"""
# The page reports what it shows, since Playwright cannot drive Debian's Firefox.
PAGE = """<!doctype html><link rel="icon" href="data:,">%s<script>
onload = () => fetch("/loaded?" + new URLSearchParams({images: JSON.stringify(
    [...document.images].map(image => [image.naturalWidth, image.currentSrc]))}));
</script>"""


@pytest.fixture
def node(tmp_path):
    (tmp_path / "photos/c").mkdir(parents=True)
    for seed, name in enumerate(["a.jpg", "b é+.jpg", "c/d.jpg"]):
        (tmp_path / "photos" / name).write_bytes(photo(seed=seed))
    with serving(f"photos={tmp_path}/photos", "--url-key", KEY) as running:
        yield running


@pytest.fixture
def port(node, tmp_path):
    port = free_port()
    text = (ROOT / "deploy/nginx.conf").read_text()
    for old, new in {
        "listen 80;": f"listen 127.0.0.1:{port};",
        "127.0.0.1:8080": f"127.0.0.1:{node.port}",
        "/var/cache/": f"{tmp_path}/",
    }.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "site.conf").write_text(text)
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(MAIN.format(tmp_path, folders))
    command = [tool("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    with background(tmp_path / "nginx.log", *command) as nginx:
        url = f"http://127.0.0.1:{port}{sign('/img/photos/a.jpg?w=1', KEY)}"
        wait_until(lambda: answers(nginx, url), "nginx")
        yield port


@pytest.fixture
def chromium(browser):
    def load(url, await_report):
        with browser.new_context(device_scale_factor=2) as context:
            context.new_page().goto(url)
            return await_report()

    return load


@pytest.fixture
def firefox(tmp_path_factory):
    """Whatever else it would fetch by itself goes to a proxy that is the page's own server."""
    program = tool("firefox-esr")

    def load(url, await_report):
        profile = tmp_path_factory.mktemp("firefox")
        preferences = {"layout.css.devPixelsPerPx": "2", "network.proxy.type": 1}
        preferences |= {"network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
        preferences |= {"network.dns.disabled": True, "network.trr.mode": 5}
        preferences |= {"network.connectivity-service.enabled": False}
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = urlsplit(url).port
        lines = [
            f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()
        ]
        (profile / "user.js").write_text("\n".join(lines))
        env = {"PATH": os.environ["PATH"], "HOME": str(profile)}
        command = [program, "--headless", "--no-remote", "--profile", profile, url]
        with background(profile / "log", *command, env=env):
            return await_report()

    return load


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_the_second_visitor_is_served_from_the_cache(name, request, node, port, tmp_path):
    load, front = request.getfixturevalue(name), f"http://127.0.0.1:{port}"
    plain = [sign(f"/img/photos/{name}?w=90", KEY) for name in NAMES]
    dense = [sign(f"/img/photos/{name}?w=90&dpr=2", KEY) for name in NAMES]
    tags = [f'<img src="{front}{a}" srcset="{front}{b} 2x">' for a, b in zip(plain, dense)]
    reports = queue.Queue()

    def report(handler):
        if handler.path.startswith("/loaded?"):
            reports.put(json.loads(parse_qs(urlsplit(handler.path).query)["images"][0]))
        Answer(status=404)(handler)

    def logged():
        return [line for line in (tmp_path / "access").read_text().splitlines() if "w=90" in line]

    with Origin(report) as site:
        page = (PAGE % "".join(tags)).encode()
        site.answers["/"] = Answer(page, headers={"Content-Type": "text/html"})
        for count in (3, 6):
            shown = load(site.url, lambda: reports.get(timeout=PATIENCE))
            assert shown == [[90, front + target] for target in dense]
            wait_until(lambda count=count: len(logged()) >= count, "nginx's log")
    for lines, status in [(logged()[:3], "MISS"), (logged()[3:], "HIT")]:
        assert sorted(lines) == [f"{target} 200 {status} image/webp" for target in dense]
    assert node.metric("rasterd_jobs_total") == 1 + len(NAMES)


def test_spellings_of_accept_share_an_entry_and_formats_do_not(port):
    url = f"http://127.0.0.1:{port}{sign('/img/photos/a.jpg?w=50', KEY)}"
    for accept, status, media_type in [
        ("image/avif,image/webp,image/apng,image/*,*/*;q=0.8", "MISS", "image/webp"),
        ("image/webp,image/avif,image/jxl,image/heic,*/*;q=0.5", "HIT", "image/webp"),
        ("*/*", "MISS", "image/jpeg"),
        ("image/png,image/*;q=0.8", "HIT", "image/jpeg"),
    ]:
        headers = client().get(url, headers={"Accept": accept}).headers
        assert (headers["X-Cache"], headers["Content-Type"]) == (status, media_type)
        assert headers["Vary"] == "Accept"
    assert client().get(url, headers={"If-None-Match": headers["ETag"]}).status_code == 304


def test_only_pictures_pass_and_errors_are_not_kept(node, port, tmp_path):
    for target in ["/", "/metrics", "/v1/ops", "/img/../metrics", "/metrics/../img/photos/a.jpg"]:
        assert raw_get(port, target)[0] in (403, 404), target
    assert client().post(f"http://127.0.0.1:{port}/v1/invert").status_code == 403
    assert client().delete(f"http://127.0.0.1:{port}/img/photos/a.jpg").status_code == 403
    assert node.metric("rasterd_requests_total", route="/v1/ops") == 0

    late = sign("/img/photos/late.jpg", KEY)
    assert raw_get(port, late)[0] == 404
    (tmp_path / "photos/late.jpg").write_bytes(photo())
    assert raw_get(port, late)[0] == 200

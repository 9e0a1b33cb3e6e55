"""Pictures by URL, under /img/ and in imgproxy's form, from a folder and a server on loopback."""

import base64
import contextlib
import hmac
import tempfile
from pathlib import Path

import numpy as np

import animations
import handmade
from origins import Answer, Origin, serving, sign
from release import words
from release.pixels import animation, exif_tags, photo_with_metadata, picture, saved

KEY, IMGPROXY_KEY, IMGPROXY_SALT = "a-key", b"secret", b"hello"
WEBP = {"Accept": "image/webp,*/*"}
PAST, FUTURE = 1000, 9999999999  # In seconds since 1970.

QUERIES = """
    w=30 h=20 w=500 w=15&dpr=2 w=20&h=20 w=20&h=20&fit=cover&gravity=west w=40&h=40&fit=pad
    w=30&ops=crop(x=9) preset=thumb preset=thumb&h=10
"""
# Each of imgproxy's options, with all of its names.
IMGPROXY_OPTIONS = """
    resize|rs:fit:30:30 rs:fill:30:30 rs:fill-down:90:90 rs:force:30:30 rs:auto:30:10
    rs:fit:90:90:1:1 size|s:30:10 w:30/h:30/resizing_type|rt:fill width|w:30 height|h:30
    w:10/min-width|min_width|mw:30 w:10/min-height|min_height|mh:30 w:20/zoom|z:2:1.5 w:20/dpr:2
    w:90/enlarge|el:1 s:90:60/extend|ex:1:soea s:30:30/extend_aspect_ratio|extend_ar|exar:1
    rs:fill:20:30/gravity|g:ea:3:0 rs:fill:20:30/g:fp:0.3:0.5 rs:fill:20:30/g:sm crop|c:30:20:nowe
    c:0.5:0.5 padding|pd:1:2:3:4 rotate|rot:90 flip|fl:1:0
    pd:3/background|bg:ffd166 pd:3/bg:1:2:3 blur|bl:2 sharpen|sh:1 pixelate|pix:5
    watermark|wm:0.7:soea:2:3:0.3 wm:1:re preset|pr:small max_result_dimension|mrd:20
    enforce_thumbnail|eth:1 cachebuster|cb:7
"""


@contextlib.contextmanager
def _site(*flags, sources=""):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "assets").mkdir()
        for name, data in {
            "a.png": saved("u8x3", "PNG"),
            "alpha.png": saved("u8x4", "PNG"),
            "deep.png": saved("u16x1", "PNG"),
            "wide.png": saved("u8x3", "PNG", icc_profile=handmade.display_p3()),
            "bordered.png": handmade.save(np.pad(picture("u8x3"), [(2, 7), (5, 3), (0, 0)]), "PNG"),
            "photo.jpg": photo_with_metadata(),
            "moving.gif": animation(animations.gif),
            "cut.png": saved("u8x3", "PNG")[:4000],
            ".hidden.png": saved("u8x3", "PNG"),
            "words.png": b"These are only words.",
            "assets/logo.png": saved("u8x4", "PNG", (30, 20)),
        }.items():
            Path(folder, name).write_bytes(data)
        flags += ("--asset-dir", f"{folder}/assets", "--imgproxy-watermark=logo")
        flags += ("--presets=thumb=w=20&h=20&fit=cover;card=w=40", "--public-presets=thumb")
        flags += ("--imgproxy-prefix=/p", "--imgproxy-presets=small=w:20/pd:1")
        with serving(f"local={folder}{sources}", *flags) as daemon:
            yield daemon


def _plain(options, name="a.png"):
    return f"/p/_/{options}/plain/local:///{name}"


def _base64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _signed_for_imgproxy(path):
    signature = hmac.digest(IMGPROXY_KEY, IMGPROXY_SALT + path.encode(), "sha256")
    return f"/p/{_base64(signature[:8])}{path}"


def _open_calls(daemon):
    paths = """
        local/a.png local/alpha.png local/moving.gif local/moving.gif?page=1 local/cut.png
        local/a.png?w=30&format=png&_=1 local/a.png?ops=placeholder local/a.png?executor=openmp
        local/a.png?metadata=all local/a.png?preset=nothing local/nothing.png local/.hidden.png
        local/words.png nothing/a.png web/a.png web/nothing.png web/broken.png bucket/a.png
    """
    for path in paths.split():
        yield f"GET /img/{path}", daemon.get(f"/img/{path}")
    path = "/img/local/a.png"
    yield "HEAD", (head := daemon.request("HEAD", path))
    yield "wrong method", daemon.post(path)
    yield "WebP accepted", daemon.get(path, headers=WEBP)
    for header, condition in ("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since"):
        yield condition, daemon.get(path, headers={condition: head.headers.get(header)})

    for options in f"""
        w:30 format:jpg f:webp ext:gif f:tiff filename:cat fn:Y2F0:1 return_attachment:1 att:1
        expires:{PAST} exp:{FUTURE} max_src_resolution:0.001 msr:0.001 max_src_file_size:9 msfs:9
        strip_metadata:0 sm:0 raw:1 skip_processing:png skp:png nothing:1 w:wide
    """.split():
        yield f"imgproxy {options}", daemon.get(_plain(options))
    for options in "max_animation_frame_resolution:0.0001", "mafr:0.0001":
        yield f"imgproxy {options}", daemon.get(_plain(options, "moving.gif"))
    yield "imgproxy @jpg", daemon.get(_plain("w:30", "a.png@jpg"))
    yield "imgproxy base64", daemon.get(f"/p/_/w:30/{_base64(b'local:///a.png')}.webp")
    yield "imgproxy WebP accepted", daemon.get(_plain("w:30"), headers=WEBP)
    yield "imgproxy no file", daemon.get(_plain("w:30", "nothing.png"))


def _signed_calls(daemon):
    path = "/img/local/a.png"
    for name, target in {
        "signed": sign(path, KEY),
        "signed with a query": sign(f"{path}?w=30&metadata=all", KEY),
        "signed until later": sign(f"{path}?expires={FUTURE}", KEY),
        "signed until earlier": sign(f"{path}?expires={PAST}", KEY),
        "signed with another key": sign(path, "another-key"),
        "not signed": path,
        "public preset": f"{path}?preset=thumb",
        "other preset": f"{path}?preset=card",
        "imgproxy signed, with only presets": _signed_for_imgproxy("/small/plain/a.png"),
        "imgproxy not signed": "/p/_/small/plain/a.png",
    }.items():
        yield name, daemon.get(target, headers=WEBP)


def _token_calls(daemon):
    yield "no token", daemon.get("/img/local/a.png")
    yield "token", daemon.get("/img/local/a.png", headers={"Authorization": "Bearer secret"})


def _answers(calls):
    """Here a cache or a browser acts on the values of more headers."""
    for name, response in calls:
        found = words.answer(response)
        for header, separator in ("cache-control", ","), ("content-disposition", ";"):
            items = response.headers.get(header, "").split(separator)
            found |= {f"{header}={item.strip()}" for item in items if item}
        if response.headers.get("ETag", "").startswith("W/"):
            found.add("etag=weak")
        yield f"url {name}", found


def answers():
    with Origin() as origin:
        file = Answer(saved("u8x3", "PNG"), headers={"ETag": '"1"'})
        origin.answers = {"/a.png": file, "/bucket/a.png": file, "/broken.png": Answer(status=500)}
        sources = f",web={origin.url}/,bucket=s3://bucket/"
        with _site("--s3-endpoint", origin.url, sources=sources) as daemon:
            yield from _answers(_open_calls(daemon))
            listed = daemon.get("/v1/sources")
            kinds = (f"{each['name']}={each['kind']}" for each in listed.json()["sources"])
            yield "url GET /v1/sources", {*words.answer(listed), *kinds}
            for name, found in words.metrics(daemon.get("/metrics").text):
                if name.startswith(("rasterd_source_", "rasterd_requests_total")):
                    yield f"url metric {name}", found

    keys = [f"--imgproxy-key={IMGPROXY_KEY.hex()}", f"--imgproxy-salt={IMGPROXY_SALT.hex()}"]
    flags = ["--imgproxy-signature-size=8", "--imgproxy-base-url=local:///", "--max-age=1h"]
    flags += ["--imgproxy-only-presets", "--imgproxy-auto-format", f"--url-key=a-new-key,{KEY}"]
    with _site("--token=secret", *keys, *flags) as daemon:
        yield from _answers(_signed_calls(daemon))
    with _site("--token=secret", *keys) as daemon:
        yield from _answers(_token_calls(daemon))


def _spellings(options):
    """Only the last option has several names."""
    before, slash, last = options.rpartition("/")
    names, _, arguments = last.partition(":")
    return {name: f"{before}{slash}{name}:{arguments}" for name in names.split("|")}


def pictures():
    with _site() as daemon:

        def file(target):
            response = daemon.get(target)
            assert response.status_code == 200, f"{target}: {response.text}"
            return response.content

        def decoded(target):
            return handmade.load(file(target))

        def frames(target):
            return np.stack(animations.played(file(target)).frames)

        def by_name(options, read, source):
            spellings = _spellings(options).items()
            results = {name: read(_plain(spelt, source)) for name, spelt in spellings}
            return f"served imgproxy {options}", results

        for query in QUERIES.split():
            yield f"served {query}", {"png": decoded(f"/img/local/a.png?{query}&format=png")}
        plain = decoded("/img/local/a.png")
        given = decoded("/img/local/a.png?format=jpeg&quality=80&tune=web")
        results = {
            "quality_and_tune": np.array(np.array_equal(plain, given)),
            "frames": frames("/img/local/moving.gif"),
            "metadata": exif_tags(file("/img/local/photo.jpg")),
        }
        yield "served defaults", results

        for options in IMGPROXY_OPTIONS.split():
            yield by_name(options, decoded, "a.png")
        yield by_name("trim|t:10:000000:1:0", decoded, "bordered.png")
        yield by_name("preserve_hdr|ph:1", decoded, "deep.png")
        yield by_name("strip_color_profile|scp:0", decoded, "wide.png")
        yield by_name("f:png/auto_rotate|ar:0", decoded, "photo.jpg")
        yield by_name("keep_copyright|kcr:0", lambda url: exif_tags(file(url)), "photo.jpg")
        yield by_name("max_animation_frames|maf:1", frames, "moving.gif")
        # The encoder may change its bytes, so these only have to make a smaller file.
        usual = len(file(_plain("f:jpg")))
        for options in "quality|q:20", "format_quality|fq:jpeg:20", "max_bytes|mb:1000":
            yield by_name(options, lambda url: np.array(len(file(url)) < usual), "a.png@jpg")

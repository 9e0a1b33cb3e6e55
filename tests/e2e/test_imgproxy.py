"""imgproxy's URLs: signatures, sources, options, and what is refused."""

import base64
import csv
import functools
import hashlib
import hmac
import http.client
import http.server
import io
import random
import threading
import time

import imgproxy
import numpy as np
import pyimgproxy
import pytest
from PIL import Image, ImageCms, ImageFilter, ImageOps

from daemon import PATIENCE, ROOT, Daemon, assert_problem, command

KEY, SALT = "736563726574", "68656C6C6F"
NOISE = np.random.default_rng(5).integers(0, 256, (100, 200, 3), np.uint8)
LOGO = np.random.default_rng(6).integers(0, 256, (10, 20, 3), np.uint8)
PHOTO = Image.open(ROOT / "api" / "web" / "sample.jpg")
ODD_NAME = "a b+c%41@é?#.png"
PRESETS = "default=q:70, small=w:50/pr:round, round=pr:small/pd:5, grey=bg:808080"
COPYRIGHT, GPS, ORIENTATION = 0x8298, 0x8825, 0x112


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for name in ["noise.png", "noise.tiff", "noise.webp", ODD_NAME]:
        Image.fromarray(NOISE).save(folder / name)
    exif = Image.Exif()
    exif[COPYRIGHT], exif[GPS] = "The maker", {1: "N"}
    PHOTO.save(folder / "photo.jpg", exif=exif, quality=92)
    for orientation in range(1, 9):
        exif[ORIENTATION] = orientation
        Image.fromarray(NOISE).save(folder / f"turned{orientation}.png", exif=exif)
    exif[ORIENTATION] = 6
    PHOTO.resize((1601, 1203)).save(folder / "turned.jpg", exif=exif)
    frames = [Image.fromarray(NOISE[:20, n : n + 40]) for n in range(3)]
    frames[0].save(folder / "moving.gif", save_all=True, append_images=frames[1:])
    bordered = np.pad(
        np.zeros((40, 60, 3), np.uint8), [(10, 20), (5, 30), (0, 0)], constant_values=255
    )
    Image.fromarray(bordered).save(folder / "bordered.png")
    Image.fromarray(NOISE[..., 0].astype(np.uint16) * 257).save(folder / "deep.png")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(NOISE).save(folder / "profile.png", icc_profile=profile)
    (folder / "drawing.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="10">'
        '<rect width="20" height="10" fill="#fff"/><rect width="10" height="10"/></svg>'
    )
    (folder / "assets").mkdir()
    Image.fromarray(LOGO).save(folder / "assets" / "logo.png")
    return folder


@pytest.fixture(scope="module")
def origin(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        server.shutdown()


def serving(folder, *flags, sources=""):
    return Daemon("--executors", "openmp", "--sources", f"local={folder}{sources}", *flags)


@pytest.fixture(scope="module")
def proxy(folder):
    flags = ["--imgproxy-prefix", "/p", "--imgproxy-presets", PRESETS]
    flags += ["--asset-dir", folder / "assets", "--imgproxy-watermark", "logo"]
    with serving(folder, *flags) as running:
        yield running


@pytest.fixture(scope="module")
def signed(folder, origin):
    flags = ["--imgproxy-prefix", "/", "--token", "sesame"]
    flags += ["--imgproxy-key", f"00ff,{KEY}", "--imgproxy-salt", f"ff00,{SALT}"]
    with serving(folder, *flags, sources=f",web={origin}") as running:
        yield running


def sign(path, size=32, key=KEY, salt=SALT):
    digest = hmac.digest(bytes.fromhex(key), bytes.fromhex(salt) + path.encode(), hashlib.sha256)
    return "/" + base64.urlsafe_b64encode(digest[:size]).decode().rstrip("=") + path


def ask(proxy, options, name="noise.png", **more):
    return proxy.get(f"/p/_/{options}{'/' if options else ''}plain/local:///{name}", **more)


def picture_of(response):
    assert response.status_code == 200, response.text
    return Image.open(io.BytesIO(response.content))


def pixels(proxy, options, name="noise.png"):
    return np.asarray(picture_of(ask(proxy, options, name)))


def status_of(daemon, target):
    """Sends the target as it is."""
    connection = http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=PATIENCE)
    connection.request("GET", target)
    status = connection.getresponse().status
    connection.close()
    return status


def test_the_sizes_of_imgproxys_own_tests(proxy, images):
    table = images.parent / "imgproxy-sizes.tsv"
    if not table.exists():
        pytest.skip("there is no imgproxy-sizes.tsv beside RASTERD_TEST_IMAGES")
    _, *rows = csv.reader(table.read_text().splitlines(), delimiter="\t")
    assert len(rows) > 100
    found = [[options, *map(str, picture_of(ask(proxy, options)).size)] for options, *_ in rows]
    assert found == rows


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ("w:50/dpr:2", (100, 50)),
        ("rs:fill:80:80/dpr:2", (100, 100)),
        ("rs:fill:80:80:1/dpr:2", (160, 160)),
        ("w:50/pd:10/dpr:2", (140, 90)),
        ("w:50/pd:10/z:2", (120, 70)),
        ("rs:force:50:50/zoom:2:0.5", (100, 25)),
        ("rs:force:50:0", (50, 100)),
        ("rs:auto:60:40", (60, 40)),
        ("rs:auto:40:60", (40, 20)),
        ("min-width:400", (400, 200)),
        ("w:20/mh:30", (20, 30)),
        ("pd:1:2", (204, 102)),
        ("pd:1:2:3", (204, 104)),
        ("c:0.5:0/w:50", (50, 50)),
        ("s:50:50/rs:::20", (40, 20)),
        ("size:300:300:True:true", (300, 300)),
        ("w:300/el:yes", (200, 100)),
        ("pr:small", (60, 35)),
        ("pr:small:grey/pd:0", (50, 25)),
        ("w:50/cb:x/eth:1/wm:0", (50, 25)),
    ],
)
def test_sizes(proxy, options, size):
    assert picture_of(ask(proxy, options)).size == size


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("c:50:40", NOISE[30:70, 76:126]),
        ("c:50:40:nowe:7:3", NOISE[3:43, 7:57]),
        ("c:50:40/g:soea:0.1:5", NOISE[55:95, 130:180]),
        ("c:50:40:fp:0.25:1", NOISE[60:, 25:75]),
        ("c:50:40:we:-9:999", NOISE[60:, :50]),
        ("rs:fill:60:100/g:ea:4", NOISE[:, 136:196]),
        ("rot:90", np.rot90(NOISE, -1)),
        ("fl:1/rot:-90", np.rot90(NOISE)[:, ::-1]),
        ("fl::1/c:20:10:nowe/rot:180", NOISE[:10, ::-1][:, :20]),
        ("pd:1:2:3:4/bg:0:0:0", np.pad(NOISE, [(1, 3), (4, 2), (0, 0)])),
        ("s:210:120:0:1:soea:2:3/bg:000", np.pad(NOISE, [(17, 3), (8, 2), (0, 0)])),
        ("s:400:400/exar:1:no/bg:000000", np.pad(NOISE, [(0, 100), (0, 0), (0, 0)])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_places(proxy, options, expected):
    assert np.array_equal(pixels(proxy, options), expected)


def test_the_order_of_options_does_not_count(proxy):
    options = ["rs:fill:40:30", "rot:90", "c:90:150", "bl:1", "pd:3", "g:no", "wm:0.5", "pix:2"]
    expected, rng = pixels(proxy, "/".join(options)), random.Random(1)
    for _ in range(5):
        assert np.array_equal(pixels(proxy, "/".join(rng.sample(options, len(options)))), expected)
    assert (expected[:3, :, 3] == 0).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_auto_rotate(proxy, folder, orientation):
    name = f"turned{orientation}.png"
    upright = np.asarray(ImageOps.exif_transpose(Image.open(folder / name)))
    assert np.array_equal(pixels(proxy, "c:30:20:nowe", name), upright[:20, :30])
    assert np.array_equal(pixels(proxy, "ar:0", name), NOISE)


@pytest.mark.parametrize(("options", "turns"), [("w:100", 0), ("rot:90/h:100", -1)])
def test_a_jpeg_that_is_shrunk_on_load(proxy, folder, options, turns):
    upright = ImageOps.exif_transpose(Image.open(folder / "turned.jpg"))
    expected = np.rot90(np.asarray(upright.resize((100, 133), Image.LANCZOS), int), turns)
    assert np.abs(pixels(proxy, options, "turned.jpg@png") - expected).mean() < 1.5


def test_a_drawing_is_enlarged_without_blur(proxy):
    response = ask(proxy, "w:400", "drawing.svg")
    if response.status_code == 415:
        pytest.skip("this build reads no SVG")
    found = np.asarray(picture_of(response).convert("L"))
    assert found.shape == (200, 400)
    assert (found[100, 197], found[100, 202]) == (0, 255)


def test_filters_and_trim(proxy):
    blurred = Image.fromarray(NOISE).filter(ImageFilter.GaussianBlur(3))
    assert np.abs(pixels(proxy, "bl:3") - np.asarray(blurred, int))[9:-9, 9:-9].mean() < 1
    assert pixels(proxy, "w:100/sh:1").std() > 1.2 * pixels(proxy, "w:100").std()
    means = NOISE.reshape(10, 10, 20, 10, 3).mean((1, 3)).repeat(10, 0).repeat(10, 1)
    assert np.abs(pixels(proxy, "pix:10") - means).max() <= 0.51
    for options, shape in [
        ("t:10", (40, 60)),
        ("t:10::1", (40, 85)),
        ("t:10:fff:0:1", (50, 60)),
        ("t:10:ff0000", (70, 95)),
        ("t:10/t:", (70, 95)),
        ("t:10/w:30", (20, 30)),
    ]:
        assert pixels(proxy, options, "bordered.png").shape[:2] == shape, options
    assert pixels(proxy, "c:600:600/rs:fill:50:20/g:sm", "photo.jpg").shape == (20, 50, 3)


def test_the_watermark(proxy):
    def with_logo(x, y, opacity=1):
        marked = NOISE.astype(float)
        marked[y : y + 10, x : x + 20] += opacity * (LOGO - marked[y : y + 10, x : x + 20])
        return marked

    assert np.array_equal(pixels(proxy, "wm:1"), with_logo(90, 46))
    assert np.abs(pixels(proxy, "wm:0.5:soea:6:0.1") - with_logo(174, 80, 0.5)).max() <= 1
    changed = (pixels(proxy, "wm:1:nowe:::0.5") != NOISE).any(2)
    assert changed[:50, :100].mean() > 0.99
    assert changed.sum() <= 50 * 100
    tiled = pixels(proxy, "wm:1:re:20:10")
    for x, y in [(90, 45), (10, 5), (170, 85)]:
        assert np.array_equal(tiled[y : y + 10, x : x + 20], LOGO)
        assert np.array_equal(tiled[y - 5 : y], NOISE[y - 5 : y])


def test_the_format_is_the_sources_if_every_browser_shows_it(proxy):
    for options, name, expected in [
        ("", "noise.png", "PNG"),
        ("pd:4", "photo.jpg", "JPEG"),
        ("", "moving.gif", "GIF"),
        ("", "noise.tiff", "JPEG"),
        ("pd:4", "noise.webp", "PNG"),
        ("f:webp", "noise.png", "WEBP"),
        ("f:webp", "noise.png@jpg", "JPEG"),
    ]:
        response = ask(proxy, options, name, headers={"Accept": "image/webp"})
        assert picture_of(response).format == expected, name
        assert "Accept" not in response.headers.get("Vary", "")
        assert "Rasterd-Warning" not in response.headers


def test_quality_and_max_bytes(proxy):
    def content(options):
        return ask(proxy, f"w:300/{options}", "photo.jpg").content

    assert content("cb:1") == content("q:70") != content("q:0") == content("q:80")
    assert content("q:0/fq:webp:90:jpeg:30:ico:5") == content("q:30")
    assert content("q:50/fq:jpg:30") == content("q:50")
    assert content("q:0/fq:webp:30") == content("q:80")
    for kind in ["f:jpg", "f:webp"]:
        full = len(content(f"{kind}/q:80"))
        assert content(f"{kind}/q:80/mb:{full}") == content(f"{kind}/q:80")
        assert content(f"{kind}/q:80/mb:{full - 1}") == content(f"{kind}/q:60")
        assert content(f"{kind}/q:80/mb:1") == content(f"{kind}/q:5")
    assert content("f:png/mb:1") == content("f:png")


def test_metadata_profile_and_depth(proxy, signed):
    exif = picture_of(ask(proxy, "w:50", "photo.jpg")).getexif()
    assert (exif[COPYRIGHT], GPS in exif) == ("The maker", False)
    assert COPYRIGHT not in picture_of(ask(proxy, "w:50/kcr:0", "photo.jpg")).getexif()
    assert_problem(ask(proxy, "sm:0", "photo.jpg"), 400, "bad_parameter", "signed")
    assert GPS in picture_of(signed.get(sign("/w:50/sm:0/plain/local:///photo.jpg"))).getexif()
    assert "icc_profile" not in picture_of(ask(proxy, "", "profile.png")).info
    assert "icc_profile" in picture_of(ask(proxy, "scp:0", "profile.png")).info
    assert pixels(proxy, "", "deep.png").dtype == np.uint8
    assert pixels(proxy, "ph:1", "deep.png").dtype == np.uint16


def test_limits_only_lower_the_daemons(proxy, folder):
    assert picture_of(ask(proxy, "w:20/maf:3", "moving.gif")).n_frames == 3
    assert picture_of(ask(proxy, "w:20/maf:1", "moving.gif")).n_frames == 1
    assert ask(proxy, "msr:0.02/mafr:0.001/msfs:999999").status_code == 200
    for options, name, word in [
        ("msr:0.019", "noise.png", "max_src_resolution"),
        ("msr:0.002", "moving.gif", "max_src_resolution"),
        ("mafr:0.0007", "moving.gif", "max_animation_frame_resolution"),
        ("maf:2", "moving.gif", "max_animation_frames"),
        ("msfs:1000", "noise.png", ""),
        ("w:900000/el:1", "noise.png", ""),
        ("pd:1000000000", "noise.png", ""),
        ("wm:1:re:4:4:557", "noise.png", "watermark"),
    ]:
        assert_problem(ask(proxy, options, name), 413, "too_large", word)
    with serving(folder, "--imgproxy-prefix", "/p", "--max-pixels", 10000) as small:
        assert_problem(ask(small, "msr:50/mrd:9999/w:10"), 413, "too_large", "max-pixels")


def test_headers(proxy):
    def disposition(options, name="noise.png"):
        return ask(proxy, options, name).headers["Content-Disposition"]

    assert disposition("f:jpg") == 'inline; filename="noise.jpg"'
    assert disposition("fn:cat/att:1") == 'attachment; filename="cat.png"'
    assert disposition("fn:w6kiCg:1") == "inline; filename*=UTF-8''%C3%A9%22%0A.png"
    tags = {options: ask(proxy, options).headers["ETag"] for options in ["w:9", "w:8", "w:9/cb:2"]}
    assert len(set(tags.values())) == 3
    assert ask(proxy, "w:9", headers={"If-None-Match": tags["w:9"]}).status_code == 304
    assert_problem(ask(proxy, "exp:1"), 403, "expired")
    lifetime = ask(proxy, f"exp:{int(time.time()) + 3600}").headers["Cache-Control"]
    assert 0 < int(lifetime.removeprefix("public, max-age=")) <= 3600


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        ("/_/br:10/plain/local:///noise.png", "bad_parameter", ['"br"', "free"]),
        ("/_/W:10/plain/local:///noise.png", "bad_parameter", ['"W"']),
        ("/_/raw:1/plain/local:///noise.png", "bad_parameter", ["raw", "unprocessed"]),
        ("/_/skp:png/plain/local:///noise.png", "bad_parameter", ["skip_processing"]),
        ("/_/w:-1/plain/local:///noise.png", "bad_parameter", ["width", '"-1"']),
        ("/_/w:1:2/plain/local:///noise.png", "bad_parameter", ["no more arguments"]),
        ("/_/g:obj:cat/plain/local:///noise.png", "bad_parameter", ["gravity", '"obj"']),
        ("/_/ex:1:sm/plain/local:///noise.png", "bad_parameter", ["extend", '"sm"']),
        ("/_/rot:45/plain/local:///noise.png", "bad_parameter", ["multiple of 90"]),
        ("/_/bg:f),invert/plain/local:///noise.png", "bad_parameter", ["hex"]),
        ("/_/pr:large/plain/local:///noise.png", "bad_parameter", ['"large"']),
        ("/_/plain/local:///noise.png@svg", "bad_parameter", ['"svg"']),
        ("/_/plain/local:///noise.png@raw", "bad_parameter", ['"raw"']),
        ("/_/plain/local:///a@b@png", "bad_request", ["'@'"]),
        ("/_/plain/local:///noise.png%00", "bad_request", ["control"]),
        ("/_/fill/300/400/sm/0/plain/local:///noise.png", "bad_request", ["rs:fill"]),
        ("/_/enc/abcd", "bad_request", ["encrypted"]),
        ("/_/w:5/n*t/base64", "bad_request", ["base64"]),
        ("/w:5/plain/local:///noise.png", "bad_request", ["signature"]),
    ],
)
def test_what_is_refused_is_named(proxy, path, code, words):
    assert_problem(proxy.get(f"/p{path}"), 400, code, *words)


def test_only_a_configured_source_is_read(signed, folder, origin):
    outside = folder.parent / "outside.png"
    Image.fromarray(LOGO).save(outside)
    assert status_of(signed, sign(f"/plain/{origin}noise.png")) == 200
    for source in [
        "local:///../outside.png",
        "local:///%2e%2e/outside.png",
        f"local:///{outside}",
        f"file://{outside}",
        f"{origin}../outside.png",
        f"{origin}%252e%252e/outside.png",
        origin.replace(f"{folder.name}/", "outside.png"),
        "noise.png",
    ]:
        assert status_of(signed, sign(f"/plain/{source}")) == 404, source


def test_the_python_clients(signed, origin):
    for source in [f"{origin}noise.png", "local:///noise.png", f"local:///{ODD_NAME}"]:
        make = imgproxy.ImgProxy(source, key=KEY, salt=SALT, width=60, height=40, extension="webp")
        for target, size in [(make(), (60, 40)), (make("pd:2", resizing_type="fit"), (64, 34))]:
            found = picture_of(signed.get(target))
            assert (found.format, found.size) == ("WEBP", size)

        image = pyimgproxy.ImgProxy(signed.url, KEY, SALT).image(source)
        for made, size in [
            (image, (200, 100)),
            (image.resize("fill", 300, 200, enlarge=True).gravity("sm"), (300, 200)),
            (
                image.size(width=300, height=300).extend(True).background(hex_color="fff"),
                (300, 300),
            ),
            (image.crop(80, 40).rotate(90).dpr(1).padding(1, 2, 3, 4).blur(0.5), (86, 44)),
            (image.min_width(220).quality(50).format("jpg").strip_metadata(True), (220, 110)),
        ]:
            assert picture_of(signed.get(made.url.removeprefix(signed.url))).size == size


def test_the_signature_of_imgproxys_manual(signed):
    path = "/rs:fill:300:400:0/g:sm/aHR0cDovL2V4YW1w/bGUuY29tL2ltYWdl/cy9jdXJpb3NpdHku/anBn.png"
    # It passes the check, and is then refused since its source is none of the daemon's.
    assert_problem(
        signed.get(f"/oKfUtW34Dvo2BGQehJFR4Nr0_rIjOtdtzJ3QFsUcXH8{path}"), 404, "not_found"
    )
    assert_problem(signed.get(f"/insecure{path}"), 403, "bad_signature")


@pytest.mark.parametrize(
    "source", ["plain/local:///noise.png@png", "bG9jYWw6Ly8v/bm9pc2UucG5n.png"]
)
def test_no_changed_byte_of_a_signed_url_passes(signed, source):
    target = sign(f"/w:10/{source}")
    assert status_of(signed, target) == 200
    changed = {target + "/", target.replace("/w:", "=/w:"), target.replace("w:10", "w:%310")}
    for at, old in enumerate(target[1:], 1):
        for new in ["", old * 2, old.swapcase(), "/", "A", chr(ord(old) ^ 1)]:
            changed.add(target[:at] + new + target[at + 1 :])
    changed = {other for other in changed if other.isprintable()} - {target}
    assert {
        other: s for other in changed if (s := status_of(signed, other)) not in (403, 404)
    } == {}


def test_what_proxies_do_to_a_signed_url_is_undone(signed, origin):
    for source in ["local:///noise.png", f"{origin}noise.png"]:
        target = sign(f"/rs:fit:9:9/plain/{source}")
        merged = target.replace(":///", ":/").replace("://", ":/")
        for other in [merged, target.replace(":", "%3A", 3), f"{target}?v=2"]:
            assert status_of(signed, other) == 200, other


def test_any_key_signs_and_the_daemons_own_routes_win(signed):
    answer = signed.get(sign("/plain/local:///noise.png", key="00ff", salt="ff00"))
    assert answer.headers["Cache-Control"].startswith("public")
    assert status_of(signed, sign("/plain/local:///noise.png", key="00ff")) == 403
    assert status_of(signed, "/health") == status_of(signed, "/") == 200
    assert status_of(signed, "/v1/ops") == status_of(signed, "/img/local/noise.png") == 401
    assert signed.post(sign("/plain/local:///noise.png")).status_code == 405


def test_short_signatures_a_base_url_only_presets_and_negotiation(folder):
    flags = ["--imgproxy-prefix=/p/", f"--imgproxy-key={KEY}", f"--imgproxy-salt={SALT}"]
    flags += ["--imgproxy-signature-size=8", "--imgproxy-base-url=local:///"]
    flags += ["--imgproxy-presets", PRESETS, "--imgproxy-only-presets", "--imgproxy-auto-format"]
    with serving(folder, *flags) as proxy:
        for source, accept, kind in [
            ("noise.png", "image/webp", "WEBP"),
            ("local:///noise.png", "*/*", "PNG"),
        ]:
            target = "/p" + sign(f"/small:grey/plain/{source}", 8)
            response = proxy.get(target, headers={"Accept": accept})
            assert (picture_of(response).format, picture_of(response).size) == (kind, (60, 35))
            assert "Accept" in response.headers["Vary"]
        assert status_of(proxy, "/p" + sign("/w:9/plain/noise.png", 8)) == 400
        assert status_of(proxy, "/p" + sign("/small/plain/noise.png")) == 403
        assert status_of(proxy, "/pp" + sign("/small/plain/noise.png", 8)) == 404


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--imgproxy-prefix=/", "--token=t"], "needs imgproxy-key"),
        (["--imgproxy-prefix=/", "--url-key=0123456789abcdef"], "needs imgproxy-key"),
        (["--imgproxy-prefix=p"], "a path such as"),
        (["--imgproxy-key=hush", "--imgproxy-salt=00"], "imgproxy-key must be in hex"),
        (["--imgproxy-key=00,11", "--imgproxy-salt=00"], "needs an imgproxy-salt"),
        (["--imgproxy-presets=a=w:1,b=br:2"], 'imgproxy-presets: b: the option "br"'),
        (["--imgproxy-presets=a=w:1,a=w:2"], "twice"),
        (["--imgproxy-presets=w:1"], "name=option"),
    ],
)
def test_settings_that_stop_the_start(flags, words):
    done = command("--check-config", *flags)
    assert (done.returncode, words in done.stderr, "hush" in done.stderr) == (2, True, False)


def test_a_watermark_that_is_no_asset_stops_the_start(folder):
    flags = ["--asset-dir", folder / "assets", "--imgproxy-watermark", "logo.png"]
    done = command("--listen", "127.0.0.1:0", "--executors", "openmp", *flags)
    assert (done.returncode, "imgproxy-watermark" in done.stderr) == (1, True)

"""/img/ on a folder: parameters, defaults, presets, signatures, caching, and what stays hidden."""

import io
import os
import random
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image, ImageCms

from daemon import ROOT, Daemon, assert_problem, command
from origins import ISOLATED, opened, photo, raw_get, saved, serving, sign
from samples import psnr, scene

CAT = "/img/photos/cat.jpg"
WEBP = {"Accept": "image/avif,image/webp,image/apng,image/*,*/*;q=0.8"}
PRESETS = "thumb=w=50&h=50&fit=cover; card=w=120&format=png"
ODD_NAMES = [
    "a b.jpg",
    "a+b.jpg",
    "100%.jpg",
    "%41.jpg",
    "été 猫.jpg",
    "a?b#c&d.jpg",
    "a/b/c/d/e/f/g",
]
ARTIST, GPS = 0x013B, 0x8825


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Every picture that must not be served is 77 pixels wide."""
    top = tmp_path_factory.mktemp("top")
    folder = top / "photos"
    exif = Image.Exif()
    exif[ARTIST], exif[GPS] = "A. Maker", {1: "N", 2: (48.0, 51.0, 30.0)}
    files = {"photos/cat.jpg": photo(exif=exif), "photos/empty.jpg": b""}
    files |= {f"photos/{name}": photo(30 + i, 20) for i, name in enumerate(ODD_NAMES)}
    hidden = ["x.jpg", "photos-2/x.jpg", "photos/.x.jpg", "photos/.git/x.jpg"]
    for name, content in (files | dict.fromkeys(hidden, photo(77, 20))).items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
    links = {
        "near.jpg": "cat.jpg",
        "absolute.jpg": folder / "cat.jpg",
        "out.jpg": "../x.jpg",
        "far.jpg": top / "x.jpg",
        "twice.jpg": "out.jpg",
        "up": "..",
        "beside": "../photos-2",
        "loop": "loop",
        "device": os.devnull,
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with serving(f"photos={folder}", "--presets", PRESETS) as running:
        yield running


@pytest.fixture(scope="module")
def signed_site(folder):
    settings = ["--url-key", "new-key, old-key", "--token", "secret"]
    settings += ["--presets", PRESETS, "--public-presets", "thumb"]
    with serving(f"photos={folder}", *settings) as running:
        yield running


@pytest.mark.parametrize(
    ("query", "size"),
    [
        ("", (240, 160)),
        ("w=60", (60, 40)),
        ("h=80", (120, 80)),
        ("w=60&h=60", (60, 40)),
        ("w=60&h=60&fit=cover", (60, 60)),
        ("w=60&dpr=1.5", (90, 60)),
        ("w=200&dpr=3", (240, 160)),
        ("ops=rotate(angle=90)&W=60&_=2", (40, 60)),
        ("preset=thumb", (50, 50)),
        ("preset=thumb&h=20&dpr=2", (100, 40)),
    ],
)
def test_sizes(site, query, size):
    assert opened(site.get(f"{CAT}?{query}")).size == size


def test_the_pixels_are_pillows(site, folder):
    ideal = Image.open(folder / "cat.jpg").resize((120, 80), Image.Resampling.LANCZOS)
    got = opened(site.get(f"{CAT}?w=120&format=png&exact=true"))
    assert psnr(np.asarray(got), np.asarray(ideal)) > 45
    left = opened(site.get(f"{CAT}?w=80&h=80&fit=cover&gravity=west&format=png&exact=true"))
    assert psnr(np.asarray(left), np.asarray(ideal)[:, :80]) > 45


def test_the_defaults_are_those_of_a_web_page(site, folder):
    options = {"ops": "resize(width=120)", "quality": 80, "tune": "web", "metadata": "copyright"}
    posted = site.post("/v1/process", params=options, data=(folder / "cat.jpg").read_bytes())
    response = site.get(f"{CAT}?w=120")
    assert response.content == posted.content
    exif = opened(response).getexif()
    assert exif[ARTIST] == "A. Maker"
    assert GPS not in exif
    # Only an option that the URL itself gives can be given in vain.
    assert "Rasterd-Warning" not in site.get(f"{CAT}?format=png").headers
    assert site.get(f"{CAT}?format=png&quality=9").headers["Rasterd-Warning"] == "option-ignored"


def test_the_result_is_in_srgb_with_square_pixels(site, folder):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_as_blue = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    Image.new("RGB", (8, 8), "red").save(folder / "swapped.png", icc_profile=red_as_blue)
    got = opened(site.get("/img/photos/swapped.png?format=png"))
    assert "icc_profile" not in got.info
    assert np.abs(np.asarray(got.convert("RGB"), int) - [0, 0, 255]).max() <= 2

    Image.fromarray(scene(200, 100)).save(folder / "fax.tiff", dpi=(200, 100))
    assert opened(site.get("/img/photos/fax.tiff?w=50")).size == (50, 50)


def test_an_animation_keeps_moving_unless_a_frame_is_picked(site, folder):
    first, *others = [Image.new("RGB", (40, 30), color) for color in ("red", "lime", "blue")]
    first.save(folder / "a.gif", save_all=True, append_images=others, duration=50, loop=0)
    for headers, name in [(WEBP, "WEBP"), ({}, "GIF")]:
        got = opened(site.get("/img/photos/a.gif?w=20", headers=headers))
        assert (got.format, got.n_frames, got.size) == (name, 3, (20, 15))
    still = opened(site.get("/img/photos/a.gif?page=2&format=png"))
    assert still.convert("RGB").getpixel((0, 0)) == (0, 0, 255)


def test_a_cut_off_file_is_served_but_not_cached(site, folder):
    (folder / "cut.jpg").write_bytes(photo()[:-2000])
    response = site.get("/img/photos/cut.jpg")
    assert opened(response).size == (240, 160)
    assert response.headers["Rasterd-Warning"] == "incomplete"
    assert response.headers["Cache-Control"] == "no-store"
    assert_problem(site.get("/img/photos/cut.jpg?lenient=false"), 422, "damaged_image")


@pytest.mark.parametrize(
    ("query", "word"),
    [
        *[(f"{name}=x", name) for name in ["executor", "priority", "group", "outputs", "archive"]],
        ("input_shape=1x1x3", "input_shape"),
        ("INPUT_TYPE=u8", "input_type"),
        ("metadata=all", "signed"),
        ("metadata=%22ALL%22", "signed"),
        ("w=0", "whole number"),
        ("w=10px", "10px"),
        ("h=1.5", "whole number"),
        ("w=1&w=2", "more than once"),
        ("w=9&dpr=9", "dpr"),
        ("dpr=2", "w or h"),
        ("w=9&fit=cover),invert(", "fit"),
        ("width=9", "w and h"),
        ("qualty=9", "quality"),
        ("preset=nope", "nope"),
        ("expires=1800000000000", "seconds"),
        ("s=x&w=9", "last"),
    ],
)
def test_a_bad_url_is_refused_before_its_file_is_looked_for(site, query, word):
    response = site.get(f"/img/photos/missing.jpg?{query}")
    assert_problem(response, 400, "bad_parameter", word)
    assert response.headers["Cache-Control"] == "no-store"


def test_other_errors(site):
    assert_problem(site.get("/img/nope/cat.jpg"), 404, "not_found", "nope")
    assert_problem(site.get("/img/photos/empty.jpg"), 415, "unsupported_format", "empty")
    assert_problem(site.get(f"{CAT}?ops={'invert,' * 3000}"), 413, "too_large", "URL")
    assert_problem(site.post(CAT), 405, "method_not_allowed")
    assert_problem(site.get(CAT, data=b"x"), 400, "bad_request", "no body")


def test_odd_names_and_links_that_stay_inside(site):
    for index, name in enumerate(ODD_NAMES):
        status, body = raw_get(site.port, f"/img/photos/{quote(name, safe='/+')}")
        assert status == 200, name
        assert Image.open(io.BytesIO(body)).width == 30 + index
    for name in ["near.jpg", "absolute.jpg"]:
        assert opened(site.get(f"/img/photos/{name}")).width == 240


def test_what_is_hidden_or_outside_looks_like_what_is_missing(site, folder):
    missing = raw_get(site.port, "/img/photos/missing.jpg")
    assert missing[0] == 404
    assert str(folder).encode() not in missing[1]
    paths = ["../x.jpg", "%2e%2e/x.jpg", "..%2fx.jpg", "..%5cx.jpg", "%252e%252e/x.jpg"]
    paths += ["a/../../x.jpg", "../photos-2/x.jpg", "./cat.jpg", ".x.jpg", "%2egit/x.jpg"]
    paths += [f"{folder.parent}/x.jpg", quote(f"{folder.parent}/x.jpg", safe=""), "cat.jpg%00"]
    paths += ["out.jpg", "far.jpg", "twice.jpg", "up/x.jpg", "up/photos-2/x.jpg", "beside/x.jpg"]
    paths += ["loop", "device", "pipe", "a", "a/", "cat.jpg/", "cat.jpg/x", "n" * 5000]
    for path in paths:
        assert raw_get(site.port, f"/img/photos/{path}") == missing, path


def test_no_random_spelling_gets_out(site):
    pieces = ["..", "%2e%2E", ".", "", "up", "beside", "a", "photos", "photos-2", ".git", "%c0%ae"]
    chance = random.Random(1)
    for _ in range(400):
        names = chance.choices(pieces, k=chance.randint(1, 4))
        path = "".join(name + chance.choice(["/", "/", "%2f", "\\"]) for name in names)
        assert raw_get(site.port, f"/img/photos/{path}x.jpg")[0] == 404, path


def test_negotiation(site):
    answers = [site.get(CAT, headers=h) for h in (WEBP, {"Accept": "image/webp"}, {})]
    assert [opened(answer).format for answer in answers] == ["WEBP", "WEBP", "JPEG"]
    assert {answer.headers["Vary"] for answer in answers} == {"Accept"}
    first, second, third = (answer.headers["ETag"] for answer in answers)
    assert first == second != third

    named = [site.get(f"{CAT}?format=jpeg", headers=h) for h in (WEBP, {})]
    assert "Vary" not in named[0].headers
    assert named[0].headers["ETag"] == named[1].headers["ETag"]


def test_head_has_the_headers_of_get(site):
    got, head = (site.request(method, f"{CAT}?w=60") for method in ("GET", "HEAD"))
    assert (head.status_code, head.content) == (200, b"")
    for name in ["Content-Length", "Content-Type", "ETag", "Cache-Control", "Last-Modified"]:
        assert head.headers[name] == got.headers[name]
    assert got.headers["Cache-Control"] == "public, max-age=86400"


def test_a_304_reads_and_decodes_nothing(site, folder):
    file, url = folder / "changing.jpg", "/img/photos/changing.jpg?w=60"
    file.write_bytes(photo())
    os.utime(file, (1e9, 1e9))
    first = site.get(url).headers
    assert first["ETag"].startswith('W/"')
    assert first["Last-Modified"] == formatdate(1e9, usegmt=True)
    conditions = [
        {"If-None-Match": first["ETag"]},
        {"If-None-Match": f'"other", {first["ETag"][2:]}'},
        {"If-Modified-Since": first["Last-Modified"]},
    ]
    counters = ["rasterd_jobs_total", "rasterd_source_bytes_total"]
    before = list(map(site.metric, counters))
    for headers in conditions:
        again = site.get(url, headers=headers)
        assert again.status_code == 304
        assert all(again.headers[name] == first[name] for name in ["ETag", "Cache-Control", "Vary"])
    assert list(map(site.metric, counters)) == before

    assert site.get(url + "0", headers=conditions[0] | conditions[2]).status_code == 200
    assert site.get(url, headers={"If-Modified-Since": "soon"}).status_code == 200
    os.utime(file, (1e9 + 1, 1e9 + 1))
    assert [site.get(url, headers=headers).status_code for headers in conditions] == [200] * 3


def test_another_node_has_the_same_tags_until_a_preset_changes(site, folder, tmp_path):
    shutil.copy2(folder / "cat.jpg", tmp_path)
    presets = PRESETS.replace("w=120", "w=100")
    with serving(f"photos={tmp_path}", "--presets", presets, "--max-age", "5m") as other:
        for query, is_same in [("w=60", True), ("preset=thumb", True), ("preset=card", False)]:
            ours, theirs = (node.get(f"{CAT}?{query}").headers for node in (site, other))
            assert (ours["ETag"] == theirs["ETag"]) == is_same
            assert theirs["Cache-Control"] == "public, max-age=300"


def test_a_signature_or_a_public_preset_needs_no_token(signed_site):
    for target in [sign(CAT, "new-key"), sign(f"{CAT}?w=9", "old-key"), f"{CAT}?preset=thumb"]:
        response = signed_site.get(target)
        assert response.headers["Cache-Control"] == "public, max-age=86400", response.text
    refused = [CAT, f"{CAT}?s=", sign(CAT, "wrong"), sign(CAT, "new-key") + "&w=9"]
    refused += [f"{CAT}?preset=card", f"{CAT}?preset=thumb&w=9", f"{CAT}?preset=thumb&_=1"]
    for target in [*refused, "/img/nope/cat.jpg"]:
        response = signed_site.get(target, headers={"Authorization": "Bearer secret"})
        assert_problem(response, 403, "bad_signature")
    assert GPS in opened(signed_site.get(sign(f"{CAT}?metadata=all", "new-key"))).getexif()
    assert "url-key" not in signed_site.log()


def test_the_manuals_way_to_sign_works(signed_site):
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/serving.md").read_text(), re.S)[1], names)
    assert raw_get(signed_site.port, names["sign"]("/img/photos/a%20b.jpg", b"new-key"))[0] == 200


@pytest.mark.parametrize("plain", [CAT, "/img/photos/a%20b.jpg?w=20&expires=4000000000"])
def test_no_changed_byte_of_a_signed_url_passes(signed_site, plain):
    target = sign(plain, "new-key")
    assert raw_get(signed_site.port, target)[0] == 200
    for at in range(1, len(target)):
        old = target[at]
        # The neighbours of the last letter differ from it only in bits that base64 leaves unused.
        near = [chr(ord(old) + 1), chr(ord(old) - 1), old.swapcase(), f"%{ord(old):02X}"]
        for new in {*near, "", old * 2, "&"} - {old}:
            changed = target[:at] + new + target[at + 1 :]
            assert raw_get(signed_site.port, changed)[0] in (403, 404), changed


def test_expiry(signed_site):
    now = int(time.time())
    assert_problem(signed_site.get(sign(f"{CAT}?expires={now - 1}", "new-key")), 403, "expired")
    soon = signed_site.get(sign(f"{CAT}?expires={now + 1000}", "new-key"))
    assert 0 < int(soon.headers["Cache-Control"].removeprefix("public, max-age=")) <= 1000


def test_without_a_key_the_token_guards_it(folder):
    settings = ["--token", "secret", "--presets", PRESETS, "--public-presets", "THUMB"]
    with serving(f"photos={folder}", *settings) as node:
        assert "no url-key" in node.log()
        for target in [CAT, sign(CAT, ""), "/v1/sources"]:
            assert_problem(node.get(target), 401, "unauthorized")
        token = {"Authorization": "Bearer secret"}
        assert node.get(CAT, headers=token).headers["Cache-Control"] == "private, max-age=86400"
        assert node.get(f"{CAT}?preset=thumb").headers["Cache-Control"].startswith("public")
        listed = node.get("/v1/sources", headers=token).json()
        assert listed == {"sources": [{"name": "photos", "kind": "folder"}], "signed": False}


@pytest.mark.tsan
def test_a_burst_of_large_files_waits_for_memory(tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo() + bytes(5 << 20))
    (tmp_path / "large.jpg").write_bytes(photo() + bytes(7 << 20))
    settings = ["--memory", "32M", "--max-body", "6M", "--fetch-timeout", "3m"]
    with serving(f"photos={tmp_path}", *settings) as node, ThreadPoolExecutor(16) as pool:
        answers = pool.map(node.get, ["/img/photos/a.jpg?w=30"] * 32)
        assert {opened(answer).size for answer in answers} == {(30, 20)}
        assert_problem(node.get("/img/photos/large.jpg"), 413, "too_large", "max-body")


def test_a_folder_may_be_a_link_that_is_replaced(tmp_path):
    for width in (30, 40):
        (tmp_path / str(width)).mkdir()
        (tmp_path / f"{width}/a.png").write_bytes(saved(Image.new("L", (width, 9)), "PNG"))
    current = tmp_path / "current"
    current.symlink_to("30")
    with serving(f"site={current}") as node:
        assert opened(node.get("/img/site/a.png")).width == 30
        current.unlink()
        assert_problem(node.get("/img/site/a.png"), 502, "origin_failed", "site")
        current.symlink_to("40")
        assert opened(node.get("/img/site/a.png")).width == 40


def test_settings_as_people_write_them(folder, tmp_path):
    (tmp_path / "Rome, 2026").symlink_to(folder)
    (tmp_path / "keys").write_bytes(b"\xef\xbb\xbfFirst\r\n\r\nSecond\r\n")
    (tmp_path / "conf").write_text(
        f'sources = a = ~/Rome, 2026 ,b="{folder}/", # Ours\n'
        f"url-key-file = {tmp_path}/keys\n"
        "presets = one = ?w=10 ; two=w=20; # Sizes\n"
    )
    args = ["--executors", "openmp", "--config", tmp_path / "conf"]
    with Daemon(*args, env={"HOME": tmp_path}) as node:
        assert opened(node.get(sign("/img/a/cat.jpg?preset=one", "First"))).width == 10
        assert opened(node.get(sign("/img/b/cat.jpg?preset=two", "Second"))).width == 20


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--sources", "/srv"], "NAME=PLACE"),
        (["--sources", "a=/no/such/folder"], "/no/such/folder"),
        (["--sources", f"a={__file__}"], "Not a directory"),
        (["--sources", "a=/,A=/"], "more than once"),
        (["--sources", "a=ftp://127.0.0.1/"], "https://"),
        (["--sources", "a=http://127.0.0.1/?q"], "query"),
        (["--sources", "a=s3://b", "--s3-endpoint", "127.0.0.1:9"], "s3-endpoint"),
        (["--url-key", "two words"], "without spaces"),
        (["--url-key", ","], "no key"),
        (["--url-key", "a", "--url-key-file", "b"], "not both"),
        (["--presets", "w=200"], "NAME=QUERY"),
        (["--presets", "a=w=1;a=w=2"], "more than once"),
        (["--presets", "a=w=big"], "presets: a: w must be"),
        (["--presets", "a=ops=blurr"], "blur"),
        (["--presets", "a=metadata=all", "--public-presets", "a"], "signed"),
        (["--public-presets", "a"], "does not define"),
    ],
)
def test_a_bad_setting_stops_the_start(args, words):
    result = command("--listen", "127.0.0.1:0", "--executors", "openmp", *args, env=ISOLATED)
    assert result.returncode != 0
    assert words in result.stderr


def test_keys_and_passwords_are_never_printed():
    args = ["--url-key", "hidden", "--sources", "a=http://me:hidden@127.0.0.1:9/x@y/"]
    result = command("--check-config", *args, env=ISOLATED)
    assert "@127.0.0.1:9/x@y/" in result.stdout
    assert "hidden" not in result.stdout + result.stderr

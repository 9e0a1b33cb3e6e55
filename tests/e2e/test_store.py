"""Stored images: revisions, conditions, patches, the budget, and edits that fail or race."""

import io
import time

import numpy as np
import pytest
from PIL import Image

from daemon import Daemon, assert_problem, from_npy, to_npy, wait_until
from stored import LONG_CHAIN, Stored, apply_patch, noise, send_and_wait, together


@pytest.fixture(scope="module")
def host():
    """ThreadSanitizer cannot follow libgomp, so each of the four cores is a team of one."""
    with Daemon("--executors", "openmp", "--threads", 4, env={"OMP_THREAD_LIMIT": 1}) as daemon:
        yield daemon


@pytest.fixture
def group(request):
    return "".join(letter for letter in request.node.name if letter.isalnum())[-64:]


def test_an_image_is_stored_listed_replaced_and_deleted(host, group):
    image, pixels = Stored(host, group, "b"), noise(70, 130)
    created = image.send("PUT", to_npy(pixels))
    assert created.status_code == 201
    revision = created.headers["Rasterd-Revision"]
    shape = {"width": 130, "height": 70, "channels": 3, "type": "u8"}
    assert created.json() == {"name": "b", "revision": revision} | shape
    assert np.array_equal(
        Image.open(io.BytesIO(image.send("GET").content), formats=["PNG"]), pixels
    )

    replaced = image.send("PUT", to_npy(pixels), ops="invert")
    assert replaced.status_code == 200 and replaced.json()["revision"] != revision
    assert np.array_equal(image.view(), 255 - pixels)
    Stored(host, group, "a").put(width=1, height=1)
    assert [i["name"] for i in host.get(f"/v1/images/{group}").json()["images"]] == ["a", "b"]

    assert image.send("DELETE").status_code == 204
    for method in "GET", "POST", "DELETE":
        options = {"ops": "invert"} if method == "POST" else {}
        assert_problem(image.send(method, **options), 404, "not_found", "'b'", group)
    assert image.put(pixels)["revision"] not in (revision, replaced.json()["revision"])
    assert host.delete(f"/v1/images/{group}").status_code == 204
    assert host.get(f"/v1/images/{group}").json() == {"images": []}


def test_an_upload_is_stored_upright(host, group):
    pixels, file, exif = noise(20, 30), io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(file, "PNG", exif=exif)
    image = Stored(host, group)
    assert image.send("PUT", file.getvalue()).json()["width"] == 20
    assert np.array_equal(image.view(), np.rot90(pixels, -1))


@pytest.mark.parametrize("kind, full", [("u8", 255), ("u16", 65535), ("f32", 1)])
def test_a_blank_canvas_has_its_colour(host, group, kind, full):
    image = Stored(host, group)
    image.put(width=70, height=3, color="ff336680", type=kind)
    assert np.allclose(image.view(), np.array([255, 0x33, 0x66, 0x80]) / 255 * full, atol=1e-6)


def test_a_request_reaches_only_its_own_group(host, group):
    pixels = noise(8, 8)
    Stored(host, group, "logo").put(pixels)
    assert np.array_equal(host.run(noise(8, 8, seed=1), "blend(source=logo)", group=group), pixels)
    for options in {}, {"group": "other"}:
        response = host.post("/v1/blend", params={"source": "logo"} | options, data=to_npy(pixels))
        assert_problem(response, 404, "not_found", "logo")
    assert_problem(Stored(host, "other").send("PUT", **{"from": "logo"}), 404, "not_found", "logo")


def test_a_name_means_a_part_then_a_stored_image_then_an_asset(tmp_path):
    part, kept, asset, backdrop = (noise(8, 8, seed=seed) for seed in range(4))
    Image.fromarray(asset).save(tmp_path / "logo.png")
    (tmp_path / "README.txt").write_text("no picture")
    with Daemon("--executors", "openmp", "--asset-dir", tmp_path) as daemon:
        assert "README.txt" in daemon.log()
        Stored(daemon, "g", "logo").put(kept)
        assert np.array_equal(daemon.run(backdrop, "blend(source=logo)"), asset)
        assert np.array_equal(daemon.run(backdrop, "blend(source=logo)", group="g"), kept)
        files = {"image": ("a", to_npy(backdrop)), "logo": ("b", to_npy(part))}
        response = daemon.post("/v1/blend?source=logo&group=g", files=files)
        assert np.array_equal(from_npy(response.content), part)
        assert_problem(daemon.post("/v1/invert", files=files), 400, "bad_request", "logo")


def test_if_match_guards_every_change(host, group):
    image = Stored(host, group)
    blank = {"width": 4, "height": 4}
    assert_problem(image.send("PUT", headers={"If-Match": "*"}, **blank), 412, "revision_mismatch")
    stale = {"If-Match": '"{revision}"'.format(**image.put(noise(4, 4)))}
    image.edit("invert", headers=stale)
    before = image.state()
    for method, options in ("PUT", blank), ("POST", {"ops": "invert"}), ("DELETE", {}):
        response = image.send(method, headers=stale, **options)
        assert_problem(response, 412, "revision_mismatch", before[0])
    assert image.state() == before
    assert image.send("DELETE", headers={"If-Match": f'"x", "{before[0]}"'}).status_code == 204


def test_if_none_match_lets_a_put_create_but_not_overwrite(host, group):
    image, guard = Stored(host, group), {"If-None-Match": "*"}
    image.put(noise(4, 4), headers=guard)
    before = image.state()
    response = image.send("PUT", headers=guard, width=4, height=4)
    assert_problem(response, 412, "revision_mismatch", "If-None-Match", before[0])
    assert image.state() == before
    image.put(noise(5, 5), headers={"If-None-Match": '"another"'})


def test_an_overlay_of_corners_can_be_stored(host, group):
    image, pixels, ops = Stored(host, group), noise(40, 40), "harris(output=overlay)"
    image.put(pixels, ops=ops)
    assert np.array_equal(image.view(), host.run(pixels, ops))


def test_an_etag_covers_the_query_and_every_image_named(host, group):
    paper, layer, other = (Stored(host, group, name) for name in ("paper", "layer", "other"))
    for image in paper, layer, other:
        image.put(noise(9, 9))

    def status(tag, ops="blend(source=layer)"):
        return paper.send("GET", headers={"If-None-Match": tag}, ops=ops).status_code

    for changed, expected in (other, 304), (layer, 200), (paper, 200):
        tag = paper.send("GET", ops="blend(source=layer)").headers["ETag"]
        assert (status(tag), status(tag, "blend(source=other)")) == (304, 200)
        changed.edit("invert")
        assert status(tag) == expected


def test_an_edit_may_change_the_shape_and_type(host, group):
    image, pixels = Stored(host, group), noise(100, 150)
    image.put(pixels)
    answer = image.edit("crop(x=10,y=20,width=90,height=70),convert(type=u16)")
    assert answer["changed"] == {"x": 0, "y": 0, "width": 90, "height": 70}
    assert np.array_equal(image.view(), pixels[20:90, 10:100].astype(np.uint16) * 257)


def test_an_edit_that_changes_no_pixel_answers_with_none(host, group):
    image = Stored(host, group)
    image.put(width=100, height=100)
    for ops in "circle(x=-500,y=0,radius=5)", "flip":
        assert image.send("POST", ops=ops, format="rgba8").status_code == 204
        assert image.edit(ops)["changed"]["width"] == 0


def random_edit(random, width, height):
    x, y = random.uniform(-20, width + 20), random.uniform(-20, height + 20)
    color = random.bytes(4).hex()
    return random.choice(
        [
            f"circle(x={x},y={y},radius={random.uniform(0.3, 70)},color={color})",
            f"circle(x={x},y={y},radius=40,color=transparent,mode=src)",
            f"circle(x={x},y={y},radius=3),circle(x={y},y={x},radius=9,color={color})",
            f"blend(source=stamp,x={int(x)},y={int(y)},mode=multiply)",
            f"blend(source=layer,x={int(x)},y=7,opacity=0.5)",
            f"stroke(points={x},{y},{x + 50},{y - 30},color={color})",
            "invert",
        ]
    )


def test_a_client_that_applies_only_patches_has_the_picture(daemon, executor, group):
    random = np.random.default_rng(4)
    layer, undo, paper = (Stored(daemon, group, name) for name in ("layer", "undo", "paper"))
    Stored(daemon, group, "stamp").put(noise(33, 47, 4))
    paper.put(noise(150, 200))
    layer.put(width=200, height=150, type="u8")
    undo.put(**{"from": "layer"})
    stack = {"image": "paper", "ops": [{"op": "blend", "source": "layer"}]}
    picture, screen = layer.view(), paper.view(ops="blend(source=layer)")
    for _ in range(25):
        ops = random_edit(random, 200, 150)
        undo.put(**{"from": "layer"})
        apply_patch(picture, layer.send("POST", ops=ops, format="npy", executor=executor))
        # The same chain over the whole of the earlier picture is the reference.
        assert np.array_equal(picture, undo.view(ops=ops.replace("=layer", "=undo"))), ops
        assert np.array_equal(picture, layer.view()), ops

        layer.put(**{"from": "undo"})
        body = {"ops": ops, "view": stack}
        apply_patch(screen, layer.send("POST", json=body, format="npy", executor=executor))
        assert np.array_equal(screen, paper.view(ops="blend(source=layer)")), ops


def test_memory_follows_the_area_touched():
    with Daemon("--executors", "openmp", "--store-memory", "1M", "--memory", "32M") as daemon:
        layer = Stored(daemon, "g", "layer")
        layer.put(width=16000, height=16000)
        layer.edit("circle(x=9000,y=9000,radius=60)")
        painted = daemon.metric("rasterd_store_bytes")
        assert 3 * 65536 < painted < 10 * 65536
        for step in range(10):
            Stored(daemon, "g", f"undo{step}").put(**{"from": "layer"})
        assert daemon.metric("rasterd_store_bytes") - painted <= 10 * 1024
        assert layer.view(ops="crop(x=9000,y=9000,width=1,height=1)").tolist() == [[[0, 0, 0, 1]]]
        daemon.delete("/v1/images/g")
        assert daemon.metric("rasterd_store_bytes") == 0


@pytest.mark.tsan
def test_a_failed_edit_changes_nothing():
    with Daemon("--executors", "openmp", "--threads", 1, "--store-memory", "1M") as daemon:
        image = Stored(daemon, "g")
        image.put(noise(450, 450))
        Stored(daemon, "g", "undo").put(**{"from": "image"})
        before, stored = image.state(), daemon.metric("rasterd_store_bytes")
        dab = "circle(x=9,y=9,radius=5)"
        failures = [
            ({"ops": f"{dab},crop(width=451,height=1)"}, 400, "bad_parameter"),
            ({"ops": f"{dab},blend(source=nothing)"}, 404, "not_found"),
            ({"ops": f"{dab},harris"}, 400, "bad_parameter"),
            ({"ops": f"{dab},harris(output=both)"}, 400, "bad_parameter"),
            ({"ops": f"{dab},resize(width=60000)"}, 413, "too_large"),
            ({"ops": dab, "executor": "opencl"}, 503, "executor_unavailable"),
            ({"json": {"ops": dab, "view": {"image": "no"}}, "format": "raw"}, 404, "not_found"),
            ({"ops": "invert"}, 507, "store_full"),
        ]
        for options, status, code in failures:
            assert_problem(image.send("POST", **options), status, code)
            assert image.state() == before, options
        assert_problem(image.send("PUT", to_npy(noise(9, 9))[:-1]), 422, "damaged_image")
        assert (image.state(), daemon.metric("rasterd_store_bytes")) == (before, stored)


@pytest.mark.tsan
def test_an_edit_that_times_out_changes_nothing_and_passes_its_turn():
    with Daemon("--executors", "openmp", "--threads", 1, "--timeout", "1s") as daemon:
        image = Stored(daemon, "g")
        # Doubles the work until it no longer ends in time.
        for side in (int(16 * 2 ** (step / 2)) for step in range(20)):
            image.put(noise(side, side))
            before = image.state()
            response = image.send("POST", ops=LONG_CHAIN)
            if response.status_code != 200:
                break
        assert_problem(response, 504, "timeout")
        # The edit gives up the only core at its next check, which a slow machine reaches late.
        wait_until(lambda: image.send("GET").status_code == 200, "the core")
        assert image.state() == before
        image.edit("invert", headers={"If-Match": before[0]})


def watch_one_group_expire(ttl):
    """False if this process stalled for so long that the group in use may have expired too."""
    with Daemon("--executors", "openmp", "--store-ttl", f"{ttl}s") as daemon:
        used, beside = Stored(daemon, "a", "x"), Stored(daemon, "a", "y")
        unused = Stored(daemon, "b")
        moments = [time.monotonic()]

        def timed(result):
            moments.append(time.monotonic())
            return result

        def has_expired():
            timed(used.send("GET"))
            return daemon.metric("rasterd_store_images") < 3

        for image in beside, used, unused:
            timed(image.put(noise(4, 4)))
        wait_until(has_expired, "expiry")
        waited, count = time.monotonic() - moments[0], daemon.metric("rasterd_store_images")
        gone, kept = unused.send("GET"), timed(beside.send("GET", format="npy"))
        # A use falls between two moments, and the put to the other group lies between two uses.
        if max(later - earlier for earlier, later in zip(moments, moments[3:])) >= ttl:
            return False
        assert waited >= ttl and count == 2
        assert_problem(gone, 404, "not_found", "store-ttl")
        assert np.array_equal(from_npy(kept.content), noise(4, 4))
        wait_until(lambda: daemon.metric("rasterd_store_bytes") == 0, "the other group's expiry")
        return True


def test_a_group_expires_only_as_a_whole_and_unused():
    assert any(watch_one_group_expire(ttl) for ttl in (1, 4, 16, 64))


@pytest.mark.tsan
def test_edits_apply_in_order_of_arrival_whatever_their_priority():
    with Daemon("--executors", "openmp", "--threads", 1, "--timeout", "24h") as daemon:
        image = Stored(daemon, "g")
        image.put(width=2000, height=2000, type="u8")
        before = image.view(ops="crop(width=9,height=9)")
        endless = send_and_wait(daemon, image.path, ops=f"fill(color=0000ff),{LONG_CHAIN}")
        red = send_and_wait(daemon, image.path, ops="circle(x=0,y=0,radius=5,color=ff0000)")
        green = "circle(x=0,y=0,radius=3,color=00ff00)"
        urgent = send_and_wait(daemon, image.path, ops=green, priority="high")
        assert np.array_equal(image.view(ops="crop(width=9,height=9)", priority="high"), before)
        endless.close()
        for connection in red, urgent:
            assert connection.getresponse().status == 200
            connection.close()
        row = image.view(ops="crop(width=9,height=1)")[0, [0, 3, 8]]
        assert row.tolist() == [[0, 255, 0, 255], [255, 0, 0, 255], [0, 0, 0, 0]]


@pytest.mark.tsan
def test_concurrent_edits_lose_nothing(host, group):
    image = Stored(host, group)
    image.put(width=200, height=100, type="u8", color="white")

    def painter(row):
        options = {"priority": "high" if row % 2 else "normal"}
        dots = [f"circle(x={10 * i + 5},y={10 * row + 35},radius=3)" for i in range(20)]
        return lambda: [image.edit(dot, **options)["revision"] for dot in dots]

    revisions = together(*map(painter, range(6)))
    assert len({revision for row in revisions for revision in row}) == 120
    assert (image.view()[35:95:10, 5::10] == [0, 0, 0, 255]).all()


@pytest.mark.tsan
def test_only_one_of_many_conditional_edits_wins(host, group):
    image = Stored(host, group)
    for _ in range(5):
        guard = {"If-Match": image.put(noise(100, 100))["revision"]}
        answers = together(*[lambda g=guard: image.send("POST", headers=g, ops="invert")] * 6)
        assert sorted(answer.status_code for answer in answers) == [200] + [412] * 5


@pytest.mark.tsan
def test_views_tear_nothing_among_edits_copies_and_deletes(host, group):
    image, copy = Stored(host, group), Stored(host, group, "copy")
    blank = {"width": 200, "height": 140, "type": "u8", "color": "black"}
    image.put(**blank)
    seen = set()

    def attempt(target, method, **options):
        response = target.send(method, **options)
        assert response.status_code in (200, 201, 204, 404), response.text
        return response

    def edit():
        for level in range(1, 60):
            attempt(image, "POST", ops=f"circle(x=100,y=70,radius=68,color={level:06x})")

    def delete_and_restore():
        for step in range(12):
            attempt(copy, "PUT", **{"from": "image"})
            attempt(image if step % 2 else Stored(host, group, "none"), "DELETE")
            if step % 4 == 3:
                host.delete(f"/v1/images/{group}")
            attempt(image, "PUT", **blank)

    def view(target):
        for _ in range(50):
            response = attempt(target, "GET", format="npy")
            if response.status_code == 200:
                disc = from_npy(response.content)[25:115, 55:145, 2]
                assert disc.min() == disc.max()
                seen.add(int(disc[0, 0]))

    def view_against_itself():
        for _ in range(50):
            response = attempt(
                image, "GET", ops="blend(source=image,mode=difference)", format="npy"
            )
            assert response.status_code == 404 or not from_npy(response.content)[..., :3].any()

    together(edit, delete_and_restore, lambda: view(image), lambda: view(copy), view_against_itself)
    assert len(seen) > 1
    host.delete(f"/v1/images/{group}")
    wait_until(lambda: host.metric("rasterd_memory_reserved_bytes") == 0, "the jobs' memory")

"""Stored images that outlast the daemon: what is kept, what it costs, and what is refused."""

import hashlib
import io
import json
import random
import resource
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from daemon import Daemon, assert_problem, command, to_npy, wait_until
from shim import ShimmedDaemon, needs_shim
from store_files import BadDisk, StoreReader, contents, database, kill, lasting, size_of
from stored import Stored, jobs_inside, noise, together

FIRST_VERSION = Path(__file__).with_name("store-v1")
DOT = "circle(x=10,y=10,radius=5,color=ff0000)"
TILE = 64 * 64 * 3


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def old_store(folder):
    folder.mkdir()
    shutil.copyfile(FIRST_VERSION / "images.db", folder / "images.db")
    return folder


def names(daemon, group):
    return [image["name"] for image in daemon.get(f"/v1/images/{group}").json()["images"]]


def digest(data):
    return data and hashlib.sha256(data).hexdigest()


def describe(daemon, group, name):
    """All that a client can learn of a stored image."""
    image = Stored(daemon, group, name)
    info = image.send("GET", ops="info").json()
    png = Image.open(io.BytesIO(image.send("GET", format="png").content))
    [listed] = [i for i in daemon.get(f"/v1/images/{group}").json()["images"] if i["name"] == name]
    return {key: listed[key] for key in ("revision", "width", "height", "channels", "type")} | {
        "samples": digest(image.view().tobytes()),
        "profile": digest(png.info.get("icc_profile")),
        "resolution": info["resolution"],
    }


def photo_file(pixels):
    file = io.BytesIO()
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    # With two primaries swapped, it is no longer sRGB.
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red], profile[green] = profile[green], profile[red]
    Image.fromarray(pixels).save(file, "PNG", icc_profile=bytes(profile), dpi=(300, 150))
    return file.getvalue()


def test_a_store_of_the_first_version_opens_whole_and_takes_changes(old_store):
    expected = json.loads((FIRST_VERSION / "expected.json").read_text())
    with lasting(old_store) as daemon:
        for group, images in expected.items():
            assert {n: describe(daemon, group, n) for n in names(daemon, group)} == images
        Stored(daemon, "painting", "photo").edit(DOT)
        edited = describe(daemon, "painting", "photo")
        assert daemon.delete("/v1/images/types").status_code == 204
    with lasting(old_store) as daemon:
        assert describe(daemon, "painting", "undo") == expected["painting"]["undo"]
        assert describe(daemon, "painting", "photo") == edited
        assert names(daemon, "types") == []
    assert StoreReader(old_store).images.keys() == {("painting", n) for n in expected["painting"]}


def test_everything_about_an_image_survives_a_kill(folder):
    draw = np.random.default_rng(1)
    arrays = {
        f"{kind}x{channels}": draw.uniform(0, top, (65, 129, channels)).astype(kind)
        for kind, top in (("u1", 255), ("u2", 65535), ("f4", 3))
        for channels in (1, 2, 3, 4)
    }
    with lasting(folder) as daemon:
        for name, array in arrays.items():
            Stored(daemon, "g", name).put(array)
            Stored(daemon, "g", name).edit("circle(x=128,y=64,radius=9,color=white)")
        Stored(daemon, "g", "photo").send("PUT", photo_file(noise(70, 90)))
        Stored(daemon, "g", "copy").put(**{"from": "photo"})
        Stored(daemon, "g", "long").put(width=65535, height=2, color="336699", type="u8")
        Stored(daemon, "g", "long").edit("circle(x=65534,y=1,radius=3,color=ff0000)")
        before = {name: describe(daemon, "g", name) for name in names(daemon, "g")}
        etag = Stored(daemon, "g", "photo").send("GET").headers["ETag"]
        kill(daemon)
    assert len(before) == 15
    assert before["copy"]["profile"]
    assert before["copy"]["resolution"]
    with lasting(folder) as daemon:
        assert {name: describe(daemon, "g", name) for name in names(daemon, "g")} == before
        photo = Stored(daemon, "g", "photo")
        assert photo.send("GET", headers={"If-None-Match": etag}).status_code == 304
        revision = photo.edit(DOT, headers={"If-Match": etag})["revision"]
        assert revision not in [image["revision"] for image in before.values()]
        assert photo.send("POST", ops=DOT, headers={"If-Match": etag}).status_code == 412
    for (_, name), image in StoreReader(folder).images.items():
        if name != "photo":
            assert digest(image["pixels"].tobytes()) == before[name]["samples"]
            assert digest(image["profile"]) == before[name]["profile"]


def test_the_acknowledged_pieces_of_an_open_stroke_survive(folder):
    with lasting(folder) as daemon:
        layer = Stored(daemon, "g")
        layer.put(width=200, height=100, type="u8")
        layer.edit("stroke(points=[[10,10],[90,50]],radius=6,color=ff0000,more=true)")
        layer.edit("stroke(points=[[180,20]],piece=1,more=true)")
        before = layer.state()
        assert layer.view()[35, 135, 3] > 0
        kill(daemon)
    with lasting(folder) as daemon:
        layer = Stored(daemon, "g")
        assert layer.state() == before
        late = layer.send("POST", ops="stroke(points=[[180,90]],piece=2)")
        assert_problem(late, 409, "stroke_conflict")


def test_pixels_that_were_made_on_a_gpu_survive(tmp_path, folder):
    needs_shim()
    pixels = noise(100, 150)
    for expected in (255 - pixels, pixels):
        with ShimmedDaemon(tmp_path, "--store-dir", folder) as daemon:
            if "opencl" not in [device["executor"] for device in daemon.devices()]:
                pytest.skip("no opencl device")
            image = Stored(daemon, "g")
            if not names(daemon, "g"):
                image.put(pixels)
            image.edit("invert", executor="opencl")
            kill(daemon)
        assert np.array_equal(StoreReader(folder).images["g", "image"]["pixels"], expected)


def test_only_changed_tiles_are_written_and_deleted_ones_are_reclaimed(folder):
    def blob_sizes():
        return {number: len(row[1]) for number, row in StoreReader(folder).blobs.items()}

    with lasting(folder) as daemon:
        Stored(daemon, "g").send("PUT", photo_file(noise(1024, 1024)))
        Stored(daemon, "g").edit("circle(x=500,y=500,radius=150,color=0000ff)")
        first = blob_sizes()
        for i in range(5):
            Stored(daemon, "g", f"undo{i}").put(**{"from": "image"})
        assert blob_sizes() == first
        in_memory = daemon.metric("rasterd_store_bytes")
    with lasting(folder, "--store-disk", "16M") as daemon:
        assert len(names(daemon, "g")) == 6
        assert daemon.metric("rasterd_store_load_duration_seconds_count") == 0
        Stored(daemon, "g").edit(DOT)
        assert in_memory < daemon.metric("rasterd_store_bytes") < in_memory + 2 * TILE
        assert [size for number, size in blob_sizes().items() if number not in first] == [TILE]
        assert daemon.delete("/v1/images/g").status_code == 204
        assert blob_sizes() == {}
        wait_until(lambda: size_of(folder) < 1.5 * 2**20, "the folder to shrink")
        wait_until(lambda: daemon.metric("rasterd_store_disk_bytes") < 1.5 * 2**20, "the metric")


@pytest.mark.tsan
def test_groups_leave_memory_when_unused_or_in_the_way(folder):
    pictures = {f"g{i}": noise(400, 400, seed=i) for i in range(4)}

    def work_on(daemon, group):
        for _ in range(3):
            Stored(daemon, group).edit("invert")
            pictures[group] = 255 - pictures[group]
            assert np.array_equal(Stored(daemon, group).view(), pictures[group])

    with lasting(folder, "--store-memory", "1200K") as daemon:
        for group, pixels in pictures.items():
            Stored(daemon, group).put(pixels)
            assert daemon.metric("rasterd_store_bytes") <= 1200 * 1024
        together(*[lambda group=group: work_on(daemon, group) for group in pictures])
        assert daemon.metric("rasterd_store_bytes") <= 1200 * 1024
        assert daemon.metric("rasterd_store_unloads_total") >= 2
        Stored(daemon, "g0", "second").put(pictures["g1"])
        third = Stored(daemon, "g0", "third").send("PUT", to_npy(pictures["g2"]))
        assert_problem(third, 507, "store_full", "store-memory")

    with lasting(folder, "--store-memory", "700K", "--store-ttl", "10ms") as daemon:
        assert_problem(Stored(daemon, "g0").send("GET"), 507, "store_full", "store-memory")
        assert names(daemon, "g0") == ["image", "second"]
        assert Stored(daemon, "g0", "second").send("DELETE").status_code == 204
        wait_until(lambda: daemon.metric("rasterd_store_bytes") == 0, "the group to be unloaded")
        covered = daemon.run(noise(400, 400), "blend(source=image)", group="g0")
        assert np.array_equal(covered, pictures["g0"])


def test_store_keep_deletes_only_what_nobody_has_used(old_store):
    with lasting(old_store) as daemon:
        Stored(daemon, "painting", "photo").view()
    with lasting(old_store, "--store-keep", "10m") as daemon:
        wait_until(lambda: daemon.metric("rasterd_store_expiries_total"), "the old group to go")
        assert names(daemon, "types") == []
        assert "photo" in names(daemon, "painting")
    with lasting(old_store, "--store-keep", "10ms") as daemon:
        Stored(daemon, "new").put(noise(9, 9))
        wait_until(lambda: not StoreReader(old_store).images, "every group to go")
        assert_problem(Stored(daemon, "new").send("GET"), 404, "not_found", "store-keep")


@pytest.mark.tsan
def test_nothing_is_answered_or_shown_before_its_sync_and_waiting_changes_share_one(tmp_path):
    disk, others = BadDisk(tmp_path), 40
    with disk.daemon("--threads", "1") as daemon, ThreadPoolExecutor(others + 1) as pool:
        image = Stored(daemon, "g")
        image.put(noise(20, 20))
        before = image.state()
        commits = daemon.metric("rasterd_store_commit_duration_seconds_count")
        with disk.holding("syncs") as wait_for_one:
            changes = [pool.submit(image.edit, "invert")]
            wait_for_one()
            changes += [
                pool.submit(Stored(daemon, "g", f"n{i}").put, width=9, height=9)
                for i in range(others)
            ]
            wait_until(lambda: daemon.metric("rasterd_store_images") == 1 + others, "the changes")
            assert image.state() == before
            assert names(daemon, "g") == ["image"]
            assert daemon.run(noise(9, 9), "invert").shape == (9, 9, 3)
            assert not any(change.done() for change in changes)
        assert changes[0].result()["revision"] == image.state()[0] != before[0]
        assert all(change.result() for change in changes)
        assert daemon.metric("rasterd_store_commit_duration_seconds_count") == commits + 2
        assert daemon.metric("rasterd_store_changes_total") == 2 + others


@pytest.mark.tsan
def test_a_slow_load_holds_up_only_its_own_jobs_and_those_time_out(tmp_path, old_store):
    disk = BadDisk(tmp_path)
    with disk.daemon("--threads", "1", "--timeout", "2s") as daemon, ThreadPoolExecutor(30) as pool:
        loaded, waiting = Stored(daemon, "types", "grey"), Stored(daemon, "painting", "photo")
        before = loaded.state()
        with disk.holding("reads") as wait_for_one:
            views = [pool.submit(waiting.send, "GET") for _ in range(30)]
            wait_for_one()
            wait_until(lambda: jobs_inside(daemon) == 30 or views[0].done(), "the views")
            assert loaded.state() == before
            for view in views:
                assert_problem(view.result(), 504, "timeout")
        assert waiting.send("GET").status_code == 200


def fill_up(daemon, *words_in_detail):
    """Stores pictures until one is refused, sees that nothing is lost, and returns the others."""
    kept = {}
    for seed in range(40):
        pixels = noise(250, 250, seed=seed)
        response = Stored(daemon, "g", f"n{seed}").send("PUT", to_npy(pixels))
        if not response.ok:
            break
        kept[f"n{seed}"] = pixels
    assert_problem(response, 507, "store_full", *words_in_detail)
    assert len(kept) > 5
    assert_problem(Stored(daemon, "g", "n0").send("POST", ops="invert"), 507, "store_full")
    assert names(daemon, "g") == sorted(kept)
    for name in ("n1", "n2", "n3"):
        assert Stored(daemon, "g", name).send("DELETE").status_code == 204
        del kept[name]
    Stored(daemon, "g", "n0").edit("invert")
    return kept | {"n0": 255 - kept["n0"]}


@pytest.mark.parametrize("limit", ["store-disk", "file system", "ulimit"])
def test_a_full_disk_is_a_507_that_loses_nothing(tmp_path, folder, limit):
    most = 3 * 2**20
    disk = BadDisk(tmp_path)
    with disk.daemon("--store-disk", most if limit == "store-disk" else "1G") as daemon:
        if limit == "file system":
            disk.behave(capacity=most)
        if limit == "ulimit":
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (most, most))
        kept = fill_up(daemon, "store-disk" if limit == "store-disk" else "is full")
        assert limit != "store-disk" or size_of(folder) <= most
        kill(daemon)
    found = StoreReader(folder).images
    assert {name for _, name in found} == kept.keys()
    assert all(np.array_equal(found["g", name]["pixels"], kept[name]) for name in kept)


def test_a_change_whose_sync_failed_does_not_come_back(tmp_path, folder):
    disk = BadDisk(tmp_path)
    with disk.daemon() as daemon:
        image = Stored(daemon, "g")
        revision = image.put(noise(20, 20))["revision"]
        disk.behave(failing_syncs=1000)
        assert_problem(image.send("POST", ops="invert"), 500, "internal_error", "store-dir")
        assert daemon.metric("rasterd_store_failures_total") == 1
        assert image.state()[0] == revision
        kill(daemon)
    assert StoreReader(folder).images["g", "image"]["revision"] == revision


def test_a_backup_of_a_running_store_restores_and_repeats_no_revision(old_store, tmp_path):
    restored = tmp_path / "restored"
    restored.mkdir()
    with lasting(old_store) as daemon:
        photo = Stored(daemon, "painting", "photo")
        revisions = [photo.edit(DOT)["revision"]]
        saved = describe(daemon, "painting", "photo")
        with database(old_store) as db:
            db.execute("VACUUM INTO ?", [str(restored / "images.db")])
        revisions.append(photo.edit("invert")["revision"])
    with lasting(restored) as daemon:
        assert describe(daemon, "painting", "photo") == saved
        photo = Stored(daemon, "painting", "photo")
        revisions += [photo.edit("invert")["revision"] for _ in range(2)]
    assert len(set(revisions)) == 4
    assert StoreReader(restored).images["painting", "photo"]["revision"] == revisions[-1]


def assert_refused(folder, *words):
    before = contents(folder)
    for arguments in (["--listen", "127.0.0.1:0"], ["store", "delete", "painting"]):
        ended = command(*arguments, "--store-dir", folder)
        assert ended.returncode == 1
        assert all(word in ended.stderr for word in (str(folder), *words)), ended.stderr
    assert contents(folder) == before


def test_a_second_daemon_is_refused_but_other_commands_work(old_store):
    with lasting(old_store) as daemon:
        assert_refused(old_store, "in use by another rasterd")
        for arguments in (["devices", "--executors", "openmp"], ["store", "list"]):
            assert command(*arguments, "--store-dir", old_store).returncode == 0
        Stored(daemon, "painting", "photo").edit(DOT)


@pytest.mark.parametrize("was_killed", [False, True])
def test_a_newer_version_is_refused(old_store, tmp_path, was_killed):
    with database(old_store) as db:
        db.execute("PRAGMA user_version = 2")
        with_log = shutil.copytree(old_store, tmp_path / "killed")
    assert_refused(with_log if was_killed else old_store, "version 2", "newer")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" * 1000,
        lambda data: data[:68] + bytes(4) + data[72:],
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b"bottom_left", b"bottom_lefu"),
    ],
    ids=["empty", "cut", "text", "foreign", "zeroed", "schema"],
)
def test_a_damaged_file_is_refused(old_store, damage):
    file = old_store / "images.db"
    file.write_bytes(damage(file.read_bytes()))
    assert_refused(old_store, "damaged")


def test_damaged_pixels_cost_only_their_image_and_a_damaged_list_only_its_group(old_store):
    with database(old_store) as db:
        db.execute(
            "UPDATE blobs SET data = zeroblob(length(data))"
            " WHERE id = (SELECT ground FROM images WHERE name = 'float')"
        )
        db.execute("DELETE FROM images WHERE name = 'undo'")
    with lasting(old_store) as daemon:
        broken = Stored(daemon, "types", "float")
        assert_problem(broken.send("GET"), 500, "internal_error", "damaged", "float")
        assert_problem(broken.send("POST", ops=DOT), 500, "internal_error", "damaged")
        over = Stored(daemon, "types", "grey").send("GET", ops="blend(source=float)")
        assert_problem(over, 500, "internal_error", "damaged", "float")
        assert Stored(daemon, "types", "grey").send("GET").status_code == 200
        broken.put(noise(5, 5))
        assert_problem(daemon.get("/v1/images/painting"), 500, "internal_error", "damaged")
        assert daemon.delete("/v1/images/painting").status_code == 204
        assert names(daemon, "painting") == []
    with lasting(old_store) as daemon:
        assert np.array_equal(Stored(daemon, "types", "float").view(), noise(5, 5))


def test_no_changed_byte_of_the_file_gives_a_wrong_list(old_store):
    """The pages that hold the records are small beside the pixels, so the changes aim at them."""
    file = old_store / "images.db"
    whole = file.read_bytes()
    right = command("store", "list", "painting", "--store-dir", old_store).stdout
    records = [at for at in range(len(whole)) if whole.startswith(b"painting", at)]
    dice, refusals = random.Random(1), 0
    for _ in range(25):
        changed = bytearray(whole)
        changed[dice.choice(records) + dice.randrange(-16, 64)] ^= 1 << dice.randrange(8)
        file.write_bytes(changed)
        listed = command("store", "list", "painting", "--store-dir", old_store)
        assert listed.stdout == right or (listed.returncode == 1 and "damaged" in listed.stderr)
        refusals += listed.returncode
    assert refusals


def test_the_folder_is_made_private_unless_it_serves_others(tmp_path):
    def modes(folder):
        return {stat.S_IMODE(path.stat().st_mode) for path in folder.glob("images.db*")}

    new, empty, shared = tmp_path / "new" / "store", tmp_path / "empty", tmp_path / "shared"
    for made in (empty, shared):
        made.mkdir()
        made.chmod(0o755)
    (shared / "other").touch()
    for folder, mode in ((new, 0o700), (empty, 0o700), (shared, 0o755)):
        with lasting(folder, umask=0) as daemon:
            Stored(daemon, "g").put(noise(9, 9))
            assert (stat.S_IMODE(folder.stat().st_mode), modes(folder)) == (mode, {0o600})
            assert ("open to other users" in daemon.log()) == (folder == shared)


def test_the_commands_list_and_delete(old_store):
    def store(*words):
        return command("store", *words, env={"RASTERD_STORE_DIR": old_store})

    def listed(*words):
        return [line.split() for line in store("list", *words).stdout.splitlines()]

    expected = json.loads((FIRST_VERSION / "expected.json").read_text())
    assert {row[0]: int(row[1]) for row in listed()} == {g: len(i) for g, i in expected.items()}
    assert {row[0]: row[-1] for row in listed("painting")} == {
        name: image["revision"] for name, image in expected["painting"].items()
    }
    assert store("delete", "painting", "undo").returncode == 0
    assert "no image 'undo'" in store("delete", "painting", "undo").stderr
    size = size_of(old_store)
    assert store("delete", "types").returncode == 0
    assert size_of(old_store) < size
    assert "no group 'types'" in store("delete", "types").stderr
    assert "no group '-x'" in store("list", "-x").stderr
    assert {name for _, name in StoreReader(old_store).images} == {"photo", "layer", "blank"}

    assert store("delete", "painting", "").returncode == store("delete", "").returncode == 1
    assert store("delete").returncode == store("purge").returncode == 2
    assert "store-dir" in command("store", "list").stderr
    assert "holds no store" in command("store", "list", "--store-dir", old_store.parent).stderr


def test_store_keep_is_refused_without_a_folder():
    ended = command("--check-config", "--store-keep", "30d")
    assert ended.returncode == 2
    assert "store-keep needs store-dir" in ended.stderr


def test_an_empty_store_dir_is_none(tmp_path):
    with Daemon("--executors", "openmp", "--store-dir", "", cwd=tmp_path) as daemon:
        Stored(daemon, "g").put(noise(9, 9))
        assert daemon.metric("rasterd_store_disk_limit_bytes") == 0
    assert list(tmp_path.iterdir()) == []

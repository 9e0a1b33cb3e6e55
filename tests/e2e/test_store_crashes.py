"""Kills, power cuts and a failing disk, under concurrent edits, copies and deletions.

Each test takes STORE_CRASH_ROUNDS rounds, from the seed STORE_CRASH_SEED. For a thorough run:

    STORE_CRASH_ROUNDS=300 scripts/test -k store_crashes
"""

import collections
import contextlib
import io
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyora
import pytest
import requests
from PIL import Image

from daemon import assert_problem, to_npy
from store_files import BadDisk, StoreReader, kill, lasting
from stored import Stored, noise

ROUNDS = int(os.environ.get("STORE_CRASH_ROUNDS", "5"))
FIRST_SEED = int(os.environ.get("STORE_CRASH_SEED", "1"))
WIDTH, HEIGHT = 150, 100
# Groups are unloaded and the log is emptied every few changes, so those are interrupted too.
SETTINGS = ("--store-disk", "12M", "--store-memory", "1M", "--store-ttl", "5ms")


class Client:
    """Changes its own three images, and knows each state that a restart may find them in.

    A state has, for each name, the revision (None if no answer told it) and the pixels, or a list
    of those that are possible.
    """

    def __init__(self, group, letter):
        self.group, self.names = group, [f"{letter}{i}" for i in range(3)]
        self.partner = None  # Who has images in the same group.
        self.acknowledged, self.possible = {}, []
        self.history = collections.defaultdict(list)  # All that a name may ever have shown.
        self.answers = collections.Counter()

    def choose(self, dice):
        """A request, and the pixels that it may leave: none if it deletes."""
        name, source = dice.choice(self.names), dice.choice(self.names)
        kind = dice.choice(["edit"] * 4 + ["copy", "copy", "borrow", "put", "blank", "delete"])
        known = self.acknowledged[name][1] if name in self.acknowledged else None
        if kind == "edit" and isinstance(known, np.ndarray):
            x, y = dice.randrange(WIDTH), dice.randrange(HEIGHT)
            width, height = dice.randint(1, WIDTH - x), dice.randint(1, HEIGHT - y)
            pixels = known.copy()
            patch = noise(height, width, 3, dice.getrandbits(32))
            pixels[y : y + height, x : x + width, :3] = patch
            files = {"ops": f"blend(source=patch,x={x},y={y})", "patch": to_npy(patch)}
            return name, "POST", {"files": files}, pixels
        if kind == "copy" and source in self.acknowledged:
            return name, "PUT", {"params": {"from": source}}, self.acknowledged[source][1]
        if kind == "borrow" and self.partner:
            source = dice.choice(self.partner.names)
            return name, "PUT", {"params": {"from": source}}, self.partner.history[source]
        if kind == "delete" and name in self.acknowledged:
            return name if self.partner or dice.random() < 0.5 else "", "DELETE", {}, None
        if kind == "blank":
            color = [dice.randrange(256) for _ in range(3)] + [255]
            params = {"width": WIDTH, "height": HEIGHT, "type": "u8", "color": bytes(color).hex()}
            return name, "PUT", {"params": params}, np.full((HEIGHT, WIDTH, 4), color, np.uint8)
        pixels = noise(HEIGHT, WIDTH, 4, dice.getrandbits(32))
        pixels[..., 3] = 255
        return name, "PUT", {"data": to_npy(pixels)}, pixels

    def step(self, daemon, dice):
        name, method, options, pixels = self.choose(dice)
        state = {key: value for key, value in self.acknowledged.items() if name and key != name}
        if pixels is not None:
            state[name] = (None, pixels)
            self.history[name].append(pixels)
        self.possible.append(state)
        response = daemon.request(method, f"/v1/images/{self.group}/{name}".rstrip("/"), **options)
        self.answers[response.status_code] += 1
        if response.ok:
            if pixels is not None:
                state[name] = (response.json()["revision"], pixels)
            self.acknowledged, self.possible = state, []
        elif response.status_code in (404, 503):
            assert "from" in options.get("params", ()) or response.status_code == 503, response.text
            self.possible.pop()

    def run(self, daemon, seed):
        dice = random.Random(f"{seed} {self.names}")
        with pytest.raises(requests.RequestException):
            while True:
                self.step(daemon, dice)

    def check(self, daemon, on_disk):
        """The images are in one of the possible states, which then becomes the acknowledged one."""
        listed = daemon.get(f"/v1/images/{self.group}").json()["images"]
        found = {
            image["name"]: (image["revision"], Stored(daemon, self.group, image["name"]).view())
            for image in listed
            if image["name"] in self.names
        }
        assert any(fits(found, state) for state in [self.acknowledged, *self.possible])
        for name, (revision, pixels) in found.items():
            assert on_disk[self.group, name]["revision"] == revision
            assert np.array_equal(on_disk[self.group, name]["pixels"], pixels)
        self.acknowledged, self.possible = found, []
        self.history.clear()
        self.history.update({name: [pixels] for name, (_, pixels) in found.items()})


def is_among(pixels, choices, seen):
    """A copy of a partner's image refers to its history, so the lists nest, even in rings."""
    if isinstance(choices, np.ndarray):
        return np.array_equal(pixels, choices)
    if id(choices) in seen:
        return False
    seen.add(id(choices))
    return any(is_among(pixels, choice, seen) for choice in choices)


def fits(found, state):
    return found.keys() == state.keys() and all(
        state[name][0] in (None, revision) and is_among(pixels, state[name][1], set())
        for name, (revision, pixels) in found.items()
    )


def crash_repeatedly(tmp_path, **faults):
    """Returns how often the clients got each status."""
    disk = BadDisk(tmp_path)
    clients = [Client(group, letter) for group, letter in ["xa", "xb", "yc", "yd", "ze"]]
    for first, second in [clients[0:2], clients[2:4]]:
        first.partner, second.partner = second, first
    with disk.daemon():
        pass
    for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS + 1):
        print("seed", seed)
        dice, cuts_power = random.Random(seed), seed % 2
        if cuts_power:
            disk.prepare_power_cut()
        with disk.daemon(*SETTINGS) as daemon, ThreadPoolExecutor(len(clients)) as pool:
            on_disk = StoreReader(disk.folder).images
            for client in clients:
                client.check(daemon, on_disk)
            if seed == FIRST_SEED + ROUNDS:
                break
            disk.behave(seed=seed, kill_at=dice.randint(300, 2500), **faults)
            runs = [pool.submit(client.run, daemon, seed) for client in clients]
            if seed % 3 == 0:  # At any moment, and not only inside a write or a sync.
                time.sleep(dice.uniform(0, 0.1))
                kill(daemon)
            try:
                for run in runs:
                    run.result()
            finally:
                kill(daemon)
            assert daemon.process.returncode == -9, daemon.log()
        if cuts_power:
            disk.cut_power()
    answers = sum((client.answers for client in clients), collections.Counter())
    print(answers)
    return answers


def test_every_acknowledged_change_survives_and_none_is_half_there(tmp_path):
    answers = crash_repeatedly(tmp_path)
    assert {200, 201} <= answers.keys() <= {200, 201, 204, 404, 503}


@pytest.mark.tsan
def test_the_same_while_writes_and_syncs_fail(tmp_path):
    answers = crash_repeatedly(tmp_path, failing_writes=4, failing_syncs=200)
    assert {200, 500} <= answers.keys() <= {200, 201, 204, 404, 500, 503, 507}


def layered_file(seed, side):
    """An OpenRaster file of four layers, and the set of their pixels."""
    layers = [noise(side, side, 4, 4 * seed + i) for i in range(4)]
    project, file = pyora.Project.new(side, side), io.BytesIO()
    for i, pixels in enumerate(layers):
        project.add_layer(Image.fromarray(pixels), f"layer{i}")
    project.save(file)
    return file.getvalue(), {pixels.tobytes() for pixels in layers}


def layers_in(folder):
    images = StoreReader(folder).images.values()
    return {image["pixels"].tobytes() for image in images if image["ground"]}


def test_the_layers_of_a_file_are_stored_all_or_none(tmp_path):
    disk = BadDisk(tmp_path)
    file, kept = layered_file(0, 64)
    with lasting(disk.folder, "--store-disk", "1M") as daemon:
        assert daemon.put("/v1/images/g", data=file).status_code == 201
        assert daemon.metric("rasterd_store_commit_duration_seconds_count") == 1
        # Two of these layers would fit.
        too_large = daemon.put("/v1/images/g", data=layered_file(1, 180)[0])
        assert_problem(too_large, 507, "store_full", "store-disk")
    assert layers_in(disk.folder) == kept

    # The file takes about 60 writes, which the kills are spread over.
    for number in range(ROUNDS):
        file, sent = layered_file(2 + number, 64)
        with disk.daemon() as daemon:
            disk.behave(seed=FIRST_SEED + number, kill_at=1 + (10 + 13 * number) % 70)
            with contextlib.suppress(requests.ConnectionError):
                assert daemon.put("/v1/images/g", data=file).ok
                kept = sent
            kill(daemon)
        found = layers_in(disk.folder)
        assert found in (kept, sent)
        kept = found

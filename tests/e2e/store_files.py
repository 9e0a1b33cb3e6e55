"""Daemons with a store-dir, on good and bad disks, and a reader of docs/store-format.md."""

import collections
import contextlib
import os
import shutil
import sqlite3
import struct
import zlib

import numpy as np
import pytest

from daemon import BINARY, Daemon, wait_until

DISK_SHIM = BINARY.with_name("disk_shim.so")
DISK_RULES = "seed kill_at failing_writes failing_syncs capacity holds_syncs holds_reads"
TYPES = {"u8": "u1", "u16": "<u2", "f32": "<f4"}


def lasting(folder, *args, **options):
    quick = ("--executors", "openmp", "--sandbox", "none")
    return Daemon("--store-dir", folder, *quick, *args, **options)


def kill(daemon):
    daemon.process.kill()
    daemon.process.wait()


def contents(folder):
    """The bytes of the store's files, but for the log's index, which is only a cache."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if "-shm" not in path.name}


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


class BadDisk:
    """A store's folder under tests/disk_shim."""

    def __init__(self, top):
        if not DISK_SHIM.exists():
            pytest.skip(f"{DISK_SHIM.name} is not built (-DRASTERD_TESTS=ON)")
        self.top, self.folder = top, top / "store"

    def daemon(self, *args):
        self.behave()
        preload = f"{os.environ.get('LD_PRELOAD', '')} {DISK_SHIM}"
        return lasting(self.folder, *args, env={"LD_PRELOAD": preload, "DISK_SHIM": self.top})

    def behave(self, **rules):
        numbers = [str(rules.get(name, 0)) for name in DISK_RULES.split()]
        (self.top / "draft").write_text(" ".join(numbers))
        (self.top / "draft").replace(self.top / "rules")

    @contextlib.contextmanager
    def holding(self, what):
        """Holds "syncs" or "reads", and gives a function that waits for one."""
        self.behave(**{f"holds_{what}": 1})
        try:
            yield lambda: wait_until((self.top / "held").exists, f"one of the {what}")
        finally:
            self.behave()

    def prepare_power_cut(self):
        """With no daemon running: takes the files as they are now to be on the disk."""
        shutil.copytree(self.folder, self.top / "synced")

    def cut_power(self):
        """After a kill: loses all that was not synced."""
        shutil.rmtree(self.folder)
        (self.top / "synced" / "draft").unlink(missing_ok=True)
        (self.top / "synced").rename(self.folder)


def checksum(*values):
    def encode(value):
        if isinstance(value, int | float):
            return struct.pack("<q" if isinstance(value, int) else "<d", value)
        data = value.encode() if isinstance(value, str) else value
        return struct.pack("<q", len(data)) + data

    return zlib.crc32(b"".join(map(encode, values)))


@contextlib.contextmanager
def database(folder):
    with contextlib.closing(sqlite3.connect(folder / "images.db", isolation_level=None)) as db:
        yield db


class StoreReader:
    """Reads a whole store as the format's page says, and checks all that the page promises.

    `images` has a dict for each (group, name), with the row's columns and "pixels".
    """

    def __init__(self, folder):
        with database(folder) as db:
            db.execute("BEGIN")
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA application_id").fetchone() == (0x52535444,)
            assert db.execute("PRAGMA user_version").fetchone() == (1,)
            [(_, last_node, last_sum)] = db.execute("SELECT * FROM counter")
            groups = db.execute("SELECT * FROM image_groups").fetchall()
            self.nodes = {row[0]: row for row in db.execute("SELECT * FROM nodes")}
            self.blobs = {row[0]: row for row in db.execute("SELECT * FROM blobs")}
            rows = db.execute("SELECT * FROM images")
            columns, rows = [column[0] for column in rows.description], rows.fetchall()
        assert last_sum == checksum("", last_node)
        assert last_node >= max(self.nodes, default=0)
        assert all(row[-1] == checksum(*row[:-1]) for row in groups + rows)
        self.uses, self.bytes = collections.Counter(), collections.Counter()
        self.images = {row[:2]: self.read(dict(zip(columns, row, strict=True))) for row in rows}

        counts = collections.Counter(row[0] for row in rows)
        assert {row[0]: row[2:4] for row in groups} == {
            g: (counts[g], self.bytes[g]) for g in counts
        }
        assert self.uses == {number: row[1] for number, row in self.nodes.items()}
        assert self.blobs.keys() == {number for number, row in self.nodes.items() if row[2]}

    def use(self, group, number):
        self.uses[number] += 1
        if self.uses[number] > 1:
            return
        *values, stated = self.nodes[number]
        assert stated == checksum(group, *values)
        self.bytes[group] += values[2]
        if values[2]:
            _, data, stated = self.blobs[number]
            assert (len(data), stated) == (values[2], checksum(group, number, data))
        for child in filter(None, values[3:]):
            self.use(group, child)

    def draw(self, number, part, side):
        if number and side == 64:
            part[:] = np.frombuffer(self.blobs[number][1], part.dtype).reshape(part.shape)
        elif number:
            half = side // 2
            for index, child in enumerate(self.nodes[number][3:7]):
                y, x = index // 2 * half, index % 2 * half
                self.draw(child, part[y : y + half, x : x + half], half)

    def read(self, image):
        color = np.frombuffer(image["color"], TYPES[image["type"]])
        pixels = np.tile(color, (image["height"], image["width"], 1))
        assert pixels.shape[2] == image["channels"]
        side = max(64, 1 << (max(pixels.shape[:2]) - 1).bit_length())
        for root in filter(None, (image["profile"], image["ground"], image["tiles"])):
            self.use(image["group_name"], root)
        self.draw(image["ground"], pixels, side)
        self.draw(image["tiles"], pixels, side)
        profile = self.blobs[image["profile"]][1] if image["profile"] else None
        return image | {"pixels": pixels, "profile": profile}

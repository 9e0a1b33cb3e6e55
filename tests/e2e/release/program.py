"""The settings and the commands of the build under test, as names of entries and their words."""

import json
import re
import tempfile
from pathlib import Path

import handmade
from daemon import Daemon, command
from origins import ISOLATED
from release import digest
from release.pixels import picture, saved
from release.words import fields
from store_files import lasting
from stored import Stored

# Their defaults follow the machine.
SIZED_SETTINGS = ["threads", "memory", "max-connections", "store-memory", "brush-dir"]
# Two or three values of each setting: the ends of its range, where it has one.
SETTINGS = {
    "listen": ("[::1]:9", "unix:/run/rasterd.sock"),
    "executors": ("openmp", "cuda:1,opencl"),
    "require": ("openmp", "cuda:1,opencl"),
    "isa": ("base", "avx2"),
    "threads": ("1", "1024"),
    "memory": ("1M", "1024T"),
    "queue": ("1", "1000000"),
    "timeout": ("1ms", "365d"),
    "client-timeout": ("100ms", "1d"),
    "max-connections": ("1", "1000000"),
    "max-body": ("1", "1T"),
    "max-pixels": ("1", "1000000000000"),
    "max-ops": ("1", "4096"),
    "max-dabs": ("1", "1000000000"),
    "store-memory": ("0", "1024T"),
    "store-ttl": ("1ms", "36500d"),
    "exact": ("true", "off"),
    "formats": ("jpeg,png,webp,tiff,gif", "bmp,tga,pnm,npy,raw", "heif,avif,jxl,svg,ora"),
    "cors-origins": ("*", "https://a.example,http://b.example:81"),
    "asset-dir": ("/", "/usr"),
    "brush-dir": ("/", "/usr"),
    "drain-delay": ("500ms", "1d"),
    "log-format": ("json", "text"),
    "log-level": ("debug", "error"),
    "exit-when-unfit": ("true", "off"),
    "nvdec": ("true", "off"),
    "max-frames": ("1", "100000"),
    "store-dir": ("/var/lib/rasterd", "images"),
    "store-disk": ("1M", "1024T"),
    "store-keep": ("0", "36500d"),
    "sandbox": ("all", "none", "heif,avif,jxl,svg,tiff,ora"),
    "auto-formats": ("none", "webp,png"),
    "token": ("secret", "another"),
    "sources": ("local=/usr", "shop=https://shop.example/media/,old=s3://bucket/prefix/"),
    "s3-endpoint": ("https://s3.example", "http://s3.example:9000"),
    "s3-region": ("eu-west-1", "auto"),
    "url-key": ("a-key", "a-new-key,a-key"),
    "presets": ("thumb=w=200", "thumb=w=200&h=200&fit=cover;card=w=640&ops=sharpen"),
    "public-presets": ("thumb", "thumb,card"),
    "max-age": ("0", "3650d"),
    "fetch-timeout": ("1ms", "1h"),
    "imgproxy-prefix": ("/", "/imgproxy"),
    "imgproxy-key": ("00ff", "00ff,736563726574"),
    "imgproxy-salt": ("ff00", "ff00,68656c6c6f"),
    "imgproxy-signature-size": ("1", "32"),
    "imgproxy-base-url": ("local:///", "https://shop.example/media/"),
    "imgproxy-presets": ("default=q:75", "thumb=rs:fill:200:200/q:70,wide=w:1200"),
    "imgproxy-only-presets": ("true", "off"),
    "imgproxy-auto-format": ("true", "off"),
    "imgproxy-watermark": ("logo", "logo-2"),
}


def _checked(*args, env=None):
    """Of a secret, the command only says whether it is set."""
    printed = command("--check-config", *args, env=ISOLATED | (env or {})).stdout.replace(", ", ",")
    values = re.findall(r"^([\w-]+) = ?(.*)$", printed, re.MULTILINE)
    secrets = re.findall(r"^# ([\w-]+) is (set|not set)$", printed, re.MULTILINE)
    return {name: value.replace(" ", "-") for name, value in values + secrets}


def _given_three_ways(values, folder):
    file = Path(folder, "rasterd.conf")
    file.write_text("".join(f"{name} = {value}\n" for name, value in values.items()))
    variables = {f"RASTERD_{name.upper().replace('-', '_')}": values[name] for name in values}
    yield "flag", _checked(*(f"--{name}={value}" for name, value in values.items()))
    yield "variable", _checked(env=variables)
    yield "file", _checked("--config", file)


def settings():
    words = {
        name: [] if name in SIZED_SETTINGS else [f"default={value}"]
        for name, value in _checked().items()
    }
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(max(map(len, SETTINGS.values()))):
            values = {name: listed[turn % len(listed)] for name, listed in SETTINGS.items()}
            for way, read in _given_three_ways(values, folder):
                for name in SETTINGS.keys() & read.keys():
                    words[name].append(f"{way}={read[name]}")
    # Under QEMU a wrapper sets RASTERD_SANDBOX, over which only the flag wins.
    words["sandbox"] = [word for word in words.get("sandbox", []) if word.startswith("flag=")]
    for name in words:
        yield f"setting {name}", words[name]


def _ended(done, *words):
    return [f"exit={done.returncode}", *words]


def _sign(folder):
    (folder / "keys").write_text("a-new-key\na-key\n")
    for name, args in {
        "a path": ["/img/photos/cat.jpg", "--url-key=a-key"],
        "a signed URL": ["https://cdn.example/img/p/é b.jpg?w=9&s=old", "--url-key=a-key"],
        "with a file of keys": ["/img/photos/cat.jpg?w=9", "--url-key-file", folder / "keys"],
        "without a key": ["/img/photos/cat.jpg"],
        "without a URL": ["--url-key=a-key"],
    }.items():
        done = command("sign", *args)
        yield f"command sign {name}", _ended(done, *done.stdout.split())


def _batch(folder):
    inputs = folder / "in"
    (inputs / "deep").mkdir(parents=True)
    (inputs / "a.png").write_bytes(saved("u8x3", "PNG"))
    (inputs / "deep/b.bmp").write_bytes(saved("u8x1", "BMP"))
    (folder / "logo.png").write_bytes(saved("u8x4", "PNG", (30, 20)))

    def run(output, *flags):
        done = command("batch", inputs, folder / output, "--token=secret", *flags, env=ISOLATED)
        results = (
            f"{path.relative_to(folder / output)}={digest(handmade.load(path.read_bytes()))}"
            for path in (folder / output).rglob("*.*")
        )
        counts = re.findall(r"(\d+) (written|skipped|failed)", done.stdout)
        return _ended(done, *results, *(f"{what}={count}" for count, what in counts))

    with Daemon("--executors=openmp", "--token=secret") as daemon:
        plain = ["--listen", f"127.0.0.1:{daemon.port}", "--ops=resize(width=20)"]
        yield "command batch", run("small", *plain)
        yield "command batch again", run("small", *plain)
        yield "command batch --force", run("small", *plain, "--force")
        flags = ["--url", daemon.url, "--jobs=1", "--patience=100", "--format=jpeg", "--quality=40"]
        flags += ["--ops=blend(source=logo)", "--file", f"logo={folder / 'logo.png'}"]
        yield "command batch with flags", run("marked", *flags)
        yield "command batch --nothing", run("none", *plain, "--nothing=1")
        (inputs / "cut.png").write_bytes(saved("u8x3", "PNG")[:200])
        yield "command batch with a bad file", run("most", *plain)


def _store(folder):
    def run(*args):
        return command("store", *args, "--store-dir", folder / "store")

    def listing(*group):
        """A row ends in a time or a revision, which differs from run to run."""
        done = run("list", *group)
        rows = ["/".join(row.split()[:-1]) for row in done.stdout.splitlines()]
        return _ended(done, *rows, f"rows={len(rows)}")

    with lasting(folder / "store") as daemon:
        for group, name in ("art", "paper"), ("art", "ink"), ("other", "paper"):
            Stored(daemon, group, name).put(picture("u8x3"))
        yield "command store list", listing()
        yield "command store list GROUP", listing("art")
        yield "command store delete beside a daemon", _ended(run("delete", "art"))
    yield "command store delete GROUP NAME", _ended(run("delete", "art", "ink"))
    yield "command store delete GROUP", _ended(run("delete", "other"))
    yield "command store delete what is gone", _ended(run("delete", "other"))
    yield "command store list what is left", listing()
    yield "command store list what is left of GROUP", listing("art")
    yield "command store nothing", _ended(run("nothing"))


def commands():
    usage = command("--help")
    yield "command --help", _ended(usage, *re.findall(r"--[a-z0-9-]+", usage.stdout))
    version = command("--version")
    yield "command --version", _ended(version, *version.stdout.split()[:1])
    table = command("devices", "--executors=openmp")
    yield "command devices", _ended(table, *table.stdout.split("\n")[0].split())
    devices = command("devices", "--json", "--executors=openmp")
    yield "command devices --json", fields(json.loads(devices.stdout))
    for args in "--queue=0", "--nothing", "nothing":
        yield f"command --check-config {args}", _ended(command("--check-config", args))
    with tempfile.TemporaryDirectory() as folder:
        for entries in _sign, _batch, _store:
            yield from entries(Path(folder))

"""The interface of the build under test. Each function yields names of entries, and their words."""

import json
import re
import tempfile
from pathlib import Path

from daemon import ROOT, Daemon, command, to_npy
from release.pixels import picture

SMALL = to_npy(picture("u8x3"))
ORIGIN = {"Origin": "https://app.example"}
# Their defaults follow the machine.
SIZED_SETTINGS = ["threads", "memory", "max-connections", "store-memory", "brush-dir"]
# Two values of each setting: the ends of its range, where it has one.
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
    "formats": ("jpeg,png,webp,tiff,gif", "bmp,tga,pnm,npy,raw"),
    "cors-origins": ("*", "https://a.example,http://b.example:81"),
    "asset-dir": ("/", "/usr"),
    "brush-dir": ("/", "/usr"),
    "drain-delay": ("500ms", "1d"),
    "log-format": ("json", "text"),
    "log-level": ("debug", "error"),
}


def _pairs(mapping, *keys):
    return [f"{key}={mapping[key]}" for key in keys if mapping.get(key) is not None]


def _fields(value, path=""):
    """The path and the type of everything in a JSON value."""
    if isinstance(value, dict):
        return {word for key in value for word in _fields(value[key], f"{path}.{key}")}
    if isinstance(value, list):
        return {word for item in value for word in _fields(item, f"{path}[]")}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}
    return {f"{path}={kinds[type(value)]}"}


def _parameter(param):
    return [
        *_pairs(param, "type", "default", "min", "max", "odd"),
        *(f"choice={choice}" for choice in param["choices"] or []),
        *([] if param["required"] else ["optional"]),
    ]


def parameters(daemon):
    for op in daemon.get("/v1/ops").json()["ops"]:
        yield f"operation {op['name']}", _pairs(op, "ends_chain")
        for param in op["params"]:
            name = f"parameter {op['name']}.{param['name']}"
            yield name, _parameter(param)
            for index, field in enumerate(param.get("fields", [])):
                yield f"{name}.{field['name']}", [*_parameter(field), f"position={index}"]


def routes(daemon):
    document = daemon.get("/openapi.json").json()

    def resolved(item):
        if "$ref" not in item:
            return item
        *_, section, name = item["$ref"].split("/")
        return document["components"][section][name]

    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            call = item[method]
            words = {resolved(param)["name"] for param in call.get("parameters", [])}
            # The routes of the operations are made from one pattern, so one stands for the rest.
            if "operations" not in call["tags"] or path in ("/v1/blur", "/v1/process"):
                for status, response in call["responses"].items():
                    words |= {status, *resolved(response).get("headers", [])}
            yield f"route {method.upper()} {path}", words or ["exists"]
    for param in document["components"]["parameters"].values():
        if param["in"] == "query":
            schema = resolved(param["schema"])
            choices = [f"choice={choice}" for choice in schema.get("enum", [])]
            limits = _pairs(schema, "type", "default", "minimum", "maximum")
            yield f"option {param['name']}", limits + choices


def _answer(response):
    words = {f"status={response.status_code}"}
    for header, value in response.headers.items():
        header = header.lower()
        if header.endswith(("allow", "-methods", "-headers", "vary", "server-timing")):
            words |= {f"{header}={item.split(';')[0].strip()}" for item in value.split(",")}
        elif header.startswith(("rasterd-", "content-type")) and header != "rasterd-revision":
            words.add(f"{header}={value.split(';')[0]}")
        elif header not in ("date", "connection", "content-length"):
            words.add(header)
    if response.content and "json" in response.headers["Content-Type"]:
        words |= _fields(response.json())
        words |= set(_pairs(response.json(), "code"))
    return words


def _calls(daemon):
    for path in "/health", "/ready", "/metrics", "/", "/v1/ops", "/v1/devices", "/v1/brushes":
        yield f"GET {path}", daemon.get(path)
    yield "HEAD /openapi.json", daemon.request("HEAD", "/openapi.json")
    for target in [
        "blur",
        "blur?format=jpg&_=1",
        "harris?threshold=0.01",
        "harris?output=both",
        "info",
        "pick?x=1&y=1",
        *(f"process?format={name}" for name in ("png", "webp", "tif", "raw", "rgba8")),
        "process?ops=blur(",
        "process?ops=nothing",
        "blur?radius=0",
        "blur?executor=opencl",
        "resize?width=65535",
        "nothing",
    ]:
        yield f"POST /v1/{target}", daemon.post(f"/v1/{target}", data=SMALL)
    yield "no body", daemon.post("/v1/blur")
    yield "no image", daemon.post("/v1/blur", data=b"These are only words.")
    yield "half an image", daemon.post("/v1/blur", data=SMALL[:200])
    yield "no route", daemon.get("/nothing")
    yield "wrong method", daemon.get("/v1/blur")
    yield "wrong token", daemon.get("/v1/ops", headers={"Authorization": "Bearer wrong"})
    yield "wrong origin", daemon.get("/v1/ops", headers={"Origin": "https://other.example"})
    yield "listed origin", daemon.post("/v1/blur", data=SMALL, headers=ORIGIN)

    image = "/v1/images/group/name"
    preflight = ORIGIN | {"Access-Control-Request-Method": "PUT"}
    yield "preflight", daemon.request("OPTIONS", image, headers=preflight)
    yield "store", daemon.put(image, data=SMALL)
    yield "store again", daemon.put(image, data=SMALL)
    yield "store only if new", daemon.put(image, data=SMALL, headers={"If-None-Match": "*"})
    yield "store a copy", daemon.put("/v1/images/group/copy?from=name")
    yield "store a canvas", daemon.put("/v1/images/group/blank?width=9&height=7")
    yield "store too much", daemon.put(f"{image}?ops=resize(width=2000)", data=SMALL)
    yield "list", daemon.get("/v1/images/group")
    yield "view", (view := daemon.get(image))
    yield "view again", daemon.get(image, headers={"If-None-Match": view.headers["ETag"]})
    revision = {"If-Match": f'"{view.headers["Rasterd-Revision"]}"'}
    yield "edit", daemon.post(f"{image}?ops=invert", headers=revision)
    yield "edit an old revision", daemon.post(f"{image}?ops=invert", headers=revision)
    yield "edit for pixels", daemon.post(f"{image}?ops=circle(x=20,y=9,radius=4)&format=png")
    yield "edit nothing", daemon.post(f"{image}?ops=circle(x=-50,y=0,radius=4)&format=png")
    yield "edit out of turn", daemon.post(f"{image}?ops=stroke(piece=3)")
    yield "delete", daemon.delete(image)
    yield "view what is gone", daemon.get(image)
    yield "delete a group", daemon.delete("/v1/images/group")


def _metrics(text):
    for name, kind in re.findall(r"^# TYPE (\S+) (\S+)$", text, re.MULTILINE):
        words = {kind}
        for labels in re.findall(rf"^{name}(?:_bucket)?\{{(.*)\}}", text, re.MULTILINE):
            for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
                varies = label in ("name", "driver", "version", "status")
                words.add(label if varies else f"{label}={value}")
        yield f"metric {name}", words


def answers():
    """Statuses, headers, error codes and JSON fields of real calls, and the metrics after them."""
    flags = ["--executors=openmp", "--store-memory=4M", "--token=secret"]
    flags += ["--brush-dir", ROOT / "tests/fuzz/seeds/brush"]
    with Daemon(*flags, "--cors-origins", ORIGIN["Origin"]) as daemon:
        daemon.session.headers["Authorization"] = "Bearer secret"
        for name, response in _calls(daemon):
            yield f"answer {name}", _answer(response)
        yield from _metrics(daemon.get("/metrics").text)
        health = command("health", "--listen", f"127.0.0.1:{daemon.port}")
        yield "probe health", [f"exit={health.returncode}", *health.stdout.split()]


def _checked(*args, env=None):
    printed = command("--check-config", *args, env=env).stdout.replace(", ", ",")
    return dict(re.findall(r"^([\w-]+) = ?(.*)$", printed, re.MULTILINE))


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
        for values in zip(*SETTINGS.values()):
            for way, read in _given_three_ways(dict(zip(SETTINGS, values)), folder):
                for name in SETTINGS.keys() & read.keys():
                    words[name].append(f"{way}={read[name]}")
    for name in words:
        yield f"setting {name}", words[name]


def commands():
    usage = command("--help")
    yield "command --help", [f"exit={usage.returncode}", *re.findall(r"--[a-z-]+", usage.stdout)]
    version = command("--version")
    yield "command --version", [f"exit={version.returncode}", *version.stdout.split()[:1]]
    table = command("devices", "--executors=openmp")
    yield "command devices", [f"exit={table.returncode}", *table.stdout.split("\n")[0].split()]
    devices = command("devices", "--json", "--executors=openmp")
    yield "command devices --json", _fields(json.loads(devices.stdout))
    for args in "--queue=0", "--nothing", "nothing":
        yield (
            f"command --check-config {args}",
            [f"exit={command('--check-config', args).returncode}"],
        )

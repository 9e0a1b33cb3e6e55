"""The HTTP interface of the build under test, as names of entries and their words."""

import json

import animations
import handmade
from daemon import ROOT, Daemon, command, to_npy
from release.pixels import animation, pages, picture, saved
from release.words import answer, metrics, pairs

SMALL = to_npy(picture("u8x3"))
ORIGIN = {"Origin": "https://app.example"}
OUTPUTS = json.dumps(
    [
        {"name": "small", "ops": "resize(width=20)", "format": "jpeg", "quality": 50},
        {"name": "flipped", "ops": [{"op": "flip"}], "format": "webp", "lossless": True},
        {"name": "facts", "ops": "info"},
        {"name": "marked", "ops": "harris(output=both)"},
    ]
)


def _parameter(param):
    return [
        *pairs(param, "type", "default", "min", "max", "odd"),
        *(f"choice={choice}" for choice in param["choices"] or []),
        *([] if param["required"] else ["optional"]),
    ]


def parameters(daemon):
    for op in daemon.get("/v1/ops").json()["ops"]:
        yield f"operation {op['name']}", pairs(op, "ends_chain")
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

    def option(param):
        schema = resolved(param["schema"])
        choices = [f"choice={choice}" for choice in schema.get("enum", [])]
        return pairs(schema, "type", "default", "minimum", "maximum") + choices

    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            call = item[method]
            words = {resolved(param)["name"] for param in call.get("parameters", [])}
            # The routes of the operations are made from one pattern, so one stands for the rest.
            if "operations" not in call["tags"] or path in ("/v1/blur", "/v1/process", "/v1/batch"):
                for status, response in call["responses"].items():
                    words |= {status, *resolved(response).get("headers", [])}
            yield f"route {method.upper()} {path}", words or ["exists"]
    for param in document["components"]["parameters"].values():
        if param["in"] == "query":
            yield f"option {param['name']}", option(param)
    for param in document["paths"]["/img/{source}/{path}"]["get"]["parameters"]:
        if param.get("in") == "query":
            yield f"option {param['name']} of /img/", option(param)
    yield "option outputs.*", document["components"]["schemas"]["Output"]["properties"].keys()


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
        "stats",
        "placeholder",
        "normalize",
        "process?format=gif",
        "process?format=auto",
        "process?archive=zip",
        "process?page=1",
        "process?ops=crop(x=3,y=5),resize(scale=0.5),flip",
    ]:
        yield f"POST /v1/{target}", daemon.post(f"/v1/{target}", data=SMALL)
    accept = {"Accept": "image/webp"}
    yield "WebP accepted", daemon.post("/v1/process?format=auto", data=SMALL, headers=accept)
    yield "resolution", daemon.post("/v1/info", data=saved("u8x3", "PNG", dpi=(300, 300)))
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


def _calls_with_warnings(daemon):
    for name, query, data in [
        ("further frames", "", animation(animations.gif)),
        ("all frames", "frames=all", animation(animations.apng)),
        ("further pages", "", pages()),
        ("further bands", "alpha=false&format=jpeg", to_npy(picture("u8x4"))),
        (
            "values past the range",
            "format=png",
            handmade.save(picture("f32x1")[..., 0] * 9, "TIFF"),
        ),
        ("lenient", "lenient=true", saved("u8x3", "PNG")[:4000]),
        ("idle option", "format=png&quality=50", SMALL),
    ]:
        yield name, daemon.post(f"/v1/process?{query}", data=data)


def _calls_with_many_files(daemon):
    def post(target, *files, **data):
        return daemon.post(target, files=[("image", file) for file in files], data=data)

    yield "outputs", post("/v1/process?format=tiff", SMALL, outputs=OUTPUTS)
    yield "outputs as a ZIP", post("/v1/process?archive=zip", SMALL, outputs=OUTPUTS)
    yield "batch", post("/v1/batch", SMALL, SMALL[:200], saved("u8x1", "PNG"))
    yield "batch as a ZIP", post("/v1/batch?archive=zip", SMALL, SMALL[:200])
    yield "batch with outputs", post("/v1/batch", SMALL, SMALL[:200], outputs='[{"name":"a"}]')
    yield "batch as a stack", post("/v1/batch?stack=true", SMALL, SMALL)
    yield "batch as a stack with a bad file", post("/v1/batch?stack=true", SMALL, SMALL[:200])

    group = "/v1/images/layers"
    daemon.put(f"{group}/paper", data=SMALL)
    view = daemon.get(f"{group}/paper", params={"outputs": '[{"name":"a"}]'})
    yield "view with outputs", view
    etag = {"If-Match": daemon.get(f"{group}/paper").headers["ETag"]}
    yield "edit by an ETag", daemon.post(f"{group}/paper?ops=invert", headers=etag)
    yield "edit by an old ETag", daemon.post(f"{group}/paper?ops=invert", headers=etag)
    yield "OpenRaster", daemon.post(f"{group}?format=ora", json={"image": "paper", "ops": []})


def answers():
    """Statuses, headers, error codes and JSON fields of real calls, and the metrics after them."""
    flags = ["--executors=openmp", "--store-memory=4M", "--token=secret"]
    flags += ["--brush-dir", ROOT / "tests/fuzz/seeds/brush"]
    with Daemon(*flags, "--cors-origins", ORIGIN["Origin"]) as daemon:
        daemon.session.headers["Authorization"] = "Bearer secret"
        for calls in _calls, _calls_with_warnings, _calls_with_many_files:
            for name, response in calls(daemon):
                yield f"answer {name}", answer(response)
        for name, words in metrics(daemon.get("/metrics").text):
            yield f"metric {name}", words
        health = command("health", "--listen", f"127.0.0.1:{daemon.port}")
        yield "probe health", [f"exit={health.returncode}", *health.stdout.split()]

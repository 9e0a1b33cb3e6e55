"""The OpenAPI document, against a public validator and against the daemon itself."""

import json
import subprocess
import sys

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate
from PIL import Image

from daemon import Daemon, to_npy

# An executor that is not there answers 503, as it should, so the tests name none.
CONFIG = """
[parameters]
"query.executor" = "auto"
"path.group" = "g"

[checks]
enabled = false
not_a_server_error.enabled = true
status_code_conformance.enabled = true
content_type_conformance.enabled = true
response_headers_conformance.enabled = true
response_schema_conformance.enabled = true
"""

# Random bytes are never a picture, and would never get as far as an operation.
HOOKS = """
import pathlib, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if case.media_type == "application/octet-stream":
        case.body = pathlib.Path("picture.png").read_bytes()
"""


@pytest.fixture(scope="module")
def document(daemon):
    return daemon.get("/openapi.json").json()


def schema(document, name):
    return Draft202012Validator({"$ref": f"#/components/schemas/{name}", **document})


def test_a_public_validator_accepts_it(document):
    validate(document)


def test_it_has_every_operation_with_its_parameters(daemon, document):
    for op in daemon.get("/v1/ops").json()["ops"]:
        parameters = document["paths"][f"/v1/{op['name']}"]["post"]["parameters"]
        names = [param["name"] for param in op["params"]]
        assert [parameter["name"] for parameter in parameters if "name" in parameter] == names
        step = document["components"]["schemas"][f"Step.{op['name']}"]
        assert set(step["properties"]) == {"op", *names}


def test_its_chains_are_the_daemons(daemon, document):
    body = to_npy(np.zeros((4, 4), np.uint8))
    for step, valid in [
        ('{"op":"harris","window":3}', True),
        ('{"op":"harris","window":4}', False),
        ('{"op":"blur","radius":256}', False),
        ('{"op":"blur","sigma":1}', False),
        ('{"op":"affine"}', False),
    ]:
        assert schema(document, "Chain").is_valid([json.loads(step)]) == valid
        assert daemon.post("/v1/process", params={"ops": f"[{step}]"}, data=body).ok == valid


@pytest.mark.slow
def test_schemathesis_finds_no_server_error_and_no_answer_outside_it(tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (24, 32, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "picture.png")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    (tmp_path / "hooks.py").write_text(HOOKS)
    with Daemon("--executors", "openmp", "--max-pixels", "100000", "--timeout", "10m") as d:
        arguments = ["run", f"{d.url}/openapi.json", "--phases=examples,fuzzing", "--seed=1"]
        arguments += ["--max-examples=20", "--suppress-health-check=all", "--request-timeout=180"]
        result = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", *arguments],
            cwd=tmp_path,
            env={"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
        assert d.metric("rasterd_jobs_total") > 50

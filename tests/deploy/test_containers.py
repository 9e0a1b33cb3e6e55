"""The Dockerfiles, the compose file and the Kubernetes manifests, as far as no engine is needed."""

import json
import os
import re
import secrets
import shutil
import subprocess

import pytest
import yaml

from daemon import PATIENCE, ROOT, Daemon, command, wait_until
from deployment import assert_settings_accepted, background, free_port, run, tool

MANIFESTS = ROOT / "deploy/kubernetes"


@pytest.mark.parametrize("name", ["Dockerfile", "Dockerfile.cuda"])
def test_an_images_scripts_settings_and_health_check_work(name):
    text = (ROOT / "docker" / name).read_text()
    scripts = re.findall(r"/src/((?:scripts|docker)/\S+)", text)
    assert len(scripts) == 2
    assert all(os.access(ROOT / script, os.X_OK) for script in scripts)
    assert_settings_accepted(dict(re.findall(r"^ENV (\w+)=(\S+)$", text, re.MULTILINE)))

    _, *probe = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)$", text, re.MULTILINE)[1])
    with Daemon("--executors", "openmp") as daemon:
        listen = {"RASTERD_LISTEN": f"0.0.0.0:{daemon.port}"}
        assert command(*probe, env=listen).returncode == 0
    assert command(*probe, env=listen).returncode == 1


def test_the_compose_file_passes_the_gpu_through():
    config = ("-f", ROOT / "docker/compose.yaml", "--profile", "cpu", "config", "--format", "json")
    chosen = {"RASTERD_TOKEN": "secret", "RASTERD_STORE_DIR": "/var/lib/rasterd"}
    output = run(tool("docker-compose"), *config, env=os.environ | chosen)
    services = json.loads(output)["services"]
    assert set(services) == {"gpu", "cpu"}
    (device,) = services["gpu"]["deploy"]["resources"]["reservations"]["devices"]
    assert {"gpu", "compute", "video"} <= set(device["capabilities"])
    assert services["gpu"]["environment"]["RASTERD_EXIT_WHEN_UNFIT"] == "true"
    for service in services.values():
        assert os.path.isfile("{context}/{dockerfile}".format(**service["build"]))
        assert chosen.items() <= service["environment"].items()
        assert chosen["RASTERD_STORE_DIR"] in [volume["target"] for volume in service["volumes"]]
        assert_settings_accepted(service["environment"])


def test_the_pods_settings_and_probes_work():
    pod = yaml.safe_load((MANIFESTS / "pod.yaml").read_text())["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    variables = {each["name"]: each.get("value", "secret") for each in container["env"]}
    assert_settings_accepted(variables)
    seconds = [int(variables[f"RASTERD_{name}"].rstrip("s")) for name in ("DRAIN_DELAY", "TIMEOUT")]
    assert pod["terminationGracePeriodSeconds"] > sum(seconds)

    with Daemon("--executors", "openmp", "--token", "secret") as daemon:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert daemon.get(container[probe]["httpGet"]["path"]).status_code == 200


@pytest.fixture
def kubectl(tmp_path):
    """The start of a kubectl command line for a new API server on loopback."""
    etcd, apiserver = tool("etcd"), tool("kube-apiserver")
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(), tmp_path / "key.pem"
    run(tool("openssl"), "genrsa", "-out", key, 2048)
    (tmp_path / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (tmp_path / "kubeconfig").touch()

    etcd_options = {
        "data-dir": tmp_path / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    server_options = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": tmp_path,
        "token-auth-file": tmp_path / "tokens.csv",
        "service-account-issuer": "test",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "192.0.2.0/24",
    }
    client_options = {
        "kubeconfig": tmp_path / "kubeconfig",
        "cache-dir": tmp_path / "cache",
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": tmp_path / "apiserver.crt",
        "token": token,
    }

    def flags(options):
        return [f"--{name}={value}" for name, value in options.items()]

    def is_ready():
        assert server.poll() is None
        asked = subprocess.run(
            [*start, "get", "--raw=/readyz"], capture_output=True, timeout=PATIENCE
        )
        return asked.returncode == 0

    start = [tool("kubectl"), *flags(client_options)]
    with (
        background(tmp_path / "etcd.log", etcd, *flags(etcd_options)),
        background(tmp_path / "server.log", apiserver, *flags(server_options)) as server,
    ):
        wait_until(is_ready, "the API server")
        yield start


@pytest.mark.slow
def test_an_api_server_takes_the_manifests_under_the_restricted_policy(kubectl, tmp_path):
    run(*kubectl, "create", "namespace", "test")
    run(*kubectl, "label", "namespace", "test", "pod-security.kubernetes.io/warn=restricted")
    strictly = ("--namespace=test", "--validate=strict", "--warnings-as-errors")
    items = json.loads(run(*kubectl, "apply", "-k", MANIFESTS, *strictly, "-o", "json"))["items"]
    specs = {(item["kind"], item["metadata"]["name"]): item["spec"] for item in items}

    for kind, name in (("Deployment", "rasterd"), ("StatefulSet", "rasterd-stored")):
        template = specs[kind, name]["template"]
        (container,) = template["spec"]["containers"]
        assert container["image"] == "rasterd:cuda"
        assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"
        labels = template["metadata"]["labels"]
        assert specs["Service", name]["selector"] == labels
        assert specs["PodDisruptionBudget", name]["selector"]["matchLabels"] == labels
    scaled = specs["HorizontalPodAutoscaler", "rasterd"]["scaleTargetRef"]
    assert (scaled["kind"], scaled["name"]) == ("Deployment", "rasterd")

    run(*kubectl, "delete", "statefulset", "rasterd-stored", "--namespace=test", "--wait=false")
    lasting = shutil.copytree(MANIFESTS, tmp_path / "lasting")
    listing = lasting / "kustomization.yaml"
    listing.write_text(listing.read_text().replace("#- ", "- "))
    items = json.loads(run(*kubectl, "apply", "-k", lasting, *strictly, "-o", "json"))["items"]
    (spec,) = [item["spec"] for item in items if item["kind"] == "StatefulSet"]
    (container,) = spec["template"]["spec"]["containers"]
    variables = {each["name"]: each.get("value", "secret") for each in container["env"]}
    assert_settings_accepted(variables)
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    (claim,) = spec["volumeClaimTemplates"]
    assert os.path.dirname(variables["RASTERD_STORE_DIR"]) == mounts[claim["metadata"]["name"]]

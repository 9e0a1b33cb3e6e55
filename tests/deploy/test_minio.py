"""MinIO on loopback as an S3 source. It checks every signature."""

import os
from urllib.parse import quote

import pytest

from daemon import assert_problem, wait_until
from deployment import answers, background, free_port, run, tool
from origins import opened, photo, raw_get, serving

USER, PASSWORD, REGION = "rasterd-test", "a+secret/with=marks", "eu-test-1"
ACCOUNT = {"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": PASSWORD}
KEYS = [
    "a.jpg",
    "a b.jpg",
    "a+b.jpg",
    "100%.jpg",
    "a%20b.jpg",
    "été/ñ 猫.jpg",
    "a=b&c?d#(e)~,*'.jpg",
]
PREFIX = "site pictures/"


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minio")
    address = f"127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "MINIO_SITE_REGION": REGION}
    env |= {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}

    def put(path, content=b""):
        (folder / "upload").write_bytes(content)
        signing = ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", f"{USER}:{PASSWORD}"]
        upload = ["-X", "PUT", "--data-binary", f"@{folder}/upload"]
        upload += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--retry", "8"]
        run(
            tool("curl"),
            "-sS",
            "--fail-with-body",
            *signing,
            *upload,
            f"http://{address}/{quote(path)}",
            env=env,
        )

    server = [tool("minio"), "server", "--quiet", "--address", address, folder / "data"]
    with background(folder / "log", *server, env=env) as minio:
        wait_until(lambda: answers(minio, f"http://{address}/minio/health/cluster"), "MinIO")
        put("bucket")
        put("bucket/outside.jpg", photo())
        for index, key in enumerate(KEYS):
            put(f"bucket/{PREFIX}{key}", photo(30 + index, 20))
        yield f"http://{address}"


def node_for(endpoint, account):
    settings = ["--s3-endpoint", endpoint, "--s3-region", REGION]
    return serving(f"old=s3://bucket/{PREFIX}", *settings, env=account)


@pytest.mark.slow
def test_every_key_is_served_and_revalidated(endpoint):
    with node_for(endpoint, ACCOUNT) as node:
        for index, key in enumerate(KEYS):
            url = f"/img/old/{quote(key, safe='/+')}"
            response = node.get(url)
            assert opened(response).width == 30 + index, key
            fetched = node.metric("rasterd_source_bytes_total")
            known = {"If-None-Match": response.headers["ETag"]}
            assert node.get(url, headers=known).status_code == 304
            assert node.metric("rasterd_source_bytes_total") == fetched
        assert_problem(node.get("/img/old/missing.jpg"), 404, "not_found")
        for path in ["../outside.jpg", "..%2foutside.jpg", "%3Flist-type=2"]:
            assert raw_get(node.port, f"/img/old/{path}")[0] == 404
        assert node.metric("rasterd_source_connections_total") == 1


@pytest.mark.slow
@pytest.mark.parametrize("account", [{}, ACCOUNT | {"AWS_SECRET_ACCESS_KEY": "wrong"}])
def test_refused_credentials_are_a_502_that_does_not_show_them(endpoint, account):
    with node_for(endpoint, account) as node:
        response = node.get("/img/old/a.jpg")
        assert_problem(response, 502, "origin_failed", "403", "credentials")
        assert USER not in response.text + node.log()

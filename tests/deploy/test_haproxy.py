"""Three daemons behind HAProxy with deploy/haproxy.cfg, in which only the addresses are changed."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from daemon import PATIENCE, ROOT, Daemon, from_npy, to_npy, wait_until
from deployment import PICTURE, answers, background, client, free_port, tool

CLIENTS = 8
MOST_REQUESTS = 5000  # For each client.
GROUPS = [f"group-{number}" for number in range(24)]


@pytest.fixture
def nodes():
    with contextlib.ExitStack() as stack:
        settings = ("--executors", "openmp", "--threads", "1", "--drain-delay")
        yield [stack.enter_context(Daemon(*settings, delay)) for delay in ("3s", "0s", "0s")]


@pytest.fixture
def url(nodes, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    text = (ROOT / "deploy/haproxy.cfg").read_text().replace("bind :8000", f"bind {address}")
    assert address in text
    for number, node in enumerate(nodes, 1):
        text = text.replace(f"node{number}.example:8080", f"127.0.0.1:{node.port}")
    assert ".example" not in text
    config = tmp_path / "haproxy.cfg"
    config.write_text(text)
    with background(tmp_path / "log", tool("haproxy"), "-db", "-f", config) as haproxy:
        wait_until(lambda: answers(haproxy, f"http://{address}/ready"), "HAProxy")
        yield f"http://{address}"


def stored_on(node, group):
    response = node.get(f"/v1/images/{group}")
    return [image["name"] for image in response.json()["images"]] if response.ok else []


@pytest.mark.slow
@pytest.mark.parametrize("together", [False, True], ids=["in turn", "together"])
def test_no_request_fails_when_one_node_stops_and_another_is_killed(nodes, url, together):
    # Three megabytes, like a photo: far more than HAProxy would keep for a retry by default.
    picture = np.random.default_rng(1).integers(0, 256, (1000, 1000, 3), dtype=np.uint8)
    body = to_npy(picture)
    params = {"ops": "gaussian(sigma=4),crop(x=400,y=400,width=16,height=16)"}
    expected = nodes[2].post("/v1/process", params=params, data=body).content
    assert from_npy(expected).shape == (16, 16, 3)
    finished, served = threading.Event(), []

    def load():
        session = client()
        for _ in range(MOST_REQUESTS):
            response = session.post(f"{url}/v1/process", params=params, data=body, timeout=PATIENCE)
            assert (response.status_code, response.content) == (200, expected)
            served.append(1)
            if finished.is_set():
                return

    def serve(count):
        goal = len(served) + count
        wait_until(lambda: len(served) >= goal or any(c.done() for c in clients), "answers")

    # Together, the node that stops gives no warning either.
    stopped, killed = nodes[:2] if not together else nodes[1::-1]
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(load) for _ in range(CLIENTS)]
        try:
            serve(40)
            assert all(node.log().count("/v1/process") > 1 for node in nodes)
            stopped.process.terminate()
            if not together:
                stopped.process.wait(PATIENCE)
            killed.process.kill()
            killed.process.wait()
            assert stopped.process.wait(PATIENCE) == 0
            serve(40)
        finally:
            finished.set()
    for each in clients:
        each.result()


def test_a_groups_calls_all_reach_one_node(nodes, url):
    session = client()
    for group in GROUPS:
        path = f"{url}/v1/images/{group}"
        assert session.put(f"{path}/photo", data=to_npy(PICTURE)).status_code == 201
        assert session.put(f"{path}/copy?from=photo").status_code == 201
        assert session.post(f"{path}/copy?ops=invert").status_code == 200
        assert len(session.get(path).json()["images"]) == 2
        query = f"ops=blend(source=copy)&group={group}"
        blended = session.post(f"{url}/v1/process?{query}", data=to_npy(PICTURE))
        assert blended.status_code == 200, blended.text
        np.testing.assert_array_equal(from_npy(blended.content), 255 - PICTURE)

    held = [[group for group in GROUPS if stored_on(node, group)] for node in nodes]
    assert all(held)
    assert sum(map(len, held)) == len(GROUPS)


def test_a_lost_nodes_groups_are_refused_and_the_others_stay(nodes, url):
    session = client()
    for group in GROUPS[:6]:
        assert session.put(f"{url}/v1/images/{group}/a", data=to_npy(PICTURE)).status_code == 201
    lost = next(node for node in nodes if stored_on(node, GROUPS[0]))
    others = [group for group in GROUPS[:6] if not stored_on(lost, group)]
    lost.process.kill()
    lost.process.wait()

    assert session.put(f"{url}/v1/images/{GROUPS[0]}/a", data=to_npy(PICTURE)).status_code == 503
    assert others
    assert all(session.get(f"{url}/v1/images/{group}/a").status_code == 200 for group in others)

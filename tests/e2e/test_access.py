"""The token, the Origin rule, CORS, and the page's policy."""

import pytest

from daemon import ROOT, Daemon, assert_problem
from wire import SMALL, ask, head

TOKEN = "s3cret-Token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
APP = "https://app.example.com"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    file = tmp_path_factory.mktemp("token") / "token"
    file.write_text(f"\ufeff{TOKEN}\r\n")
    origins = "HTTPS://App.Example.com/, http://localhost:5173"
    with Daemon("--executors", "openmp", "--token-file", file, "--cors-origins", origins) as d:
        yield d


@pytest.mark.parametrize(
    "header",
    [
        None,
        "Bearer",
        f"Bearer {TOKEN[:-1]}",
        f"Bearer {TOKEN * 2}",
        f"Bearer {TOKEN.lower()}",
        TOKEN,
    ],
)
def test_a_wrong_token_is_refused(guarded, header):
    response = guarded.post("/v1/invert", data=SMALL, headers={"Authorization": header})
    assert_problem(response, 401, "unauthorized")
    assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_the_token_guards_all_of_v1_and_nothing_else(guarded):
    for target in ("/v1/ops", "/V1/ops", "/%761/devices", "/v1/images/g", "/v1/no/such/thing/here"):
        assert_problem(ask(guarded, head("GET", target)), 401, "unauthorized")
    for target in ("//v1/ops", "/web/../v1/ops", "/v1%2Fops"):
        assert_problem(ask(guarded, head("GET", target)), 404, "not_found")
    for path in ("/health", "/ready", "/metrics", "/openapi.json"):
        assert guarded.get(path).status_code == 200
    assert guarded.post("/v1/invert", data=SMALL, headers={"Authorization": f"bearer  {TOKEN}"}).ok
    assert TOKEN not in guarded.log()


@pytest.mark.parametrize(
    ("origin", "host", "allowed"),
    [
        ("http://localhost:8080", "localhost:8080", True),
        ("https://Images.example.com", "images.example.com:443", True),
        ("http://[::1]:81", "[::1]:81", True),
        ("http://localhost:8081", "localhost:8080", False),
        ("http://localhost", "localhost:8080", False),
        ("http://localhost:8080.example.com", "localhost:8080", False),
        ("null", "localhost:8080", False),
    ],
)
def test_without_a_list_only_the_daemons_own_origin_may_call(daemon, origin, host, allowed):
    response = daemon.post("/v1/invert", data=SMALL, headers={"Origin": origin, "Host": host})
    assert "Access-Control-Allow-Origin" not in response.headers
    if allowed:
        assert response.status_code == 200
    else:
        assert_problem(response, 403, "origin_not_allowed", "cors-origins")


def test_a_preflight_needs_no_token(guarded):
    def preflight(origin):
        asked = {
            "Origin": origin,
            "Access-Control-Request-Method": "PUT",
            "Access-Control-Request-Headers": "authorization,if-match",
        }
        return guarded.request("OPTIONS", "/v1/images/g/a", headers=asked)

    response = preflight(APP)
    assert response.status_code == 204
    assert response.headers["Access-Control-Allow-Origin"] == APP
    assert "PUT" in response.headers["Access-Control-Allow-Methods"]
    assert response.headers["Access-Control-Allow-Headers"] == "authorization,if-match"
    assert_problem(preflight(APP + ".example.org"), 403, "origin_not_allowed")


def test_a_listed_origin_can_read_every_answer_and_its_headers(guarded):
    headers = {"Origin": APP} | BEARER
    answers = [
        guarded.put("/v1/images/g/a", data=SMALL, headers=headers),
        guarded.post("/v1/images/g/a?ops=invert&format=png", headers=headers),
        guarded.get("/v1/images/g/a", headers=headers),
        guarded.post("/v1/blur?radius=0", data=SMALL, headers=headers),
        guarded.get("/v1/ops", headers={"Origin": APP}),
        ask(guarded, head("POST", "/v1/blur", f"Origin: {APP}", length=1 << 40)),
    ]
    assert [answer.status_code for answer in answers] == [201, 200, 200, 400, 401, 401]
    for answer in answers:
        assert answer.headers["Access-Control-Allow-Origin"] == APP
        assert answer.headers["Vary"] == "Origin"
        own = {name for name in answer.headers if name.startswith(("Rasterd", "ETag", "X-Req"))}
        assert own <= set(answer.headers["Access-Control-Expose-Headers"].split(", "))


def test_a_star_lets_every_origin_call():
    with Daemon("--executors", "openmp", "--cors-origins", "*") as d:
        response = d.get("/v1/ops", headers={"Origin": APP})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (200, "*")


def test_the_page_is_served_from_the_binary_under_a_strict_policy(daemon):
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
    types |= {".svg": "image/svg+xml", ".png": "image/png", ".jpg": "image/jpeg"}
    files = [file for file in (ROOT / "api" / "web").iterdir() if file.suffix in types]
    assert files
    for file in files:
        response = daemon.get("/" if file.name == "index.html" else f"/web/{file.name}")
        assert response.content == file.read_bytes()
        assert response.headers["Content-Type"].partition(";")[0] == types[file.suffix]
        assert response.headers["X-Content-Type-Options"] == "nosniff"
        rules = response.headers["Content-Security-Policy"].split("; ")
        assert "default-src 'none'" in rules
        sources = {source for rule in rules for source in rule.split()[1:]}
        assert sources == {"'none'", "'self'", "blob:", "data:"}
    assert_problem(ask(daemon, head("GET", "/web/..%2Fapi.c")), 404, "not_found")

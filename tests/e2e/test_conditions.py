"""A view's ETag as a condition."""

import pytest

from daemon import assert_problem
from stored import Stored, noise

CALLS = {"GET": {}, "POST": {"ops": "invert"}, "PUT": {"width": 2, "height": 2}, "DELETE": {}}


@pytest.mark.parametrize("method", CALLS)
def test_a_views_etag_matches_while_the_revision_is_the_same(daemon, method):
    image = Stored(daemon, "conditions", method)

    def tags():
        revision = image.put(noise(4, 4))["revision"]
        return [image.send("GET", ops="flip").headers["ETag"], f'"{revision}"']

    def send(tag):
        return image.send(method, headers={"If-Match": tag}, **CALLS[method])

    stale, fresh = tags(), tags()
    for tag in [*stale, "W/" + fresh[0]]:
        assert_problem(send(tag), 412, "revision_mismatch", "If-Match")
    assert send(fresh[0]).ok
    assert send(tags()[1]).ok


def test_if_match_comes_before_if_none_match(daemon):
    image = Stored(daemon, "conditions", "both")
    revision = image.put(noise(4, 4))["revision"]
    tag = image.send("GET").headers["ETag"]
    assert image.send("GET", headers={"If-Match": tag, "If-None-Match": tag}).status_code == 304
    assert image.send("GET", headers={"If-Match": '"x"', "If-None-Match": tag}).status_code == 412
    # A revision does not say which view of it the client holds.
    assert image.send("GET", headers={"If-None-Match": f'"{revision}"'}).status_code == 200

"""rasterd sign."""

import base64
import hmac

import pytest
from PIL import Image

from daemon import Daemon, command

KEY = "a-key-of-enough-length"


def signature(target):
    digest = hmac.digest(KEY.encode(), target.encode(), "sha256")
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


@pytest.mark.parametrize(
    ("url", "before", "target", "after"),
    [
        ("/img/p/a.jpg", "", "/img/p/a.jpg", ""),
        ("/img/p/a.jpg?", "", "/img/p/a.jpg", ""),
        (
            "https://cdn.example:8/img/p/a.jpg?w=9#top",
            "https://cdn.example:8",
            "/img/p/a.jpg?w=9",
            "#top",
        ),
        ("localhost:8080/img/p/a.jpg?w=9&s=old", "localhost:8080", "/img/p/a.jpg?w=9", ""),
        ('/img/p/é b%21?ops=text(text="a")', "", "/img/p/%C3%A9%20b%21?ops=text(text=%22a%22)", ""),
    ],
)
def test_the_target_is_signed_as_a_browser_sends_it(url, before, target, after):
    done = command("sign", url, "--url-key", f"{KEY},an-older-key-of-enough-length")
    mark = "&" if "?" in target else "?"
    assert done.stdout == f"{before}{target}{mark}s={signature(target)}{after}\n"


def test_the_daemon_takes_what_it_prints(tmp_path):
    Image.new("RGB", (20, 10)).save(tmp_path / "it's é.png")
    (tmp_path / "key").write_text(f"{KEY}\n")
    key = ["--url-key-file", tmp_path / "key"]
    with Daemon("--executors", "openmp", "--sources", f"p={tmp_path}", *key) as daemon:
        target = command("sign", *key, "/img/p/it's é.png?ops=resize(width=8)").stdout.strip()
        assert daemon.get(target).headers["Rasterd-Width"] == "8"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["/img/p/a.jpg"], 1, "url-key"),
        (["/v1/process", "--url-key", KEY], 1, "/img/SOURCE/FILE"),
        (["--url-key", KEY], 2, "sign URL"),
    ],
)
def test_what_is_missing_is_named(arguments, status, words):
    done = command("sign", *arguments)
    assert (done.returncode, done.stdout, words in done.stderr) == (status, "", True)

"""Everything that was released still holds. CONTRIBUTING.md says when to record an entry anew."""

import pytest

from daemon import PATIENCE, Daemon
from release import as_words, interface, optional, pixels, program, read_record, urls


def assert_holds(observed, *sections):
    """Every word that is recorded in those sections is among the observed."""
    present = {name: as_words(facts) for name, facts in observed}
    recorded = {name: words for name, words in read_record().items() if name.split()[0] in sections}
    assert {name.split()[0] for name in recorded} == set(sections)
    lost = [
        f"{name}: lost {sorted(words - now)}, has {sorted(now - words)}"
        for name, words in recorded.items()
        if not words <= (now := present.get(name, set()))
    ]
    assert not lost, "\n".join(lost)


def test_operations_and_their_parameters(daemon):
    assert_holds(interface.parameters(daemon), "operation", "parameter")


def test_routes_and_their_options(daemon):
    assert_holds(interface.routes(daemon), "route", "option")


def test_answers_metrics_and_the_health_probe():
    assert_holds(interface.answers(), "answer", "metric", "probe")


def test_answers_to_picture_urls():
    assert_holds(urls.answers(), "url")


def test_settings():
    assert_holds(program.settings(), "setting")


def test_commands():
    assert_holds(program.commands(), "command")


def test_pixels_of_operations_and_of_stored_images(executor):
    # PoCL compiles a kernel in its first job, which on a busy machine passes the usual deadline.
    with Daemon("--executors", executor, "--timeout", PATIENCE) as daemon:
        assert_holds(pixels.operations(daemon, executor), "pixels")
        assert_holds(pixels.arrays(daemon, executor), "array")
        assert_holds(pixels.stored_images(daemon, executor), "stored")


def test_pixels_of_files_read(daemon):
    assert_holds(pixels.reading(daemon), "read")


def test_pixels_of_files_written(daemon):
    assert_holds(pixels.writing(daemon), "write")


def test_pixels_of_picture_urls():
    assert_holds(urls.pictures(), "served")


@pytest.mark.parametrize("feature", optional.FEATURES)
def test_what_needs_an_optional_library(daemon, feature):
    if why := optional.why_absent(daemon, feature):
        pytest.skip(why)
    assert_holds(optional.entries(daemon, feature), feature)

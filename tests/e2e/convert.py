"""A file through the daemon, by the exact route unless an option says otherwise."""

from daemon import from_npy


def convert(daemon, data, name, **options):
    response = daemon.post(
        "/v1/process", params={"format": name, "exact": "true"} | options, data=data
    )
    assert response.status_code == 200, response.text
    return response.content


def decode(daemon, data, **options):
    return from_npy(convert(daemon, data, "npy", **options))

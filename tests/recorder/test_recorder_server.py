"""The server for local pages."""

import contextlib
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tpext.recorder.serve import reachable

PUBLIC = ["index.html", "lib/a.b.js", "node_modules/.pnpm/a/a.js"]
HIDDEN = [".env", ".git/config", "lib/.npmrc", "node_modules/.pnpm/.env"]


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / ".within_a_hidden_folder"
    for name in PUBLIC + HIDDEN:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return str(folder)


def status(url, path, method="GET", **headers):
    with contextlib.closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, f"/{path}", headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_hidden_files_and_lists_of_files_are_not_served(site, method):
    with reachable(f"{site}/index.html") as url:
        assert {status(url, path, method) for path in ["", *PUBLIC]} == {200}
        assert {status(url, path, method) for path in [*HIDDEN, "%2Eenv", "lib/../.env?a", "lib/"]} == {404}


def test_a_refused_file_is_named(site):
    notes = []
    with reachable(site, notes.append) as url:
        assert status(url, ".env") == status(url, ".well-known/missing") == 404
    assert notes == ["'.env' was asked for, but hidden files are not served"]


def test_only_the_servers_own_names_are_answered(site):
    with reachable(site) as url:
        port = urlsplit(url).port
        hosts = [f"localhost:{port}", f"other.invalid:{port}", f"localhost.invalid:{port}", ""]
        assert [status(url, "", Host=host) for host in hosts] == [200, 403, 403, 403]

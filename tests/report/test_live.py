"""The live page answers its own address, and nothing else."""

import http.client
import signal
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

from tests import runs
from tests.report.stored import create


def test_only_the_tokens_two_paths_are_served_and_only_to_a_local_name(tmp_path):
    command = [*runs.COMMAND, "report", str(create(tmp_path)), "--live"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = urlsplit(server.stdout.readline().strip())

            def get(path, **headers):
                with closing(http.client.HTTPConnection(url.hostname, url.port)) as connection:
                    connection.request("GET", path, headers=headers)
                    answer = connection.getresponse()
                    return answer.status, b"toy" in answer.read()

            assert url.hostname == "127.0.0.1" and len(url.path) > 32
            assert get(url.path) == get(f"{url.path}body", Host="localhost:9") == (200, True)
            for path in (
                "/",
                "/body",
                "/run.db",
                f"{url.path}run.db",
                f"{url.path}../run.db",
                url.path[:-2] + "/",
            ):
                assert get(path) == (404, False)
            for host in ("elsewhere.invalid", "127.0.0.1.invalid", ""):
                assert get(url.path, Host=host) == (403, False)
            taken = runs.cli("report", tmp_path, "--live", "--port", url.port, code=2)
            assert "another --port" in taken.stderr
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait() == 0 and url.path not in server.stderr.read()
    assert not (tmp_path / "report.html").exists()
